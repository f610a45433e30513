"""Follow-up contrasts. Each gives every person a score, which is then tested with its own error."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from feargen.analysis.gradients.between import Between
from feargen.analysis.gradients.cells import MINUS, PLUS, Analysis, Cells
from feargen.analysis.gradients.effect_sizes import cohens_d, correlation, holm
from feargen.analysis.gradients.moments import Array

# Weights on the levels of some factors, by the name of the contrast. The other factors are averaged.
type Family = dict[str, dict[str, Array]]

# A mean is no contrast, so for this family only the differences between people are tested.
AT_EACH_STIMULUS = "at each stimulus"


def contrast_rows(analysis: Analysis, cells: Cells, u: pd.Series | None) -> Iterator[dict[str, Any]]:
    between = Between.of(u, cells.people)
    for name, family in _families(analysis, cells.levels).items():
        if not family:
            continue
        scores = {label: cells.flat @ _cell_weights(weights, cells) for label, weights in family.items()}
        for row in tested(scores, between, only_differences=name == AT_EACH_STIMULUS):
            title = f"{u.name} {name}" if u is not None and name == AT_EACH_STIMULUS else name
            weights = "; ".join(f"{key}: {as_text(each)}" for key, each in family[row["contrast"]].items())
            yield {"analysis": analysis.name, "family": title, "weights": weights} | row


def tested(
    scores: Mapping[str, Array], between: Between, only_differences: bool = False
) -> Iterator[dict[str, Any]]:
    """Test scores for everyone, in each group, and between groups. Each kind is a family of its own."""
    design, y = between.matrix, np.column_stack(list(scores.values()))
    df = len(design) - design.shape[1]
    spread = np.linalg.inv(design.T @ design)
    beta = spread @ design.T @ y
    sd = np.sqrt(((y - design @ beta) ** 2).sum(axis=0) / df)
    sd = np.where(sd > 1e-10 * np.abs(y).max(), sd, np.nan)
    kinds = (
        {} if only_differences else {"everyone": {"everyone": np.eye(len(beta))[0]}, "group": between.groups}
    )
    for kind, whose in (kinds | {"difference": between.differences}).items():
        if not whose:
            continue
        weights = np.array(list(whose.values()))
        unit_se = np.sqrt(np.einsum("wa,ab,wb->w", weights, spread, weights))[:, None]
        estimate, se = weights @ beta, unit_se * sd
        t, margin = estimate / se, special.stdtrit(df, 0.975) * se
        p = 2 * special.stdtr(df, -np.abs(t))
        size_name = "dz" if kind != "difference" else "d" if between.groups else "r"
        size = correlation(t, df) if size_name == "r" else cohens_d(t, df, unit_se)
        columns = {
            "estimate": estimate,
            "se": se,
            "ci_low": estimate - margin,
            "ci_high": estimate + margin,
            "t": t,
            "p": p,
            "p_holm": holm(p.ravel()).reshape(p.shape),
            **dict(zip(("effect_size", "effect_size_low", "effect_size_high"), size, strict=True)),
        }
        about = {"kind": kind, "participants": len(design), "df": df, "effect_size_name": size_name}
        for row, who in enumerate(whose):
            for column, contrast in enumerate(scores):
                numbers = {name: values[row, column] for name, values in columns.items()}
                yield about | {"contrast": contrast, "between": who} | numbers


def as_text(weights: Array) -> str:
    return " ".join(f"{weight:.4g}" for weight in weights.round(10) + 0.0)


def trends(positions: Array) -> dict[str, Array]:
    """Orthogonal polynomials, in the smallest whole numbers where there are any, as in the textbooks."""
    powers = np.vander(positions - positions.mean(), min(3, len(positions)), increasing=True)
    axes, triangle = np.linalg.qr(powers)
    found = {}
    for name, weights in zip(
        ("linear", "quadratic"), (axes * np.sign(np.diag(triangle))).T[1:], strict=False
    ):
        multiples = np.arange(1, 200)[:, None] * weights / np.abs(weights[np.abs(weights) > 1e-9]).min()
        is_whole = np.abs(multiples - multiples.round()).max(axis=1) < 1e-6
        found[f"{name} trend"] = multiples[is_whole.argmax()]
    return found if len(positions) > 2 else {}


def _families(analysis: Analysis, levels: dict[str, list[str]]) -> dict[str, Family]:
    stimuli = _each([f"step {name}" if name[0] in "+−" else name for name in levels["stimulus"]])
    families: dict[str, Family] = {}
    if analysis.positions is not None:
        for reference in (PLUS, MINUS):
            others = [name for name in stimuli if name != reference and reference in stimuli]
            against = {f"{name} − {reference}": stimuli[name] - stimuli[reference] for name in others}
            families[f"each stimulus against the {reference}"] = _on("stimulus", against)
        families["trend"] = summary = _on("stimulus", trends(analysis.positions))
    else:
        difference = {f"{PLUS} − {MINUS}": stimuli[PLUS] - stimuli[MINUS]} if len(stimuli) == 2 else {}
        families[f"{PLUS} against {MINUS}"] = summary = _on("stimulus", difference)
    at_each = families[AT_EACH_STIMULUS] = _on("stimulus", stimuli)

    if analysis.time and len(levels[analysis.time]) > 1:
        times = _each(levels[analysis.time])
        first, *_, last = times
        changes = {f"{last} − {first}": times[last] - times[first]}
        changes |= trends(np.arange(len(times), dtype=float))
        families[f"{PLUS} against {MINUS} at each time"] = _crossed(summary, _on(analysis.time, times))
        families["change over time"] = _crossed(_on(analysis.time, changes), at_each | summary)
    for factor in analysis.factors:
        each = _each(levels[factor])
        pairs = _on(factor, {f"{factor} {b} − {a}": each[b] - each[a] for a, b in combinations(each, 2)})
        families[factor] = pairs
        families[f"{factor} at each stimulus"] = _crossed(pairs, at_each) if len(stimuli) > 1 else {}
        families[f"{factor} × {'trend' if analysis.time is None else 'CS'}"] = _crossed(pairs, summary)
    return families


def _each(levels: list[str]) -> dict[str, Array]:
    return dict(zip(levels, np.eye(len(levels)), strict=True))


def _on(factor: str, contrasts: dict[str, Array]) -> Family:
    return {name: {factor: weights} for name, weights in contrasts.items()}


def _crossed(first: Family, second: Family) -> Family:
    return {f"{a}, {b}": first[a] | second[b] for a in first for b in second}


def _cell_weights(weights: dict[str, Array], cells: Cells) -> Array:
    means = {name: np.full(len(levels), 1 / len(levels)) for name, levels in cells.levels.items()}
    return reduce(np.multiply.outer, (means | weights).values()).ravel()
