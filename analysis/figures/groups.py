"""Figures of who belongs to which latent group."""

from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from feargen.analysis.figures.fits import chosen_people, looks
from feargen.analysis.figures.style import (
    MUTED,
    dodge,
    draw_intervals,
    group_label,
    group_look,
    legend_above,
    name_people,
    name_rows,
    new_figure,
    styled,
)
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.summaries.labels import counts_by_threshold, group_counts, label_names


@styled
def plot_group_shares(*fits: MixtureFit, names: Sequence[str] | None = None) -> Figure:
    """How many people each fit allocates to each group, and each group's share π of the population.

    `names` label the fits, which otherwise go by their models.
    """
    styles = looks(fits, names)
    labels = max((label_names(fit) for fit in fits), key=len)
    figure, ((counts, shares),) = new_figure(2.9, 1, 2, sharey=True)
    gap = 0.76 / max(len(fits), 2)
    for index, (fit, look) in enumerate(zip(fits, styles, strict=True)):
        rows = np.array([labels.index(name) for name in label_names(fit)]) + dodge(index, len(fits), gap)
        hatch = "" if look.dash == "-" else "////"
        bars = counts.barh(rows, group_counts(fit), gap, color=look.colour, hatch=hatch, edgecolor="white")
        counts.bar_label(bars, padding=3, fontsize=7.5)
        pi = fit.population.set_index("parameter").loc[[f"pi_{name}" for name in fit.spec.group_names]]
        draw_intervals(shares, rows[:-1], pi["mean"], pi["lower_95"], pi["upper_95"], look)
    name_rows(counts, [group_label(name) for name in labels])
    counts.set(title="In this sample", xlabel="People allocated")
    counts.margins(x=0.1)
    counts.locator_params(axis="x", integer=True)
    shares.set(title="In the population", xlabel="Share π, with 95% credible interval", xlim=(0, 1))
    shares.xaxis.set_major_formatter(PercentFormatter(1))
    shares.grid(axis="x")
    legend_above(figure)
    return figure


@styled
def plot_memberships(*fits: MixtureFit, people: Iterable[str] | None = None) -> Figure:
    """Each person's probability of each group and their label, with a panel for each fit."""
    styles, people = looks(fits), chosen_people(fits, people)
    figure, (panels,) = new_figure(1.35 + 0.145 * len(people), 1, len(fits), sharey=True)
    for axes, fit, look in zip(panels, fits, styles, strict=True):
        shares = fit.probabilities.loc[people]
        for name, ends in shares.cumsum(axis=1).items():
            bars = [
                [(start, row - 0.42), (end, row - 0.42), (end, row + 0.42), (start, row + 0.42)]
                for row, (start, end) in enumerate(zip(ends - shares[name], ends, strict=True))
            ]
            colour = group_look(name).colour
            axes.add_collection(PolyCollection(bars, facecolors=colour, edgecolors="white", linewidths=0.4))
        for row, label in enumerate(fit.allocate()[people]):
            axes.text(1.03, row, group_label(label), va="center", fontsize=7)
        axes.set(title=look.label, xlabel="Probability", xlim=(0, 1.45), xticks=[0, 0.25, 0.5, 0.75, 1])
        axes.spines["bottom"].set_bounds(0, 1)
    name_people(panels, people)
    groups = [group_look(name) for fit in fits for name in fit.spec.group_names]
    legend_above(figure, [Patch(color=look.colour, label=look.label) for look in groups])
    return figure


@styled
def plot_threshold_sensitivity(*fits: MixtureFit) -> Figure:
    """The size of each group as the probability that a label needs goes from 0.5 to 0.95."""
    styles = looks(fits)
    figure, (panels,) = new_figure(2.9, 1, len(fits), sharey=True)
    for axes, fit, look in zip(panels, fits, styles, strict=True):
        table = counts_by_threshold(fit)
        for index, (name, counts) in enumerate(table.items()):
            # Groups of one size would hide each other.
            shifted = table.index + dodge(index, table.shape[1], 0.006)
            axes.plot(shifted, counts, clip_on=False, **group_look(name).line)
        axes.axvline(fit.allocation_threshold, color=MUTED, linestyle=":", linewidth=1)
        axes.set(title=look.label, xlabel="Probability that a label needs")
    panels[0].set(ylabel="People", ylim=(0, None))
    panels[0].locator_params(axis="y", integer=True)
    legend_above(figure)
    return figure
