"""Figures of the observed means with their error bars, split by group and by a factor within people."""

import math
import textwrap
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from feargen.analysis.figures.ratings import MEAN, draw_people, name_stimuli, rating_limits
from feargen.analysis.figures.style import (
    CUES,
    INK,
    LEGEND_LETTERS,
    dodge,
    legend_above,
    literal,
    new_figure,
    panel_grid,
    series_look,
    styled,
)
from feargen.analysis.gradients import GradientResults, fit_gradients
from feargen.analysis.gradients.cells import MINUS, PLUS, RETURN_OF_FEAR, TEST
from feargen.analysis.tables import Source
from feargen.errors import FeargenError, TooLittleDataError, name_some
from feargen.records import ACQUISITION, CS_MINUS, CS_PLUS

_CUES = {PLUS: CUES[CS_PLUS], MINUS: CUES[CS_MINUS]}


@styled
def plot_gradients(inputs: Source | GradientResults, *, within: str | None = None, **options: Any) -> Figure:
    """The mean generalization gradient of each group, with 95% confidence intervals.

    Parameters
    ----------
    inputs, **options
        The result of `fit_gradients`, or its arguments, such as `covariate` for the groups and `outcome`.
    within
        A factor within people, such as "block", by which to split the figure.
    """
    results = _results(inputs, within, options)
    means = _chosen(results, within, results.means["analysis"] == TEST)
    if means.empty:
        raise TooLittleDataError("These data have no ratings from a generalization phase with a CS+.")
    grouped = (means["group"] != "").any()
    panels = means.groupby("level", sort=False) if within and grouped else [("", means)]
    figure, grid = panel_grid(len(panels), 3, 3.1 if len(panels) == 1 else 2.3)
    lines = "group" if grouped else "level"
    names = list(means[lines].unique())
    for axes, (level, own) in zip(grid, panels, strict=True):
        if names == [""]:
            people = results.stimulus_means.pivot_table(index="participant", columns="position", values="y")
            draw_people(axes, people, label="One person")
        for name, line in own.groupby(lines, sort=False):
            label = _group_name(means, str(name)) if grouped else literal(f"{within} {name}", LEGEND_LETTERS)
            look = series_look(label, names.index(name)) if name else MEAN
            _draw_line(axes, line["position"] + dodge(names.index(name), len(names), 0.07), line, look.line)
        name_stimuli(axes, results, 16 if len(panels) == 1 else 5)
        axes.set_title(literal(f"{within} {level}", 28) if level else "")
    _finish(figure, results)
    legend_above(figure)
    return figure


