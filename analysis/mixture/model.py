"""The model in PyMC, built from the table of parameters. The tests hold the sampler's density to it."""

import math
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor import wrap_py

from feargen.analysis.mixture.data import ModelData
from feargen.analysis.mixture.kernel import equations as eq
from feargen.analysis.mixture.kernel import families
from feargen.analysis.mixture.links import above_person, shares_by_person
from feargen.analysis.mixture.parameters import OF_NON_LEARNERS, PARAMETERS, PersonParameter
from feargen.analysis.mixture.responses import Responses
from feargen.analysis.mixture.spec import ModelSpec


def prior_model(spec: ModelSpec, covariates: np.ndarray) -> pm.Model:
    """The model without its ratings, for as many people as `covariates` has rows.

    Everyone has a free variable for each range to which a group cuts a parameter, such as `lambda_flat`, or
    else `<parameter>_free`. `<parameter>` is the value that applies in their group.
    """
    with pm.Model(check_bounds=False) as model:
        population = {name: _population(spec, name, shape) for name, shape in spec.shapes.items()}
        group = pm.Categorical("group", shares_by_person(pt, population, covariates), shape=len(covariates))
        zeros = pt.zeros(len(covariates))
        by_group = {name: [zeros] * len(spec.groups) for name in PARAMETERS}
        if not spec.variant.robust:
            by_group["sigma"] = [zeros + population[each.noise] for each in spec.groups]
            by_group["perceptual_weight"] = [
                zeros + float(each.distance == "perceptual") for each in spec.groups
            ]
        for parameter in spec.person_parameters():
            above, variables = above_person(pt, parameter, population, covariates), {}
            for index, member in enumerate(spec.groups):
                if parameter in spec.person_parameters(member):
                    cut = spec.range_of(parameter.name, member)
                    if cut not in variables:
                        suffix = (
                            member.decay.name if parameter.name == "lambda" and member.decay else member.name
                        )
                        suffix = suffix if cut or parameter in OF_NON_LEARNERS.values() else "free"
                        variables[cut] = _person(f"{parameter.name}_{suffix}", parameter, *above, cut)
                    by_group[parameter.name][index] = variables[cut]
        for name, values in by_group.items():
            pm.Deterministic(name, pt.stack(values)[group, np.arange(len(covariates))])
    return model


def full_model(data: ModelData, covariates: np.ndarray) -> pm.Model:
    """The priors, with the likelihood of the ratings as the potential `ratings`."""

    @wrap_py(itypes=[pt.lvector, pt.dmatrix], otypes=[pt.dvector])
    def rating_log_likelihood(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
        logs = np.full(len(groups), -np.inf)
        for person in np.flatnonzero(data.possible[np.arange(len(groups)), groups]).tolist():
            fitted = data.trials.levels[data.rows_of(person)] >= 0
            logs[person] = (
                Responses(data, person, values[:, [person]]).log_likelihoods[fitted].sum(dtype=float)
            )
        return logs

    with prior_model(data.spec, covariates) as model:
        values = pt.specify_shape(pt.stack([model[name] for name in PARAMETERS]), (eq.VALUE_COUNT, None))
        pm.Potential(
            "ratings", rating_log_likelihood(model["group"], pt.dmatrix().type.filter_variable(values))
        )
    return model


def _person(
    name: str, parameter: PersonParameter, first: Any, second: Any, cut: tuple[float, float] | None
) -> Any:
    """A logit-Normal's free variable is its log odds."""
    if parameter.family == families.BETA:
        return pm.Beta(name, first * second, (1 - first) * second)
    if parameter.family == families.CUT_GAMMA:
        return pm.Truncated(name, pm.Gamma.dist(first, second), lower=1)
    if parameter.family == families.LOG_NORMAL:
        return pm.LogNormal(name, pt.log(first), second)
    in_log_odds = parameter.family == families.LOGIT_NORMAL
    mean = pm.math.logit(first) if in_log_odds else first
    if cut is None:
        normal = pm.Normal(name, mean, second)
    else:
        lower, upper = (end if math.isfinite(end) else None for end in cut)
        normal = pm.TruncatedNormal(name, mean, second, lower=lower, upper=upper)
    return pm.math.invlogit(normal) if in_log_odds else normal


def _population(spec: ModelSpec, name: str, shape: tuple[int, ...]) -> pt.TensorVariable:
    prior = spec.prior(name)
    arguments: dict[str, Any] = dict(prior.arguments)
    if prior.distribution == "Dirichlet":
        arguments = {key: np.full(shape, value) for key, value in arguments.items()}
    return getattr(pm, prior.distribution)(name, **arguments, shape=shape)
