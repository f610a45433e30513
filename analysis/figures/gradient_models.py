"""The figure of a mixed model of the gradients."""

import pandas as pd
from matplotlib.figure import Figure

from feargen.analysis.figures.ratings import name_stimuli
from feargen.analysis.figures.style import (
    LEGEND_LETTERS,
    legend_above,
    literal,
    new_figure,
    series_look,
    styled,
)
from feargen.analysis.gradients import GradientResults
from feargen.analysis.summaries.ratings import best_model
from feargen.errors import TooLittleDataError


@styled
def plot_gradient_model(results: GradientResults, model: int | None = None) -> Figure:
    """Mean ratings beside a model's fixed effects, by level of the covariate. By default the lowest BIC."""
    model = best_model(results) if model is None else model
    rows = results.predictions[results.predictions["model"] == model]
    if rows.empty:
        raise TooLittleDataError(f"Model {model} was not fitted. The notes of the results say why.")
    rows = rows[rows["method"] == rows["method"].max()]  # REML, where both were fitted
    uses_covariate = results.coefficients.query(f"model == {model}")["term"].str.contains(r"\bu\b").any()
    # A model without the covariate would give every group the same line.
    groups = rows["participant"].map(results.groups) if uses_covariate else pd.Series("", rows.index)
    figure, ((axes,),) = new_figure(3.0)
    handles = []
    for index, (group, own) in enumerate(rows.groupby(groups)):
        look = series_look(literal(group, LEGEND_LETTERS), index)
        means = own.groupby("position")[["y", "population"]].mean()
        axes.plot(means["y"], **look.points)
        axes.plot(means["population"], **look.curve)
        handles += axes.plot([], [], **look.line)
    name_stimuli(axes, results)
    axes.set_title(f"Model {model} (lines) and observed means (points)")
    axes.set_ylabel(literal(results.outcome_label, 26))
    axes.grid(axis="y")
    if uses_covariate:
        legend_above(figure, handles)
    return figure
