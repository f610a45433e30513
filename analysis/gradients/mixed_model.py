"""Linear mixed models with random effects by person, on plain arrays, for one study or many at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from feargen.analysis.gradients.deviance import Array, Moments, Profile
from feargen.analysis.gradients.newton import minimise
from feargen.errors import TooLittleDataError

# A column with less than this share of its length left by the columns before it adds nothing.
COLLINEAR = 1e-11
# lme4's limit, on a random effect's SD as a share of the residual SD.
SINGULAR = 1e-4


@dataclass(frozen=True)
class MixedFit:
    """Estimates with the study as their first axis. `df` is Satterthwaite's, as lmerTest computes it."""

    minus_2_loglik: Array
    estimate: Array
    se: Array
    df: Array
    random_cov: Array
    residual_var: Array
    random_effects: Array  # (studies, people, q)
    singular: NDArray[np.bool_]
    converged: NDArray[np.bool_]

    @property
    def p_wald(self) -> Array:
        return 2 * special.ndtr(-np.abs(self.estimate / self.se))

    @property
    def p_satterthwaite(self) -> Array:
        return 2 * special.stdtr(self.df, -np.abs(self.estimate / self.se))


class MixedModel:
    """The model y = X beta + Z b[person] + noise, ready to be fitted by ML or REML.

    All the work is done on orthonormal columns, so the scale and origin of a covariate do not matter.

    Parameters
    ----------
    fixed : array (studies, rows, p)
    y : array (studies, rows)
    random : sequence of arrays (rows, q)
        Blocks of Z, which all studies share. Effects correlate within a block and not between blocks.
    person : integer array (rows,)
        Whose each row is, counted from 0 without gaps.

    Raises
    ------
    TooLittleDataError
        If the data cannot identify the model.
    """

    def __init__(self, fixed: Array, y: Array, random: Sequence[Array], person: NDArray[np.intp]) -> None:
        order = np.argsort(person, kind="stable")
        starts = np.flatnonzero(np.diff(person[order], prepend=-1))
        _check_size(fixed[0, order], starts, [block.shape[1] for block in random])
        data = np.concatenate([fixed, y[:, :, None]], axis=2)[:, order]
        w, self._w_scale = np.linalg.qr(data)
        redundant = _redundant(self._w_scale)
        if redundant[:, :-1].any():
            raise TooLittleDataError(
                "its terms cannot be told apart (too few distinct values of d or of a covariate)"
            )
        z, self._z_unscale, self._basis = _standardise([block[order] for block in random])
        self._ztz = np.add.reduceat(z[:, :, None] * z[:, None, :], starts)
        self._ztw = np.add.reduceat(z[:, :, None] * w[:, :, None, :], starts, axis=1)
        self._moments = Moments.from_people(len(person), self._ztz, self._ztw)
        if redundant.any() or self._fits_exactly():
            raise TooLittleDataError("it fits the ratings exactly, so there is no error to test against")

    @property
    def parameters(self) -> int:
        """Coefficients, variances and covariances, with the residual variance."""
        return self._moments.columns + len(self._basis)

    def fit(self, reml: bool) -> MixedFit:
        """Fit every study by REML, or else by ML."""
        theta, converged = self._search(reml)
        best = Profile(self._moments, self._basis, theta, reml)
        x_scale, y_on_x, y_scale = (
            self._w_scale[:, :-1, :-1],
            self._w_scale[:, :-1, -1],
            self._w_scale[:, -1, -1:],
        )
        x_unscale = np.linalg.inv(x_scale)
        residual_var = y_scale[:, 0] ** 2 * best.residual_ss / best.residual_df
        relative_var = np.einsum("sja,sab,sjb->sj", x_unscale, best.xtx_inverse, x_unscale)
        factor = self._z_unscale @ best.factor
        log_scales = 2 * np.log(np.abs(np.einsum("saa->sa", self._w_scale)))
        return MixedFit(
            minus_2_loglik=best.deviance
            + best.residual_df * log_scales[:, -1]
            + reml * log_scales[:, :-1].sum(axis=1),
            estimate=np.einsum("sja,sa->sj", x_unscale, y_on_x + y_scale * best.beta),
            se=np.sqrt(residual_var[:, None] * relative_var),
            df=_satterthwaite_df(best, x_unscale / np.sqrt(relative_var)[:, :, None]),
            random_cov=residual_var[:, None, None] * factor @ factor.mT,
            residual_var=residual_var,
            random_effects=y_scale[:, :, None] * self._person_effects(best) @ self._z_unscale.T,
            singular=np.linalg.svdvals(best.factor)[:, -1] < SINGULAR,
            converged=converged,
        )

    def _search(self, reml: bool) -> tuple[Array, NDArray[np.bool_]]:
        studies = len(self._ztw)
        # Small studies with missing cells can have a second minimum, so they start from several places.
        start_sds = (1.0, 0.1, 10.0) if len(self._moments.people) > 1 else (1.0,)
        repeated = self._moments.of(np.tile(np.arange(studies), len(start_sds)))
        start = np.outer(np.repeat(start_sds, studies), np.einsum("kaa->k", self._basis))
        theta, converged = minimise(repeated, self._basis, start, reml)
        deviance = Profile(repeated, self._basis, theta, reml).deviance.reshape(-1, studies)
        best = deviance.argmin(axis=0) * studies + np.arange(studies)
        return theta[best], converged[best]

    def _person_effects(self, best: Profile) -> Array:
        cov = (best.factor @ best.factor.mT)[:, None]
        residuals = self._ztw @ best.residual_weights[:, None, :, None]
        return np.linalg.solve(np.eye(cov.shape[-1]) + cov @ self._ztz, cov @ residuals)[..., 0]

    def _fits_exactly(self) -> bool:
        """Whether nothing is left of y once every person has free effects of their own."""
        own_fit = np.linalg.pinv(self._moments.ztz, rtol=1e-10, hermitian=True)
        within = np.eye(self._moments.columns) - self._moments.sandwich(
            np.broadcast_to(own_fit, (len(self._ztw), *own_fit.shape))
        )
        # The ridge stands in for columns of X that the people's own effects absorb.
        xtx = within[:, :-1, :-1] + 1e-11 * np.eye(self._moments.columns - 1)
        explained = within[:, -1:, :-1] @ np.linalg.solve(xtx, within[:, :-1, -1:])
        return bool((within[:, -1, -1] - explained[:, 0, 0] < 1e-9).any())


