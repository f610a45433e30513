"""Figures of people's own ratings, and the lines and axes that all figures of ratings share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from feargen.analysis.figures.style import (
    INK,
    LEGEND_LETTERS,
    MUTED,
    Look,
    legend_above,
    literal,
    new_figure,
    series_look,
    styled,
)
from feargen.analysis.gradients import TEST, GradientResults
from feargen.analysis.summaries.perception import Perception, summarise_perception
from feargen.analysis.summaries.ratings import (
    by_position,
    generalization_rows,
    mean_intervals,
    position_names,
)
from feargen.analysis.tables import Source, read_record

MEAN = Look("Mean, with 95% confidence interval", INK)
STEPS = "Steps from the CS+"


def draw_people(axes: Any, by_person: pd.DataFrame, colour: str = MUTED, label: str = "") -> None:
    """A faint line for each row, fainter in a crowd."""
    x = by_person.columns.to_numpy(float)
    lines = [np.column_stack([x, y])[~np.isnan(y)] for y in by_person.to_numpy(float)]
    alpha = float(np.clip(2.2 / np.sqrt(max(len(lines), 1)), 0.1, 0.45))
    axes.add_collection(LineCollection(lines, colors=colour, linewidths=0.6, alpha=alpha, label=label))


def draw_mean(axes: Any, by_person: pd.DataFrame, look: Look) -> None:
    means = mean_intervals(by_person)
    x = means.index.to_numpy(float)
    if len(by_person) < 6:  # A band this wide would flood the panel.
        axes.vlines(x, means["lower_95"], means["upper_95"], color=look.colour, alpha=0.3, linewidth=0.8)
    else:
        axes.fill_between(x, means["lower_95"], means["upper_95"], color=look.colour, alpha=0.16, linewidth=0)
    axes.plot(x, means["mean"], **(look.curve if len(x) > 40 else look.line))


def rating_limits(scale: tuple[float, float]) -> tuple[float, float]:
    low, high = scale
    return low - 0.05 * (high - low), high + 0.05 * (high - low)


def sparse_positions(names: dict[float, str], most: float) -> dict[float, str]:
    """The CSs, and those other positions whose labels have room beside them."""
    room = (max(names) - min(names)) / most
    kept: dict[float, str] = {}
    for position in sorted(names, key=lambda each: (not names[each].startswith("CS"), abs(each))):
        if all(abs(position - other) > room for other in kept):
            kept[position] = names[position]
    return dict(sorted(kept.items()))


def name_positions(axes: Any, names: dict[float, str], most: int) -> None:
    shown = sparse_positions(names, most)
    axes.set_xticks(list(shown), list(shown.values()))
    axes.set_xlim(min(names) - 0.4, max(names) + 0.4)


def name_stimuli(axes: Any, results: GradientResults, most: int = 16) -> None:
    """Stimuli go by their own names where the data have any."""
    means = results.means[results.means["analysis"] == TEST]
    names = dict(zip(means["position"], map(literal, means["stimulus"]), strict=True))
    name_positions(axes, names, most)
    axes.set_xlabel(
        STEPS if all(name.startswith(("+", "−", "CS")) for name in names.values()) else "Stimulus"
    )


@styled
def plot_people_gradients(trials: pd.DataFrame) -> Figure:
    """Each person's gradient and their mean, without the checks of `read_trials` or the limits of a scale."""
    rows = generalization_rows(trials)
    by_person = by_position(rows)
    figure, ((axes,),) = new_figure(3.4)
    draw_people(axes, by_person, label="One person")
    draw_mean(axes, by_person, MEAN)
    name_positions(axes, position_names(rows), 16)
    axes.set(xlabel=STEPS, ylabel="Expectancy")
    legend_above(figure)
    return figure


@styled
def plot_perception(inputs: Source | Perception, *, groups: pd.Series | None = None) -> Figure:
    """Perceived against physical size, and its drift over the session.

    `inputs` is as for `read_trials`. `groups` gives each person's group, as `GradientResults.groups` does.
    """
    sizes = inputs if isinstance(inputs, Perception) else summarise_perception(read_record(inputs).trials)
    figure, ((accuracy, drift),) = new_figure(3.0, 1, 2)
    if groups is None or groups.empty:
        draw_people(accuracy, sizes.by_size, label="One person")
        members = {MEAN: sizes.people.index}
    else:
        members = {
            series_look(literal(group, LEGEND_LETTERS), index): own.index
            for index, (group, own) in enumerate(groups.groupby(groups))
        }
    for look, people in members.items():
        for axes, by_person in ((accuracy, sizes.by_size), (drift, sizes.by_time)):
            draw_mean(axes, by_person[by_person.index.isin(people)].dropna(axis=1, how="all"), look)
    accuracy.plot(sizes.by_size.columns, sizes.by_size.columns, ":", color=MUTED, label="Perfect perception")
    accuracy.set(title="Accuracy", xlabel="Physical size", ylabel="Perceived size")
    drift.axhline(0, color=MUTED, linestyle=":")
    drift.set(title="Drift", xlabel="Trial", ylabel="Rating minus own mean for that size")
    legend_above(figure)
    return figure
