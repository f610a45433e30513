"""Figures of the ratings as they were given."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from feargen.analysis.figures import summaries
from feargen.analysis.figures.style import CUES, INK, MUTED, Look, legend_above, new_figure, styled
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
    means = summaries.mean_intervals(by_person)
    x = means.index.to_numpy(float)
    if len(by_person) < 6:  # A band this wide would flood the panel.
        axes.vlines(x, means["lower_95"], means["upper_95"], color=look.colour, alpha=0.3, linewidth=0.8)
    else:
        axes.fill_between(x, means["lower_95"], means["upper_95"], color=look.colour, alpha=0.16, linewidth=0)
    axes.plot(x, means["mean"], **(look.curve if len(x) > 40 else look.line))


def rating_limits(trials: pd.DataFrame) -> tuple[float, float]:
    low, high = trials["scale_min"].iloc[0], trials["scale_max"].iloc[0]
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


@styled
def plot_acquisition(inputs: Source) -> Figure:
    """Mean expectancy on each presentation of each CS in acquisition. `inputs` is as for `read_trials`."""
    trials = read_record(inputs).trials
    figure, ((axes,),) = new_figure(3.0)
    for role, by_person in summaries.acquisition_curves(trials).items():
        draw_mean(axes, by_person, CUES[role])
    axes.set(xlabel="Presentation of the CS in acquisition", ylabel="Expectancy", ylim=rating_limits(trials))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.grid(axis="y")
    legend_above(figure)
    return figure


def plot_gradients(inputs: Source) -> Figure:
    """Each person's generalization gradient, and their mean. `inputs` is as for `read_trials`."""
    return draw_gradients(read_record(inputs).trials)


@styled
def draw_gradients(trials: pd.DataFrame) -> Figure:
    """`plot_gradients` without the checks of `read_trials`, for simulated ratings beyond the scale."""
    rows = summaries.generalization_rows(trials)
    by_person = summaries.by_position(rows)
    figure, ((axes,),) = new_figure(3.4)
    draw_people(axes, by_person, label="One person")
    draw_mean(axes, by_person, MEAN)
    name_positions(axes, summaries.position_names(rows), 16)
    axes.set(xlabel=STEPS, ylabel="Expectancy", ylim=rating_limits(trials))
    legend_above(figure)
    return figure


@styled
def plot_perception(inputs: Source) -> Figure:
    """Perceived against physical size, and its drift over the session. `inputs` is as for `read_trials`."""
    sizes = summaries.size_ratings(read_record(inputs).trials)
    figure, ((accuracy, drift),) = new_figure(3.2, 1, 2)
    by_size = sizes.pivot_table(index="participant", columns="physical", values="perceived")
    draw_people(accuracy, by_size, label="One person")
    draw_mean(accuracy, by_size, MEAN)
    accuracy.plot(by_size.columns, by_size.columns, ":", color="#D55E00", label="Perfect perception")
    accuracy.set(title="Accuracy", xlabel="Physical size", ylabel="Perceived size")

    stretch = pd.cut(sizes["trial"], 18, labels=False)
    middle = sizes["trial"].groupby(stretch).transform("mean")
    draw_mean(drift, sizes.pivot_table(index="participant", columns=middle, values="deviation"), MEAN)
    drift.axhline(0, color="#D55E00", linestyle=":")
    drift.set(title="Drift", xlabel="Trial", ylabel="Rating minus own mean for that size")
    legend_above(figure)
    return figure
