"""Each person's gradient in three numbers, and how reliable those are."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from feargen.analysis.gradients.cells import Analysis, cell_means
from feargen.analysis.gradients.group_tests import Meanings, Row, several_scores
from feargen.analysis.gradients.notes import each_supported, name_people
from feargen.errors import TooLittleDataError, note
from feargen.records import CS_MINUS


class Index(NamedTuple):
    label: str
    needs: str
    meanings: Meanings


INDICES = {
    "level": Index("level", "every stimulus", ("a higher level", "a lower level")),
    "difference": Index(
        "CS difference",
        "the CS+ and the CS- or farthest stimuli",
        ("a larger CS difference", "a smaller CS difference"),
    ),
    "linear_deviation": Index(
        "linear deviation",
        "every stimulus, with a CS+ and 2 more",
        (
            "a gradient that sags more below a straight line",
            "a gradient that sags less below a straight line",
        ),
    ),
}
FEWEST_FOR_RELIABILITY = 4


def gradient_indices(test: Analysis) -> pd.DataFrame:
    """The indices, by participant."""
    indices = _indices(test, test.rows)
    for name, index in INDICES.items():
        if len(people := indices.index[indices[name].isna()]):
            who = "everyone" if len(people) == len(indices) else name_people(people)
            note(f"The index {index.label} is left out for {who}: it needs a rating of {index.needs}.")
    if not (test.rows["role"] == CS_MINUS).any() and indices["difference"].notna().any():
        note("No stimulus is marked as the CS-, so the farthest from the CS+ stand in for it in the indices.")
    return indices


def session_indices(test: Analysis) -> pd.DataFrame:
    """The indices by participant and session, for each session in which a person took the test."""
    parts = [
        _indices(test, rows).loc[rows["participant"].unique().tolist()].reset_index().assign(session=session)
        for session, rows in test.rows.groupby("session")
    ]
    return pd.concat(parts, ignore_index=True)


def reliability_rows(test: Analysis, indices: pd.DataFrame) -> list[Row]:
    rows = test.rows[["participant", "stimulus", "y"]]
    half = rows.groupby(["participant", "stimulus"]).cumcount() % 2
    odd, even = (_indices(test, rows[half == each]) for each in (0, 1))
    if even.isna().all(axis=None):
        note("Split-half reliability is left out: it needs two or more ratings of each stimulus.")
        return []
    names = {INDICES[name].label: name for name in indices.dropna(axis=1, how="all")}
    found = each_supported(
        "the reliability of", names, lambda label: _split_half(odd[names[label]], even[names[label]])
    )
    return [{"index": names[label]} | row for label, row in found.items()]


def index_tests(indices: pd.DataFrame, u: pd.Series) -> tuple[list[Row], list[Row]]:
    """A row for each index, and the rows of any pairs of groups."""
    scores = {
        INDICES[name].label: (indices[name], INDICES[name].meanings)
        for name in indices.dropna(axis=1, how="all")
    }
    rows, pairs = several_scores("index_tests", scores, u)
    return [row | {"index": row["measure"]} for row in rows], pairs


def _indices(test: Analysis, rows: pd.DataFrame) -> pd.DataFrame:
    """From these `rows` of the test. A mean over fewer stimuli would not compare, so a gap gives NaN."""
    cells = cell_means(rows, ["stimulus"])
    distance = np.abs(np.asarray(test.positions))
    person, stimulus = (test.rows[name].array.codes for name in ("participant", "stimulus"))
    is_marked = (test.rows["role"] == CS_MINUS).to_numpy()
    indices = np.full((len(cells.people), len(INDICES)), np.nan)
    for own in test.rows.groupby("design").indices.values():
        shown, marked = (
            np.isin(np.arange(len(distance)), stimulus[each]) for each in (own, own[is_marked[own]])
        )
        is_plus = distance == 0
        # Without a CS-, the farthest stimuli stand in.
        is_minus = (marked if marked.any() else shown & (distance == distance[shown].max())) & ~is_plus
        people = np.unique(person[own])
        level, plus, minus, between = (
            cells.y[people][:, chosen].mean(axis=1) if chosen.any() else np.full(len(people), np.nan)
            for chosen in (shown, is_plus, is_minus, shown & ~is_plus & ~is_minus)
        )
        indices[people] = np.column_stack([level, plus - minus, (plus + minus) / 2 - between])
    return pd.DataFrame(indices, cells.people.rename("participant"), list(INDICES))


def _split_half(odd: pd.Series, even: pd.Series) -> dict[str, Any]:
    halves = pd.concat([odd, even], axis=1).dropna().to_numpy()
    if len(halves) < FEWEST_FOR_RELIABILITY:
        raise TooLittleDataError(
            f"it needs {FEWEST_FOR_RELIABILITY} people who rated each stimulus twice, "
            f"and the data has {len(halves)}"
        )
    if np.ptp(halves, axis=0).min() < 1e-9:
        raise TooLittleDataError("it does not differ between people")
    r = np.corrcoef(halves.T)[0, 1]
    spearman_brown = 2 * r / (1 + r) if r > -1 else np.nan
    return {"participants": len(halves), "r_halves": r, "reliability": spearman_brown}
