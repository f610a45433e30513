"""Drawing candidates: sets of a person's parameters, among which a chain then chooses."""

import math
from typing import Any, NamedTuple

import numpy as np

from feargen.analysis.mixture.kernel.compiled import compiled, inlined
from feargen.analysis.mixture.kernel.equations import SKIPPED
from feargen.analysis.mixture.kernel.vector_math import ONE, ZERO, exp, log

FREEDOM = 6  # of the Student-t components
_NEARBY_SCALE = 0.7


class Proposals(NamedTuple):
    """For each person, a mixture of Student-t components. Each covers the groups of one kind."""

    kinds: np.ndarray  # component
    sizes: np.ndarray  # component: how many coordinates its kind has
    centres: np.ndarray  # person, component, coordinate
    scales: np.ndarray  # lower Cholesky factors, with zeros for coordinates that the kind lacks
    inverse_scales: np.ndarray
    log_heights: np.ndarray  # person, component: the log density at the centre


class Candidates(NamedTuple):
    """Rows of candidates, each for one person. A chain has a row for everyone, and sits on a lane of each."""

    people: np.ndarray  # row
    chosen: np.ndarray  # row: a lane, or -1
    kinds: np.ndarray  # row, lane
    groups: np.ndarray  # row, lane
    coordinates: np.ndarray  # row, coordinate, lane
    values: np.ndarray  # row, parameter, lane
    statistics: np.ndarray  # row, two for each term of the hierarchy, lane
    misfits: np.ndarray  # row, lane
    log_densities: np.ndarray  # row, component, lane: with the component's weight
    log_proposals: np.ndarray  # row, lane
    log_bases: np.ndarray  # row, lane: the part of the log weight that the population does not change
    log_weights: np.ndarray  # row, lane


@inlined
def pick(weights: np.ndarray, rng: Any) -> int:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index]
    left, picked = rng.random() * total, 0
    for index in range(len(weights)):
        if weights[index] > 0:
            picked = index
            left -= weights[index]
            if left < 0:
                break
    return picked


@compiled
def draw_candidates(
    proposals: Proposals, weights: np.ndarray, nearby_share: float, candidates: Candidates, rng: Any
) -> None:
    """Replace all lanes but the chosen one, from the components with these `weights` (row, component).

    Some rows are instead drawn around a point near the chosen lane, which frees a chain from places that the
    components cover badly. Their shape is that of one component, picked by its claim on the chosen lane. Seen
    from that point, lanes then differ only in this claim.
    """
    coordinates, kinds, scales = candidates.coordinates, candidates.kinds, proposals.scales
    rows, size, lanes = coordinates.shape
    normals, pivot, claims = np.empty(size), np.empty(size), np.empty(weights.shape[1])
    work = np.empty((2, lanes), np.float32)
    for row in range(rows):
        person, chosen, component = candidates.people[row], candidates.chosen[row], 0
        if person == SKIPPED:
            continue
        nearby = chosen >= 0 and rng.random() < nearby_share
        for other in range(len(claims)):
            claims[other] = weights[row, other]
        if nearby:
            _find_densities(proposals, weights, candidates, row, chosen, chosen + 1, work)
            for other in range(len(claims)):
                if claims[other] > 0:
                    is_kin = proposals.kinds[other] == kinds[row, chosen]
                    claims[other] = is_kin * exp(candidates.log_densities[row, other, chosen])
            component = pick(claims, rng)
            for index in range(size):
                normals[index] = _NEARBY_SCALE * rng.standard_normal()
                pivot[index] = coordinates[row, index, chosen]
                for column in range(index + 1):
                    pivot[index] += scales[person, component, index, column] * normals[column]
        for lane in range(lanes):
            if lane == chosen:
                continue
            stretch = _NEARBY_SCALE
            if not nearby:
                component, product = pick(claims, rng), 1.0
                for _ in range(FREEDOM // 2):
                    product *= 1 - rng.random()
                stretch = math.sqrt(FREEDOM / (-2 * math.log(product)))
            kinds[row, lane] = proposals.kinds[component]
            for index in range(size):
                normals[index] = stretch * rng.standard_normal()
                place = pivot[index] if nearby else proposals.centres[person, component, index]
                for column in range(index + 1):
                    place += scales[person, component, index, column] * normals[column]
                coordinates[row, index, lane] = place
        _find_densities(proposals, weights, candidates, row, 0, lanes, work)
        for lane in range(lanes if nearby else 0):
            candidates.log_proposals[row, lane] -= log(exp(candidates.log_densities[row, component, lane]))


@inlined
def _find_densities(
    proposals: Proposals,
    weights: np.ndarray,
    candidates: Candidates,
    row: int,
    first: int,
    stop: int,
    work: np.ndarray,
) -> None:
    """Fill `log_densities` and `log_proposals` for these lanes of a row."""
    person, lanes = candidates.people[row], stop - first
    mixture, kinds = candidates.log_proposals[row, first:stop], candidates.kinds[row, first:stop]
    standard, squares = work[0], work[1]
    for lane in range(lanes):
        mixture[lane] = ZERO
    for component in range(weights.shape[1]):
        if weights[row, component] == 0:
            continue
        for lane in range(lanes):
            squares[lane] = ZERO
        for index in range(candidates.coordinates.shape[1]):
            for lane in range(lanes):
                standard[lane] = ZERO
            for column in range(index + 1):
                factor = proposals.inverse_scales[person, component, index, column]
                centre = proposals.centres[person, component, column]
                for lane in range(lanes):
                    # An unsigned index spares numba the test for a negative one.
                    standard[lane] += factor * (
                        candidates.coordinates[row, column, np.uint64(first + lane)] - centre
                    )
            for lane in range(lanes):
                squares[lane] += standard[lane] * standard[lane]
        height = np.float32(proposals.log_heights[person, component] + math.log(weights[row, component]))
        power, kind = np.float32((FREEDOM + proposals.sizes[component]) / 2), proposals.kinds[component]
        densities = candidates.log_densities[row, component, first:stop]
        for lane in range(lanes):
            densities[lane] = height - power * log(ONE + squares[lane] / np.float32(FREEDOM))
        for lane in range(lanes):
            mixture[lane] += exp(densities[lane]) if kinds[lane] == kind else ZERO
    for lane in range(lanes):
        mixture[lane] = log(mixture[lane])
