"""The repeated-measures ANOVAs of one analysis: its complete cases, grouped in each way that applies."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.gradients.between import Between, is_number
from feargen.analysis.gradients.cells import TEST, Analysis, Cells, cell_means, with_values
from feargen.analysis.gradients.covariate import split_at_median
from feargen.analysis.gradients.effect_sizes import eta_squared_limits
from feargen.analysis.gradients.notes import name_people
from feargen.analysis.gradients.repeated_measures import orthonormal, repeated_measures_anova
from feargen.errors import TooLittleDataError, if_supported, name_some, note

TIE_RULES = {"median_goes_high": True, "median_goes_low": False}


def shared_stimuli(analysis: Analysis, u: pd.Series | None) -> Analysis:
    """Without the stimuli that a whole group lacks, since these would cost the comparison that group."""
    if u is None or is_number(u):
        return analysis
    cells = cell_means(analysis.rows, ["stimulus"])
    is_shared = pd.DataFrame(np.isfinite(cells.y), cells.people).groupby(u).any().all().to_numpy()
    if is_shared.all() or not is_shared.any():
        return analysis
    unshared = np.array(cells.levels["stimulus"])[~is_shared]
    note(f"The tests of {analysis.name} leave out stimulus {name_some(unshared)}, which a whole group lacks.")
    rows = with_values(analysis.rows[~analysis.rows["stimulus"].isin(unshared)])
    return replace(
        analysis, rows=rows, positions=None if analysis.positions is None else analysis.positions[is_shared]
    )


def complete_cases(analysis: Analysis, u: pd.Series | None) -> Cells:
    """The people who have the covariate and a rating in every cell, as the ANOVA and contrasts need."""
    everyone = analysis.cells()
    if u is not None:
        everyone = everyone.of(everyone.people.isin(u.index))
    if everyone.flat.shape[1] < 2:
        raise TooLittleDataError("it needs at least 2 stimuli")
    if len(empty := np.argwhere(np.isnan(everyone.y).all(axis=0))):
        cell = (
            f"{name} {levels[at]}"
            for (name, levels), at in zip(everyone.levels.items(), empty[0], strict=True)
        )
        raise TooLittleDataError(
            f"it needs every combination of levels, and nobody has {' with '.join(cell)}"
        )
    for name in analysis.factors:
        people = analysis.rows.groupby(name)["participant"].nunique()
        if people.min() <= len(analysis.rows["participant"].cat.categories) / 2:
            counts = name_some(f"{level}: {count}" for level, count in people.items())
            note(
                f"The ANOVAs need every level of {name} from a person, and few have all (people at {counts})."
            )
    complete = everyone.of(everyone.is_complete)
    others = list(everyone.levels)[1:]
    rated = "rated every stimulus" + (f" at every {' and '.join(others)}" if others else "")
    needed = Between.of(u, complete.people).matrix.shape[1] + 1
    if len(complete.people) < needed:
        raise TooLittleDataError(
            f"it needs at least {needed} people who {rated}, and the data has {len(complete.people)}"
        )
    if len(incomplete := everyone.people[~everyone.is_complete]):
        note(
            f"{anova_name(analysis)} uses the {len(complete.people)} of {len(everyone.people)} people who "
            f"{rated}, so not {name_people(incomplete)}."
        )
    if u is not None and not is_number(u) and (lost := set(u[everyone.people]) - set(u[complete.people])):
        note(f"{anova_name(analysis)} has nobody left of {u.name} {name_some(sorted(lost))}.")
    return complete


def anova_name(analysis: Analysis) -> str:
    return "The ANOVA" if analysis.name == TEST else f"The ANOVA of {analysis.name}"


def anova_rows(analysis: Analysis, cells: Cells, u: pd.Series | None) -> list[dict[str, Any]]:
    u = None if u is None else u[cells.people]
    groupings = _groupings(u, with_splits=analysis.name == TEST)
    default = list(groupings)[-1]
    rows: list[dict[str, Any]] = []
    for grouping, values in groupings.items():
        with if_supported(f"{anova_name(analysis)} in which the {grouping.replace('_', ' ')}"):
            if values is not None and values.nunique() < 2:
                raise TooLittleDataError("everyone falls in one group")
            about = {"analysis": analysis.name, "grouping": grouping, "default_test": grouping == default}
            rows += [about | row for row in _tests(cells, values)]
    # Every grouping has the same scores, so if one has no error within people, none has.
    if not any(row["effect"] not in ("group", "u") for row in rows):
        raise TooLittleDataError(
            "everyone's ratings have the same shape, so there is no error to test against"
        )
    if analysis.name == TEST and any(
        row["effect"] == "stimulus" and row["df1"] > 1 and np.isnan(row["mauchly_w"]) for row in rows
    ):
        note("Mauchly's test is left out: too few people, or too little variation, for the stimuli.")
    tests = np.array([[row["F"], row["df1_corrected"], row["df2_corrected"]] for row in rows])
    limits = eta_squared_limits(*tests.T).T
    return [
        row | {"eta_low_90": low, "eta_high_90": high} for row, (low, high) in zip(rows, limits, strict=True)
    ]


def _groupings(u: pd.Series | None, with_splits: bool) -> dict[str, pd.Series | None]:
    """The one to report comes last."""
    if u is None or u.nunique() < 2:
        return {"none": None}
    if not is_number(u):
        return {"groups": u}
    splits = {rule: split_at_median(u, high) for rule, high in TIE_RULES.items() if with_splits}
    return splits | {"continuous": u}


def _tests(cells: Cells, u: pd.Series | None) -> Iterator[dict[str, Any]]:
    design = Between.of(u, cells.people).matrix
    factors = [name for name, levels in cells.levels.items() if len(levels) > 1]
    bases = {name: orthonormal(len(levels)) for name, levels in cells.levels.items()}
    rounding = 1e-20 * (cells.y**2).sum()
    anovas = {}
    for size in range(len(factors) + 1):
        for within in combinations(factors, size):
            weights: list[Any] = [
                basis[:, 1:] if name in within else basis[:, :1] for name, basis in bases.items()
            ]
            anova = repeated_measures_anova((cells.flat @ reduce(np.kron, weights))[None], design[None])
            if anova.main.error_ss[0] > rounding:
                anovas[within] = anova
    all_error = sum(anova.main.error_ss[0] for anova in anovas.values())
    between = "u" if u is not None and is_number(u) else "group"
    counts = () if u is None or is_number(u) else u.value_counts(sort=False).sort_index().items()
    sizes = ", ".join(f"{name}: {size}" for name, size in counts) or f"all: {len(design)}"
    for within, anova in anovas.items():
        effects = [(within, within, anova.main)] if within else []
        if u is not None:
            effects.append(((between, *within), (str(u.name), *within), anova.by_group))
        for names, labels, effect in effects:
            # Sphericity concerns only effects with several contrasts.
            has_sphericity = any(len(cells.levels[name]) > 2 for name in within)
            gg, hf = (anova.epsilon_gg[0], anova.epsilon_hf[0]) if has_sphericity else (1, 1)
            f, df1, df2 = effect.f[0], effect.df1 * gg, effect.df2 * gg
            yield {
                "effect": ":".join(names),
                "label": " × ".join(labels),
                "participants": len(design),
                "group_sizes": sizes,
                "F": f,
                "df1": effect.df1,
                "df2": effect.df2,
                "p": effect.p()[0],
                "partial_eta_squared": effect.ss[0] / (effect.ss[0] + effect.error_ss[0]),
                "generalized_eta_squared": effect.ss[0] / (effect.ss[0] + all_error),
                "epsilon_gg": gg if within else np.nan,
                "df1_corrected": df1,
                "df2_corrected": df2,
                "p_greenhouse_geisser": effect.p(gg)[0],
                "epsilon_hf": hf if within else np.nan,
                "p_huynh_feldt": effect.p(hf)[0],
                "mauchly_w": anova.mauchly_w[0],
                "mauchly_p": anova.mauchly_p[0],
            }
