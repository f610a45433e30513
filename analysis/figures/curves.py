"""Figures of the model's mechanisms: learning, similarity and perception."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from feargen.analysis.figures.fits import check_converged
from feargen.analysis.figures.ratings import STEPS, draw_people, name_positions, rating_limits
from feargen.analysis.figures.style import CUES, INK, Look, group_look, new_figure, series_look, styled
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.summaries.labels import group_counts
from feargen.analysis.summaries.mechanisms import GroupCurves, example_curves, group_curves
from feargen.analysis.tables import Source, read_record
from feargen.records import CS_MINUS


@styled
def plot_group_curves(fit: MixtureFit | GroupCurves) -> Figure:
    """Gradients, learning curves and similarity curves by group (Yu et al., Figures 5, 8 and 9).

    Thin lines are people and thick lines their mean. For a group that generalizes by perception, the dashed
    line is the similarity that results at each physical distance. A group without members has no panel.
    """
    check_converged(fit.fit if isinstance(fit, GroupCurves) else fit)
    curves = group_curves(fit)
    labels, counts, units = curves.fit.allocate(), group_counts(curves.fit), curves.fit.data.units
    names = counts.index[counts > 0]
    figure, panels = new_figure(5.4, 3, len(names), sharex="row", sharey="row")
    for (top, middle, bottom), name in zip(panels.T, names, strict=True):
        look, members = group_look(name), labels.index[labels == name]
        top.set_title(f"{look.label}\nn = {len(members)}", loc="center", fontsize=8.5)
        _draw_members(top, curves.gradients, members, look)
        for role, strengths in curves.learning.items():
            _draw_members(middle, strengths, members, CUES[role])
        _draw_members(bottom, curves.similarity, members, Look("", look.colour))
        if name in curves.as_perceived:
            seen = curves.as_perceived[name]
            bottom.plot(seen, "--", color=INK, linewidth=1.1, label="By physical\ndistance")
            bottom.legend(loc="upper right", fontsize=6.5, borderaxespad=0, handlelength=1.5)
    name_positions(panels[0, 0], curves.position_names, 3)
    panels[0, 0].set(ylabel="Expectancy", ylim=rating_limits((units.scale_min, units.scale_max)))
    lowest = -1.05 if CS_MINUS in curves.learning else -0.05
    panels[1, 0].set(ylabel="Associative strength", ylim=(lowest, 1.05))
    panels[1, 0].locator_params(axis="x", integer=True, nbins=4)
    cues = [panels[1, 0].plot([], [], **CUES[role].curve)[0] for role in curves.learning]
    panels[1, 0].legend(handles=cues, loc="upper left", fontsize=7)
    panels[2, 0].set(ylabel="Similarity to the CS+", ylim=(-0.05, 1.05), xlim=(0, units.span))
    panels[2, 0].locator_params(axis="x", nbins=3)
    x_labels = (STEPS, "Presentation of the CS in acquisition", "Distance from the CS+")
    for axes, label in zip(panels[:, panels.shape[1] // 2], x_labels, strict=True):
        axes.set_xlabel(label)
    return figure


def _draw_members(axes: Any, by_person: pd.DataFrame, members: pd.Index, look: Look) -> None:
    own = by_person[by_person.index.isin(members)]
    draw_people(axes, own, look.colour)
    axes.plot(own.mean().dropna(), color=look.colour, linestyle=look.dash, linewidth=2)


@styled
def plot_mechanisms(inputs: Source, *, seed: int = 0) -> Figure:
    """What α, λ and perceptual noise each do (Yu et al., Figure 3), on the first person's trials."""
    curves = example_curves(read_record(inputs).trials, seed)
    figure, ((learning, decay, perception),) = new_figure(3.1, 1, 3)
    for axes, name, symbol in ((learning, "alpha", "α"), (decay, "lambda", "λ"), (perception, "noise", "SD")):
        for index, (value, curve) in enumerate(curves[name].items()):
            axes.plot(curve, **series_look(f"{symbol} = {value:.2g}", index).curve)
    learning.set(title="Learning", xlabel="Presentation of the CS+", ylabel="Associative strength")
    learning.locator_params(axis="x", integer=True)
    decay.set(title="Generalization", xlabel="Distance from the CS+", ylabel="Similarity")
    perception.set(title="Perceptual noise", xlabel="Physical distance", ylabel="Mean similarity")
    for axes in (learning, decay, perception):
        axes.set(ylim=(0, 1.4), yticks=[0, 0.5, 1])
        axes.spines["left"].set_bounds(0, 1)
        axes.legend(loc="upper right", fontsize=7.5)
    return figure
