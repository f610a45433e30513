"""Prior predictive checks: the gradients that the priors expect before any rating is seen."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from feargen.analysis.figures.ratings import STEPS, name_positions
from feargen.analysis.figures.style import INK, Look, legend_above, new_figure, save_figure, styled
from feargen.analysis.mixture.data import model_data
from feargen.analysis.mixture.forward import draw_populations, draw_values
from feargen.analysis.mixture.options import FitOptions
from feargen.analysis.mixture.predictions import Predictor
from feargen.analysis.mixture.spec import PriorChanges, model_spec
from feargen.analysis.summaries.ratings import generalization_rows, position_names
from feargen.analysis.tables import Source, read_record
from feargen.files import result_folder, write_table

STUDIES = 400
_QUANTILES = {"lower_95": 0.025, "lower_50": 0.25, "median": 0.5, "upper_50": 0.75, "upper_95": 0.975}


@dataclass(frozen=True)
class PriorCheck:
    """Mean ratings in the test blocks, by simulated study (rows) and steps from the CS+ (columns)."""

    gradients: pd.DataFrame
    observed: pd.Series
    position_names: dict[float, str]
    off_scale_share: float
    participants: list[str]
    seed: int

    @property
    def table(self) -> pd.DataFrame:
        """For each stimulus, the observed mean and quantiles of the simulated studies' means."""
        quantiles = {name: self.gradients.quantile(share) for name, share in _QUANTILES.items()}
        return pd.DataFrame({"observed": self.observed, **quantiles, "seed": self.seed}).reset_index()

    def save(self, out: str | Path) -> None:
        """Write `prior_check` as CSV, SVG and PNG."""
        with result_folder(out, "prior-check", participants=self.participants) as folder:
            write_table(self.table, folder / "prior_check.csv", float_format="%.6g")
            save_figure(self.plot(), folder / "prior_check")

    @styled
    def plot(self) -> Figure:
        """The observed gradient among those that the priors allow."""
        figure, ((axes,),) = new_figure(3.6)
        table, colour = self.table, "#0072B2"
        for width, alpha in ((95, 0.12), (50, 0.25)):
            band = (table["position"], table[f"lower_{width}"], table[f"upper_{width}"])
            axes.fill_between(*band, color=colour, alpha=alpha, lw=0, label=f"{width}% of studies")
        lines = axes.plot(self.gradients.head(25).T, color=colour, alpha=0.5, lw=0.6)
        lines[0].set_label("A study from the priors")
        axes.plot(self.observed, **Look("Observed", INK).line)
        name_positions(axes, self.position_names, 12)
        axes.set(xlabel=STEPS, ylabel="Mean expectancy")
        legend_above(figure)
        return figure


def check_priors(
    inputs: Source,
    *,
    model: str = FitOptions.model,
    priors: PriorChanges = None,
    similarity: str = FitOptions.similarity,
    mapping: str | Path | None = None,
    pool: bool = False,
    seed: int = FitOptions.seed,
) -> PriorCheck:
    """Simulate studies from the priors alone, with the trials and size ratings of `inputs`.

    The arguments are those of `fit_mixture`. Before a study has begun, a dry run can supply the trials.
    """
    spec = model_spec(model, similarity=similarity, priors=priors)
    data = model_data(read_record(inputs, mapping=mapping, pool=pool).trials, spec)
    rows = generalization_rows(
        data.table.assign(expectancy=data.table["expectancy"].where(data.table["fitted"]))
    )
    rng = np.random.default_rng(seed)
    nobody_differs = np.empty((len(data.participants), 0))
    values = draw_values(data.spec, draw_populations(data.spec, STUDIES, rng), nobody_differs, rng)[1]
    ratings = Predictor(data, values.swapaxes(0, 1)[None], seed).replicate(STUDIES)[:, rows.index]
    off_scale = (ratings < data.units.scale_min) | (ratings > data.units.scale_max)
    return PriorCheck(
        gradients=pd.DataFrame(ratings.T, index=rows.index).groupby(rows["position"]).mean().T,
        observed=rows.groupby("position")["expectancy"].mean(),
        position_names=position_names(rows),
        off_scale_share=float(off_scale.mean()),
        participants=data.participants,
        seed=seed,
    )
