"""From effects as a psychologist states them to the coefficients of the model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.mixture.covariates import Contrast, Design
from feargen.analysis.mixture.effects import NO_EFFECT, effects_table
from feargen.analysis.mixture.links import above_person, shares_by_person
from feargen.analysis.mixture.options import effect_targets, parameter_name
from feargen.analysis.power.population import Population, read_fit_table
from feargen.errors import FeargenError, name_some

COVARIATES = ("groups", "continuous")
_LARGEST_COEFFICIENT = 10  # in log odds or log ratio
_CLOSE_ENOUGH = 1e-3


@dataclass(frozen=True)
class Covariate:
    """An effect is the change from `low` to `low + 1`, and the population describes people at 0."""

    kind: str
    low: float

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Equal groups in random order, or Normal scores. With an SD of just 1, studies share one truth."""
        if self.kind == "groups":
            return self.low + rng.permutation(count) % 2
        scores = rng.standard_normal(count)
        return (scores - scores.mean()) / scores.std(ddof=1)


def choose_effects(
    stated: Mapping[str, float], kind: str | None, effects_of: str | None, population: str | Path | None
) -> tuple[Covariate | None, dict[str, float]]:
    """The covariate, and its effects by the `outcome` names of effects.csv."""
    if effects_of is not None:
        if stated or kind:
            raise FeargenError("--effects-of takes all from the fit. Leave out --effect and --covariate.")
        return _from_fit(population, effects_of)
    if kind is None and not stated:
        return None, {}
    if (kind := kind or "groups") not in COVARIATES:
        raise FeargenError(f"The covariate is {' or '.join(COVARIATES)}, not {kind}.")
    return Covariate(kind, 0.0 if kind == "groups" else -0.5), dict(stated)


def _from_fit(folder: str | Path | None, name: str) -> tuple[Covariate, dict[str, float]]:
    if folder is None or not (path := Path(folder) / "effects.csv").is_file():
        raise FeargenError("--effects-of needs --population with the folder of a fit that had covariates.")
    table = read_fit_table(path, ["covariate", "contrast", "outcome"])
    rows = table[table["covariate"].str.casefold() == name.casefold()]
    if rows.empty:
        raise FeargenError(
            f"{path} has no effects of {name}, only of {name_some(table['covariate'].unique())}."
        )
    if rows["contrast"].nunique() > 1:
        raise FeargenError(f"In {path}, {name} has more than two groups. State one contrast with --effect.")
    kind = "continuous" if rows["contrast"].iloc[0].endswith("(one SD)") else "groups"
    # A fit's population lies between its groups.
    return Covariate(kind, -0.5), dict(zip(rows["outcome"], rows["mean"], strict=True))


def with_effects(
    population: Population, covariate: Covariate, stated: Mapping[str, float], effects_on: Iterable[str]
) -> Population:
    """The population with those coefficients that give the `stated` effects, and no others."""
    from scipy.optimize import least_squares

    spec = population.spec.with_covariates(1, effect_targets(effects_on))

    def with_coefficients(by_outcome: Mapping[str, float]) -> Population:
        coefficients = {f"{name}_effect": np.array([by_outcome.get(name, 0.0)]) for name in spec.effects_on}
        if "group" in spec.effects_on:
            coefficients["group_effect"] = np.array(
                [[by_outcome.get(f"p_{name}", 0.0) for name in spec.group_names]]
            )
        return Population(spec, population.values | coefficients)

    outcomes = list(true_effects(with_coefficients({}), covariate).index)
    wanted = {_outcome(name, outcomes): float(size) for name, size in stated.items()}
    if len(wanted) < len(stated) or not np.isfinite(list(wanted.values())).all():
        raise FeargenError("State each effect once, with a number.")
    if not wanted:
        return with_coefficients({})

    def misses(coefficients: np.ndarray) -> np.ndarray:
        reached = _effects(with_coefficients(dict(zip(wanted, coefficients, strict=True))), covariate)
        return reached.loc[list(wanted), "mean"].to_numpy() - list(wanted.values())

    bounds = (-_LARGEST_COEFFICIENT, _LARGEST_COEFFICIENT)
    best = least_squares(misses, np.zeros(len(wanted)), bounds=bounds, gtol=1e-14)
    for (outcome, size), miss in zip(wanted.items(), best.fun, strict=True):
        if abs(miss) > _CLOSE_ENOUGH or (outcome == "lambda" and size <= 0):
            raise FeargenError(
                f"This population cannot have the effect {outcome}={size:g}: the nearest is "
                f"{round(size + miss, 2):g}. A group's effect is in percentage points, those on alpha and "
                "perceptual_weight are differences within 0 to 1, and that on lambda is a ratio above 0."
            )
    return with_coefficients(dict(zip(wanted, best.x, strict=True)))


def _outcome(name: str, outcomes: list[str]) -> str:
    typed = parameter_name(name)
    if matches := [outcome for outcome in outcomes if outcome in (typed, f"p_{typed}")]:
        return matches[0]
    choices = ", ".join(outcome.removeprefix("p_") for outcome in outcomes)
    raise FeargenError(
        f"There can be no effect on {name}. With this model and --effects-on, choose from {choices}."
    )


def true_effects(population: Population, covariate: Covariate) -> pd.DataFrame:
    """`unit`, `truth` and `no_effect` by outcome, as a fit reports them."""
    table = _effects(population, covariate)
    return table[["unit"]].assign(truth=table["mean"].round(9), no_effect=table["unit"].map(NO_EFFECT))


def _effects(population: Population, covariate: Covariate) -> pd.DataFrame:
    contrast = Contrast("u", "", np.array([[covariate.low]]), np.array([[covariate.low + 1]]))
    one_draw = {name: value[None] for name, value in population.values.items()}
    return effects_table(population.spec, Design(pd.DataFrame(), (contrast,)), one_draw).set_index("outcome")


def population_at(population: Population, score: float) -> Population:
    """The population of people with this value of the covariate. A fit reports that of its sample's mean."""
    values, row = dict(population.values), np.array([[score]])
    values["pi"] = shares_by_person(np, population.values, row)[0]
    for parameter in population.spec.person_parameters():
        for each, value in zip(
            parameter.population, above_person(np, parameter, population.values, row), strict=True
        ):
            values[each.name] = value[0]
    return Population(population.spec, values)
