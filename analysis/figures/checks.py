"""Posterior predictive checks: the ratings beside those that a fitted model would give."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from feargen.analysis.figures.fits import chosen_people, looks
from feargen.analysis.figures.ratings import STEPS, name_positions, sparse_positions
from feargen.analysis.figures.style import (
    INK,
    WASH,
    Look,
    group_label,
    legend_above,
    literal,
    new_figure,
    styled,
)
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.summaries.labels import differing_people
from feargen.analysis.summaries.predictive import STATISTICS, PredictiveCheck, predictive_check

OBSERVED = Look("Observed", INK)
_CELL_WIDTH, _LINE_IN = 1.25, 0.125


@styled
def plot_predictive_check(*fits: MixtureFit | PredictiveCheck) -> Figure:
    """The mean and five quantiles of the ratings, observed and replicated (Yu et al., Figure 4)."""
    checks = [predictive_check(fit) for fit in fits]
    styles = looks([check.fit for check in checks])
    figure, panels = new_figure(4.6, 2, 3, sharex=True, sharey=True)
    for axes, statistic in zip(panels.flat, STATISTICS, strict=True):
        for check, look in zip(checks, styles, strict=True):
            rows = check.statistics[check.statistics["statistic"] == statistic]
            x = rows["position"]
            axes.fill_between(x, rows["lower_95"], rows["upper_95"], color=look.colour, alpha=0.2, lw=0)
            axes.plot(x, rows["predicted"], linewidth=1.2, **look.curve)
        axes.plot(x, rows["observed"], **OBSERVED.points)
        axes.set_title(statistic)
        axes.grid(axis="y")
    name_positions(panels[0, 0], checks[0].position_names, 6)
    panels[1, 1].set_xlabel(STEPS)
    for axes in panels[:, 0]:
        axes.set_ylabel("Expectancy")
    legend_above(figure)
    return figure


@styled
def plot_person_checks(*fits: MixtureFit | PredictiveCheck, people: Iterable[str] | None = None) -> Figure:
    """Each person's gradient, with the 95% band of the gradients that each fit predicts for them."""
    checks = [predictive_check(fit) for fit in fits]
    return _draw_people(checks, chosen_people([check.fit for check in checks], people), labelled=False)


@styled
def plot_disagreements(
    first: MixtureFit | PredictiveCheck,
    second: MixtureFit | PredictiveCheck,
    *,
    people: Iterable[str] | None = None,
) -> Figure:
    """The gradients and both labels of the people whom two fits label differently."""
    checks = [predictive_check(first), predictive_check(second)]
    fits = [check.fit for check in checks]
    people = chosen_people(fits, differing_people(*fits) if people is None else people)
    return _draw_people(checks, people, labelled=True)


def _draw_people(checks: Sequence[PredictiveCheck], people: list[str], *, labelled: bool) -> Figure:
    """All panels lie in one pair of axes, one unit wide and high: real subplots take ten times as long."""
    styles, units = looks([check.fit for check in checks]), checks[0].fit.data.units
    per_row, height_in = (4, 0.95) if len(people) <= 16 else (6, 0.68)
    line = _LINE_IN / height_in
    label_lines = len(checks) if labelled else 0
    pitch = 1.3 + line * (1 + label_lines)
    rows, columns = np.divmod(np.arange(len(people)), per_row)
    corners = dict(zip(people, np.column_stack([columns * _CELL_WIDTH, -rows * pitch]), strict=True))
    names = checks[0].position_names

    def across(positions: Iterable[float]) -> np.ndarray:
        return (np.array(list(positions)) - min(names)) / max(max(names) - min(names), 1)

    figure, ((axes,),) = new_figure(0.95 + (rows[-1] + 1) * pitch * height_in)
    frame = np.array([(-0.07, -0.08), (1.07, -0.08), (1.07, 1.08), (-0.07, 1.08)])
    axes.add_collection(PolyCollection([frame + corner for corner in corners.values()], facecolors=WASH))
    for index, (check, look) in enumerate(zip(checks, styles, strict=True)):
        curves = []
        for person, own in check.people[check.people["participant"].isin(people)].groupby("participant"):
            ratings = own[["observed", "predicted", "lower_95", "upper_95"]].to_numpy().T
            y = np.clip((ratings - units.scale_min) / (units.scale_max - units.scale_min), -0.08, 1.08)
            curves.append(np.dstack(np.broadcast_arrays(across(own["position"]), y)) + corners[person])
        bands = [np.vstack([lower, upper[::-1]]) for *_, lower, upper in curves]
        axes.add_collection(PolyCollection(bands, facecolors=look.colour, alpha=0.18))
        predicted = [curve[1] for curve in curves]
        axes.add_collection(LineCollection(predicted, colors=look.colour, linestyles=look.dash, lw=1))
        if labelled:
            for person, label in check.fit.allocate()[people].items():
                x, y = corners[person] + (-0.07, 1.14 + line * (len(checks) - 1 - index))
                axes.text(x, y, group_label(label), color=look.colour, fontsize=7)
    observed = np.vstack([np.empty((0, 2)), *(curve[0] for curve in curves)])
    axes.plot(*observed.T, markersize=2.2, **OBSERVED.points)
    for person, (x, y) in corners.items():
        top = y + 1.14 + line * label_lines
        axes.text(x - 0.07, top, literal(person, 60 // per_row), fontsize=7, fontweight="bold")

    ticks, used = sparse_positions(names, 2.2), np.unique(columns)
    axes.set_xticks(np.add.outer(used * _CELL_WIDTH, across(ticks)).ravel(), [*ticks.values()] * len(used))
    for label, place in zip(axes.get_xticklabels(), np.tile(across(ticks), len(used)), strict=True):
        # The labels of neighbouring panels would touch.
        label.set_horizontalalignment("left" if place == 0 else "right" if place == 1 else "center")
    ends = [f"{units.scale_min:g}", f"{units.scale_max:g}"]
    axes.set_yticks(np.add.outer(-np.unique(rows) * pitch, [0, 1]).ravel(), ends * (rows[-1] + 1))
    axes.set(xlim=(-0.1, (per_row - 1) * _CELL_WIDTH + 1.1), ylim=(-rows[-1] * pitch - 0.1, pitch - 0.15))
    axes.set(ylabel="Expectancy", frame_on=False)
    axes.set_xlabel(STEPS, x=len(used) / per_row / 2)
    handles = [Line2D([], [], **look.curve) for look in styles]
    legend_above(figure, [*handles, Line2D([], [], **OBSERVED.points)])
    return figure
