"""Finding each person's modes, so that a chain can jump between them.

Components start apart and climb by importance sampling with clipped weights. Then they share out the
posterior between them, as in EM. They shape proposals only: the draws are exact whatever they are.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from feargen.analysis.mixture.kernel import equations as eq
from feargen.analysis.mixture.kernel.candidates import FREEDOM, Candidates, Proposals
from feargen.analysis.mixture.posterior import Posterior

type Map = Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]]

_PEOPLE_AT_ONCE = 10
_START_SDS = {"sigma": 0.3}
_CLIMB_ROUNDS_PER_COORDINATE, _SHARE_ROWS_PER_COORDINATE = 2, 1.5
_WIDE_VARIANCE, _WIDE_WEIGHT, _COMPONENT_FLOOR, _KIND_FLOOR = 3.0, 0.06, 0.02, 0.02
_T_VARIANCE = 0.95  # A Student-t is wider than its scale says.
_LEAST_LOG = -1e30


class ProposalFitter:
    """Owns the proposals that all chains share, and improves them during warm-up.

    The last component of each kind is wide, and covers what the others miss.
    """

    def __init__(self, posterior: Posterior, seed: np.random.SeedSequence) -> None:
        self._posterior, hierarchy = posterior, posterior.hierarchy
        free, people = posterior.data.spec.person_parameters(), len(hierarchy.possible)
        kinds, starts, self._homes = _components(posterior)
        self._wide = np.append(kinds[1:] != kinds[:-1], True)
        self._kin = (kinds[:, None] == kinds) & ~self._wide  # component, the fitted ones of its kind
        self._used = hierarchy.has[: len(free), hierarchy.members[kinds]].T  # component, coordinate
        self._possible = hierarchy.possible @ self._homes.T  # person, component

        centres = np.tile(starts, (people, 1, 1)).astype(np.float32)
        centres[..., hierarchy.value_rows == eq.W0] += _baselines(posterior)[:, None, None]
        variances = np.diag([_START_SDS.get(parameter.name, 0.7) ** 2 for parameter in free])
        self._covariances = np.tile(variances, (people, len(kinds), 1, 1))
        self._log_masses = np.zeros((people, len(kinds)))
        scales = np.zeros(self._covariances.shape, np.float32)
        self.proposals = Proposals(
            kinds, self._used.sum(axis=1), centres, scales, scales.copy(), np.zeros((people, len(kinds)))
        )
        self.weights = np.zeros((people, len(kinds)))
        self._batches = np.array_split(np.arange(people), 2 * math.ceil(people / _PEOPLE_AT_ONCE / 2))[
            :people
        ]
        self._rngs = [np.random.default_rng(child) for child in seed.spawn(len(self._batches))]
        self._rebuild(np.arange(people))

    def climb(self, population: np.ndarray, map_: Map) -> None:
        """Move each component, on its own, to the nearest mode given these population values."""
        fitted, count = np.flatnonzero(~self._wide), len(self._wide)

        def climb_batch(batch: int) -> None:
            people, rng = self._batches[batch], self._rngs[batch]
            candidates = self._posterior.new_candidates(people.repeat(len(fitted)), count)
            alone = np.tile(np.eye(count)[fitted], (len(people), 1))
            for _ in range(_CLIMB_ROUNDS_PER_COORDINATE * self._used.shape[1]):
                self._survey(candidates, alone, population, rng)
                points = candidates.coordinates.reshape(len(people), len(fitted), self._used.shape[1], -1)
                at_home = self._homes[np.tile(fitted, len(people))[:, None], candidates.groups]
                log_weights = np.where(at_home, candidates.log_weights, -np.inf).reshape(
                    len(people), len(fitted), -1
                )
                self._log_masses[people[:, None], fitted] = self._move(people, fitted, points, log_weights)
                self._rebuild(people)

        list(map_(climb_batch, range(len(self._batches))))

    def share(self, populations: np.ndarray, rounds: int, map_: Map) -> None:
        """Fit the components together to the posterior, given these draws of the population."""
        fitted, count = np.flatnonzero(~self._wide), len(self._wide)
        repeats = math.ceil(_SHARE_ROWS_PER_COORDINATE * self._used.shape[1] / len(populations))

        def share_batch(batch: int) -> None:
            people, rng = self._batches[batch], self._rngs[batch]
            surveys = [self._posterior.new_candidates(people.repeat(repeats), count) for _ in populations]

            def by_person(field: str) -> np.ndarray:
                parts = np.stack([getattr(survey, field) for survey in surveys], axis=-2)
                parts = np.moveaxis(parts.reshape(len(people), repeats, *parts.shape[1:]), 1, -3)
                return parts.reshape(*parts.shape[:-3], -1)

            for _ in range(rounds):
                for survey, population in zip(surveys, populations, strict=True):
                    self._survey(survey, self.weights[survey.people], population, rng)
                own = self._homes[fitted][:, by_person("groups")].swapaxes(0, 1)
                claims = np.exp(np.maximum(by_person("log_densities")[:, fitted], -60)) * own
                log_claims = np.log(np.maximum(claims / (claims.sum(axis=1, keepdims=True) + 1e-30), 1e-30))
                log_weights = np.where(own, by_person("log_weights")[:, None] + log_claims, -np.inf)
                masses = self._move(people, fitted, by_person("coordinates")[:, None], log_weights)
                self._log_masses[people[:, None], fitted] = masses
                self._rebuild(people)

        list(map_(share_batch, range(len(self._batches))))

    def _survey(
        self, candidates: Candidates, weights: np.ndarray, population: np.ndarray, rng: np.random.Generator
    ) -> None:
        candidates.chosen[:] = -1
        self._posterior.renew(candidates, self.proposals, weights, rng)
        self._posterior.choose(candidates, population, rng)

    def _move(
        self, people: np.ndarray, fitted: np.ndarray, points: np.ndarray, log_weights: np.ndarray
    ) -> np.ndarray:
        """Fit components to weighted points (person, component, coordinate, point). Returns log masses."""
        place, size = (people[:, None], fitted), points.shape[2]
        log_weights = np.maximum(log_weights, _LEAST_LOG)
        ordered = np.sort(log_weights, axis=2)
        # Far from a mode one point has all the weight. Clipping makes the best few count alike.
        ceilings, seconds = ordered[..., -size - 3, None], ordered[..., -2, None]
        weights = np.exp(np.clip(log_weights - ceilings, -40, 0), dtype=np.float32) * (
            log_weights > _LEAST_LOG
        )
        found = weights.any(axis=2)
        weights /= weights.sum(axis=2, keepdims=True) + 1e-30
        offsets = points - self.proposals.centres[place][..., None]
        weighted = offsets * weights[:, :, None]
        steps = weighted.sum(axis=3)
        # Keeping half the step's own length stops a component from stalling on a ridge.
        covariances = weighted @ offsets.swapaxes(2, 3) - 0.5 * steps[..., None] * steps[..., None, :]
        # The fewer points carry the weight, the more of the old shape stays.
        trust = found / (1 + 2 * size * (weights**2).sum(axis=2))
        self._covariances[place] += trust[..., None, None] * (covariances - self._covariances[place])
        self.proposals.centres[place] += steps
        masses = np.exp(np.clip(log_weights - seconds, -40, 0), dtype=np.float32).mean(axis=2)
        return seconds[..., 0] + np.log(masses)

    def _rebuild(self, people: np.ndarray) -> None:
        proposals, wide = self.proposals, self._wide
        log_masses = np.where(self._kin, self._log_masses[people, None], -np.inf)
        peaks = log_masses.max(axis=2)
        shares = np.exp(log_masses - peaks[..., None])
        log_evidence = np.where(self._possible[people], peaks + np.log(shares.sum(axis=2)), -np.inf)
        shares /= shares.sum(axis=2, keepdims=True)  # person, component, the fitted ones of its kind

        centres, covariances = proposals.centres[people], self._covariances[people]
        centres[:, wide] = shares[:, wide] @ centres
        offsets = centres[:, None] - centres[:, wide, None]
        spreads = covariances[:, None] + offsets[..., None] * offsets[..., None, :]
        covariances[:, wide] = _WIDE_VARIANCE * (shares[:, wide, :, None, None] * spreads).sum(axis=2)
        pairs, identity = self._used[:, :, None] & self._used[:, None], np.eye(self._used.shape[1])
        scales = np.linalg.cholesky(
            np.where(pairs, (_T_VARIANCE + 1e-4 * identity) * covariances + 1e-8 * identity, identity)
        )
        proposals.centres[people] = centres
        proposals.scales[people], proposals.inverse_scales[people] = (
            scales * pairs,
            np.linalg.inv(scales) * pairs,
        )
        peak = [
            math.lgamma((FREEDOM + size) / 2) - size / 2 * math.log(FREEDOM * math.pi)
            for size in proposals.sizes
        ]
        proposals.log_heights[people] = (
            np.array(peak)
            - math.lgamma(FREEDOM / 2)
            - np.log(np.diagonal(scales, axis1=2, axis2=3)).sum(axis=2)
        )

        # Flattened evidence with a floor: every possible kind keeps being tried.
        chances = np.exp((log_evidence - log_evidence.max(axis=1, keepdims=True)) / 2) + _KIND_FLOOR
        flattened = np.sqrt(shares) / np.sqrt(shares).sum(axis=2, keepdims=True)
        within = np.where(wide, _WIDE_WEIGHT, np.diagonal(flattened, axis1=1, axis2=2) + _COMPONENT_FLOOR)
        weights = within * chances * self._possible[people]
        self.weights[people] = weights / weights.sum(axis=1, keepdims=True)


def _components(posterior: Posterior) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each component's kind, its start, and the groups that it keeps to, lest a less probable one be lost."""
    spec, hierarchy, found = posterior.data.spec, posterior.hierarchy, []
    is_decay = hierarchy.value_rows == eq.LAMBDA
    starts = np.column_stack(
        np.broadcast_arrays(*(parameter.starts for parameter in spec.person_parameters()))
    )
    for kind, member in enumerate(hierarchy.members):
        for start in starts if spec.groups[member].learns else starts[:1]:
            decay = math.exp(start[is_decay][0])
            inside = [not each.decay or each.decay.lower <= decay < each.decay.upper for each in spec.groups]
            if (home := (hierarchy.kinds == kind) & inside).any():
                found.append((kind, start + is_decay * math.log(spec.decay_cutoff), home))
        found.append((kind, starts[0], hierarchy.kinds == kind))
    kinds, centres, homes = zip(*found, strict=True)
    return np.array(kinds, np.int32), np.array(centres), np.array(homes)


def _baselines(posterior: Posterior) -> np.ndarray:
    """The w0 that gives each person's mean rating."""
    trials = posterior.data.trials
    totals = np.add.reduceat(trials.ratings * (trials.levels >= 0), trials.trial_starts[:-1])
    means = (totals + (eq.SCALE_MIN + eq.SCALE_MAX) / 2) / (posterior.data.rating_counts + 1)
    means = means.clip(eq.SCALE_MIN + 0.01, eq.SCALE_MAX - 0.01)  # Simulated ratings may lie off the scale.
    return np.log((means - eq.SCALE_MIN) / (eq.SCALE_MAX - means))
