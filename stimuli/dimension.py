"""Distance on the dimension along which stimuli differ. It is a line, or a circle such as orientation."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def difference(
    values: ArrayLike, reference: ArrayLike, period: ArrayLike | None = None
) -> NDArray[np.float64]:
    """`values` less `reference`; on a circle the shorter way round, so from -period/2 up to period/2.

    A `period` of None or NaN is a line.
    """
    straight = np.asarray(values, float) - np.asarray(reference, float)
    if period is None:
        return straight
    turn = np.asarray(period, float)
    # Rounded, so that the value opposite the reference falls on the same side whatever the reference.
    turns = np.ceil(np.round(straight / turn - 0.5, 9))
    return np.where(np.isnan(turn), straight, straight - turn * turns)
