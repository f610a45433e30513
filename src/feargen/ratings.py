"""What "constant" and "learned" mean, for a session's summary, the exclusion rules and the report alike."""

import numpy as np
from numpy.typing import ArrayLike


def is_constant(ratings: ArrayLike) -> bool:
    """Whether there are several ratings, and all are the same."""
    given = _given(ratings)
    return len(given) > 1 and bool(given.min() == given.max())


def mean_given(ratings: ArrayLike) -> float:
    """The mean of the ratings that were not missed, or NaN if all were."""
    given = _given(ratings)
    return float(given.mean()) if len(given) else np.nan


def second_half_mean(ratings: ArrayLike) -> float:
    """The mean over the later half of a stimulus's presentations."""
    in_order = np.asarray(ratings, dtype=float)
    return mean_given(in_order[len(in_order) // 2 :])


def learning(plus: ArrayLike, minus: ArrayLike, scale_min: float) -> float:
    """How far one person's CS+ ended above their CS- in acquisition; without a CS-, above `scale_min`."""
    return second_half_mean(plus) - (second_half_mean(minus) if np.size(minus) else scale_min)


def _given(ratings: ArrayLike) -> np.ndarray:
    values = np.asarray(ratings, dtype=float)
    return values[~np.isnan(values)]
