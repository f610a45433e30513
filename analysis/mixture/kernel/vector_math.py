"""exp and log as plain arithmetic in single precision.

A loop that calls the C library takes one number at a time. With these it takes eight or sixteen. A bare
constant such as 1.0 would turn the arithmetic around it into double precision, hence `ZERO` and `ONE`.
"""

import math

import numpy as np

from feargen.analysis.mixture.kernel.compiled import inlined

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)

_LN_2 = np.float32(math.log(2))
_EXP_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(6, -1, -1))
_ATANH_SERIES = tuple(np.float32(2 / power) for power in range(7, 0, -2))
_EXPONENT_BIAS, _MANTISSA_BITS = 127, 23
_SQRT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.int32))
# This keeps products of two results clear of denormal numbers, which are very slow.
_LARGEST_EXPONENT = np.float32(40)


@inlined
def _polynomial(series: tuple[np.float32, ...], x: np.float32) -> np.float32:
    total = series[0]
    for index in range(1, len(series)):
        total = total * x + series[index]
    return total


@inlined
def exp(x: np.float32) -> np.float32:
    x = x if x > -_LARGEST_EXPONENT else -_LARGEST_EXPONENT
    x = x if x < _LARGEST_EXPONENT else _LARGEST_EXPONENT
    twos = np.floor(x / _LN_2 + HALF)
    scale = np.int32((np.int32(twos) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float32)
    return scale * _polynomial(_EXP_SERIES, x - twos * _LN_2)


@inlined
def log(x: np.float32) -> np.float32:
    bits = np.float32(x).view(np.int32)
    twos = np.int32(np.int32(bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS)
    mantissa = np.int32(bits - (twos << _MANTISSA_BITS)).view(np.float32)
    ratio = (mantissa - ONE) / (mantissa + ONE)
    return np.float32(twos) * _LN_2 + ratio * _polynomial(_ATANH_SERIES, ratio * ratio)