@styled
def plot_phases(
    inputs: Source | GradientResults, *, within: str | None = None, phase: str | None = None, **options: Any
) -> Figure:
    """The mean response to each CS over time, in each phase but the test, with 95% confidence intervals.

    `inputs`, `within` and `options` are as for `plot_gradients`. `phase` picks one, such as "extinction".
    """
    results = _results(inputs, within, options)
    analysis = results.means["analysis"]
    wanted = analysis.str.startswith(phase) if phase else analysis != TEST
    means = _chosen(results, within, wanted & ~analysis.str.startswith(RETURN_OF_FEAR))
    if means.empty:
        raise TooLittleDataError(
            f"These data have no ratings from {f'the {phase}' if phase else 'another'} phase."
        )
    groups = list(means["group"].unique())
    panels = means.groupby(["analysis", "level"], sort=False)
    figure, grid = panel_grid(len(panels), 3, 2.7 if len(panels) <= 3 else 1.9)
    for axes, ((name, level), own) in zip(grid, panels, strict=True):
        for (group, stimulus), line in own.groupby(["group", "stimulus"], sort=False):
            cue, index = _CUES[stimulus], groups.index(group)
            line_style = cue.line | (_group_style(index) if group else {})
            _draw_line(axes, line["time"] + dodge(index, len(groups), 0.1), line, line_style, bar_alpha=0.4)
        title = literal(name.capitalize(), 32)
        if level:
            title += "\n" + literal(f"{within} {level}", 28)
        axes.set(title=title, xlim=(0.5, own["time"].max() + 0.5))
        _name_times(axes, own, room=100 // min(len(panels), 3))
    _finish(figure, results)
    styles = [_CUES[stimulus].line for stimulus in means["stimulus"].unique()]
    if groups != [""]:
        styles = [style | {"color": INK, "marker": ""} for style in styles]  # Markers would hide the dashes.
        styles += [
            _group_style(index) | {"label": literal(group, LEGEND_LETTERS), "marker": "o"}
            for index, group in enumerate(groups)
        ]
    legend_above(figure, [Line2D([], [], **style) for style in styles])
    return figure


def plot_acquisition(inputs: Source | GradientResults, **options: Any) -> Figure:
    """`plot_phases` for acquisition alone."""
    return plot_phases(inputs, phase=ACQUISITION, **options)


@styled
def plot_curves(results: GradientResults) -> Figure:
    """The fitted curve of each group with its 95% credible band, from `fit_gradients(curves=True)`."""
    if results.curve_lines.empty:
        raise TooLittleDataError("No curves were fitted. Ask fit_gradients for them with curves=True.")
    figure, ((axes,),) = new_figure(3.0)
    means = results.means.query(f"analysis == '{TEST}' and factor == ''")
    # In the order of the other figures, so that a group keeps its colour.
    groups = [name for name in means["group"].unique() if name in set(results.curve_lines["group"])]
    for index, group in enumerate(groups):
        look = series_look(literal(group or "Everyone", LEGEND_LETTERS), index)
        line, own = (table[table["group"] == group] for table in (results.curve_lines, means))
        axes.fill_between(
            line["position"], line["lower_95"], line["upper_95"], color=look.colour, alpha=0.16, lw=0
        )
        axes.plot(line["position"], line["fitted"], **look.curve)
        axes.plot(own["position"], own["mean"], **look.points | {"label": ""})
    name_stimuli(axes, results)
    _finish(figure, results)
    legend_above(figure)
    return figure


def _results(
    inputs: Source | GradientResults, within: str | None, options: dict[str, Any]
) -> GradientResults:
    if isinstance(inputs, GradientResults):
        return inputs
    return fit_gradients(inputs, within=within or (), method="reml", **options)


def _chosen(results: GradientResults, within: str | None, wanted: pd.Series) -> pd.DataFrame:
    """The rows of `means` for this factor: those of the groups, if there are groups."""
    factors = {name.casefold(): name for name in results.means["factor"].unique()}
    if (factor := factors.get((within or "").casefold())) is None and within:
        known = name_some(filter(None, factors.values())) or "none"
        raise FeargenError(f"These results are not split by '{within}'. Their factors: {known}.")
    means = results.means[wanted & (results.means["factor"] == factor)]
    return means[means["group"] != ""] if (means["group"] != "").any() else means


def _group_name(means: pd.DataFrame, group: str) -> str:
    return f"{literal(group, LEGEND_LETTERS)} (n = {means['participants'][means['group'] == group].max()})"


def _group_style(index: int) -> dict[str, Any]:
    """Shapes and dashes are the CSs', so in grey print groups differ by hollow markers."""
    return {"color": series_look("", index).colour, "markerfacecolor": "white" if index % 2 else None}


def _draw_line(
    axes: Any, x: pd.Series, means: pd.DataFrame, style: dict[str, Any], bar_alpha: float = 1
) -> None:
    axes.vlines(x, means["ci_low"], means["ci_high"], color=style["color"], linewidth=1, alpha=bar_alpha)
    axes.plot(x, means["mean"], **style)


def _name_times(axes: Any, means: pd.DataFrame, room: int) -> None:
    """`room` is the width of the panel in letters."""
    labels = means.groupby("time")["time_label"].first().str.replace(r"^(trials?|part) ", "", regex=True)
    labels = labels.map(lambda label: textwrap.fill(label, 14))
    width = max(len(line) for label in labels for line in label.split("\n")) + 2
    shown = labels.iloc[:: math.ceil(len(labels) * width / room)]
    axes.set_xticks(shown.index, shown)
    axes.set_xlabel(means["time_unit"].iloc[0])


def _finish(figure: Figure, results: GradientResults) -> None:
    for axes in figure.axes:
        axes.grid(axis="y")
        if (place := axes.get_subplotspec()) and place.is_first_col():
            axes.set_ylabel(literal(results.outcome_label, 26))
    if results.outcome.scale:
        figure.axes[0].set_ylim(rating_limits(results.outcome.scale))
