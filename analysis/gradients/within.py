"""Factors that vary within people: columns of the input, or equal parts of the test."""

from collections.abc import Iterable, Sequence
from math import prod

import pandas as pd

from feargen.analysis.gradients.covariate import as_groups
from feargen.analysis.tables.spelling import name_key, natural_key
from feargen.errors import FeargenError, name_some

PARTS = {"half": 2, "third": 3}
MOST_COMBINATIONS = 24

_PLURALS = {"halves": "half", "thirds": "third"}
# Every analysis has these already.
_STIMULUS = ("stimulus", "stimulus_class", "role", "physical", "d", "position")
# The results use these names for something else.
_TAKEN = ("participant", "group", "design", "stage", "y", "u")


def find_factors(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """The columns of these names, in any letter case. A name from `PARTS` needs no column."""
    columns = {name_key(column): column for column in table}
    factors = []
    for name in names:
        key = name_key(name)
        factors.append(columns.get(key) or _PLURALS.get(key, key))
        if problem := _problem(table, factors[-1]):
            raise FeargenError(f"--within {name}: {problem}")
    return list(dict.fromkeys(factors))


def _problem(table: pd.DataFrame, factor: str) -> str | None:
    if factor in _STIMULUS:
        return "that names the stimulus, which always is a factor. For anything else, rename the column."
    if factor in table and not _varies(table, factor):
        return (
            f"nobody has more than one value of '{factor}'. For what differs between people, use --covariate."
        )
    if factor in table and factor in _TAKEN:
        return "the results use that name for something else. Rename the column."
    if factor not in table and factor not in PARTS:
        usable = [c for c in table if table[c].nunique() <= MOST_COMBINATIONS and not _problem(table, c)]
        return f"there is no such factor. Choose from {name_some([*PARTS, *usable], 20)}."
    return None


def as_levels(values: pd.Series) -> pd.Categorical:
    """Values as named levels: numbers by size, and text with "2" before "10"."""
    distinct = values.dropna().drop_duplicates()
    numeric = pd.api.types.is_numeric_dtype(distinct)
    ordered = pd.Series(sorted(distinct, key=None if numeric else lambda each: natural_key(str(each))))
    return pd.Categorical.from_codes(pd.Index(ordered).get_indexer(values), as_groups(ordered))


def equal_parts(rows: pd.DataFrame, name: str, cell: Sequence[str]) -> pd.Categorical:
    """Cut each person's ratings of each `cell` into parts, so that every part has every stimulus."""
    ratings = rows.groupby(["participant", *cell], dropna=False)["y"]
    return as_levels(ratings.cumcount() * PARTS[name] // ratings.transform("size") + 1)


def check_size(rows: pd.DataFrame, factors: Sequence[str]) -> None:
    levels = {name: rows[name].nunique() for name in factors}
    if prod(levels.values()) > MOST_COMBINATIONS:
        counts = " × ".join(f"{count} of {name}" for name, count in levels.items())
        raise FeargenError(
            f"--within takes at most {MOST_COMBINATIONS} combinations of levels, and these are {counts}. "
            "Name fewer factors, or for time within the test use --within third."
        )


def _varies(table: pd.DataFrame, column: str) -> bool:
    return bool((table.groupby("participant")[column].nunique() > 1).any())
