"""Running the chains: warm-up, then sampling until they have converged."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from loky import cpu_count

from feargen.analysis.mixture.diagnostics import Diagnostics, diagnose, slowness
from feargen.analysis.mixture.kernel import equations as eq
from feargen.analysis.mixture.kernel.sweeps import Population, Record, constrain, sweep
from feargen.analysis.mixture.options import Progress, Sampling
from feargen.analysis.mixture.posterior import Posterior, by_name, side_by_side
from feargen.analysis.mixture.proposals import Map, ProposalFitter
from feargen.analysis.mixture.spec import ModelSpec

# Candidates cost far more than a choice among them, so each set serves several sweeps.
_SWEEPS_PER_SET, _NEARBY_SHARE = 4, 0.07
_ROUNDS_PER_SWEEP, _ROBUST_ROUNDS_PER_SWEEP = 3, 4  # The robust model's candidates cost twice as much.
# Each stage's sweeps and adaptation of the population's steps, after so much climbing and sharing.
_WARM_UP = ((20, 0.8, 1.3, 0), (40, 0.3, 0.7, 3), (40, 0.1, 0, 3), (20, 0.03, 0, 3))
_LEAST_EFFORT = 0.25
# People are judged after so many draws, and mix well if fewer than this make an independent one.
_TRIAL_DRAWS, _EASY_SLOWNESS = 200, 2
_PERSON_DRAWS = 600
_SETS_PER_CALL = 25  # Progress and Ctrl-C get their turn between calls.


@dataclass(frozen=True)
class Draws:
    """The chains' draws in the model's units; each array starts with the axes chain and draw."""

    population: dict[str, np.ndarray]
    values: np.ndarray  # parameter, person
    groups: np.ndarray  # person
    sweeps: int
    diagnostics: Diagnostics


@contextmanager
def threads(cores: int | None) -> Iterator[Map]:
    pool = ThreadPoolExecutor(cores or cpu_count())
    try:
        yield pool.map
    finally:
        pool.shutdown(cancel_futures=True)


def sample(
    posterior: Posterior, sampling: Sampling, seed: int, progress: Progress | None = None, slack: float = 1.0
) -> Draws:
    """A `slack` above 1 accepts that many times the usual Monte Carlo error."""
    progress = progress or (lambda stage, done: None)
    with threads(sampling.cores) as map_:
        chains = _Chains(posterior, sampling.chains, np.random.SeedSequence(seed), map_)
        chains.warm_up()
        count, thinning = max(int(min(sampling.draws / slack**2, sampling.max_sweeps)) // 2 * 2, 8), 1
        record = chains.run(count, progress=progress, easing=True)
        while True:
            length = record.groups.shape[1]
            kept = Record(*(array[:, np.arange(count) * length // count] for array in record))
            population, sweeps = by_name(posterior.data.spec, kept.population), length * thinning
            diagnostics = diagnose(
                side_by_side(population), kept.groups, len(posterior.data.spec.groups), slack
            )
            if length == 2 * count:
                record, thinning = kept, 2 * thinning
            if diagnostics.converged or sweeps + thinning * count // 2 > sampling.max_sweeps:
                break
            chains.fitter.share(np.concatenate(kept.population[:, -1 :: -count // 2]), 1, map_, recruit=True)
            chains.focus(kept.values, diagnostics)
            more = chains.run(
                count // 2, thinning, progress=progress, stage="Not converged yet, so sampling on"
            )
            record = Record(*map(np.hstack, zip(record, more, strict=True)))
    values = _completed(posterior, population, kept.values, kept.groups)
    return Draws(population, values, kept.groups, sweeps, diagnostics)


def sample_people(
    posterior: Posterior, population: dict[str, np.ndarray], seed: int, map_: Map
) -> np.ndarray:
    """People's values (1, draw, parameter, person) under draws of a population that is known already."""
    fitter_seed, chain_seed = np.random.SeedSequence(seed).spawn(2)
    rng, fitter = np.random.default_rng(chain_seed), ProposalFitter(posterior, fitter_seed)
    populations = rng.choice(np.concatenate(side_by_side(population)), _PERSON_DRAWS)
    fitter.climb(populations.mean(axis=0), 2, map_)
    fitter.share(populations[:4], 5, map_)
    everyone = np.arange(len(fitter.weights))
    values, groups = (
        np.empty((_PERSON_DRAWS, eq.VALUE_COUNT, len(everyone))),
        np.empty((_PERSON_DRAWS, len(everyone)), int),
    )
    batches = np.array_split(everyone, math.ceil(len(everyone) / 10))
    rngs = rng.spawn(len(batches))

    def run_batch(batch: int) -> None:
        people, rows = batches[batch], np.arange(len(batches[batch]))
        candidates = posterior.new_candidates(people, fitter.weights.shape[1])
        for draw in range(-4 * _SWEEPS_PER_SET, _PERSON_DRAWS):  # The last draws overwrite those of warm-up.
            if draw % _SWEEPS_PER_SET == 0:
                posterior.renew(
                    candidates, fitter.proposals, fitter.weights[people], rngs[batch], _NEARBY_SHARE
                )
            posterior.choose(candidates, populations[draw], rngs[batch])
            values[draw, :, people] = candidates.values[rows, :, candidates.chosen]
            groups[draw, people] = candidates.groups[rows, candidates.chosen]

    list(map_(run_batch, range(len(batches))))
    return _completed(posterior, by_name(posterior.data.spec, populations[None]), values[None], groups[None])


