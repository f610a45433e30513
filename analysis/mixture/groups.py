"""The latent groups. A new group is one more row of `GROUPS`."""

import math
from dataclasses import dataclass
from typing import Literal

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Decay:
    """A range of the generalization rate λ, in multiples of the overgeneralization cut-off."""

    name: str
    lower: float
    upper: float


FLAT = Decay("flat", 0, 1)
STEEP = Decay("steep", 1, math.inf)


@dataclass(frozen=True)
class LatentGroup:
    """One way of producing ratings. A group without a `decay` learns nothing that could generalize."""

    name: str
    label: str
    decay: Decay | None
    distance: Literal["physical", "perceptual"] | None
    noise: Literal["sigma_learner", "sigma_non_learner"]

    @property
    def learns(self) -> bool:
        return self.decay is not None


GROUPS = (
    LatentGroup("non_learner", "non-learners", None, None, "sigma_non_learner"),
    LatentGroup("overgeneralizer", "overgeneralizers", FLAT, "physical", "sigma_learner"),
    LatentGroup("physical", "physical generalizers", STEEP, "physical", "sigma_learner"),
    LatentGroup("perceptual", "perceptual generalizers", STEEP, "perceptual", "sigma_learner"),
)
