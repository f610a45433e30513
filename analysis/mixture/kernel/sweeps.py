"""Gibbs sweeps between people's candidates and the population."""

import math
from typing import Any, NamedTuple

import numpy as np

from feargen.analysis.mixture.kernel import families
from feargen.analysis.mixture.kernel.candidates import Candidates, pick
from feargen.analysis.mixture.kernel.compiled import compiled, inlined
from feargen.analysis.mixture.kernel.equations import SKIPPED
from feargen.analysis.mixture.kernel.vector_math import ZERO, exp

# A hyperprior is a table of log densities at centre + scale × sinh(t), for evenly spaced t up to this.
PRIOR_REACH = 7.0
_LEAST_STEPS, _PEOPLE_PER_STEP, _TARGET_ACCEPTANCE = 2, 60, 0.3


class Hierarchy(NamedTuple):
    """The priors, as a list of *terms*: one for each coordinate of a person, any shared noise, the group.

    A term owns a block of population values: its own parameters, and then any effects of covariates.
    """

    families: np.ndarray  # term
    value_rows: np.ndarray  # coordinate: where the trial loop reads it
    block_starts: np.ndarray  # term, and the total
    effect_starts: np.ndarray  # term
    has: np.ndarray  # term, group
    ranges: np.ndarray  # term, group, end: of T₁
    kinds: np.ndarray  # group
    members: np.ndarray  # kind: one of its groups
    fixed_values: np.ndarray  # kind, parameter
    possible: np.ndarray  # person, group
    rating_counts: np.ndarray  # person
    design: np.ndarray  # distinct row, column
    design_rows: np.ndarray  # person
    prior_frames: np.ndarray  # population value: lower bound, upper bound, centre, scale
    prior_tables: np.ndarray  # population value, t
    ordinal: bool


class Population(NamedTuple):
    """One chain's population, unconstrained and as values, and the shape of its steps."""

    coordinates: np.ndarray
    values: np.ndarray
    step_scales: np.ndarray  # block diagonal


class Record(NamedTuple):
    """Draws of one chain, or with a leading axis of all."""

    population: np.ndarray  # draw, value
    values: np.ndarray  # draw, parameter, person
    groups: np.ndarray  # draw, person


def constrain(coordinate: Any, lower: float, upper: float) -> Any:
    """A population value between its bounds, at an unconstrained coordinate."""
    if lower > -math.inf and upper < math.inf:
        return lower + (upper - lower) / (1 + np.exp(-coordinate))
    if lower > -math.inf:
        return lower + np.exp(coordinate)
    return upper - np.exp(coordinate) if upper < math.inf else coordinate


_constrain = inlined(constrain)


@compiled
def describe(hierarchy: Hierarchy, candidates: Candidates) -> None:
    """From candidates' coordinates, work out their values, statistics and groups."""
    statistics, ranges = candidates.statistics, hierarchy.ranges
    rows, size, lanes = candidates.coordinates.shape
    for row in range(rows):
        if candidates.people[row] == SKIPPED:
            continue
        for lane in range(lanes):
            kind, base = candidates.kinds[row, lane], -float(candidates.log_proposals[row, lane])
            for parameter in range(candidates.values.shape[1]):
                candidates.values[row, parameter, lane] = hierarchy.fixed_values[kind, parameter]
            for term in range(size):
                first = second = 0.0
                if hierarchy.has[term, hierarchy.members[kind]]:
                    coordinate = float(candidates.coordinates[row, term, lane])
                    value, first, second, rest = families.from_coordinate(
                        hierarchy.families[term], coordinate
                    )
                    candidates.values[row, hierarchy.value_rows[term], lane] = value
                    base += rest
                statistics[row, 2 * term, lane], statistics[row, 2 * term + 1, lane] = first, second
            candidates.groups[row, lane], candidates.log_bases[row, lane] = 0, -math.inf
            for group in range(len(hierarchy.kinds)):
                if hierarchy.kinds[group] == kind and hierarchy.possible[candidates.people[row], group]:
                    inside = True
                    for term in range(size):
                        first = statistics[row, 2 * term, lane]
                        inside &= (ranges[term, group, 0] <= first) & (first < ranges[term, group, 1])
                    if inside:
                        candidates.groups[row, lane], candidates.log_bases[row, lane] = group, base


