"""How covariates act on the population, written once for PyMC's tensors and NumPy's arrays.

`xp` is the array module. `design` is people by columns; the population's values may have a leading axis of
draws. Results have a last axis of people.
"""

from collections.abc import Mapping
from typing import Any

from feargen.analysis.mixture.kernel import families
from feargen.analysis.mixture.parameters import PersonParameter


def shares_by_person(xp: Any, population: Mapping[str, Any], design: Any) -> Any:
    """A multinomial logit around `pi`, by person and then group."""
    odds = population["pi"][..., None, :] * xp.ones((design.shape[0], 1))
    if "group_effect" in population:
        odds = odds * xp.exp((design[:, :, None] * population["group_effect"][..., None, :, :]).sum(axis=-2))
    return odds / odds.sum(axis=-1, keepdims=True)


def above_person(
    xp: Any, parameter: PersonParameter, population: Mapping[str, Any], design: Any
) -> tuple[Any, Any]:
    """The two parameters of each person's distribution of `parameter`."""
    first, second = (
        population[each.name][..., None] * xp.ones(design.shape[0]) for each in parameter.population
    )
    if parameter.effect is None or parameter.effect.name not in population:
        return first, second
    ratio = effect_ratio(xp, population[parameter.effect.name], design)
    if parameter.family == families.CUT_NORMAL:
        # λ is positive and skewed, so a covariate stretches its distribution and does not shift it.
        return first * ratio, second * ratio
    odds = first / (1 - first) * ratio
    return odds / (1 + odds), second


def effect_ratio(xp: Any, effects: Any, design: Any) -> Any:
    return xp.exp((design * effects[..., None, :]).sum(axis=-1))
