"""Effect sizes with their confidence intervals, and Holm's correction."""

import numpy as np
from scipy import special

from feargen.analysis.gradients.moments import Array


def cohens_d(t: Array, df: float, unit_se: Array | float) -> Array:
    """d and its exact 95% limits, from the noncentral t. `unit_se` is the standard error at an SD of 1."""
    limits = [special.nctdtrinc(df, share, t) for share in (0.975, 0.025)]
    return np.array([t, *limits]) * unit_se


def correlation(t: Array, df: float) -> Array:
    """r and its 95% limits, by Fisher's z."""
    z = np.arcsinh(t / np.sqrt(df))
    margin = special.ndtri(0.975) / np.sqrt(df - 1) if df > 1 else np.inf
    return np.tanh([z, z - margin, z + margin])


def eta_squared_limits(f: Array, df1: Array, df2: Array) -> Array:
    """The 90% limits of partial η², from the noncentral F. The lower is above 0 just when p < .05."""
    # By halving, because SciPy's own inverse stops at a noncentrality that large studies pass.
    limits = np.zeros((2, len(f)))
    for step in 0.5 ** np.arange(1, 25):
        trial = limits + step
        limits += step * (special.ncfdtr(df1, df2, df2 * trial / (1 - trial), f) > [[0.95], [0.05]])
    return limits


def holm(p: Array) -> Array:
    """Correct a family of p values. One that is NaN was no test."""
    p = np.asarray(p, float)
    order = np.argsort(p)
    corrected = np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * (np.isfinite(p).sum() - np.arange(len(p))))
    return np.minimum(corrected, 1)
