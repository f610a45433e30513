"""All that a mixed model needs of its data: Z'Z and Z'W of each person, where W = [X y].

People with the same Z'Z form one pattern. Axes: s study, g pattern, q random effect, m column of W.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]
type Moments = Pooled | ByPerson

# The most numbers that pooling may take for one study.
MOST_PRODUCTS = 4_000_000


@dataclass(frozen=True)
class Patterns:
    """Studies that share Z, and whose W has orthonormal columns."""

    rows: int
    columns: int  # of W
    people: NDArray[np.intp]  # (g,) how many have each pattern
    ztz: Array  # (g, q, q)
    ztw: Array  # by study, in the form that the subclass describes

    def of(self, studies: NDArray[np.intp]) -> Self:
        return replace(self, ztw=self.ztw[studies])


class Pooled(Patterns):
    """`ztw` (s, g q q, m m) is Z'W times Z'W, summed by pattern: 400 people cost no more than 20."""

    def sandwich(self, middle: Array) -> Array:
        """Sum W'Z middle Z'W over people: (s, ..., g, q, q) to (s, ..., m, m)."""
        summed = middle.reshape(len(middle), -1, self.ztw.shape[1]) @ self.ztw
        return summed.reshape(*middle.shape[:-3], self.columns, self.columns)

    def by_pattern(self, middle: Array) -> Array:
        """Sum Z'W middle W'Z over each pattern's people: (s, m, m) to (s, g, q, q)."""
        return (self.ztw @ middle.reshape(len(middle), -1, 1)).reshape(len(middle), *self.ztz.shape)


class ByPerson(Patterns):
    """`ztw` (s, people, q, m) is in the order of the patterns. It gives the same sums as `Pooled`."""

    def sandwich(self, middle: Array) -> Array:
        if middle.ndim > 4:
            return np.stack([self.sandwich(each) for each in middle.swapaxes(0, 1)], axis=1)
        stacked = (len(middle), -1, self.columns)
        return self.ztw.reshape(stacked).mT @ (middle.repeat(self.people, axis=1) @ self.ztw).reshape(stacked)

    def by_pattern(self, middle: Array) -> Array:
        return np.add.reduceat(
            self.ztw @ middle[:, None] @ self.ztw.mT, self.people.cumsum() - self.people, axis=1
        )


def moments_of(rows: int, ztz: Array, ztw: Array) -> Moments:
    """From Z'Z (people, q, q) and Z'W (s, people, q, m), in whichever form is less work."""
    studies, everyone, q, m = ztw.shape
    members: dict[bytes, list[int]] = {}
    for person, own in enumerate(ztz.round(11) + 0.0):
        members.setdefault(own.tobytes(), []).append(person)
    patterns = list(members.values())
    shared = (rows, m, np.array([len(each) for each in patterns]), ztz[[each[0] for each in patterns]])
    if len(patterns) * (q * m) ** 2 > min(everyone * q * m * (q + m), MOST_PRODUCTS):
        return ByPerson(*shared, ztw[:, np.concatenate(patterns)])
    flat = [ztw[:, each].reshape(studies, -1, q * m) for each in patterns]
    products = np.stack([each.mT @ each for each in flat], axis=1).reshape(studies, -1, q, m, q, m)
    return Pooled(*shared, products.swapaxes(3, 4).reshape(studies, -1, m * m))
