"""Newton's method on the profiled deviance, for many studies at once.

Theta is unbounded: the sign of a column of L does not matter, so a variance of zero is an ordinary minimum.
"""

import numpy as np
from numpy.typing import NDArray

from feargen.analysis.gradients.deviance import Derivatives, Profile
from feargen.analysis.gradients.moments import Array, Moments

MOST_STEPS = 200
MOST_HALVINGS = 30
# Gains in deviance: stop below the first, and accept a search that rounding halts below the second.
NEGLIGIBLE_GAIN = 1e-10
ACCEPTABLE_GAIN = 1e-4


def minimise(moments: Moments, basis: Array, start: Array, reml: bool) -> tuple[Array, NDArray[np.bool_]]:
    """Return the best theta from `start` (studies, k), and whether each search converged."""
    theta = start.copy()
    gain = np.full(len(theta), np.inf)
    active = np.arange(len(theta))
    for _ in range(MOST_STEPS):
        profile = Profile(moments.of(active), basis, theta[active], reml)
        step, gain[active] = _downhill(profile.derivatives(), theta[active])
        arrived = gain[active] < NEGLIGIBLE_GAIN
        theta[active[arrived]] += step[arrived]
        trying, moved = np.flatnonzero(~arrived), np.zeros(len(active), dtype=bool)
        for _ in range(MOST_HALVINGS):
            if not trying.size:
                break
            studies = active[trying]
            trial = theta[studies] + step[trying]
            better = Profile(moments.of(studies), basis, trial, reml).deviance < profile.deviance[trying]
            theta[studies[better]] = trial[better]
            moved[trying[better]] = True
            trying = trying[~better]
            step /= 2
        active = active[moved]
        if not active.size:
            break
    return theta, gain < ACCEPTABLE_GAIN


def _downhill(slopes: Derivatives, theta: Array) -> tuple[Array, Array]:
    """The next step, and the fall in deviance that it promises."""
    curvature, axes = np.linalg.eigh(slopes.hessian)
    slope = np.einsum("sab,sa->sb", axes, slopes.gradient)
    reach = np.maximum(1, np.linalg.norm(theta, axis=1, keepdims=True))
    flat = 1e-7 / reach**2
    length = np.minimum(np.abs(slope) / np.maximum(np.abs(curvature), flat), reach)
    # A variance of zero has no slope even where it is a saddle, so leave along any downward curve.
    saddle = curvature < -100 * flat
    length = np.where(saddle, np.maximum(length, 0.1), length)
    gain = (np.abs(slope) * length - curvature * length**2 / 2).sum(axis=1)
    return np.einsum("sab,sb->sa", axes, -np.copysign(length, slope)), gain
