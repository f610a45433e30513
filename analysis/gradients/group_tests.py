"""Whether a score of each person differs between groups, or goes with a number.

Groups may differ in variance, as patients and controls tend to, so their tests are Welch's.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from feargen.analysis.gradients.between import Between, is_number
from feargen.analysis.gradients.contrasts import tested
from feargen.analysis.gradients.effect_sizes import holm
from feargen.analysis.gradients.moments import Array
from feargen.analysis.gradients.notes import each_supported
from feargen.errors import TooLittleDataError

type Row = dict[str, Any]
# What a higher score means, and a lower one, as in "patients has a wider gradient".
type Meanings = tuple[str, str]


def several_scores(
    table: str, scores: dict[str, tuple[pd.Series, Meanings]], u: pd.Series
) -> tuple[list[Row], list[Row]]:
    """A corrected test of each score, by its label, and the rows of any pairs of groups."""
    rows, pairs = [], []
    tests = each_supported(f"the test by {u.name} of", scores, lambda label: _one_score(*scores[label], u))
    for label, (row, by_pair) in tests.items():
        about = {"table": table, "measure": scores[label][0].name, "label": label}
        rows.append(about | row)
        pairs += [about | pair for pair in by_pair]
    return _with_holm(rows), pairs


def _one_score(score: pd.Series, meanings: Meanings, u: pd.Series) -> tuple[Row, list[Row]]:
    """The test of a score, with its estimate. Three or more groups have their estimates by pair."""
    score = score[score.index.isin(u.index)].dropna()
    u = u[score.index]
    overall = joint_test(score.to_frame(), u)
    if is_number(u) or u.nunique() == 2:
        return _difference(score, u, meanings), []
    pairs = [_difference(score[u.isin(pair)], u[u.isin(pair)], meanings) for pair in _pairs(u)]
    return overall, _with_holm(pairs)


def joint_test(scores: pd.DataFrame, u: pd.Series) -> Row:
    """One F test of all the scores (people by scores) together."""
    y = scores.to_numpy()
    if u.nunique() < 2:
        raise TooLittleDataError(f"the people who have it do not differ in {u.name}")
    if is_number(u):
        f, df1, df2 = _regression(y, u.to_numpy())
    else:
        f, df1, df2 = _welch([y[u == name] for name in u.unique()])
    p = special.fdtrc(df1, df2, f)
    return {"between": u.name, "participants": len(y), "F": f, "df1": df1, "df2": df2, "p": p}


def _with_holm(rows: list[Row]) -> list[Row]:
    return [
        row | {"p_holm": p} for row, p in zip(rows, holm(np.array([row["p"] for row in rows])), strict=True)
    ]


def _pairs(u: pd.Series) -> Iterator[tuple[str, str]]:
    return combinations(u.sort_values().unique(), 2)


def _difference(score: pd.Series, u: pd.Series, meanings: Meanings) -> Row:
    (row,) = tested({"": score.to_numpy()}, Between.of(u, score.index), only_differences=True)
    test = joint_test(score.to_frame(), u)
    meaning = meanings[int(row["estimate"] < 0)]
    if is_number(u):
        return test | row | {"meaning": f"a higher {u.name} goes with {meaning}"}
    ((first, second),) = _pairs(u)
    se = np.sqrt(sum(score[u == name].sem() ** 2 for name in (first, second)))
    margin = special.stdtrit(test["df2"], 0.975) * se
    welch = {"se": se, "ci_low": row["estimate"] - margin, "ci_high": row["estimate"] + margin}
    meaning = f"{u.name} {second} has {meaning} than {u.name} {first}"
    return row | test | welch | {"between": row["between"], "meaning": meaning}


def _regression(y: Array, u: Array) -> tuple[float, float, float]:
    """Hotelling's test of the slopes on u, which equals the F test of u regressed on the scores."""
    df1, df2 = y.shape[1], len(y) - y.shape[1] - 1
    if df2 < 1:
        raise TooLittleDataError(f"it needs at least {df1 + 2} people, and the data has {len(y)}")
    _check_varies(np.atleast_2d(np.cov(y.T)), y)
    axes, u = np.linalg.qr(y - y.mean(axis=0))[0], u - u.mean()
    explained = axes.T @ u
    return (explained**2).sum() / df1 / (((u - axes @ explained) ** 2).sum() / df2), df1, df2


def _welch(groups: list[Array]) -> tuple[float, float, float]:
    """Welch's ANOVA for one score. For several, Hotelling's T² with degrees of freedom found the same way."""
    scores = groups[0].shape[1]
    if (fewest := min(map(len, groups))) <= scores:
        raise TooLittleDataError(f"it needs {scores + 1} people in every group, and one has {fewest}")
    against_first = np.eye(len(groups))[1:] - np.eye(len(groups))[0]
    errors = [np.atleast_2d(np.cov(y.T)) / len(y) for y in groups]
    parts = [
        np.kron(np.outer(signs, signs), error) for signs, error in zip(against_first.T, errors, strict=True)
    ]
    differences = (against_first @ [y.mean(axis=0) for y in groups]).ravel()
    total = np.sum(parts, axis=0)
    _check_varies(total, np.concatenate(groups))
    wald, df1 = differences @ np.linalg.solve(total, differences), len(differences)
    shares = [np.linalg.solve(total, part) for part in parts]
    # How uncertain the pooled error is, from each group's share of it.
    doubt = sum(
        (np.trace(s @ s) + np.trace(s) ** 2) / (len(y) - 1) for s, y in zip(shares, groups, strict=True)
    )
    if scores == 1:
        return wald / (df1 + doubt * (df1 - 1) / (df1 + 2)), df1, df1 * (df1 + 2) / (1.5 * doubt)
    error_df = df1 * (df1 + 1) / doubt
    if error_df < df1:
        raise TooLittleDataError("the groups are too small for their number")
    return wald * (error_df - df1 + 1) / (df1 * error_df), df1, error_df - df1 + 1


def _check_varies(covariance: Array, y: Array) -> None:
    if np.linalg.eigvalsh(covariance)[0] <= 1e-14 * np.mean(y**2) + 1e-300:
        raise TooLittleDataError("the scores vary too little between people")
