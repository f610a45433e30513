"""Figures of the mixture model's parameters."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from feargen.analysis.figures.fits import chosen_people, looks
from feargen.analysis.figures.style import (
    MODEL_NAMES,
    MUTED,
    WASH,
    dodge,
    draw_intervals,
    legend_above,
    literal,
    name_people,
    name_rows,
    new_figure,
    series_look,
    styled,
)
from feargen.analysis.mixture.effects import NO_EFFECT
from feargen.analysis.mixture.results import MixtureFit
from feargen.errors import TooLittleDataError

RATES = {"alpha": "Learning rate α", "lambda": "Generalization rate λ"}
_WEIGHT = "perceptual_weight"
_CENTRES = {"alpha": "Mean of the learners", "lambda": "Centre of the learners' distribution"}


def scale_for_lambda(axes: Any, axis: str, fit: MixtureFit, largest: float) -> None:
    """Logarithmic, because λ spans powers of ten, but with room for a non-learner's 0."""
    lowest = math.floor(math.log10(fit.record["lambda_cutoff"]))
    powers = range(lowest, max(math.ceil(math.log10(max(largest, 10.0**lowest))), lowest + 1) + 1)
    ticks = [0, *(10.0**power for power in powers)]
    getattr(axes, f"set_{axis}scale")("symlog", linthresh=ticks[1], linscale=0.8)
    getattr(axes, f"set_{axis}ticks")(ticks, [f"{tick:g}" for tick in ticks])
    getattr(axes, f"set_{axis}lim")(-0.2 * ticks[1], 1.2 * ticks[-1])
    axes.minorticks_off()


@styled
def plot_population_rates(*fits: MixtureFit, names: Sequence[str] | None = None) -> Figure:
    """The posteriors of `alpha_mu` and `lambda_mu`. `names` label the fits, which otherwise go by model."""
    styles = looks(fits, names)
    figure, (panels,) = new_figure(2.5, 1, 2, gridspec_kw={"wspace": 0.06})
    for axes, (rate, title) in zip(panels, RATES.items(), strict=True):
        for fit, look in zip(fits, styles, strict=True):
            if f"{rate}_mu" in fit.draws.population:
                density, edges = np.histogram(fit.population_draws(f"{rate}_mu"), 30, density=True)
                axes.stairs(density, edges, fill=True, color=look.colour, alpha=0.15)
                axes.stairs(density, edges, color=look.colour, linestyle=look.dash, label=look.label)
        axes.set(title=title, xlabel=_CENTRES[rate], yticks=[], xlim=(0, None))
        axes.locator_params(axis="x", nbins=6)
    panels[0].set_ylabel("Posterior density")
    legend_above(figure)
    return figure


@styled
def plot_person_rates(*fits: MixtureFit, people: Iterable[str] | None = None) -> Figure:
    """Each person's α, λ and any perceptual weight: the posterior median and the 95% credible interval."""
    styles, people = looks(fits), chosen_people(fits, people)
    weighted = [_WEIGHT in fit.spec.holders for fit in fits]
    titles = RATES | ({_WEIGHT: "Perceptual weight"} if any(weighted) else {})
    figure, (panels,) = new_figure(1.35 + 0.16 * len(people), 1, len(titles), sharey=True)
    tables = [fit.participants.set_index("participant").loc[people] for fit in fits]
    stripes = [
        [(0, top), (1, top), (1, top + 1), (0, top + 1)] for top in np.arange(-0.5, len(people) - 1, 2)
    ]
    for axes, (rate, title) in zip(panels, titles.items(), strict=True):
        axes.add_collection(
            PolyCollection(stripes, facecolors=WASH, zorder=0, transform=axes.get_yaxis_transform()),
            autolim=False,
        )
        for index, (table, look) in enumerate(zip(tables, styles, strict=True)):
            if rate == _WEIGHT and not weighted[index]:
                continue
            median, lower, upper = (table[f"{rate}_{each}"] for each in ("median", "lower_95", "upper_95"))
            places = np.arange(len(people)) + dodge(index, len(fits), 0.4)
            draw_intervals(axes, places, median, lower, upper, look)
        axes.set_title(title)
    panels[0].set(xlim=(-0.03, 1.03), xlabel="Higher: faster learning")
    scale_for_lambda(panels[1], "x", fits[0], max(fit.participants["lambda_upper_95"].max() for fit in fits))
    panels[1].axvline(fits[0].record["lambda_cutoff"], color=MUTED, linestyle=":", linewidth=1)
    panels[1].set_xlabel("Higher: less generalization")
    if any(weighted):
        panels[2].set(xlim=(-0.03, 1.03), xlabel="Higher: goes more by looks")
    name_people(panels, people)
    legend_above(figure)
    return figure


@styled
def plot_effects(*fits: MixtureFit) -> Figure:
    """Covariate effects with 95% credible intervals, for fits that share a formula."""
    styles, effects = looks(fits), pd.concat([fit.effects for fit in fits])
    if effects.empty:
        raise TooLittleDataError("This fit has no covariates, so there are no effects to draw.")
    # The published model has no perceptual weight, and so fewer rows.
    key = ["outcome", "covariate", "contrast"]
    units = dict(iter(effects.drop_duplicates(key).groupby("unit", sort=False)))
    sizes = [len(rows) for rows in units.values()]
    height_in = 0.4 + 0.55 * len(units) + 0.3 * sum(sizes)
    figure, panels = new_figure(height_in, len(units), height_ratios=[size + 0.2 for size in sizes])
    words = {name: label for fit in fits for name, label in fit.labels.items()}
    for (axes,), (unit, shown) in zip(panels, units.items(), strict=True):
        for index, (fit, look) in enumerate(zip(fits, styles, strict=True)):
            rows = shown[key].merge(fit.effects, how="left")
            places = np.arange(len(rows)) + dodge(index, len(fits), 0.3)
            draw_intervals(axes, places, rows["mean"], rows["lower_95"], rows["upper_95"], look)
        labels = [
            f"{words[row.outcome]}\n{literal(row.covariate)}: {literal(row.contrast, 30)}"
            for row in shown.itertuples()
        ]
        name_rows(axes, labels)
        axes.axvline(NO_EFFECT[unit], color=MUTED, linestyle=":", linewidth=1)
        axes.set_xlabel(unit.capitalize())
    legend_above(figure)
    return figure


@styled
def plot_traces(*fits: MixtureFit) -> Figure:
    """The chains of each fit's three slowest population parameters, whether or not it has converged."""
    figure, panels = new_figure(0.4 + 1.7 * len(fits), len(fits), 3)
    for row, fit in zip(panels, fits, strict=True):
        shape = fit.draws.groups.shape[:2]
        draws = np.dstack([fit.population_draws(name).reshape(*shape, -1) for name in fit.draws.population])
        shown = np.arange(0, shape[1], max(shape[1] // 250, 1))
        for axes, index in zip(row, np.argsort(fit.diagnostics.ess_bulk), strict=False):
            for chain, values in enumerate(draws[:, shown, index]):
                axes.plot(shown, values, color=series_look("", chain).colour, linewidth=0.5, alpha=0.7)
            axes.set_title(
                textwrap.fill(literal(fit.labels[fit.population["parameter"][index]], 60), 30),
                fontweight="normal",
            )
        row[0].set_ylabel(MODEL_NAMES[fit.spec.name])
    for axes in panels[-1]:
        axes.set_xlabel("Draw")
    return figure
