"""What the simulated studies have in common, and the people of each."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from feargen.analysis.mixture.forward import draw_people
from feargen.analysis.power.effects import Covariate, true_effects
from feargen.analysis.power.population import Population, protocol_units
from feargen.protocols import Protocol


class StudyKey(NamedTuple):
    """A `reference` study is only part of the large sample that gives the gradient model its true values."""

    participants: int
    number: int
    reference: bool = False

    def __str__(self) -> str:
        return f"{'reference' if self.reference else 'study'}-{self.participants}-{self.number}"


@dataclass(frozen=True)
class Plan:
    """With a `StudyKey`, this fixes every number of a study."""

    protocol: Protocol
    population: Population
    covariate: Covariate | None
    dropout: float
    on_scale: bool
    max_sweeps: int
    seed: int

    def analysed(self, key: StudyKey) -> int:
        return key.participants if key.reference else round(key.participants * (1 - self.dropout))

    @property
    def record(self) -> dict[str, Any]:
        """The plan as plain data, in the protocol's units."""

        def shortened(values: Any) -> dict[str, float]:
            # The last digits may differ between machines, which must not stop a run from resuming.
            return {name: float(f"{value:.6g}") for name, value in values.items()}

        spec, covariate = self.population.spec, self.covariate
        return {
            "protocol": self.protocol.name,
            "protocol_fingerprint": self.protocol.fingerprint,
            "model": spec.name,
            "similarity": spec.similarity,
            "similarity_cutoff": spec.similarity_cutoff,
            "levels_off": spec.levels_off,
            "population": shortened(self.population.in_units(protocol_units(self.protocol))),
            "covariate": covariate.kind if covariate else None,
            "contrast": [covariate.low, covariate.low + 1] if covariate else None,
            "effects": shortened(true_effects(self.population, covariate)["truth"]) if covariate else {},
            "dropout": self.dropout,
            "ratings": "on the scale" if self.on_scale else "unrounded",
            "max_sweeps": self.max_sweeps,
            "seed": self.seed,
            "feargen_version": version("feargen"),
        }


@dataclass(frozen=True)
class Study:
    """All that a worker needs. `people` has their parameters, and `u` if there is a covariate."""

    plan: Plan
    key: StudyKey
    people: pd.DataFrame
    ratings_seed: int
    fit_seed: int


def recruit(plan: Plan, key: StudyKey) -> Study:
    rng, count = np.random.default_rng([plan.seed, *key]), plan.analysed(key)
    people_seed, ratings_seed, fit_seed = rng.integers(2**32, size=3).tolist()
    design = pd.DataFrame(index=[str(number) for number in range(1, count + 1)])
    if plan.covariate:
        design["u"] = plan.covariate.draw(count, rng)
    people = draw_people(plan.population.spec, plan.population.values, design, people_seed).join(design)
    return Study(plan, key, people, ratings_seed, fit_seed)
