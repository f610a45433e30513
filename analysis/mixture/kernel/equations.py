"""The trial loop: equations 1 to 8 of Yu et al. (2023), and what the robust model adds to them.

The sampler, the simulator, the predictions and the figures all call this code. It takes many sets of one
person's parameters at once, one in each *lane*, because a processor does eight lanes in the time of one.
"""

import math
from typing import NamedTuple

import numpy as np

from feargen.analysis.mixture.kernel.compiled import compiled, inlined
from feargen.analysis.mixture.kernel.vector_math import ONE, ZERO, exp, log

# Rows of a matrix of values, which has a column for each lane.
ALPHA, LAMBDA, W0, W1, SIGMA, WEIGHT, SAFETY, END_USE, CARRY = range(9)
VALUE_COUNT = 9
# Rows of the paths through a person's trials.
STRENGTH, DRIVE, CARRIED, LOG_PROBABILITY = range(4)
# Columns of `Trials.links`.
SOURCE, PHYSICAL, PERCEPTUAL = range(3)
NOTHING_LEARNED = -1
SKIPPED = -1  # in place of a row's person: leave that row as it is

SCALE_MIN, SCALE_MAX = 1.0, 10.0
# σ is the SD of ratings in the middle of the scale. This turns it into the scale of logistic noise.
NOISE_SCALE = np.float32(4 / (SCALE_MAX - SCALE_MIN) * math.sqrt(3) / math.pi)

_BOTTOM, _HEIGHT = np.float32(SCALE_MIN), np.float32(SCALE_MAX - SCALE_MIN)
_SURPRISE_SCALE = np.float32(3)  # The slope of logistic noise on its rank from -1 to 1.
_HIGHEST_DRIVE = np.float32(2.5)  # where ratings level off
_NARROWEST, _BEYOND_THE_SCALE = np.float32(1e-6), np.float32(1e6)


class Trials(NamedTuple):
    """Everyone's trials, one person after another. Each `_starts` ends with the total.

    A *link* lets an earlier stimulus, its source, lend strength to a trial. It holds the places of their
    physical and perceptual distance among the person's `distances`.
    """

    trial_starts: np.ndarray  # person
    distance_starts: np.ndarray  # person
    distances: np.ndarray
    start_strengths: np.ndarray  # person, stimulus
    link_starts: np.ndarray  # trial
    links: np.ndarray  # link, column
    stimuli: np.ndarray  # trial
    rates: np.ndarray  # trial: ALPHA, SAFETY or NOTHING_LEARNED
    outcomes: np.ndarray  # trial: what the stimulus's strength moves toward
    fading: np.ndarray  # trial: the share of the carry-over that reaches the next one
    ratings: np.ndarray  # trial
    levels: np.ndarray  # trial: the point of the scale from 0, or -1 for a rating outside the likelihood
    edges: np.ndarray  # below each level and above the last, on a scale from -1 to 1
    gaussian: bool
    ordinal: bool
    levels_off: bool


@inlined
def similarity(reach: np.float32, gaussian: bool) -> np.float32:
    """Equation 3 for reach = λd, or its Gaussian counterpart."""
    return exp(-reach * (reach if gaussian else ONE))


@inlined
def _cut(edge: np.float32, end_use: np.float32) -> np.float32:
    """The drive at which a rating passes this edge. At an `end_use` of 0.5 the cuts are evenly spaced."""
    cut = (edge + edge) / (ONE + (end_use + end_use - ONE) * edge * edge)
    return cut if abs(edge) < ONE else edge * _BEYOND_THE_SCALE


@inlined
def _between(low: np.float32, high: np.float32) -> tuple[np.float32, np.float32]:
    """The log probability that logistic noise lies between these, and the *surprise* if it does.

    The surprise follows the interval's rank. Its mean is 0, so what carries over cannot act as an offset.
    """
    low_odds, high_odds = exp(-abs(low)), exp(-abs(high))
    both = ONE / ((ONE + low_odds) * (ONE + high_odds))
    below = (low_odds if low < ZERO else ONE) * (ONE + high_odds) * both
    above = (high_odds if high > ZERO else ONE) * (ONE + low_odds) * both
    width = high - low if high - low > _NARROWEST else _NARROWEST
    tails = (high if high < ZERO else ZERO) - (low if low > ZERO else ZERO)
    return log((ONE - exp(-width)) * both) + tails, _SURPRISE_SCALE * (below - above)


