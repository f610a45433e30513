"""Repeated-measures ANOVA with one within and one between factor, on plain arrays, for many studies."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from feargen.analysis.gradients.deviance import Array
from feargen.errors import TooLittleDataError


@dataclass(frozen=True)
class Effect:
    """One F test, with a value for each study."""

    f: Array
    df1: int
    df2: int

    def p(self, epsilon: Array | float = 1.0) -> Array:
        """The p value, with both degrees of freedom multiplied by `epsilon` (at most 1)."""
        epsilon = np.minimum(epsilon, 1)
        return special.fdtrc(self.df1 * epsilon, self.df2 * epsilon, self.f)


@dataclass(frozen=True)
class Anova:
    """Type III tests of `group`, `stimulus` and `group:stimulus`, and how far sphericity fails."""

    effects: dict[str, Effect]
    epsilon_gg: Array
    epsilon_hf: Array
    mauchly_w: Array
    mauchly_p: Array


def median_split(u: Array, *, median_goes_high: bool) -> NDArray[np.intp]:
    """0 for the low group and 1 for the high group, along the last axis."""
    median = np.median(u, axis=-1, keepdims=True)
    return (u >= median if median_goes_high else u > median).astype(np.intp)


def repeated_measures_anova(y: Array, group: NDArray[np.intp]) -> Anova:
    """Analyse complete ratings `y` (studies, people, stimuli) by `group` (studies, people), counted from 0.

    With one group, only `stimulus` is tested. Mauchly's test is NaN where it is undefined: with two stimuli,
    or with too few people for the stimuli.
    """
    _, people, stimuli = y.shape
    groups = int(group.max(initial=0)) + 1
    within_df, error_df = stimuli - 1, people - groups
    if stimuli < 2:
        raise TooLittleDataError("it needs at least 2 stimuli")
    if error_df < 1:
        raise TooLittleDataError(
            f"it needs at least {groups + 1} people who rated every stimulus, and the data has {people}"
        )
    # Orthonormal scores: the first is a person's level, the others are contrasts between stimuli.
    scores = y @ np.linalg.qr(np.tri(stimuli))[0]
    member = np.eye(groups)[group]
    sizes = member.sum(axis=1)
    means = member.mT @ scores / sizes[:, :, None]
    residuals = scores - member @ means
    error = residuals.mT @ residuals
    level_error, within_error = error[:, 0, 0], np.einsum("saa->s", error[:, 1:, 1:])
    rounding = 1e-20 * (y**2).sum(axis=(1, 2))
    if (within_error <= rounding).any():
        raise TooLittleDataError(
            "everyone's gradient has the same shape, so there is no error to test against"
        )

    between = np.einsum("sg,sga->sa", sizes, (means - scores.mean(axis=1, keepdims=True)) ** 2)
    # Type III: every group counts equally in the effect of the stimulus, whatever its size.
    stimulus = (means[:, :, 1:].sum(axis=1) ** 2).sum(axis=1) / (1 / sizes).sum(axis=1)
    level_error = np.where(level_error > rounding, level_error, np.nan)
    sums = {
        "group": (between[:, 0], level_error, groups - 1, error_df),
        "stimulus": (stimulus, within_error, within_df, error_df * within_df),
        "group:stimulus": (
            between[:, 1:].sum(axis=1),
            within_error,
            (groups - 1) * within_df,
            error_df * within_df,
        ),
    }
    effects = {
        name: Effect(effect_ss / df1 / (error_ss / df2), df1, df2)
        for name, (effect_ss, error_ss, df1, df2) in sums.items()
        if df1
    }
    shape = np.linalg.eigvalsh(error[:, 1:, 1:]) / within_error[:, None] * within_df
    epsilon_gg = within_df / (shape**2).sum(axis=1)
    return Anova(
        effects, epsilon_gg, _huynh_feldt(epsilon_gg, within_df, error_df), *_mauchly(shape, error_df)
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
