"""Which variant of the mixture model to fit, and the parameters that it has."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from feargen.analysis.mixture import groups
from feargen.analysis.mixture.groups import LatentGroup
from feargen.analysis.mixture.options import EFFECT_TARGETS, FitOptions
from feargen.analysis.mixture.parameters import (
    OF_NON_LEARNERS,
    PERSON_PARAMETERS,
    POPULATION_PARAMETERS,
    SHARE_EFFECT,
    SHARED_NOISES,
    SHARES,
    PersonParameter,
    PopulationParameter,
)
from feargen.analysis.mixture.priors import Prior, PriorTable, prior, tabulate
from feargen.errors import FeargenError
from feargen.text_files import read_toml

# Every data set is mapped onto the paper's rating scale and span, so that the priors keep their meaning.
SPAN_MM = 68.62
SIMILARITIES = ("exponential", "gaussian")

type PriorChanges = Mapping[str, Mapping[str, Any]] | Path | str | None


@dataclass(frozen=True)
class Variant:
    """How a named model differs from the published one."""

    robust: bool = False
    learning: bool = True
    perception: bool = True


MODELS = {
    "robust": Variant(robust=True),
    "paper": Variant(),
    "physical-only": Variant(perception=False),
    "no-learning": Variant(learning=False),
}


@dataclass(frozen=True)
class ModelSpec:
    """All that shapes the model apart from the data."""

    name: str
    variant: Variant
    groups: tuple[LatentGroup, ...]
    similarity: str
    similarity_cutoff: float
    changed_priors: tuple[tuple[str, Prior], ...]
    covariate_count: int = 0
    effects_on: tuple[str, ...] = ()
    levels_off: bool = False

    @property
    def group_names(self) -> list[str]:
        return [group.name for group in self.groups]

    @property
    def perceives(self) -> bool:
        return any(group.distance == "perceptual" for group in self.groups)

    @property
    def decay_cutoff(self) -> float:
        """The λ at which similarity across the whole span falls to `similarity_cutoff`."""
        exponent = -math.log(self.similarity_cutoff)
        exact = (math.sqrt(exponent) if self.similarity == "gaussian" else exponent) / SPAN_MM
        return float(f"{exact:.3g}")  # The paper rounds it to 0.0052.

    def person_parameters(self, group: LatentGroup | None = None) -> list[PersonParameter]:
        """The free parameters of a group's members, or of anyone. A name may stand twice."""
        if group is None:
            by_group = [self.person_parameters(each) for each in self.groups]
            return [
                each
                for each in (*PERSON_PARAMETERS, *OF_NON_LEARNERS.values())
                if any(each in own for own in by_group)
            ]
        absent = {"alpha": not self.variant.learning, "perceptual_weight": not self.perceives}
        own = OF_NON_LEARNERS if self.variant.robust and not group.learns else {}
        return [
            own.get(parameter.name, parameter)
            for parameter in PERSON_PARAMETERS
            if (self.variant.robust or not parameter.robust_only)
            and (group.learns or not parameter.learners_only)
            and not absent.get(parameter.name)
        ]

    @property
    def holders(self) -> dict[str, list[bool]]:
        """For each free person parameter's name, which groups have it."""
        names = [[each.name for each in self.person_parameters(group)] for group in self.groups]
        return {each.name: [each.name in own for own in names] for each in self.person_parameters()}

    @property
    def shared_noises(self) -> list[PopulationParameter]:
        used = set() if self.variant.robust else {group.noise for group in self.groups}
        return [noise for noise in SHARED_NOISES if noise.name in used]

    @property
    def blocks(self) -> list[list[PopulationParameter]]:
        """The population parameters above each person parameter, each shared noise, and the group."""

        def acting(effect: PopulationParameter | None) -> list[PopulationParameter]:
            return [effect] if effect and effect.name.removesuffix("_effect") in self.effects_on else []

        people = [[*each.population, *acting(each.effect)] for each in self.person_parameters()]
        return [*people, *([noise] for noise in self.shared_noises), [SHARES, *acting(SHARE_EFFECT)]]

    @cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Every population parameter, with its axes: covariate columns, then groups."""
        shapes = {}
        for each in chain.from_iterable(self.blocks):
            terms = (self.covariate_count,) if each.name.endswith("_effect") else ()
            shapes[each.name] = (*terms, len(self.groups)) if each in (SHARES, SHARE_EFFECT) else terms
        return shapes

    @property
    def value_names(self) -> list[str]:
        """The population parameter to which each of the sampler's population values belongs."""
        return [name for name, shape in self.shapes.items() for _ in range(math.prod(shape))]

    @property
    def reported_parameters(self) -> list[str]:
        """What the output gives for each person, whether it is free or follows from the group."""
        always = ("sigma", "perceptual_weight")
        return [
            each.name
            for each in PERSON_PARAMETERS
            if self.variant.robust or not each.robust_only or each.name in always
        ]

    def range_of(self, parameter: str, group: LatentGroup) -> tuple[float, float] | None:
        """The range to which a group cuts a parameter's distribution: in λ, or in the weight's log odds."""
        if parameter == "lambda" and group.decay:
            return group.decay.lower * self.decay_cutoff, group.decay.upper * self.decay_cutoff
        if parameter == "perceptual_weight" and group.decay == groups.STEEP:
            return (0.0, math.inf) if group.distance == "perceptual" else (-math.inf, 0.0)
        return None

    def prior(self, name: str) -> Prior:
        return dict(self.changed_priors).get(name, _default_priors(name, self.variant)[0])

    def prior_table(self, name: str) -> PriorTable:
        return tabulate(name, self.prior(name), POPULATION_PARAMETERS[name].allowed)

    def typical(self, name: str) -> float:
        row = POPULATION_PARAMETERS[name]
        return row.robust_typical if self.variant.robust and row.robust_typical is not None else row.typical

    def without_perception(self) -> "ModelSpec":
        return replace(self, groups=tuple(group for group in self.groups if group.distance != "perceptual"))

    def with_covariates(self, count: int, effects_on: Iterable[str]) -> "ModelSpec":
        """Let `count` columns act on those of `effects_on` that this model has."""
        present = {"group", *(parameter.name for parameter in self.person_parameters())} & set(effects_on)
        if not present:
            raise FeargenError(f"The covariates have nothing to act on in the model {self.name}.")
        targets = tuple(name for name in EFFECT_TARGETS if name in present)
        return replace(self, covariate_count=count, effects_on=targets)


