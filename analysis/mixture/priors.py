"""A prior of the population: any continuous PyMC distribution, as a table that the sampler reads.

Importing PyMC takes longer than a fit, so the distributions of the default priors are also written out here.
"""

import functools
import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from feargen.analysis.mixture.kernel.sweeps import PRIOR_REACH, constrain
from feargen.errors import FeargenError

_KNOTS = np.sinh(np.linspace(-PRIOR_REACH, PRIOR_REACH, 4001))
_IMPOSSIBLE = -1e30

type Range = tuple[float, float]


@dataclass(frozen=True)
class Prior:
    """A PyMC distribution by name."""

    distribution: str
    arguments: tuple[tuple[str, float], ...]

    def __str__(self) -> str:
        return f"{self.distribution}({', '.join(f'{name}={value:g}' for name, value in self.arguments)})"


def prior(distribution: str, /, **arguments: float) -> Prior:
    return Prior(distribution, tuple((name, float(value)) for name, value in arguments.items()))


@dataclass(frozen=True)
class PriorTable:
    """The log density, up to a constant, of a value's unconstrained coordinate at centre + scale × knots."""

    lower: float
    upper: float
    centre: float
    scale: float
    logs: np.ndarray

    def coordinates_at(self, shares: Any) -> np.ndarray:
        """The quantiles of the coordinate."""
        masses = np.exp(self.logs - self.logs.max()) * np.gradient(_KNOTS)
        return self.centre + self.scale * np.interp(
            shares, (masses.cumsum() - masses / 2) / masses.sum(), _KNOTS
        )

    def values_at(self, shares: Any) -> np.ndarray:
        return constrain(self.coordinates_at(shares), self.lower, self.upper)


def _normal(x: np.ndarray, mu: float, sigma: float) -> np.ndarray:
    return -(((x - mu) / sigma) ** 2) / 2


# By name and arguments, without `lower` and `upper`: the range, and the log density up to a constant.
_ANY, _POSITIVE = (-math.inf, math.inf), (0.0, math.inf)
_WRITTEN_OUT: dict[tuple[str, ...], tuple[Range, Callable[..., np.ndarray]]] = {
    ("Uniform",): (_ANY, np.zeros_like),
    ("Normal", "mu", "sigma"): (_ANY, _normal),
    ("TruncatedNormal", "mu", "sigma"): (_ANY, _normal),
    ("LogNormal", "mu", "sigma"): (_POSITIVE, lambda x, mu, sigma: _normal(np.log(x), mu, sigma) - np.log(x)),
    ("HalfCauchy", "beta"): (_POSITIVE, lambda x, beta: -np.log1p((x / beta) ** 2)),
    ("Beta", "alpha", "beta"): (
        (0.0, 1.0),
        lambda x, alpha, beta: (alpha - 1) * np.log(x) + (beta - 1) * np.log1p(-x),
    ),
    # The sampler keeps one value for each group: shares are Gammas over their sum, and effects are Normals
    # less their mean.
    ("Dirichlet", "a"): (_POSITIVE, lambda x, a: (a - 1) * np.log(x) - x),
    ("ZeroSumNormal", "sigma"): (_ANY, lambda x, sigma: _normal(x, 0, sigma)),
}
_BOUNDS_TAKEN = {"Uniform": (2,), "TruncatedNormal": (0, 1, 2)}


@functools.cache
def tabulate(name: str, given: Prior, allowed: Range) -> PriorTable:
    """Check the prior of the parameter `name`, and find where its mass lies."""
    arguments = dict(given.arguments)
    ends = {end: arguments.pop(end) for end in ("lower", "upper") if end in arguments}
    invalid = FeargenError(f"Prior of {name}: {given} is not a valid distribution.")
    outside = FeargenError(
        f"Prior of {name}: {given} must be continuous and lie between {allowed[0]:g} and {allowed[1]:g}."
    )
    log_density: Callable[..., np.ndarray]
    written = _WRITTEN_OUT.get((given.distribution, *sorted(arguments)))
    if written and len(ends) in _BOUNDS_TAKEN.get(given.distribution, (0,)):
        if any(value <= 0 for key, value in arguments.items() if key != "mu"):
            raise invalid
        (lower, upper), log_density = written[0], functools.partial(written[1], **arguments)
    else:
        (lower, upper), log_density = _from_pymc(name, given, invalid, outside)
    lower, upper = max(lower, ends.get("lower", lower)), min(upper, ends.get("upper", upper))
    if not lower < upper:
        raise invalid
    if (lower < allowed[0] or upper > allowed[1]) and given.distribution != "Dirichlet":
        raise outside

    table = PriorTable(lower, upper, 0.0, 1.0, _KNOTS)
    for _ in range(3):
        coordinates = table.centre + table.scale * _KNOTS
        with np.errstate(all="ignore"):
            logs = log_density(constrain(coordinates, lower, upper)) + _log_slope(coordinates, lower, upper)
        if not np.isfinite(logs).any():
            raise invalid
        found = PriorTable(
            lower, upper, table.centre, table.scale, np.where(np.isfinite(logs), logs, _IMPOSSIBLE)
        )
        low, centre, high = found.coordinates_at([0.16, 0.5, 0.84])
        table = PriorTable(lower, upper, centre, (high - low) / 2, _KNOTS)
    return found


def _log_slope(coordinates: np.ndarray, lower: float, upper: float) -> np.ndarray:
    """How `constrain` stretches a coordinate, up to a constant."""
    if math.isfinite(upper - lower):
        return coordinates - 2 * np.logaddexp(0, coordinates)
    return coordinates * (math.isfinite(lower) or math.isfinite(upper))


def _from_pymc(
    name: str, given: Prior, invalid: FeargenError, outside: FeargenError
) -> tuple[Range, Callable[..., np.ndarray]]:
    import pymc as pm
    from pymc.logprob.utils import ParameterValueError

    family: Any = getattr(pm, given.distribution, None)
    if not hasattr(family, "dist"):
        raise FeargenError(f"Prior of {name}: PyMC has no distribution called {given.distribution}.")
    known = [key for key in inspect.signature(family.dist).parameters if key not in ("args", "kwargs")]
    if unknown := dict(given.arguments).keys() - set(known):
        raise FeargenError(
            f"Prior of {name}: {given.distribution} takes {', '.join(known)}, not {min(unknown)}."
        )
    try:
        with pm.Model() as model:
            variable = family(name, **dict(given.arguments))
    except (TypeError, ValueError) as error:
        raise FeargenError(f"Prior of {name}: PyMC does not take {given}: {error}") from error
    if variable.ndim or not variable.dtype.startswith("float"):
        raise outside

    def log_density(values: np.ndarray) -> np.ndarray:
        try:
            return pm.logp(variable, values).eval(mode="FAST_COMPILE")
        except (ValueError, OverflowError, ParameterValueError) as error:
            raise invalid from error

    if (transform := model.rvs_to_transforms[variable]) is None:
        return _ANY, log_density
    with np.errstate(all="ignore"):
        ends = transform.backward(np.array([-1e4, 1e4]), *variable.owner.inputs).eval(mode="FAST_COMPILE")
    return (float(ends.min()), float(ends.max())), log_density
