"""How people differ: by group, by a number, or not at all."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from feargen.analysis.gradients.moments import Array


@dataclass(frozen=True)
class Between:
    """A design matrix with a row for each person, whose first coefficient is the mean of everyone.

    Every group counts equally in that mean, whatever its size (Type III), and a number is centred.
    `groups` holds each group's row of the matrix, and `compared` the two rows whose difference is an effect.
    """

    matrix: Array
    groups: dict[str, Array]
    compared: dict[str, tuple[Array, Array]]

    @classmethod
    def of(cls, u: pd.Series | None, people: pd.Index) -> Self:
        ones = np.ones((len(people), 1))
        if u is None or (u := u.reindex(people)).nunique() < 2:
            return cls(ones, {}, {})
        if is_number(u):
            values = u.to_numpy(float)
            one_apart = (np.array([1, 0.5 / values.std()]), np.array([1, -0.5 / values.std()]))
            matrix = np.c_[ones, (values - values.mean()) / values.std()]
            return cls(matrix, {}, {f"slope of {u.name}": one_apart})
        codes, names = pd.factorize(u, sort=True)
        rows = sum_coding(len(names))
        groups = dict(zip(names, rows, strict=True))
        return cls(
            rows[codes], groups, {f"{b} − {a}": (groups[b], groups[a]) for a, b in combinations(names, 2)}
        )

    @property
    def differences(self) -> dict[str, Array]:
        return {name: higher - lower for name, (higher, lower) in self.compared.items()}


def sum_coding(groups: int) -> Array:
    """Each group's row of the design matrix."""
    return np.c_[np.ones(groups), np.r_[np.eye(groups - 1), -np.ones((1, groups - 1))]]


def is_number(u: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(u)
