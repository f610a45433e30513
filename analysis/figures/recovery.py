"""Figures that set simulated people's true values beside what a fit recovers."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from feargen.analysis.figures.fits import check_converged, looks
from feargen.analysis.figures.parameters import RATES, scale_for_lambda
from feargen.analysis.figures.style import (
    INK,
    MUTED,
    group_label,
    group_look,
    legend_above,
    name_rows,
    new_figure,
    styled,
)
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.summaries.labels import beside_truth, confusion


@styled
def plot_recovery(fit: MixtureFit) -> Figure:
    """True against recovered groups, α and λ, for a fit of simulated people."""
    check_converged(fit)
    counts = confusion(fit)
    figure, ((table, *panels),) = new_figure(3.1, 1, 3)
    table.pcolormesh(np.arange(counts.shape[1]), np.arange(len(counts)), counts, cmap="Blues", vmin=0)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if count > counts.max(axis=None) / 2 else INK if count else MUTED
        table.text(column, row, count, ha="center", va="center", color=colour)
    name_rows(table, [group_label(name) for name in counts.index])
    table.set_xticks(range(counts.shape[1]), map(group_label, counts.columns), rotation=90)
    table.set(title="Group", xlabel="Recovered", ylabel="True", frame_on=False)
    table.tick_params(length=0)
    for axes, (rate, title) in zip(panels, RATES.items(), strict=True):
        _draw_against_truth(axes, fit, rate)
        axes.set(title=title, ylabel="Recovered")
    legend_above(figure)
    return figure


@styled
def plot_lambda_recovery(*fits: MixtureFit) -> Figure:
    """True against recovered λ under several models of the same simulated people (Yu et al., Figure 6)."""
    styles = looks(fits)
    figure, (panels,) = new_figure(3.1, 1, len(fits))
    for axes, fit, look in zip(panels, fits, styles, strict=True):
        _draw_against_truth(axes, fit, "lambda")
        axes.set(title=look.label, xlabel="True λ")
    panels[0].set_ylabel("Recovered λ")
    legend_above(figure)
    return figure


def _draw_against_truth(axes: Any, fit: MixtureFit, rate: str) -> None:
    people = beside_truth(fit)
    largest = people[[f"true_{rate}", rate]].max(axis=None)
    axes.plot([0, largest], [0, largest], color=MUTED, linestyle=":", linewidth=1)
    for name, own in people.groupby("true_group"):
        axes.plot(own[f"true_{rate}"], own[rate], alpha=0.8, markersize=3.2, **group_look(name).points)
    axes.set_xlabel("True")
    if rate == "lambda":
        for axis in "xy":
            scale_for_lambda(axes, axis, fit, largest)
