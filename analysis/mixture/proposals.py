"""Finding each person's modes, so that a chain can jump between them.

Components start apart and climb by importance sampling with clipped weights. Then they share out the
posterior between them, as in EM. They shape proposals only: the draws are exact whatever they are.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from feargen.analysis.mixture.kernel import equations as eq
from feargen.analysis.mixture.kernel.candidates import FREEDOM, Candidates, Proposals
from feargen.analysis.mixture.kernel.moments import add_moments
from feargen.analysis.mixture.posterior import Posterior

type Map = Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]]

_PEOPLE_AT_ONCE, _START_VARIANCE = 10, 0.5
_SHARE_ROWS_PER_COORDINATE = 1.7
_WIDE_VARIANCE, _WIDE_WEIGHT, _COMPONENT_FLOOR, _KIND_FLOOR = 3.0, 0.06, 0.015, 0.02
_T_VARIANCE = 1.25  # Clipped weights understate the tails, and a chain sticks in a proposal's thin tail.
_HEAVY_POINT = 0.03  # One point with this share of a person's weight shows a place that is badly covered.
_IDLE_LOG, _ROUNDS_TO_SETTLE, _MOST_ROUNDS = -8, 3, 6
_CLAIM_POWER = 3  # With plain claims, two components in one region merge even where it has two modes.
_LEAST_LOG, _NEGLIGIBLE_LOG, _SURVEY_FLATNESS = -1e30, -12, 8


class ProposalFitter:
    """Owns the proposals that all chains share, and improves them during warm-up.

    The last component of each kind is wide, and covers what the others miss.
    """

    def __init__(self, posterior: Posterior, seed: np.random.SeedSequence) -> None:
        self._posterior, hierarchy = posterior, posterior.hierarchy
        kinds, starts, self._splits, homes = _components(posterior)
        people, (count, size) = len(hierarchy.possible), starts.shape
        self._wide = np.append(kinds[1:] != kinds[:-1], True)
        self._fitted = np.flatnonzero(~self._wide)
        self._kin = (kinds[:, None] == kinds) & ~self._wide  # component, the fitted ones of its kind
        self._used = hierarchy.has[:size, hierarchy.members[kinds]].T  # component, coordinate
        self._possible = hierarchy.possible @ homes.T  # person, component
        self._regions = np.tile(self._regions_of(kinds, starts.T)[self._fitted], (people, 1))

        centres = np.tile(starts, (people, 1, 1)).astype(np.float32)
        centres[..., hierarchy.value_rows == eq.W0] += _baselines(posterior)[:, None, None]
        self._covariances = np.tile(_START_VARIANCE * np.eye(size), (people, count, 1, 1))
        scales = np.zeros(self._covariances.shape, np.float32)
        self._log_masses, self._survey_weights, self.weights, heights = np.zeros((4, people, count))
        self.proposals = Proposals(kinds, self._used.sum(axis=1), centres, scales, scales.copy(), heights)
        batches = min(2 * math.ceil(people / _PEOPLE_AT_ONCE / 2), people)
        self._batches = np.array_split(np.arange(people), batches)
        self._rngs = [np.random.default_rng(child) for child in seed.spawn(batches)]
        self._rebuild(np.arange(people))

    @property
    def log_evidence(self) -> np.ndarray:
        """A rough estimate for each person, from the last survey."""
        return np.logaddexp.reduce(self._log_masses[:, self._fitted], axis=1)

    def climb(self, population: np.ndarray, rounds_per_coordinate: float, map_: Map) -> None:
        """Move each component, on its own, to the nearest mode given these population values."""
        count, size = self._used.shape

        def climb_batch(batch: int) -> None:
            people, rng = self._batches[batch], self._rngs[batch]
            candidates = self._posterior.new_candidates(people.repeat(len(self._fitted)), count)
            alone, shape = (
                np.tile(np.eye(count)[self._fitted], (len(people), 1)),
                (len(people), len(self._fitted)),
            )
            for _ in range(math.ceil(rounds_per_coordinate * size)):
                self._survey(candidates, alone, population, rng)
                at_home = (
                    self._regions_of(candidates.kinds, candidates.coordinates).reshape(*shape, -1)
                    == self._regions[people, :, None]
                )
                log_weights = np.where(at_home, candidates.log_weights.reshape(*shape, -1), -np.inf)
                self._move(people, candidates.coordinates.reshape(*shape, size, -1), log_weights)

        list(map_(climb_batch, range(len(self._batches))))

    def share(self, populations: np.ndarray, rounds: int, map_: Map, recruit: bool = False) -> None:
        """Fit the components together to the posterior, given these draws of the population.

        With `recruit`, people whom the components cover badly get an idle one to help, and more rounds.
        """

        def share_batch(batch: int) -> None:
            people, rng = self._batches[batch], self._rngs[batch]
            for done in range(_MOST_ROUNDS if recruit else rounds):
                points, log_weights = self._claimed_points(people, populations, rng)
                self._move(people, points[:, None], log_weights)
                relative = np.exp(log_weights - log_weights.max(axis=(1, 2), keepdims=True))
                badly_covered = 1 / relative.sum(axis=(1, 2)) > _HEAVY_POINT
                if recruit and done % _ROUNDS_TO_SETTLE == 0:
                    for row in np.flatnonzero(badly_covered):
                        self._recruit(people[row], points[row], log_weights[row])
                    self._rebuild(people)
                if done + 1 >= rounds:
                    people = people[badly_covered]
                if not len(people):
                    break

        list(map_(share_batch, range(len(self._batches))))

    def _claimed_points(
        self, people: np.ndarray, populations: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """New points (person, coordinate, point), and their weights, dealt out over the fitted components."""
        count, size = self._used.shape
        repeats = math.ceil(_SHARE_ROWS_PER_COORDINATE * size / len(populations))
        surveys = [self._posterior.new_candidates(people.repeat(repeats), count) for _ in populations]
        for survey, population in zip(surveys, populations, strict=True):
            self._survey(survey, self._survey_weights[survey.people], population, rng)

        def by_person(field: str) -> np.ndarray:
            """With all of a person's lanes along the last axis."""
            parts = np.stack([getattr(survey, field) for survey in surveys], axis=-2)
            parts = np.moveaxis(parts.reshape(len(people), repeats, *parts.shape[1:]), 1, -3)
            return parts.reshape(*parts.shape[:-3], -1)

        points = by_person("coordinates")
        at_home = self._regions_of(by_person("kinds"), points)[:, None] == self._regions[people, :, None]
        log_claims = np.where(at_home, _CLAIM_POWER * by_person("log_densities")[:, self._fitted], _LEAST_LOG)
        log_claims = np.maximum(log_claims - log_claims.max(axis=1, keepdims=True), -60)
        log_claims -= np.log(np.exp(log_claims).sum(axis=1, keepdims=True))
        return points, np.where(at_home, by_person("log_weights")[:, None] + log_claims, -np.inf)

    def _recruit(self, person: int, points: np.ndarray, log_weights: np.ndarray) -> None:
        """Move a component that carries next to nothing, if there is one, to the heaviest point."""
        host, point = np.unravel_index(log_weights.argmax(), log_weights.shape)
        kinds = self.proposals.kinds[self._fitted]
        masses = np.where(kinds == kinds[host], self._log_masses[person, self._fitted], np.inf)
        idle = masses.argmin()
        if masses[idle] - masses[host] > _IDLE_LOG:
            return
        self._regions[person, idle] = self._regions[person, host]
        old, new = (person, self._fitted[host]), (person, self._fitted[idle])
        self.proposals.centres[new], self._covariances[new] = points[:, point], self._covariances[old] / 2
        self._log_masses[new], self._possible[new] = self._log_masses[old] - 1, self._possible[old]

    def _regions_of(self, kinds: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        """A number for the kind of each point (..., coordinate, point), and its side of each split."""
        regions = kinds.copy()
        for index, split in self._splits:
            used = self._posterior.hierarchy.has[index, self._posterior.hierarchy.members][kinds]
            regions = 2 * regions + (used & (coordinates[..., index, :] < split))
        return regions

    def _survey(
        self, candidates: Candidates, weights: np.ndarray, population: np.ndarray, rng: np.random.Generator
    ) -> None:
        candidates.chosen[:] = -1
        self._posterior.renew(candidates, self.proposals, weights, rng)
        self._posterior.choose(candidates, population, rng)

    def _move(self, people: np.ndarray, points: np.ndarray, log_weights: np.ndarray) -> None:
        """Fit the components to their weighted points (person, component, coordinate, point)."""
        place, size = (people[:, None], self._fitted), points.shape[2]
        log_weights = np.maximum(log_weights, _LEAST_LOG)
        ordered = np.sort(log_weights, axis=2)
        # Far from a mode one point has all the weight. Clipping makes the best few count alike.
        ceilings, seconds = ordered[..., -size - 3, None], ordered[..., -2, None]
        weights = np.exp(np.clip(log_weights - ceilings, -40, 0), dtype=np.float32) * (
            log_weights > _LEAST_LOG
        )
        weights /= weights.sum(axis=2, keepdims=True) + 1e-30
        centres = self.proposals.centres[place]
        steps, products = np.zeros(centres.shape), np.zeros((*centres.shape, size))
        points, weights, centres = map(np.ascontiguousarray, (points, weights, centres))
        add_moments(points, weights, centres, steps, products)
        # Keeping half of the step's own spread stops a component from stalling on a ridge.
        covariances = products - 0.5 * steps[..., None] * steps[..., None, :]
        # The fewer points carry the weight, the more of the old shape stays.
        trust = weights.any(axis=2) / (1 + 2 * size * (weights**2).sum(axis=2))
        self._covariances[place] += trust[..., None, None] * (covariances - self._covariances[place])
        self.proposals.centres[place] += steps
        masses = np.exp(np.clip(log_weights - seconds, -40, 0), dtype=np.float32).mean(axis=2)
        self._log_masses[place] = seconds[..., 0] + np.log(masses)
        self._rebuild(people)

    def _rebuild(self, people: np.ndarray) -> None:
        """Work out the wide components, and everyone's scales and weights."""
        proposals, wide, (count, size) = self.proposals, self._wide, self._used.shape
        log_masses = np.where(self._kin, self._log_masses[people, None], -np.inf)
        peaks = log_masses.max(axis=2)
        shares = np.exp(log_masses - peaks[..., None])
        shares /= shares.sum(axis=2, keepdims=True)  # person, component, the fitted ones of its kind

        centres, covariances = proposals.centres[people], self._covariances[people]
        centres[:, wide] = shares[:, wide] @ centres
        offsets = centres[:, None] - centres[:, wide, None]
        spreads = covariances[:, None] + offsets[..., None] * offsets[..., None, :]
        covariances[:, wide] = _WIDE_VARIANCE * (shares[:, wide, :, None, None] * spreads).sum(axis=2)
        pairs, identity = self._used[:, :, None] & self._used[:, None], np.eye(size)
        covariances = (_T_VARIANCE + 1e-4 * identity) * covariances + 1e-8 * identity
        scales = np.linalg.cholesky(np.where(pairs, covariances, identity))
        proposals.centres[people], proposals.scales[people] = centres, scales * pairs
        proposals.inverse_scales[people] = np.linalg.inv(scales) * pairs
        log_scales = np.log(np.diagonal(scales, axis1=2, axis2=3)).sum(axis=2)
        proposals.log_heights[people] = [_log_peak(each) for each in proposals.sizes] - log_scales

        # Flattened evidence with a floor: every possible kind keeps being tried.
        peaks = np.where(self._possible[people], peaks, -np.inf)
        best = peaks.max(axis=1, keepdims=True)
        flattened = (np.sqrt(shares) / np.sqrt(shares).sum(axis=2, keepdims=True))[
            :, range(count), range(count)
        ]
        gaps = self._log_masses[people] - best
        weights = np.where(wide, _WIDE_WEIGHT, (flattened + _COMPONENT_FLOOR) * (gaps > _NEGLIGIBLE_LOG))
        self.weights[people] = weights * (np.exp((peaks - best) / 2) + _KIND_FLOOR) * self._possible[people]
        # A minor mode needs as many points as a major one, to learn its shape and its true mass.
        worth = np.where(wide, 0, np.exp(np.maximum(gaps, -30) / _SURVEY_FLATNESS))
        self._survey_weights[people] = worth + 0.1 * self.weights[people] + 1e-9
        for each in (self._survey_weights, self.weights):
            each[people] /= each[people].sum(axis=1, keepdims=True)


def _log_peak(size: int) -> float:
    """The log density at the centre of a standard Student-t."""
    return (
        math.lgamma((FREEDOM + size) / 2) - math.lgamma(FREEDOM / 2) - size / 2 * math.log(FREEDOM * math.pi)
    )


def _components(posterior: Posterior) -> tuple[np.ndarray, np.ndarray, list[tuple[int, float]], np.ndarray]:
    """The components' kinds and starts, the coordinates' splits, and each component's groups."""
    spec, hierarchy, found = posterior.data.spec, posterior.hierarchy, []
    free, is_decay = spec.person_parameters(), hierarchy.value_rows == eq.LAMBDA
    for kind, member in enumerate(hierarchy.members):
        choices = [each.starts if hierarchy.has[term, member] else (0.0,) for term, each in enumerate(free)]
        for start in map(np.array, itertools.product(*choices)):
            decay = math.exp(start[is_decay][0])
            inside = [not each.decay or each.decay.lower <= decay < each.decay.upper for each in spec.groups]
            if (home := (hierarchy.kinds == kind) & inside).any():
                found.append((kind, start, home))
        found.append((kind, start, hierarchy.kinds == kind))
    kinds, starts, homes = map(np.array, zip(*found, strict=True))
    offsets = is_decay * math.log(spec.decay_cutoff)
    splits = [(index, split + offsets[index]) for index, each in enumerate(free) for split in each.splits]
    return kinds.astype(np.int32), starts + offsets, splits, homes


def _baselines(posterior: Posterior) -> np.ndarray:
    """The w0 that gives each person's mean rating."""
    trials = posterior.data.trials
    totals = np.add.reduceat(trials.ratings * (trials.levels >= 0), trials.trial_starts[:-1])
    means = (totals + (eq.SCALE_MIN + eq.SCALE_MAX) / 2) / (posterior.data.rating_counts + 1)
    means = means.clip(eq.SCALE_MIN + 0.01, eq.SCALE_MAX - 0.01)  # Simulated ratings may lie off the scale.
    return np.log((means - eq.SCALE_MIN) / (eq.SCALE_MAX - means))
