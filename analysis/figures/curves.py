"""Figures of the model's mechanisms: learning, similarity and perception."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from feargen.analysis.figures import summaries
from feargen.analysis.figures.fits import label_names, looks
from feargen.analysis.figures.ratings import STEPS, draw_people, name_positions, rating_limits
from feargen.analysis.figures.style import CUES, INK, Look, group_look, new_figure, series_look, styled
from feargen.analysis.mixture import equations as eq
from feargen.analysis.mixture.data import model_data
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.mixture.spec import model_spec
from feargen.analysis.tables import Source, read_record
from feargen.records import ACQUISITION, CS_MINUS, CS_PLUS


@styled
def plot_group_curves(fit: MixtureFit) -> Figure:
    """Gradients, learning curves and similarity curves by group (Yu et al., Figures 5, 8 and 9).

    Thin lines are people and thick lines their mean. For a group that generalizes by perception, the dashed
    line is the similarity that results at each physical distance.
    """
    looks([fit])
    labels, table = fit.allocate(), fit.data.table
    rows = summaries.generalization_rows(table)
    gradients, learning = summaries.by_position(rows), _learning_curves(fit)
    decays = fit.participants.set_index("participant")["lambda_median"]
    distances = np.linspace(0, 1, 40) ** 2 * fit.data.units.span  # Dense where steep curves bend.
    similarity = pd.DataFrame(
        [fit.predictor.similarity(decay, distances) for decay in decays], decays.index, distances
    )
    perceptual = {group.name for group in fit.spec.groups if group.distance == "perceptual"}
    figure, panels = new_figure(5.6, 3, len(label_names(fit)), sharex="row", sharey="row")
    for (top, middle, bottom), name in zip(panels.T, label_names(fit), strict=True):
        look, members = group_look(name), labels.index[labels == name]
        top.set_title(f"{look.label}\nn = {len(members)}", loc="center", fontsize=8.5)
        _draw_members(top, gradients, members, look)
        for role, curves in learning.items():
            _draw_members(middle, curves, members, CUES[role])
        _draw_members(bottom, similarity, members, Look("", look.colour))
        if name in perceptual and len(members):
            seen = _similarity_as_perceived(fit, decays[members])
            bottom.plot(seen, "--", color=INK, linewidth=1.1, label="By physical\ndistance")
            bottom.legend(loc="upper right", fontsize=6.5, borderaxespad=0, handlelength=1.5)
    name_positions(panels[0, 0], summaries.position_names(rows), 3)
    panels[0, 0].set(ylabel="Expectancy", ylim=rating_limits(table))
    panels[1, 0].set(ylabel="Associative strength", ylim=(-1.05 if CS_MINUS in learning else -0.05, 1.05))
    panels[1, 0].locator_params(axis="x", integer=True, nbins=4)
    cues = [panels[1, 0].plot([], [], **CUES[role].curve)[0] for role in learning]
    panels[1, 0].legend(handles=cues, loc="upper left", fontsize=7)
    panels[2, 0].set(ylabel="Similarity to the CS+", ylim=(-0.05, 1.05), xlim=(0, distances[-1]))
    panels[2, 0].locator_params(axis="x", nbins=3)
    x_labels = (STEPS, "Presentation of the CS in acquisition", "Distance from the CS+")
    for axes, label in zip(panels[:, panels.shape[1] // 2], x_labels, strict=True):
        axes.set_xlabel(label)
    return figure


def _draw_members(axes: Any, by_person: pd.DataFrame, members: pd.Index, look: Look) -> None:
    own = by_person[by_person.index.isin(members)]
    draw_people(axes, own, look.colour)
    axes.plot(own.mean().dropna(), color=look.colour, linestyle=look.dash, linewidth=2)


def _learning_curves(fit: MixtureFit) -> dict[str, pd.DataFrame]:
    strengths = fit.predictor.strengths()
    own = strengths["v_plus"].where(strengths["role"] == CS_PLUS, strengths["v_minus"])
    return summaries.acquisition_curves(strengths.assign(expectancy=own))


def _similarity_as_perceived(fit: MixtureFit, decays: pd.Series) -> pd.Series:
    rows = fit.data.table.dropna(subset="perceptual_distance_plus")
    parts = [
        pd.Series(
            fit.predictor.similarity(decays[person], own["perceptual_distance_plus"].to_numpy()),
            own["physical_distance_plus"] / fit.data.units.span,
        )
        for person, own in rows[rows["participant"].isin(decays.index)].groupby("participant")
    ]
    similarity = pd.concat(parts)
    # Arms share their distances only to within rounding.
    return similarity.groupby(np.round(similarity.index * 45) / 45 * fit.data.units.span).mean()


@styled
def plot_mechanisms(inputs: Source, *, seed: int = 0) -> Figure:
    """What α, λ and perceptual noise each do (Yu et al., Figure 3), on the first person's trials."""
    trials = read_record(inputs).trials
    data = model_data(trials[trials["participant"] == trials["participant"].iloc[0]], model_spec())
    shown = np.flatnonzero((data.table["phase"] == ACQUISITION) & (data.table["role"] == CS_PLUS))
    learner = np.array([np.argmax(data.trials.learners)])
    distances, per_mm = np.linspace(0, data.units.span, 70), data.units.mm_per_unit
    noise = np.random.default_rng(seed).standard_normal((2000, 1))
    figure, ((learning, decay, perception),) = new_figure(3.1, 1, 3)

    def line(label: str, index: int) -> dict[str, Any]:
        return series_look(label, index).curve

    for index, alpha in enumerate((0.05, 0.2, 0.6)):
        values = np.zeros((len(eq.PARAMETERS), 1))
        values[eq.ALPHA] = alpha
        strengths = eq.trajectories(data.trials, 0, learner, values)[0, 0, shown]
        learning.plot(np.arange(len(shown)) + 1, strengths, **line(f"α = {alpha}", index))
    for index, rate in enumerate(np.array([0.005, 0.03, 0.15]) * per_mm):
        decay.plot(distances, eq.similarities(rate, distances, False), **line(f"λ = {rate:.2g}", index))
    for index, sd in enumerate(np.array([0, 10, 25]) / per_mm):
        seen = np.abs(distances + sd * noise)
        similarity = eq.similarities(0.08 * per_mm, seen.ravel(), False).reshape(seen.shape).mean(axis=0)
        perception.plot(distances, similarity, **line(f"SD = {sd:.2g}", index))
    learning.set(title="Learning", xlabel="Presentation of the CS+", ylabel="Associative strength")
    learning.locator_params(axis="x", integer=True)
    decay.set(title="Generalization", xlabel="Distance from the CS+", ylabel="Similarity")
    perception.set(title="Perceptual noise", xlabel="Physical distance", ylabel="Mean similarity")
    for axes in (learning, decay, perception):
        axes.set(ylim=(0, 1.4), yticks=[0, 0.5, 1])
        axes.spines["left"].set_bounds(0, 1)
        axes.legend(loc="upper right", fontsize=7.5)
    return figure
