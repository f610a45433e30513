"""The distributions of people's parameters.

Each log density is c₁T₁ + c₂T₂ + c₀. The statistics T depend on the person alone and the coefficients c on
the population alone, so weighing a person under a new population takes two multiplications.
"""

import math

from feargen.analysis.mixture.kernel.compiled import inlined

# SHARED_NOISE is the Normal likelihood of a sum of squared errors, and SHARES the choice of a group.
BETA, CUT_NORMAL, NORMAL, CUT_GAMMA, LOG_NORMAL, LOGIT_NORMAL, SHARED_NOISE, SHARES = range(8)

_LOG_SQRT_2_PI = math.log(2 * math.pi) / 2
_PRECISION, _MOST_TERMS = 1e-12, 100_000


@inlined
def from_coordinate(family: int, coordinate: float) -> tuple[float, float, float, float]:
    """The value at an unconstrained coordinate, its T₁ and T₂, and what else the coordinate's density has."""
    if family == NORMAL:
        return coordinate, coordinate, coordinate * coordinate, 0.0
    grown = math.exp(coordinate)
    if family == LOG_NORMAL:
        return grown, coordinate, coordinate * coordinate, 0.0
    if family == LOGIT_NORMAL:
        return grown / (1 + grown), coordinate, coordinate * coordinate, 0.0
    if family == CUT_NORMAL:
        return grown, grown, grown * grown, coordinate
    if family == CUT_GAMMA:
        return 1 + grown, math.log(1 + grown), 1 + grown, coordinate
    # Near 0 a Beta's logit has a long tail, whose length swings with the population. sinh reins it in.
    logit = (grown - 1 / grown) / 2
    odds = math.exp(-abs(logit))
    log_value = min(logit, 0.0) - math.log(1 + odds)
    value = (odds if logit < 0 else 1.0) / (1 + odds)
    return value, log_value, log_value - logit, math.log((grown + 1 / grown) / 2)


@inlined
def coefficients(family: int, first: float, second: float, shift: float) -> tuple[float, float, float]:
    """c₁, c₂ and c₀ for these population parameters, moved by covariates, before any cut to a range."""
    if family == SHARED_NOISE:
        return -0.5 / (first * first), -math.log(first) - _LOG_SQRT_2_PI, 0.0
    if family == CUT_GAMMA:
        return first - 1, -second, first * math.log(second) - _log_upper_gamma(first, second)
    if family == BETA:
        mean = 1 / (1 + (1 - first) / first * math.exp(-shift))
        ones, zeros = mean * second, (1 - mean) * second
        return ones, zeros, math.lgamma(second) - math.lgamma(ones) - math.lgamma(zeros)
    mean, sd = first, second
    if family == CUT_NORMAL:
        mean, sd = mean * math.exp(shift), sd * math.exp(shift)
    elif family == LOG_NORMAL:
        mean = math.log(first)
    elif family == LOGIT_NORMAL:
        mean = math.log(first / (1 - first)) + shift
    return mean / (sd * sd), -0.5 / (sd * sd), -0.5 * (mean / sd) ** 2 - math.log(sd) - _LOG_SQRT_2_PI


@inlined
def log_normal_mass(linear: float, square: float, lower: float, upper: float) -> float:
    """The log of what lies between two values of T₁, under the Normal with these c₁ and c₂."""
    precision = math.sqrt(-2 * square)
    low, high = lower * precision - linear / precision, upper * precision - linear / precision
    near = _log_normal_tail(max(low, -high))
    if upper - lower == math.inf:
        return near
    return near + math.log1p(-math.exp(_log_normal_tail(max(high, -low)) - near))


@inlined
def _log_normal_tail(z: float) -> float:
    if z < 30:
        return math.log(math.erfc(z / math.sqrt(2)) / 2)
    return -z * z / 2 - math.log(z + 1 / z) - _LOG_SQRT_2_PI


@inlined
def _log_upper_gamma(shape: float, x: float) -> float:
    """The log of the upper incomplete gamma function: by its series, or else its continued fraction."""
    front = shape * math.log(x) - x
    if x < shape + 1:
        term = total = 1 / shape
        for count in range(1, _MOST_TERMS):
            term *= x / (shape + count)
            total += term
            if not term > _PRECISION * total:
                break
        whole = math.lgamma(shape)
        return whole + math.log1p(-total * math.exp(front - whole))
    denominator = x + 1 - shape
    upward, downward = math.inf, 1 / denominator
    total = downward
    for count in range(1, _MOST_TERMS):
        numerator, denominator = count * (shape - count), denominator + 2
        upward, downward = denominator + numerator / upward, 1 / (denominator + numerator * downward)
        total *= upward * downward
        if not abs(upward * downward - 1) > _PRECISION:
            break
    return front + math.log(total)
