"""The figure of a mixed model of the gradients."""

import pandas as pd
from matplotlib.figure import Figure

from feargen.analysis.figures.ratings import STEPS
from feargen.analysis.figures.style import legend_above, literal, new_figure, series_look, styled
from feargen.analysis.gradients import GradientResults
from feargen.errors import TooLittleDataError


def best_model(results: GradientResults) -> int:
    """The number of the model with the lowest BIC by maximum likelihood."""
    models = results.models[results.models["method"] == "ML"]
    if models.empty:
        raise TooLittleDataError("No mixed model of the gradients was fitted by maximum likelihood.")
    return int(models["model"][models["bic"].idxmin()])


@styled
def plot_gradient_model(results: GradientResults, model: int | None = None) -> Figure:
    """Mean ratings beside a model's fixed effects, by level of the covariate. By default the lowest BIC."""
    model = best_model(results) if model is None else model
    rows = results.predictions[results.predictions["model"] == model]
    if rows.empty:
        raise TooLittleDataError(f"Model {model} was not fitted. The notes of the results say why.")
    rows = rows[rows["method"] == rows["method"].max()]  # REML, where both were fitted
    figure, ((axes,),) = new_figure(3.2)
    handles = []
    for index, (level, own) in enumerate(rows.groupby(rows["participant"].map(_levels(results)))):
        look, means = series_look(str(level), index), own.groupby("position")[["y", "population"]].mean()
        axes.plot(means["y"], **look.points)
        axes.plot(means["population"], **look.curve)
        handles += axes.plot([], [], **look.line)
    axes.set(title=f"Model {model} (lines) and mean ratings (points)", xlabel=STEPS, ylabel="Expectancy")
    axes.locator_params(axis="x", integer=True)
    axes.grid(axis="y")
    if len(handles) > 2:
        figure.legend(handles=handles, loc="outside right upper", ncols=1 + len(handles) // 14)
    elif results.covariate:
        legend_above(figure, handles)
    return figure


def _levels(results: GradientResults) -> pd.Series:
    people = results.stimulus_means.drop_duplicates("participant").set_index("participant")
    if results.covariate is None:
        return pd.Series("Everyone", people.index)
    u, name = people["u"].dropna(), literal(results.covariate)
    if not pd.api.types.is_numeric_dtype(u) or u.nunique() == 2:
        return u.map(lambda level: f"Where {name} is {literal(level).removesuffix('.0')}")
    middle = u.median()
    return (u > middle).map({False: f"Where {name} ≤ {middle:.4g}", True: f"Where {name} > {middle:.4g}"})