def _completed(
    posterior: Posterior, population: dict[str, np.ndarray], values: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """Give people their group's σ where it is shared, and no perceptual weight without size ratings."""
    data = posterior.data
    if data.spec.shared_noises:
        noises = np.stack([population[group.noise] for group in data.spec.groups], axis=2)
        values[:, :, eq.SIGMA] = np.take_along_axis(noises, groups, axis=2)
    values[:, :, eq.WEIGHT, ~data.possible.all(axis=1)] = 0
    return values


def typical_population(spec: ModelSpec, rng: np.random.Generator | None = None) -> Population:
    """The typical values, as far as the priors allow. With `rng` they are scattered."""
    coordinates, values, steps, shares = [], [], [], np.linspace(0.01, 0.99, 99)
    for name in spec.value_names:
        table = spec.prior_table(name)
        typical = np.abs(table.values_at(shares) - spec.typical(name)).argmin()
        steps.append(0.3 * min(table.scale, 1.0))
        coordinates.append(
            table.coordinates_at(shares[typical]) + (steps[-1] * rng.uniform(-2, 2) if rng else 0)
        )
        values.append(constrain(coordinates[-1], table.lower, table.upper))
    return Population(np.array(coordinates), np.array(values), np.diag(steps))


class _Chains:
    """Each chain has its own random stream, so it does not matter which thread runs it."""

    def __init__(self, posterior: Posterior, count: int, seed: np.random.SeedSequence, map_: Map) -> None:
        self._posterior, self._map = posterior, map_
        fitter_seed, *chain_seeds = seed.spawn(count + 1)
        self.fitter = ProposalFitter(posterior, fitter_seed)
        self._rngs = [np.random.default_rng(child) for child in chain_seeds]
        self._populations = [typical_population(posterior.data.spec, rng) for rng in self._rngs]
        everyone, components = np.arange(len(self.fitter.weights)), self.fitter.weights.shape[1]
        self._efforts = np.ones(len(everyone))  # the share of sets in which a person gets new candidates
        self._candidates = [posterior.new_candidates(everyone, components) for _ in range(count)]

    def warm_up(self) -> None:
        """Alternate between fitting the proposals to the population and letting the population settle."""
        for sweeps, adaptation, climbing, sharing in _WARM_UP:
            self.fitter.climb(self._values().mean(axis=0), climbing, self._map)
            self.fitter.share(self._values(), sharing, self._map, recruit=not climbing)
            self.run(sweeps, adaptation=adaptation)

    def focus(self, values: np.ndarray, diagnostics: Diagnostics) -> None:
        """A run is long because of a few people, so the others get new candidates less often."""
        needs = slowness(values) * self._efforts
        efforts = np.clip(needs / np.quantile(needs, 0.9), _LEAST_EFFORT, 1)
        in_doubt = diagnostics.group_error.max(axis=1) > 0.8 * diagnostics.limits[2]
        self._efforts = np.where(in_doubt, 1, efforts)

    def run(
        self,
        draws: int,
        thinning: int = 1,
        adaptation: float = 0.0,
        progress: Progress | None = None,
        stage: str = "Sampling",
        easing: bool = False,
    ) -> Record:
        """With `easing`, people who turn out to mix well get fewer candidates from then on."""
        posterior, fitter = self._posterior, self.fitter
        shape, people = (len(self._rngs), draws), len(fitter.weights)
        record = Record(
            np.empty((*shape, len(posterior.data.spec.value_names))),
            np.empty((*shape, eq.VALUE_COUNT, people), np.float32),
            np.empty((*shape, people), np.int8),
        )
        draws_per_set = max(_SWEEPS_PER_SET // thinning, 1)
        per_sweep = _ROBUST_ROUNDS_PER_SWEEP if posterior.data.spec.variant.robust else _ROUNDS_PER_SWEEP
        rounds = per_sweep * _SWEEPS_PER_SET // draws_per_set
        # With much thinning several sets write the same draw, and the last one stays.
        firsts = np.arange(0, draws, draws_per_set).repeat(max(thinning // _SWEEPS_PER_SET, 1)).tolist()
        for start in range(0, len(firsts), _SETS_PER_CALL):

            def advance(chain: int, part: list[int] = firsts[start : start + _SETS_PER_CALL]) -> None:
                candidates, population, rng = (
                    self._candidates[chain],
                    self._populations[chain],
                    self._rngs[chain],
                )
                own = Record(*(array[chain] for array in record))
                for first in part:
                    due = np.where(rng.random(people) < self._efforts, candidates.people, eq.SKIPPED)
                    posterior.renew(
                        candidates._replace(people=due), fitter.proposals, fitter.weights, rng, _NEARBY_SHARE
                    )
                    sweep(
                        posterior.hierarchy,
                        candidates,
                        population,
                        rounds,
                        adaptation,
                        own,
                        first,
                        draws_per_set,
                        rng,
                    )

            if easing and firsts[start] == _TRIAL_DRAWS:
                self._efforts[slowness(record.values[:, :_TRIAL_DRAWS]) < _EASY_SLOWNESS] = 0.5
            if progress:
                progress(stage, start / len(firsts))
            list(self._map(advance, range(len(self._rngs))))
        return record

    def _values(self) -> np.ndarray:
        return np.array([population.values for population in self._populations])
