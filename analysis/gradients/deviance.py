"""The profiled deviance of a mixed model with random effects by person, and its exact derivatives.

docs/mixed-model-solver.md derives every formula here. The numbers in the comments are those of its equations.

Axes: s study, g pattern, k and l entries of theta, q random effect, m column of W = [X y].
"""

from dataclasses import dataclass

import numpy as np

from feargen.analysis.gradients.moments import Array, Moments


class Profile:
    """The deviance at `theta` (s, k), with the coefficients and the residual variance at their best.

    `basis` (k, q, q) marks the place in L of each entry of theta.
    """

    def __init__(self, moments: Moments, basis: Array, theta: Array, reml: bool) -> None:
        self._moments, self._basis, self._reml = moments, basis, reml
        self.factor = np.tensordot(theta, basis, axes=1)
        factor = self.factor[:, None]
        inner = np.eye(basis.shape[-1]) + factor.mT @ moments.ztz @ factor
        # (1) The inverse of V is I - Z shrinkage Z'.
        self.shrinkage = factor @ np.linalg.solve(inner, factor.mT)
        weighted = np.eye(moments.columns) - moments.sandwich(self.shrinkage)  # (2)
        xtx, xty = weighted[:, :-1, :-1], weighted[:, :-1, -1]
        self.xtx_inverse = np.linalg.inv(xtx)
        self.beta = np.einsum("sab,sb->sa", self.xtx_inverse, xty)
        self.residual_ss = weighted[:, -1, -1] - (self.beta * xty).sum(-1)
        self.residual_df = moments.rows - reml * (moments.columns - 1)
        self.deviance = (  # (3)
            np.linalg.slogdet(inner)[1] @ moments.people
            + reml * np.linalg.slogdet(xtx)[1]
            + self.residual_df * (1 + np.log(2 * np.pi * self.residual_ss / self.residual_df))
        )

    @property
    def residual_weights(self) -> Array:
        """W times these (s, m) is y - X beta."""
        return np.concatenate([-self.beta, np.ones((len(self.beta), 1))], axis=1)

    def derivatives(self) -> "Derivatives":
        moments, basis, df = self._moments, self._basis, self.residual_df
        half = basis @ self.factor[:, None].mT
        d_cov = half + half.mT  # (4) (s, k, q, q): how L L' moves with theta
        kept = np.eye(basis.shape[-1]) - moments.ztz @ self.shrinkage  # Z' inv(V) = kept Z'
        precision = kept @ moments.ztz
        d_weighted = -moments.sandwich(kept.mT[:, None] @ d_cov[:, :, None] @ kept[:, None])  # (5)

        # (6) The inverse of W' inv(V) W is the sum of these two parts.
        scaled = self.residual_weights / np.sqrt(self.residual_ss)[:, None]
        residual_part = scaled[:, :, None] * scaled[:, None, :]
        fixed_part = np.zeros_like(residual_part)
        fixed_part[:, :-1, :-1] = self.xtx_inverse
        observed = kept @ moments.by_pattern(df * residual_part + self._reml * fixed_part) @ kept.mT
        expected = moments.people[:, None, None] * precision
        by_cov = (expected - observed).sum(axis=1)  # (7)

        by_residual, by_fixed = residual_part[:, None] @ d_weighted, fixed_part[:, None] @ d_weighted
        spread = d_cov[:, :, None]
        hessian = (  # (8)
            _traces(spread @ precision[:, None], spread @ (2 * observed - expected)[:, None])
            - df * _traces(by_residual, by_residual + 2 * by_fixed)
            - self._reml * _traces(by_fixed, by_fixed)
            + 2 * _traces(by_cov[:, None] @ basis, basis.mT[None])
        )
        return Derivatives(
            gradient=np.einsum("sab,skab->sk", by_cov, d_cov),
            hessian=(hessian + hessian.mT) / 2,
            log_residual_ss=np.einsum("skaa->sk", by_residual),
            xtx=d_weighted[:, :, :-1, :-1],
        )


@dataclass(frozen=True)
class Derivatives:
    """Derivatives by theta: of the deviance, and of the two parts of the coefficients' covariance."""

    gradient: Array
    hessian: Array
    log_residual_ss: Array
    xtx: Array


def _traces(left: Array, right: Array) -> Array:
    """The trace of left[k] right[l], summed over any patterns: (s, k, l)."""
    return left.reshape(*left.shape[:2], -1) @ right.mT.reshape(*right.shape[:2], -1).mT
