"""The posterior that the sampler explores: the table of parameters and the data, laid out for the kernel."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from feargen.analysis.mixture.data import ModelData
from feargen.analysis.mixture.kernel import equations as eq
from feargen.analysis.mixture.kernel import families
from feargen.analysis.mixture.kernel.candidates import Candidates, Proposals, draw_candidates
from feargen.analysis.mixture.kernel.sweeps import Hierarchy, Population, Record, describe, sweep
from feargen.analysis.mixture.parameters import PARAMETERS, SHARE_EFFECT, SHARES
from feargen.analysis.mixture.spec import ModelSpec

LANES = 64
_NO_PATHS = np.empty((4, 0, 0), np.float32)
NO_RECORD = Record(np.empty((0, 0)), np.empty((0, 0, 0), np.float32), np.empty((0, 0), np.int8))


@dataclass(frozen=True)
class Posterior:
    """`covariates` is people by columns.

    Groups of one *kind* have the same free parameters, and differ only in their ranges. The sampler moves
    through a kind as through one space.
    """

    data: ModelData
    covariates: np.ndarray

    @cached_property
    def hierarchy(self) -> Hierarchy:
        spec, free = self.data.spec, self.data.spec.person_parameters()
        has = np.array(
            [[each in spec.person_parameters(group) for group in spec.groups] for each in free]
            + [[group.noise == noise.name for group in spec.groups] for noise in spec.shared_noises]
            + [[True] * len(spec.groups)]
        )
        ranges = np.full((*has.shape, 2), (-math.inf, math.inf))
        for term, parameter in enumerate(free):
            for index, group in enumerate(spec.groups):
                ranges[term, index] = spec.range_of(parameter.name, group) or ranges[term, index]
        fixed = np.zeros((len(spec.groups), eq.VALUE_COUNT), np.float32)
        if not spec.variant.robust:
            fixed[:, eq.WEIGHT] = [group.distance == "perceptual" for group in spec.groups]
        traits = np.hstack([has.T, fixed])
        _, members, kinds = np.unique(traits, axis=0, return_index=True, return_inverse=True)
        sizes = [[math.prod(spec.shapes[each.name]) for each in block] for block in spec.blocks]
        starts = np.cumsum([0, *map(sum, sizes)])
        effects = [
            size[-1] * block[-1].name.endswith("_effect")
            for size, block in zip(sizes, spec.blocks, strict=True)
        ]
        design, design_rows = np.unique(np.asarray(self.covariates, float), axis=0, return_inverse=True)
        tables = [spec.prior_table(name) for name in spec.value_names]
        noises = [families.SHARED_NOISE] * len(spec.shared_noises)
        return Hierarchy(
            families=np.array([*(each.family for each in free), *noises, families.SHARES]),
            value_rows=np.array([list(PARAMETERS).index(each.name) for each in free]),
            block_starts=starts,
            effect_starts=starts[1:] - effects,
            has=has,
            ranges=ranges,
            kinds=kinds,
            members=members,
            fixed_values=fixed[members],
            possible=np.array(self.data.possible, order="C"),
            rating_counts=self.data.rating_counts.astype(float),
            design=np.array(design, order="C"),
            design_rows=design_rows,
            prior_frames=np.array([(each.lower, each.upper, each.centre, each.scale) for each in tables]),
            prior_tables=np.array([each.logs for each in tables]),
            ordinal=spec.variant.robust,
        )

    def new_candidates(self, people: np.ndarray, components: int) -> Candidates:
        rows, hierarchy = len(people), self.hierarchy

        def by_lane(*shape: int, dtype: type = np.float32) -> np.ndarray:
            return np.zeros((rows, *shape, LANES), dtype)

        return Candidates(
            people=np.array(people, np.int64),
            chosen=np.full(rows, -1),
            kinds=by_lane(dtype=np.int32),
            groups=by_lane(dtype=np.uint8),
            coordinates=by_lane(len(hierarchy.value_rows)),
            values=by_lane(eq.VALUE_COUNT),
            statistics=by_lane(2 * len(hierarchy.families), dtype=float),
            misfits=by_lane(),
            log_densities=by_lane(components),
            log_proposals=by_lane(),
            log_bases=by_lane(dtype=float),
            log_weights=by_lane(dtype=float),
        )

    def renew(
        self,
        candidates: Candidates,
        proposals: Proposals,
        weights: np.ndarray,
        rng: np.random.Generator,
        nearby_share: float = 0.0,
    ) -> None:
        """Draw new candidates beside the chosen ones, and run them through the trials."""
        draw_candidates(proposals, weights, nearby_share, candidates, rng)
        self.evaluate(candidates)

    def evaluate(self, candidates: Candidates) -> None:
        describe(self.hierarchy, candidates)
        eq.run_trials(self.data.trials, candidates.people, candidates.values, candidates.misfits, _NO_PATHS)

    def choose(self, candidates: Candidates, population: np.ndarray, rng: np.random.Generator) -> None:
        """Weigh the candidates under these population values, and choose one in each row."""
        fixed = Population(population, population, np.empty((0, 0)))
        sweep(self.hierarchy, candidates, fixed, 0, 0.0, NO_RECORD, 0, 1, rng)


def by_name(spec: ModelSpec, values: np.ndarray) -> dict[str, np.ndarray]:
    """Population values along a last axis, as named arrays."""
    names = np.array(spec.value_names)
    named = {
        name: values[..., names == name].reshape(values.shape[:-1] + shape)
        for name, shape in spec.shapes.items()
    }
    named[SHARES.name] /= named[SHARES.name].sum(axis=-1, keepdims=True)
    if SHARE_EFFECT.name in named:
        named[SHARE_EFFECT.name] -= named[SHARE_EFFECT.name].mean(axis=-1, keepdims=True)
    return named


def side_by_side(population: dict[str, np.ndarray]) -> np.ndarray:
    """Named draws (chain, draw, ...) as one array (chain, draw, value)."""
    return np.concatenate([each.reshape(*each.shape[:2], -1) for each in population.values()], axis=2)