def model_spec(
    model: str,
    *,
    similarity: str = FitOptions.similarity,
    similarity_cutoff: float = FitOptions.similarity_cutoff,
    priors: PriorChanges = None,
) -> ModelSpec:
    """Check a user's choices, and turn them into a spec."""
    if model not in MODELS:
        raise FeargenError(f"There is no model called {model}. Choose from {', '.join(MODELS)}.")
    if similarity not in SIMILARITIES:
        raise FeargenError(f"There is no similarity called {similarity}. Choose {' or '.join(SIMILARITIES)}.")
    if not 0 < similarity_cutoff < 1:
        raise FeargenError(f"The similarity cut-off is a share such as 0.7, not {similarity_cutoff:g}.")
    variant, source = MODELS[model], "priors"
    if isinstance(priors, str | Path):
        source, priors = str(priors), read_toml(Path(priors))
    changed = tuple(
        (name, _changed_prior(name, entry, variant, source)) for name, entry in (priors or {}).items()
    )
    kept = tuple(group for group in groups.GROUPS if group.learns or variant.learning)
    spec = ModelSpec(model, variant, kept, similarity, similarity_cutoff, changed)
    for name, _ in changed:
        spec.prior_table(name)
    return spec if variant.perception else spec.without_perception()


def _default_priors(name: str, variant: Variant) -> list[Prior]:
    """This model's default, and then any other model's."""
    row = POPULATION_PARAMETERS[name]
    priors = [row.prior, row.robust_prior or row.prior]
    return priors[::-1] if variant.robust else priors


def _changed_prior(name: str, entry: Any, variant: Variant, source: str) -> Prior:
    if name not in POPULATION_PARAMETERS:
        raise FeargenError(
            f"{source}: no prior is called {name}. Choose from {', '.join(POPULATION_PARAMETERS)}."
        )
    defaults = _default_priors(name, variant)
    default = defaults[0]
    arguments = dict(entry) if isinstance(entry, Mapping) else {}
    distribution = str(arguments.pop("distribution", default.distribution))
    if not entry or not isinstance(entry, Mapping) or not all(map(_is_number, arguments.values())):
        raise FeargenError(
            f"{source}: {name} needs a distribution and numbers, "
            f'as in {name} = {{ distribution = "Uniform", lower = 0, upper = 1 }}.'
        )
    if name in (SHARES.name, SHARE_EFFECT.name) and distribution != default.distribution:
        raise FeargenError(f"{source}: {name} is always a {default.distribution}; change only its number.")
    if "distribution" in entry:
        return prior(distribution, **arguments)
    # Numbers alone adjust the default that has them, so that one file serves both models.
    default = next((each for each in defaults if arguments.keys() <= dict(each.arguments).keys()), default)
    return prior(default.distribution, **(dict(default.arguments) | arguments))


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
