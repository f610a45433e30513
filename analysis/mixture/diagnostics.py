"""Whether the chains have converged, by rank-normalised split R-hat and effective sample sizes.

These are ArviZ's statistics, and are tested against it. Importing it would add a third to the time of a fit.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

MAX_R_HAT, MIN_ESS, MAX_GROUP_ERROR = 1.01, 400, 0.02


@dataclass(frozen=True)
class Diagnostics:
    """R-hat and bulk ESS by population value, and the Monte Carlo error by person and group."""

    r_hat: np.ndarray
    ess_bulk: np.ndarray
    group_error: np.ndarray
    slack: float = 1.0  # how many times the usual Monte Carlo error will do

    @property
    def limits(self) -> tuple[float, float, float]:
        return 1 + (MAX_R_HAT - 1) * self.slack**2, MIN_ESS / self.slack**2, MAX_GROUP_ERROR * self.slack

    @property
    def converged(self) -> bool:
        r_hat, ess, error = self.limits
        return bool(
            (self.r_hat <= r_hat).all() and (self.ess_bulk >= ess).all() and (self.group_error <= error).all()
        )

    def __str__(self) -> str:
        r_hat, ess, error = self.limits
        return (
            f"largest R-hat {self.r_hat.max():.3f} (at most {r_hat:g}), "
            f"least bulk ESS {self.ess_bulk.min():.0f} (at least {ess:g}), "
            f"largest error of a group probability {self.group_error.max():.3f} (at most {error:g})"
        )


def diagnose(population: np.ndarray, groups: np.ndarray, group_count: int, slack: float = 1.0) -> Diagnostics:
    """Judge draws of the population (chain, draw, value) and of people's groups (chain, draw, person)."""
    members = np.moveaxis(groups, 2, 0)[:, None] == np.arange(group_count)[:, None, None]
    varies = members.any(axis=(2, 3)) & ~members.all(axis=(2, 3))
    group_error = np.zeros(varies.shape)
    if varies.any():
        halves = _split(members[varies].astype(np.float32))
        group_error[varies] = halves.std(axis=(1, 2), ddof=1) / np.sqrt(_effective_size(halves))
    halves = _split(np.moveaxis(population, 2, 0))
    bulk = _normal_scores(halves)
    tails = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    return Diagnostics(np.maximum(_r_hat(bulk), _r_hat(tails)), _effective_size(bulk), group_error, slack)


def slowness(values: np.ndarray) -> np.ndarray:
    """For each person, the draws that one independent draw of their slowest parameter takes.

    `values` is by chain, draw, parameter and person.
    """
    chains, draws, _, people = values.shape
    times = np.ones(people)
    for parameter in np.moveaxis(values, (2, 3), (0, 1)):
        times = np.fmax(times, chains * draws / _effective_size(_split(parameter)))
    return times


def _split(draws: np.ndarray) -> np.ndarray:
    return draws.reshape(len(draws), 2 * draws.shape[1], -1)


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    count, quantile = draws[0].size, NormalDist().inv_cdf
    scores = np.array(
        [quantile((rank - 3 / 8) / (count + 1 / 4)) for rank in np.arange(1, count + 0.1, 0.5).tolist()]
    )
    ranks = pd.DataFrame(draws.reshape(len(draws), -1)).rank(axis=1).to_numpy()  # Ties share a half rank.
    return scores[(2 * ranks - 2).astype(int)].reshape(draws.shape)


def _variances(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Within chains, and overall."""
    within = draws.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (1 - 1 / draws.shape[2]) + draws.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(draws: np.ndarray) -> np.ndarray:
    within, overall = _variances(draws)
    with np.errstate(all="ignore"):
        return np.sqrt(overall / within)


def _effective_size(draws: np.ndarray) -> np.ndarray:
    (within, overall), length = _variances(draws), draws.shape[2]
    spectrum = np.fft.rfft(draws - draws.mean(axis=2, keepdims=True), 2 * length)
    covariances = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=1))[:, :length] / length
    with np.errstate(all="ignore"):
        correlations = 1 - (within[:, None] - covariances) / overall[:, None]
    correlations[:, 0] = 1
    # Geyer's rule: sums of neighbouring lags count while they are positive, and never rise.
    pairs = correlations[:, : length - 1 : 2] + correlations[:, 1::2]
    time = 2 * np.minimum.accumulate(pairs, axis=1).clip(0).sum(axis=1) - 1
    return draws[0].size / np.maximum(time, 1 / np.log10(draws[0].size))
