"""The ratings of one analysis, and each person's mean in every cell of its design."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from feargen.analysis.gradients.moments import Array
from feargen.records import GENERALIZATION

TEST = GENERALIZATION
# How the name of each step from one unreinforced phase to the next begins.
RETURN_OF_FEAR = "return of fear"
PLUS, MINUS = "CS+", "CS−"


@dataclass(frozen=True)
class Cells:
    """`y` has an axis for people and then one for each factor of `levels`. An empty cell is NaN."""

    people: pd.Index
    levels: dict[str, list[str]]
    y: Array

    @property
    def flat(self) -> Array:
        return self.y.reshape(len(self.y), prod(self.y.shape[1:]))

    @property
    def is_complete(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.flat).any(axis=1)

    def of(self, chosen: NDArray[np.bool_]) -> "Cells":
        return Cells(self.people[chosen], self.levels, self.y[chosen])


@dataclass(frozen=True)
class Analysis:
    """The test, another phase, or the step from one phase to the next."""

    name: str
    rows: pd.DataFrame  # y, and as categories: participant, stimulus, any time, and the factors
    factors: tuple[str, ...]
    positions: Array | None = None  # of the stimuli, in the test
    time: str | None = None  # the column, outside the test
    time_unit: str = ""

    def cells(self, factors: Sequence[str] | None = None) -> Cells:
        """By stimulus, time and all the factors, or only the given ones."""
        names = [
            "stimulus",
            *([self.time] if self.time else []),
            *(self.factors if factors is None else factors),
        ]
        return cell_means(self.rows, names)


def position_name(position: float, is_cs_minus: bool = False) -> str:
    """A CS by name, and any other stimulus by its step."""
    if position == 0:
        return PLUS
    return MINUS if is_cs_minus else f"{position:+.10g}".replace("-", "−")


def cell_means(rows: pd.DataFrame, names: Sequence[str]) -> Cells:
    axes = [rows[name].array for name in ("participant", *names)]
    shape = [len(axis.categories) for axis in axes]
    cell = np.ravel_multi_index([axis.codes for axis in axes], shape)
    sums, counts = (np.bincount(cell, weights, prod(shape)) for weights in (rows["y"], None))
    y = (sums / np.where(counts, counts, np.nan)).reshape(shape)
    levels = {name: list(axis.categories) for name, axis in zip(names, axes[1:], strict=True)}
    return Cells(axes[0].categories, levels, y)


def with_values(rows: pd.DataFrame, factors: Iterable[str] = ()) -> pd.DataFrame:
    """The rows that have a rating and a level of each factor, without the categories that they lack."""
    needed = ["y", *factors]
    if any(rows[name].hasnans for name in needed):
        rows = rows.dropna(subset=needed)
    categories = [name for name, kind in rows.dtypes.items() if isinstance(kind, pd.CategoricalDtype)]
    return rows.assign(**{name: rows[name].array.remove_unused_categories() for name in categories})


def varying(rows: pd.DataFrame, factors: Iterable[str]) -> tuple[str, ...]:
    """Those factors of which at least half of the people have several levels in `rows`."""
    rated = rows[rows["y"].notna()]
    return tuple(name for name in factors if rated.groupby("participant")[name].nunique().median() > 1)