@inlined
def _fill_coefficients(hierarchy: Hierarchy, term: int, values: np.ndarray, table: np.ndarray) -> int:
    """Fill a term's `table` (term, design row, c₁ c₂ and each group's c₀). Returns the rows that differ."""
    family, design, groups = hierarchy.families[term], hierarchy.design, len(hierarchy.kinds)
    start, effects = hierarchy.block_starts[term], hierarchy.effect_starts[term]
    columns = design.shape[1] if effects < hierarchy.block_starts[term + 1] else 0
    rows = len(design) if columns else 1
    for row in range(rows):
        if family == families.SHARES:
            total = 0.0
            for group in range(groups):
                odds = math.log(values[start + group])
                for column in range(columns):
                    odds += design[row, column] * values[effects + column * groups + group]
                table[term, row, 2 + group] = odds
                total += math.exp(odds)
            for group in range(groups):
                table[term, row, 2 + group] -= math.log(total)
            continue
        shift = 0.0
        for column in range(columns):
            shift += design[row, column] * values[effects + column]
        first, second, constant = families.coefficients(family, values[start], values[effects - 1], shift)
        table[term, row, 0], table[term, row, 1] = first, second
        for group in range(groups):
            lower, upper = hierarchy.ranges[term, group, 0], hierarchy.ranges[term, group, 1]
            table[term, row, 2 + group] = constant if hierarchy.has[term, group] else 0.0
            if lower > -math.inf or upper < math.inf:
                table[term, row, 2 + group] -= families.log_normal_mass(first, second, lower, upper)
    return rows


@inlined
def _log_hyperprior(frames: np.ndarray, tables: np.ndarray, index: int, coordinate: float) -> float:
    last = tables.shape[1] - 1
    place = (math.asinh((coordinate - frames[index, 2]) / frames[index, 3]) / PRIOR_REACH + 1) * last / 2
    if not 0 <= place < last:
        return -math.inf
    below = int(place)
    return (below + 1 - place) * tables[index, below] + (place - below) * tables[index, below + 1]


