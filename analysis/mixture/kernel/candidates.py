"""Drawing candidates: sets of a person's parameters, among which a chain then chooses."""

import math
from typing import Any, NamedTuple

import numpy as np

from feargen.analysis.mixture.kernel.compiled import compiled, inlined
from feargen.analysis.mixture.kernel.vector_math import ONE, ZERO, exp, log

FREEDOM = 8  # of the Student-t components
_NEARBY_SCALE = 0.6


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
    log_densities: np.ndarray  # row, component, lane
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
    components cover badly. Seen from that point all lanes are alike, so their proposal density cancels.
    """
    coordinates, kinds = candidates.coordinates, candidates.kinds
    rows, size, lanes = coordinates.shape
    normals, pivot, own = np.empty(size), np.empty(size), np.empty(weights.shape[1])
    standard, squares = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    for row in range(rows):
        person, chosen, component = candidates.people[row], candidates.chosen[row], 0
        nearby = chosen >= 0 and rng.random() < nearby_share
        for other in range(len(own)):
            own[other] = (
                0.0 if nearby and proposals.kinds[other] != kinds[row, chosen] else weights[row, other]
            )
        if nearby:
            component = pick(own, rng)
            for index in range(size):
                normals[index], pivot[index] = rng.standard_normal(), coordinates[row, index, chosen]
                for column in range(index + 1):
                    pivot[index] += (
                        _NEARBY_SCALE * proposals.scales[person, component, index, column] * normals[column]
                    )
        for lane in range(lanes):
            if lane == chosen:
                continue
            stretch = _NEARBY_SCALE
            if not nearby:
                component, product = pick(own, rng), 1.0
                for _ in range(FREEDOM // 2):
                    product *= 1 - rng.random()
                stretch = math.sqrt(FREEDOM / (-2 * math.log(product)))
            kinds[row, lane] = proposals.kinds[component]
            for index in range(size):
                normals[index] = stretch * rng.standard_normal()
                place = pivot[index] if nearby else proposals.centres[person, component, index]
                for column in range(index + 1):
                    place += proposals.scales[person, component, index, column] * normals[column]
                coordinates[row, index, lane] = place

        mixture = candidates.log_proposals[row]
        for lane in range(lanes):
            mixture[lane] = ONE if nearby else ZERO
        for component in range(0 if nearby else len(own)):
            if own[component] == 0:
                continue
            for lane in range(lanes):
                squares[lane] = ZERO
            for index in range(size):
                for lane in range(lanes):
                    standard[lane] = ZERO
                for column in range(index + 1):
                    factor = proposals.inverse_scales[person, component, index, column]
                    centre = proposals.centres[person, component, column]
                    for lane in range(lanes):
                        standard[lane] += factor * (coordinates[row, column, lane] - centre)
                for lane in range(lanes):
                    squares[lane] += standard[lane] * standard[lane]
            height = np.float32(proposals.log_heights[person, component] + math.log(own[component]))
            power, kind = np.float32((FREEDOM + proposals.sizes[component]) / 2), proposals.kinds[component]
            for lane in range(lanes):
                squares[lane] = height - power * log(ONE + squares[lane] / np.float32(FREEDOM))
            for lane in range(lanes):
                candidates.log_densities[row, component, lane] = squares[lane]
                mixture[lane] += exp(squares[lane]) if kinds[row, lane] == kind else ZERO
        for lane in range(lanes):
            mixture[lane] = log(mixture[lane])
