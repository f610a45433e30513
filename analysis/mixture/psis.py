"""Pareto-smoothed importance sampling for many ratings at once. The tests hold it to ArviZ's, which loops."""

import math

import numpy as np

MAX_PARETO_K = 0.7
_EVEN_ENOUGH = 0.1


def smoothed_weights(log_likelihoods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights (rating, draw) that undo each rating's likelihood, and the Pareto k of their tails.

    k is NaN where the weights are nearly even and have no tail to fit, and infinite where the fit fails.
    """
    count = log_likelihoods.shape[1]
    length = min(count // 5, math.floor(3 * math.sqrt(count)))
    weights = np.exp(np.maximum(log_likelihoods.min(axis=1, keepdims=True) - log_likelihoods, -60))
    pareto_k = np.full(len(weights), np.nan if length >= 5 else np.inf)
    uneven = np.flatnonzero((weights.min(axis=1) < math.exp(-_EVEN_ENOUGH)) & (length >= 5))[:, None]
    if len(uneven):
        places = np.argpartition(weights[uneven[:, 0]], -length - 1, axis=1)[:, -length - 1 :]
        places = np.take_along_axis(places, weights[uneven, places].argsort(axis=1), axis=1)
        tails = weights[uneven, places].astype(float)
        with np.errstate(all="ignore"):
            shape, scale = _fit_pareto(tails[:, 1:] - tails[:, :1])
            shares = (np.arange(length) + 0.5) / length
            smoothed = tails[:, :1] + scale * np.expm1(-shape * np.log1p(-shares)) / shape
        weights[uneven, places[:, 1:]] = np.where(
            np.isfinite(smoothed), np.minimum(smoothed, 1), tails[:, 1:]
        )
        pareto_k[uneven] = np.where(np.isfinite(shape), shape, np.inf)
    return weights / weights.sum(axis=1, keepdims=True), pareto_k


def _fit_pareto(excesses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sorted row's shape and scale, as columns: a posterior mean over a grid, shrunk toward 0.5."""
    length = excesses.shape[1]
    points = 30 + int(math.sqrt(length))
    quartile = excesses[:, [int(length / 4 + 0.5) - 1]]
    quartile = np.where(quartile > 0, quartile, excesses.mean(axis=1, keepdims=True))  # Draws can repeat.
    grid = 1 / excesses[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-grid[:, :, None] * excesses[:, None]).mean(axis=2)
    logs = length * (np.log(-grid / shapes) - shapes - 1)
    chances = np.exp(logs - logs.max(axis=1, keepdims=True))
    best = (grid * chances).sum(axis=1, keepdims=True) / chances.sum(axis=1, keepdims=True)
    shape = np.log1p(-best * excesses).mean(axis=1, keepdims=True)
    return (length * shape + 5) / (length + 10), -shape / best