@compiled
def sweep(
    hierarchy: Hierarchy,
    candidates: Candidates,
    population: Population,
    rounds: int,
    adaptation: float,
    record: Record,
    first_draw: int,
    draws: int,
    rng: Any,
) -> None:
    """Record `draws` draws. Before each, `rounds` times: everyone chooses a lane, and the population moves.

    With 0 rounds people choose, and the population stays. Its steps are a random walk; while `adaptation` is
    positive they learn their shape by robust adaptive Metropolis (Vihola, 2012).
    """
    statistics, frames = candidates.statistics, hierarchy.prior_frames
    (rows, lanes), terms, groups = candidates.kinds.shape, len(hierarchy.families), len(hierarchy.kinds)
    table = np.zeros((terms, len(hierarchy.design), 2 + groups))
    sums, offsets = np.zeros((terms, len(hierarchy.design), 2 + groups)), np.empty(groups)
    chances, size = np.empty(lanes, np.float32), len(population.values)
    normals, offset, proposal, values = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    varies = np.empty(terms, np.int64)
    # Beside the choices of many people, the population's steps cost nothing.
    steps_per_value = _LEAST_STEPS + rows // (_PEOPLE_PER_STEP * len(hierarchy.design))

    for term in range(terms):
        varies[term] = hierarchy.effect_starts[term] < hierarchy.block_starts[term + 1]
        if hierarchy.families[term] == families.SHARED_NOISE:
            for row in range(rows):
                for lane in range(lanes):
                    has = hierarchy.has[term, candidates.groups[row, lane]]
                    statistics[row, 2 * term, lane] = has * candidates.misfits[row, lane]
                    statistics[row, 2 * term + 1, lane] = (
                        has * hierarchy.rating_counts[candidates.people[row]]
                    )

    for turn in range(draws * max(rounds, 1)):
        for term in range(terms):
            _fill_coefficients(hierarchy, term, population.values, table)
        sums.fill(0.0)
        for row in range(rows):
            design_row, logs = hierarchy.design_rows[candidates.people[row]], candidates.log_weights[row]
            for group in range(groups):
                offsets[group] = 0.0
                for term in range(terms):
                    offsets[group] += table[term, design_row * varies[term], 2 + group]
            for lane in range(lanes):
                misfit = candidates.misfits[row, lane] if hierarchy.ordinal else ZERO
                logs[lane] = candidates.log_bases[row, lane] - misfit + offsets[candidates.groups[row, lane]]
            for term in range(terms - 1):
                first, second = (
                    table[term, design_row * varies[term], 0],
                    table[term, design_row * varies[term], 1],
                )
                for lane in range(lanes):
                    logs[lane] += (
                        first * statistics[row, 2 * term, lane] + second * statistics[row, 2 * term + 1, lane]
                    )
            best = -math.inf
            for lane in range(lanes):
                logs[lane] = logs[lane] if logs[lane] < math.inf else -math.inf  # The arithmetic broke down.
                best = max(best, logs[lane])
            for lane in range(lanes):
                chances[lane] = exp(np.float32(logs[lane] - best)) if logs[lane] > -math.inf else ZERO
            lane = candidates.chosen[row] = pick(chances, rng)
            for term in range(terms):
                place = design_row * varies[term]
                sums[term, place, 0] += statistics[row, 2 * term, lane]
                sums[term, place, 1] += statistics[row, 2 * term + 1, lane]
                sums[term, place, 2 + candidates.groups[row, lane]] += 1

        for term in range(terms if rounds else 0):
            start, stop = hierarchy.block_starts[term], hierarchy.block_starts[term + 1]
            current = -math.inf
            # Step 0 stays in place, to find the density there.
            for step in range(1 + steps_per_value * (stop - start)):
                proposed = length = 0.0
                for index in range(start, stop):
                    normals[index] = rng.standard_normal() if step else 0.0
                    length += normals[index] * normals[index]
                for index in range(start, stop):
                    offset[index] = 0.0
                    for column in range(start, stop):
                        offset[index] += population.step_scales[index, column] * normals[column]
                    proposal[index] = population.coordinates[index] + offset[index]
                    values[index] = _constrain(proposal[index], frames[index, 0], frames[index, 1])
                    proposed += _log_hyperprior(frames, hierarchy.prior_tables, index, proposal[index])
                for place in range(_fill_coefficients(hierarchy, term, values, table)):
                    for column in range(2 + groups):
                        if sums[term, place, column] != 0:
                            proposed += sums[term, place, column] * table[term, place, column]
                acceptance = math.exp(min(proposed - current, 0.0)) if abs(proposed) < math.inf else 0.0
                if rng.random() < acceptance:
                    current = proposed
                    for index in range(start, stop):
                        population.coordinates[index], population.values[index] = (
                            proposal[index],
                            values[index],
                        )
                if step and adaptation > 0:
                    stretch = (math.sqrt(1 + adaptation * (acceptance - _TARGET_ACCEPTANCE)) - 1) / length
                    for index in range(start, stop):
                        for column in range(start, stop):
                            population.step_scales[index, column] += stretch * offset[index] * normals[column]

        draw = first_draw + turn // max(rounds, 1)
        if draw < len(record.groups):
            for index in range(size):
                record.population[draw, index] = population.values[index]
            for row in range(rows):
                lane = candidates.chosen[row]
                record.groups[draw, row] = candidates.groups[row, lane]
                for parameter in range(record.values.shape[1]):
                    record.values[draw, parameter, row] = candidates.values[row, parameter, lane]