def _check_size(fixed: Array, starts: NDArray[np.intp], block_sizes: list[int]) -> None:
    rows, people, effects = len(fixed), len(starts), sum(block_sizes)
    # Each term that is constant within people uses up one of them.
    between = (np.maximum.reduceat(fixed, starts) == np.minimum.reduceat(fixed, starts)).all(axis=0).sum()
    needed = max(between, 1) + max(block_sizes)
    if people < needed:
        raise TooLittleDataError(f"it needs at least {needed} people, and the data has {people}")
    if rows <= max(people * effects, fixed.shape[1]):
        raise TooLittleDataError(
            f"{rows} stimulus means are too few for its terms and {effects} random effect(s) a person"
        )


def _redundant(triangle: Array) -> NDArray[np.bool_]:
    """Which columns add nothing, from the R of their QR decomposition."""
    return np.abs(np.einsum("...aa->...a", triangle)) <= COLLINEAR * np.linalg.norm(triangle, axis=-2)


def _standardise(blocks: list[Array]) -> tuple[Array, Array, Array]:
    """Z with orthogonal unit-variance columns in each block, the map back, and the places of theta in L."""
    z = np.hstack(blocks)
    if _redundant(np.linalg.qr(z, mode="r")).any():
        raise TooLittleDataError("its random effects cannot be told apart (too few distinct values of d)")
    unscale, free = np.zeros((2, z.shape[1], z.shape[1]))
    start = 0
    for block in blocks:
        own = slice(start, start := start + block.shape[1])
        unscale[own, own] = np.linalg.inv(np.linalg.qr(block, mode="r")) * np.sqrt(len(z))
        free[own, own] = np.tri(block.shape[1])
    basis = np.eye(free.size)[np.flatnonzero(free)].reshape(-1, *free.shape)
    return z @ unscale, unscale, basis


def _satterthwaite_df(best: Profile, contrasts: Array) -> Array:
    """2 / Var(log of a coefficient's variance), by the delta method, for contrasts of relative variance 1.

    Profiling makes the residual variance independent of theta, so it adds 1 / residual_df of its own.
    """
    slopes = best.derivatives()
    weighted = contrasts @ best.xtx_inverse
    log_variance = slopes.log_residual_ss[:, None] - np.einsum(
        "sja,skab,sjb->sjk", weighted, slopes.xtx, weighted
    )
    spread = np.linalg.pinv(slopes.hessian, rtol=1e-12, hermitian=True)
    return 1 / (1 / best.residual_df + np.einsum("sjk,skl,sjl->sj", log_variance, spread, log_variance))
