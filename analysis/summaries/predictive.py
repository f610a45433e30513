"""Posterior predictive checks: the ratings beside those that a fitted model would give."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.summaries.fits import by_model
from feargen.analysis.summaries.ratings import generalization_rows, position_names

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
STATISTICS = ("Mean", *(f"{quantile:.0%} quantile" for quantile in QUANTILES))
REPLICATIONS = 400


@dataclass(frozen=True)
class PredictiveCheck:
    """Test-block ratings beside replicated ones: `observed`, `predicted`, `lower_95` and `upper_95`.

    `statistics` has a row for each statistic and position, and `people` for each person and position.
    """

    fit: MixtureFit
    statistics: pd.DataFrame
    people: pd.DataFrame
    position_names: dict[float, str]

    @property
    def share_covered(self) -> float:
        """The share of people's stimulus means that lie in their 95% predictive interval."""
        return float(self.people["observed"].between(self.people["lower_95"], self.people["upper_95"]).mean())


def predictive_check(fit: MixtureFit | PredictiveCheck) -> PredictiveCheck:
    """Replicate a fit's ratings once, for several figures to use."""
    if isinstance(fit, PredictiveCheck):
        return fit
    rows = generalization_rows(fit.data.table[fit.data.table["fitted"]])
    # The observed ratings ride along as the first row, so that both get the same arithmetic.
    ratings = np.vstack([rows["expectancy"], fit.predictor.replicate(REPLICATIONS)[:, rows.index]])
    statistics: dict[tuple[str, float], np.ndarray] = {}
    for position, columns in rows.groupby("position").indices.items():
        own = ratings[:, columns]
        values = [own.mean(axis=1), *np.quantile(own, QUANTILES, axis=1)]
        statistics |= {(name, position): each for name, each in zip(STATISTICS, values, strict=True)}
    cells = rows.groupby(["participant", "position"]).indices
    means = {cell: ratings[:, columns].mean(axis=1) for cell, columns in cells.items()}
    return PredictiveCheck(
        fit, _beside(statistics, "statistic"), _beside(means, "participant"), position_names(rows)
    )


def _beside(values: dict[tuple[str, float], np.ndarray], key: str) -> pd.DataFrame:
    stacked = np.array(list(values.values()))
    lower, upper = np.quantile(stacked[:, 1:], [0.025, 0.975], axis=1)
    return pd.DataFrame(list(values), columns=[key, "position"]).assign(
        observed=stacked[:, 0], predicted=stacked[:, 1:].mean(axis=1), lower_95=lower, upper_95=upper
    )


def stacked(checks: list[PredictiveCheck], table: str) -> pd.DataFrame:
    return by_model({check.fit.spec.name: getattr(check, table) for check in checks})
