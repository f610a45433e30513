"""Linear mixed models with random effects by person, on plain arrays, for one study or many at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from feargen.analysis.gradients.deviance import Profile
from feargen.analysis.gradients.moments import Array, moments_of
from feargen.analysis.gradients.newton import minimise
from feargen.errors import TooLittleDataError

# A column with less than this share of its length left by the columns before it adds nothing.
COLLINEAR = 1e-11
# lme4's limit, on a random effect's SD as a share of the residual SD.
SINGULAR = 1e-4
SMALL_STUDY_ROWS = 600


@dataclass(frozen=True)
class MixedFit:
    """Estimates with the study as their first axis."""

    minus_2_loglik: Array
    theta: Array
    estimate: Array
    cov: Array
    cov_slopes: Array  # (studies, k, p, p): how cov moves with each entry of theta
    theta_precision: Array  # the Hessian of the deviance
    residual_df: int
    random_cov: Array
    residual_var: Array
    random_effects: Array  # (studies, people, q)
    singular: NDArray[np.bool_]
    converged: NDArray[np.bool_]

    @property
    def se(self) -> Array:
        return np.sqrt(np.einsum("saa->sa", self.cov))

    @property
    def df(self) -> Array:
        return self.satterthwaite_df(np.eye(self.estimate.shape[1]))

    @property
    def p_wald(self) -> Array:
        return 2 * special.ndtr(-np.abs(self.estimate / self.se))

    @property
    def p_satterthwaite(self) -> Array:
        return 2 * special.stdtr(self.df, -np.abs(self.estimate / self.se))

    def satterthwaite_df(self, contrasts: Array) -> Array:
        """2 / Var(log of a contrast's variance), by the delta method, for each row of `contrasts`.

        Profiling makes the residual variance independent of theta, so it adds 1 / residual_df of its own.
        """
        variance = (contrasts @ self.cov * contrasts).sum(axis=-1)
        log_slopes = (contrasts @ self.cov_slopes * contrasts).sum(axis=-1) / variance[:, None]
        return 1 / (1 / self.residual_df + (log_slopes * (self._theta_spread @ log_slopes)).sum(axis=1))

    def f_test(self, contrasts: Array) -> tuple[float, float]:
        """F and its denominator df for the first study, from independent contrasts, as lmerTest does it."""
        variances, axes = np.linalg.eigh(contrasts @ self.cov[0] @ contrasts.T)
        independent = axes.T @ contrasts
        f = np.mean((independent @ self.estimate[0]) ** 2 / variances)
        df = self.satterthwaite_df(independent)[0]
        if len(df) == 1:
            return f, df[0]
        if df.min() <= 2:
            return f, 2
        expected = (df / (df - 2)).sum()
        return f, 2 * expected / (expected - len(df))

    @cached_property
    def _theta_spread(self) -> Array:
        return np.linalg.pinv(self.theta_precision, rtol=1e-12, hermitian=True)


class MixedModel:
    """The model y = X beta + Z b[person] + noise, ready to be fitted by ML or REML.

    All the work is done on orthonormal columns, so the scale and origin of a covariate do not matter.

    Parameters
    ----------
    fixed : array (studies, rows, p)
    y : array (studies, rows)
    random : sequence of arrays (rows, q) or (rows, sets, q)
        Blocks of Z, which all studies share. Effects correlate within a block and not between blocks. With
        `sets`, a person has that many independent draws of the effects, as in (1 + d | participant:block).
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
        blocks = [block[order].reshape(len(order), -1, block.shape[-1]) for block in random]
        _check_size(fixed[0, order], starts, blocks)
        data = np.concatenate([fixed, y[:, :, None]], axis=2)[:, order]
        w, self._w_scale = np.linalg.qr(data)
        redundant = _redundant(self._w_scale)
        if redundant[:, :-1].any():
            raise TooLittleDataError(
                "its terms cannot be told apart (too few distinct distances, or values of a covariate)"
            )
        z, self._z_unscale, self._basis = _standardise(blocks)
        people = list(map(slice, starts, [*starts[1:], None]))
        self._ztz = np.array([z[own].T @ z[own] for own in people])
        self._ztw = np.stack([z[own].T @ w[:, own] for own in people], axis=1)
        self._moments = moments_of(len(person), self._ztz, self._ztw)
        if redundant.any() or self._fits_exactly():
            raise TooLittleDataError("it fits the ratings exactly, so there is no error to test against")

    @property
    def parameters(self) -> int:
        """Coefficients, variances and covariances, with the residual variance."""
        return self._moments.columns + len(self._basis)

    def fit(self, reml: bool, near: MixedFit | None = None) -> MixedFit:
        """Fit every study by REML, or else by ML. A fit by the other method, `near`, saves time."""
        theta, converged = self._search(reml, near)
        best = Profile(self._moments, self._basis, theta, reml)
        x_unscale = np.linalg.inv(self._w_scale[:, :-1, :-1])
        y_on_x, y_scale = self._w_scale[:, :-1, -1], self._w_scale[:, -1, -1:]
        residual_var = y_scale[:, 0] ** 2 * best.residual_ss / best.residual_df
        slopes = best.derivatives()
        weighted = x_unscale @ best.xtx_inverse
        cov = residual_var[:, None, None] * weighted @ x_unscale.mT
        by_weights = residual_var[:, None, None, None] * weighted[:, None] @ slopes.xtx @ weighted[:, None].mT
        factor = self._z_unscale @ best.factor
        log_scales = 2 * np.log(np.abs(np.einsum("saa->sa", self._w_scale)))
        return MixedFit(
            minus_2_loglik=best.deviance
            + best.residual_df * log_scales[:, -1]
            + reml * log_scales[:, :-1].sum(axis=1),
            estimate=np.einsum("sja,sa->sj", x_unscale, y_on_x + y_scale * best.beta),
            theta=theta,
            cov=cov,
            cov_slopes=slopes.log_residual_ss[:, :, None, None] * cov[:, None] - by_weights,
            theta_precision=slopes.hessian,
            residual_df=best.residual_df,
            random_cov=residual_var[:, None, None] * factor @ factor.mT,
            residual_var=residual_var,
            random_effects=y_scale[:, :, None] * self._person_effects(best) @ self._z_unscale.T,
            singular=np.linalg.svdvals(best.factor)[:, -1] < SINGULAR,
            converged=converged,
        )

    def _search(self, reml: bool, near: MixedFit | None) -> tuple[Array, NDArray[np.bool_]]:
        studies = len(self._ztw)
        identity = np.einsum("kaa->k", self._basis) > 0
        if len(self._moments.people) == 1 or self._moments.rows > SMALL_STUDY_ROWS:
            start = np.outer(np.ones(studies), identity) if near is None else near.theta
            return minimise(self._moments, self._basis, start, reml)
        # Small studies with missing cells can have a second minimum, so they start from several places.
        start_sds = (1.0, 0.1, 10.0)
        repeated = self._moments.of(np.tile(np.arange(studies), len(start_sds)))
        start = np.outer(np.repeat(start_sds, studies), identity)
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


def _check_size(fixed: Array, starts: NDArray[np.intp], blocks: list[Array]) -> None:
    rows, people = len(fixed), len(starts)
    shapes = [block.shape[1:] for block in blocks]
    # Each term that is constant within people uses up one of them.
    between = (np.maximum.reduceat(fixed, starts) == np.minimum.reduceat(fixed, starts)).all(axis=0).sum()
    needed = max(between, 1) + max(effects for _, effects in shapes)
    if people < needed:
        raise TooLittleDataError(f"it needs at least {needed} people, and the data has {people}")
    by_person = sum(effects for sets, effects in shapes if sets == 1)
    by_level = (np.logical_or.reduceat(block.any(axis=2), starts).sum() * block.shape[2] for block in blocks)
    effects = max(people * by_person, *by_level)
    if rows <= max(effects, fixed.shape[1]):
        raise TooLittleDataError(
            f"{rows} stimulus means are too few for its terms and {effects} random effects"
        )


def _redundant(triangle: Array) -> NDArray[np.bool_]:
    """Which columns add nothing, from the R of their QR decomposition."""
    return np.abs(np.einsum("...aa->...a", triangle)) <= COLLINEAR * np.linalg.norm(triangle, axis=-2)


def _standardise(blocks: list[Array]) -> tuple[Array, Array, Array]:
    """Z with orthogonal unit-variance columns in each block, the map back, and the places of theta in L."""
    z = np.hstack([block.reshape(len(block), -1) for block in blocks])
    by_person = [block[:, 0] for block in blocks if block.shape[1] == 1]
    for columns in [*(block.sum(axis=1) for block in blocks), *([np.hstack(by_person)] if by_person else [])]:
        if _redundant(np.linalg.qr(columns, mode="r")).any():
            raise TooLittleDataError("its random effects cannot be told apart (too few distinct distances)")
    unscale, basis, start = np.zeros((z.shape[1], z.shape[1])), [], 0
    for block in blocks:
        _, sets, effects = block.shape
        own = slice(start, start + sets * effects)
        start = own.stop
        triangle = np.linalg.qr(block.sum(axis=1), mode="r")
        unscale[own, own] = np.kron(np.eye(sets), np.linalg.inv(triangle) * np.sqrt(len(z)))
        for row, column in zip(*np.tril_indices(effects), strict=True):
            basis.append(np.zeros_like(unscale))
            basis[-1][own, own][row::effects, column::effects] = np.eye(sets)
    return z @ unscale, unscale, np.array(basis)
