"""Repeated-measures ANOVA on plain arrays, for many studies at once.

An effect within people is a set of contrasts between each person's cells. Those scores are regressed on how
people differ: the intercept tests the effect itself, and the other terms its interaction with the group.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from feargen.analysis.gradients.moments import Array


@dataclass(frozen=True)
class Effect:
    """One F test, with a value for each study."""

    ss: Array
    error_ss: Array
    df1: int
    df2: int

    @property
    def f(self) -> Array:
        return self.ss / self.df1 / (self.error_ss / self.df2)

    def p(self, epsilon: Array | float = 1.0) -> Array:
        """The p value, with both degrees of freedom multiplied by `epsilon` (at most 1)."""
        epsilon = np.minimum(epsilon, 1)
        return special.fdtrc(self.df1 * epsilon, self.df2 * epsilon, self.f)


@dataclass(frozen=True)
class Anova:
    """Type III tests of one effect within people, and how far its sphericity fails."""

    main: Effect
    by_group: Effect
    epsilon_gg: Array
    epsilon_hf: Array
    mauchly_w: Array
    mauchly_p: Array


def median_split(u: Array, *, median_goes_high: bool) -> NDArray[np.intp]:
    """0 for the low group and 1 for the high group, along the last axis."""
    median = np.median(u, axis=-1, keepdims=True)
    return (u >= median if median_goes_high else u > median).astype(np.intp)


def orthonormal(levels: int) -> Array:
    """Weights on a factor's levels: the first column is their mean, the others are contrasts between them."""
    return np.linalg.qr(np.tri(levels))[0]


def repeated_measures_anova(scores: Array, design: Array) -> Anova:
    """Test orthonormal `scores` (studies, people, contrasts) on a `design` (studies, people, terms).

    The design is coded as in `Between`. Scores without any error give NaN. So does Mauchly's test with one
    contrast, or with too few people for the contrasts.
    """
    _, people, contrasts = scores.shape
    terms = design.shape[-1]
    error_df = people - terms
    spread = np.linalg.inv(design.mT @ design)
    beta = spread @ design.mT @ scores
    residuals = scores - design @ beta
    error = residuals.mT @ residuals
    error_ss = np.einsum("saa->s", error)
    error_ss = np.where(error_ss > 0, error_ss, np.nan)

    def effect(own: slice, count: int) -> Effect:
        ss = (beta[:, own] * np.linalg.solve(spread[:, own, own], beta[:, own])).sum(axis=(1, 2))
        return Effect(ss, error_ss, count * contrasts, error_df * contrasts)

    shape = np.linalg.eigvalsh(error) / error_ss[:, None] * contrasts
    epsilon_gg = contrasts / (shape**2).sum(axis=1)
    return Anova(
        effect(slice(1), 1),
        effect(slice(1, None), terms - 1),
        epsilon_gg,
        _huynh_feldt(epsilon_gg, contrasts, error_df),
        *_mauchly(shape, error_df),
    )


def _huynh_feldt(epsilon_gg: Array, within_df: int, error_df: int) -> Array:
    """With Lecoutre's (1991) correction for groups, as in R. One error df leaves it undefined."""
    room = error_df - within_df * epsilon_gg
    return ((error_df + 1) * within_df * epsilon_gg - 2) / (within_df * np.where(room > 1e-9, room, np.nan))


def _mauchly(shape: Array, error_df: int) -> tuple[Array, Array]:
    """W and its p value to second order, as in R, from the error's eigenvalues scaled to a mean of 1."""
    k = shape.shape[1]
    if k < 2 or error_df < k:
        return np.full(len(shape), np.nan), np.full(len(shape), np.nan)
    log_w = np.log(np.where(shape > 1e-12, shape, np.nan)).sum(axis=1)
    effective_df = error_df - (2 * k**2 + k + 2) / (6 * k)
    second_order = (
        (k + 2)
        * (k - 1)
        * (k - 2)
        * (2 * k**3 + 6 * k**2 + 3 * (k + 1) + 2)
        / (288 * (k * effective_df) ** 2)
    )
    df, chi_square = k * (k + 1) / 2 - 1, np.maximum(-effective_df * log_w, 0)
    first, second = special.chdtrc(df, chi_square), special.chdtrc(df + 4, chi_square)
    return np.exp(log_w), np.minimum(first + second_order * (second - first), 1)
