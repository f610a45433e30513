"""People who took the test in several sessions: how stable their indices are, and how they changed."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from feargen.analysis.gradients.between import Between
from feargen.analysis.gradients.cells import TEST
from feargen.analysis.gradients.contrasts import tested
from feargen.analysis.gradients.indices import FEWEST_FOR_RELIABILITY, INDICES
from feargen.analysis.gradients.moments import Array
from feargen.analysis.gradients.notes import each_supported
from feargen.errors import TooLittleDataError

CHANGE = "change between sessions"


def retest_rows(indices: pd.DataFrame, groups: pd.Series | None) -> Iterator[dict[str, Any]]:
    """Agreement between each two sessions, for everyone and in each group, since a treatment lowers it."""
    for (first, second), before, after in _paired(indices):
        members = {"": before.index}
        if groups is not None:
            members |= {
                name: before.index[groups.reindex(before.index) == name] for name in groups.cat.categories
            }
        for group, people in members.items():
            for row in _agreements(before.loc[people], after.loc[people], group):
                yield row | {"group": group, "sessions": f"{first} and {second}"}


def _agreements(before: pd.DataFrame, after: pd.DataFrame, group: str) -> list[dict[str, Any]]:
    names = {INDICES[name].label: name for name in before}
    what = f"in {group}, the retest reliability of" if group else "the retest reliability of"
    found = each_supported(
        what, names, lambda label: agreement(np.c_[before[names[label]], after[names[label]]])
    )
    return [{"index": names[label], "label": label} | row for label, row in found.items()]


def change_rows(indices: pd.DataFrame, u: pd.Series | None) -> Iterator[dict[str, Any]]:
    for (first, second), before, after in _paired(indices):
        change = after - before if u is None else (after - before)[before.index.isin(u.index)]
        between = Between.of(u, change.index)
        if len(change) > between.matrix.shape[1]:
            scores = {
                f"session {second} − {first}, {INDICES[name].label}": change[name].to_numpy()
                for name in change
            }
            for row in tested(scores, between):
                yield {"analysis": TEST, "family": CHANGE} | row


def agreement(both: Array) -> dict[str, Any]:
    """Pearson's r, and ICC(A,1) with its 95% interval and ICC(C,1), of people (rows) in two sessions."""
    people = len(both)
    if people < FEWEST_FOR_RELIABILITY:
        raise TooLittleDataError(f"it needs {FEWEST_FOR_RELIABILITY} people, and the data has {people}")
    change = both[:, 1] - both[:, 0]
    if min(*both.std(axis=0), change.std()) <= 1e-9 * np.abs(both).max():
        raise TooLittleDataError("it, or its change, does not differ between people")
    # Mean squares of people, sessions and error.
    between = both.sum(axis=1).var(ddof=1) / 2
    sessions = people * change.mean() ** 2 / 2
    error = change.var(ddof=1) / 2

    def icc(ms_people: float) -> float:
        return float((ms_people - error) / (ms_people + error + 2 * (sessions - error) / people))

    of_sessions = 2 * icc(between) / (people * (1 - icc(between)))
    parts = np.array([of_sessions * sessions, (1 + of_sessions * (people - 1)) * error])
    df = parts.sum() ** 2 / (parts**2 / [1, people - 1]).sum()
    return {
        "participants": people,
        "r": np.corrcoef(both[:, 0], both[:, 1]).flat[1],
        "icc": icc(between),
        "icc_low": icc(between / special.fdtri(people - 1, df, 0.975)),
        "icc_high": icc(between * special.fdtri(df, people - 1, 0.975)),
        "icc_consistency": (between - error) / (between + error),
    }


def _paired(indices: pd.DataFrame) -> Iterator[tuple[tuple[Any, Any], pd.DataFrame, pd.DataFrame]]:
    """Each two sessions, with the indices of the people who have them all in both."""
    whole = indices.set_index("participant").dropna(axis=1, how="all").dropna()
    sessions = {name: own.drop(columns="session") for name, own in whole.groupby("session")}
    for pair in combinations(sessions, 2):
        before, after = sessions[pair[0]].align(sessions[pair[1]], join="inner")
        if not before.empty:
            yield pair, before, after
