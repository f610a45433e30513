"""Each person's gradient as the augmented Gaussian of Lee, Mills, Hayes & Livesey (2021).

A curve has a peak, a height, and a width on either side of the peak. People are drawn from a population whose
means depend on the covariate.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.gradients.between import Between
from feargen.analysis.gradients.cells import Analysis, with_values
from feargen.analysis.gradients.covariate import as_shown
from feargen.analysis.gradients.curve_model import PARAMETERS, CurveData, curve, natural, sample
from feargen.analysis.gradients.moments import Array
from feargen.analysis.tables import Measure
from feargen.errors import TooLittleDataError, note

FEWEST_PEOPLE, FEWEST_STIMULI = 5, 4
MAX_R_HAT, MIN_ESS = 1.02, 200
# Without a scale, the lowest responses must lie this near 0, as a share of the highest.
NEAR_ZERO = 0.25


def curve_tables(
    test: Analysis, u: pd.Series | None, outcome: Measure, sides: tuple[str, str], seed: int
) -> dict[str, Any]:
    rows = test.rows if u is None else with_values(test.rows[test.rows["participant"].isin(u.index)])
    people = rows["participant"].cat.categories
    if len(people) < FEWEST_PEOPLE or rows["position"].nunique() < FEWEST_STIMULI or rows["y"].nunique() < 2:
        raise TooLittleDataError(
            f"it needs at least {FEWEST_PEOPLE} people and {FEWEST_STIMULI} stimuli, and ratings that differ"
        )
    _check_suits(rows, outcome)
    between = Between.of(u, people)
    data = CurveData.of(rows, between.matrix, outcome.scale)
    if data.fixed:
        note("With stimuli on one side of the CS+ only, the curves peak at the CS+ and have one width.")
    labels = {
        "peak": "peak",
        "height": "height",
        "width_minus": f"width {sides[0]}",
        "width_plus": f"width {sides[1]}",
    }
    # The centred form comes second, because it diverges where people hardly differ.
    for centred in (False, True):
        effects, own = sample(data, seed, centred)
        population = list(_population_rows(effects, between, data, labels))
        r_hat, ess = max(row["r_hat"] for row in population), min(row["ess_bulk"] for row in population)
        if r_hat <= MAX_R_HAT and ess >= MIN_ESS:
            break
    else:
        note(
            f"The curves have not converged (R-hat {r_hat:.3f}, effective sample size {ess:.0f}), so do not "
            "report them. Gradients that are flat or have two peaks can cause this."
        )
    groups = pd.Series("", people) if u is None else as_shown(u)[people].astype(str)
    values = natural(own, data)
    return {
        "curves": _by_person(values, data, groups),
        "curve_effects": population,
        "curve_lines": pd.concat(_lines(values, data, groups), ignore_index=True),
    }


def _check_suits(rows: pd.DataFrame, outcome: Measure) -> None:
    """A curve that cannot follow the data would explain them by a false width."""
    low, high = rows["y"].quantile([0.025, 0.975])
    if not outcome.scale and abs(low) > NEAR_ZERO * high:
        raise TooLittleDataError(
            f"a curve falls to 0, and the lowest values of {outcome.name} lie around {low:.3g}, as with "
            "standardised scores. Use the raw measure, or give a rating's scale in the mapping"
        )
    distance = rows["position"].abs()
    halves = rows["y"].groupby([rows["participant"], distance > distance.max() / 2]).mean().unstack()
    rise = halves.diff(axis=1).iloc[:, -1]
    if rise.mean() > 3 * rise.sem():
        raise TooLittleDataError(
            f"a curve falls with distance from the CS+, and {outcome.name} rises. Reverse its scale first"
        )


def _by_person(values: dict[str, Array], data: CurveData, groups: pd.Series) -> pd.DataFrame:
    columns = {"participant": groups.index, "group": groups.to_numpy()}
    for name in data.free:
        middle, lower, upper = _quantiles(values[name])
        columns |= {name: middle, f"{name}_lower_95": lower, f"{name}_upper_95": upper}
    return pd.DataFrame(columns)


def _population_rows(
    effects: Array, between: Between, data: CurveData, labels: dict[str, str]
) -> Iterator[dict[str, Any]]:
    """The typical (median) person of each group, and their differences."""
    from arviz_stats.base import array_stats

    def typical(weights: Array) -> dict[str, Array]:
        return natural(weights @ effects, data)

    everyone = np.eye(effects.shape[2])[0]
    estimates = {("everyone", "everyone"): typical(everyone)}
    estimates |= {("group", name): typical(weights) for name, weights in between.groups.items()}
    for name, (higher, lower) in between.compared.items():
        ends = typical(higher), typical(lower)
        estimates["difference", name] = {each: ends[0][each] - ends[1][each] for each in PARAMETERS}
    for parameter in data.free:
        for (kind, name), values in estimates.items():
            draws = values[parameter]
            has_direction = kind == "difference" or parameter == "peak"
            yield dict(zip(("estimate", "lower_95", "upper_95"), _quantiles(draws), strict=True)) | {
                "parameter": parameter,
                "label": labels[parameter],
                "between": name,
                "kind": kind,
                "p_direction": max((draws > 0).mean(), (draws < 0).mean()) if has_direction else np.nan,
                "r_hat": float(array_stats.rhat(draws)),
                "ess_bulk": float(array_stats.ess(draws)),
            }


def _lines(values: dict[str, Array], data: CurveData, groups: pd.Series) -> Iterator[pd.DataFrame]:
    """The mean of each group's curves, to draw over their mean ratings."""
    positions = np.linspace(data.position.min(), data.position.max(), 61)
    for group in groups.unique():
        own = {name: draws[:, ::10, groups == group] for name, draws in values.items()}
        rise = own.pop("height") - data.floor
        means = np.stack([(rise * curve(position, **own)).mean(axis=-1) for position in positions], axis=-1)
        fitted, lower, upper = _quantiles(data.floor + means)
        yield pd.DataFrame(
            {"group": group, "position": positions, "fitted": fitted, "lower_95": lower, "upper_95": upper}
        )


def _quantiles(draws: Array) -> Array:
    return np.quantile(draws, [0.5, 0.025, 0.975], axis=(0, 1))