@compiled
def run_trials(
    trials: Trials, people: np.ndarray, values: np.ndarray, misfits: np.ndarray, paths: np.ndarray
) -> None:
    """Fill `misfits` (row, lane) for `values` (row, parameter, lane), whose rows belong to `people`.

    A misfit is minus the log likelihood. For Normal ratings it is the sum of squared errors, so that a shared
    σ can change without running the loop. Any room in `paths` (path, trial, lane) gets the last row's.
    """
    lanes, recording = values.shape[2], paths.shape[1] > 0
    most_distances = 0
    for person in range(len(trials.distance_starts) - 1):
        count = trials.distance_starts[person + 1] - trials.distance_starts[person]
        most_distances = max(most_distances, count)
    similarities = np.empty((most_distances, lanes), np.float32)
    strengths = np.empty((trials.start_strengths.shape[1], lanes), np.float32)
    drive, carried = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    surprises = np.empty(lanes, np.float32)
    precision, logs = np.empty(lanes, np.float32), np.empty(lanes, np.float32)
    for row in range(len(people)):
        person = people[row]
        if person == SKIPPED:
            continue
        first = trials.distance_starts[person]
        for place in range(trials.distance_starts[person + 1] - first):
            distance = trials.distances[first + place]
            for lane in range(lanes):
                similarities[place, lane] = similarity(values[row, LAMBDA, lane] * distance, trials.gaussian)
        for stimulus in range(len(strengths)):
            start = trials.start_strengths[person, stimulus]
            for lane in range(lanes):
                strengths[stimulus, lane] = start
        for lane in range(lanes):
            misfits[row, lane] = carried[lane] = logs[lane] = ZERO
            precision[lane] = ONE / (NOISE_SCALE * values[row, SIGMA, lane])

        for trial in range(trials.trial_starts[person], trials.trial_starts[person + 1]):
            stimulus, level = trials.stimuli[trial], trials.levels[trial]
            # Generalization (equations 2 and 4). A rating comes before its own trial's outcome.
            for lane in range(lanes):
                drive[lane] = ZERO
            if level >= 0 or recording:
                for link in range(trials.link_starts[trial], trials.link_starts[trial + 1]):
                    source = trials.links[link, SOURCE]
                    physical, perceptual = trials.links[link, PHYSICAL], trials.links[link, PERCEPTUAL]
                    for lane in range(lanes):
                        gap = similarities[perceptual, lane] - similarities[physical, lane]
                        blend = similarities[physical, lane] + values[row, WEIGHT, lane] * gap
                        drive[lane] += strengths[source, lane] * blend
            for lane in range(lanes):
                drive[lane] = values[row, W0, lane] + values[row, W1, lane] * drive[lane]
            if trials.levels_off:
                for lane in range(lanes):
                    pressure = drive[lane] / _HIGHEST_DRIVE
                    drive[lane] /= np.sqrt(ONE + pressure * pressure)
            place = trial - trials.trial_starts[person]
            if recording:
                for lane in range(lanes):
                    paths[STRENGTH, place, lane] = strengths[stimulus, lane]
                    paths[DRIVE, place, lane] = drive[lane]
                    paths[CARRIED, place, lane] = carried[lane] / precision[lane]

            # The rating (equations 7 and 8).
            if level < 0:
                for lane in range(lanes):
                    surprises[lane] = ZERO
            elif trials.ordinal:
                low_edge, high_edge = trials.edges[level], trials.edges[level + 1]
                for lane in range(lanes):
                    centre = drive[lane] * precision[lane] + carried[lane]
                    low = _cut(low_edge, values[row, END_USE, lane]) * precision[lane] - centre
                    high = _cut(high_edge, values[row, END_USE, lane]) * precision[lane] - centre
                    logs[lane], surprises[lane] = _between(low, high)
                for lane in range(lanes):
                    misfits[row, lane] -= logs[lane]
            else:
                rating = trials.ratings[trial]
                for lane in range(lanes):
                    error = rating - _BOTTOM - _HEIGHT / (ONE + exp(-drive[lane]))
                    misfits[row, lane] += error * error
            if trials.ordinal:
                fading = trials.fading[trial]
                for lane in range(lanes):
                    carried[lane] = fading * (carried[lane] + values[row, CARRY, lane] * surprises[lane])
            if recording:
                for lane in range(lanes):
                    paths[LOG_PROBABILITY, place, lane] = logs[lane]

            # Learning (equation 1).
            rate, outcome = trials.rates[trial], trials.outcomes[trial]
            if rate != NOTHING_LEARNED:
                for lane in range(lanes):
                    strengths[stimulus, lane] += values[row, rate, lane] * (
                        outcome - strengths[stimulus, lane]
                    )


@compiled
def choose_levels(
    edges: np.ndarray,
    values: np.ndarray,
    drives: np.ndarray,
    noise: np.ndarray,
    fading: np.ndarray,
    given: np.ndarray,
    levels: np.ndarray,
) -> None:
    """Fill `levels` (trial, lane) with the points of the scale that one person's drives and noise lead to.

    The ratings of the trials that are `given` carry over to later ones.
    """
    for lane in range(drives.shape[1]):
        carried, end_use = ZERO, values[END_USE, lane]
        scale = NOISE_SCALE * values[SIGMA, lane]
        for trial in range(len(drives)):
            centre = drives[trial, lane] + scale * carried
            response, level, span = centre + scale * noise[trial, lane], 0, len(edges) - 1
            while span > 1:
                middle = level + span // 2
                level = middle if _cut(edges[middle], end_use) < response else level
                span -= span // 2
            levels[trial, lane], surprise = level, ZERO
            if given[trial]:
                low = _cut(edges[level], end_use) - centre
                high = _cut(edges[level + 1], end_use) - centre
                surprise = _between(low / scale, high / scale)[1]
            carried = fading[trial] * (carried + values[CARRY, lane] * surprise)
