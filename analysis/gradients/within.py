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
# Every analysis has these already, or uses their names.
_TAKEN = (
    "participant",
    "stimulus",
    "stimulus_class",
    "role",
    "physical",
    "position",
    "design",
    "d",
    "y",
    "u",
)


def find_factors(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """The columns of these names, in any letter case. A name from `PARTS` needs no column."""
    columns = {name_key(column): column for column in table if column not in _TAKEN}
    factors = []
    for name in names:
        key = name_key(name)
        factor = columns.get(key) or _PLURALS.get(key, key)
        if factor in columns.values():
            if not _varies(table, factor):
                raise FeargenError(
                    f"--within {name}: nobody has more than one value of '{factor}'. "
                    "For what differs between people, use --covariate."
                )
        elif factor not in PARTS:
            usable = [
                c for c in columns.values() if table[c].nunique() <= MOST_COMBINATIONS and _varies(table, c)
            ]
            raise FeargenError(
                f"--within {name}: there is no such factor. The stimulus always is one. "
                f"Choose more from {name_some([*PARTS, *usable], 20)}."
            )
        factors.append(factor)
    return list(dict.fromkeys(factors))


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
