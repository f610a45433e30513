"""Drawing people from the model: from its priors, or from a population that is given."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from feargen.analysis.mixture.kernel import families
from feargen.analysis.mixture.links import above_person, shares_by_person
from feargen.analysis.mixture.parameters import PARAMETERS
from feargen.analysis.mixture.posterior import by_name
from feargen.analysis.mixture.spec import ModelSpec

_UNCUT = (-math.inf, math.inf)


def draw_populations(spec: ModelSpec, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Population values from their priors, with a leading axis of draws."""
    values = [spec.prior_table(name).values_at(rng.random(count)) for name in spec.value_names]
    return by_name(spec, np.column_stack(values))


def draw_values(
    spec: ModelSpec, population: Mapping[str, np.ndarray], design: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Groups and values (parameter first) by row of `design`, after any leading axis of `population`."""
    shares = shares_by_person(np, population, design).cumsum(axis=-1)
    groups = (rng.random((*shares.shape[:-1], 1)) > shares[..., :-1]).sum(axis=-1)
    values = dict.fromkeys(PARAMETERS, np.zeros(groups.shape))
    if not spec.variant.robust:
        is_perceptual = np.array([each.distance == "perceptual" for each in spec.groups])
        values["perceptual_weight"] = is_perceptual[groups]
        noises = np.stack([population[each.noise] for each in spec.groups], axis=-1)
        values["sigma"] = np.take_along_axis(noises, groups, axis=-1)
    for parameter in spec.person_parameters():
        ranges = np.array([spec.range_of(parameter.name, each) or _UNCUT for each in spec.groups])[groups]
        has = np.array([parameter in spec.person_parameters(each) for each in spec.groups])[groups]
        first, second = above_person(np, parameter, population, design)
        drawn = quantile(
            parameter.family, first, second, ranges[..., 0], ranges[..., 1], rng.random(groups.shape)
        )
        values[parameter.name] = np.where(has, drawn, values[parameter.name])
    return groups, np.array(list(values.values()), float)


def draw_people(
    spec: ModelSpec, population: Mapping[str, np.ndarray], design: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """One person for each row of a design matrix, in the model's units, as `answer_trials` takes them."""
    groups, values = draw_values(spec, population, design.to_numpy(float), np.random.default_rng(seed))
    people = pd.DataFrame(values.T, design.index, list(PARAMETERS))
    return people.assign(group=np.array(spec.group_names)[groups])


def quantile(
    family: int,
    first: np.ndarray,
    second: np.ndarray,
    lower: np.ndarray | float,
    upper: np.ndarray | float,
    share: np.ndarray,
) -> np.ndarray:
    """The value below which this share of a family's distribution lies, once it is cut to a range."""
    if family == families.BETA:
        return special.betaincinv(first * second, (1 - first) * second, share)
    if family == families.CUT_GAMMA:
        value = special.gammainccinv(first, (1 - share) * special.gammaincc(first, second)) / second
        # With next to nothing above the cut, the inverse fails.
        return np.where(np.isfinite(value), value, 1)
    if family == families.LOG_NORMAL:
        return first * np.exp(second * special.ndtri(share))
    mean = special.logit(first) if family == families.LOGIT_NORMAL else first
    low, high = (lower - mean) / second, (upper - mean) / second
    # The lower tail keeps its precision, so a range above the mean is mirrored.
    side = np.where(low > 0, -1, 1)
    logs = np.logaddexp(
        special.log_ndtr(side * low) + np.log1p(-share), special.log_ndtr(side * high) + np.log(share)
    )
    value = mean + second * side * special.ndtri_exp(logs)
    return special.expit(value) if family == families.LOGIT_NORMAL else value
