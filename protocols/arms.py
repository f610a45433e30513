"""Arms: which stimulus has which role."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from feargen.protocols.design import Name
from feargen.records import CS_MINUS, CS_PLUS, TEST_STIMULUS
from feargen.settings import Section

Names = Annotated[tuple[Name, ...], Field(strict=False)]


@dataclass(frozen=True)
class Cue:
    """What a phase counts its trials of: one stimulus, or a class whose `members` take turns."""

    role: str
    members: tuple[str, ...]
    pair: str = ""
    stimulus_class: str = ""

    @property
    def name(self) -> str:
        return self.stimulus_class or self.members[0]


class Pair(Section):
    cs_plus: Name | None = None
    cs_minus: Name | None = None
    test: Names = ()
    classes: dict[Name, Annotated[Names, Field(min_length=1)]] = Field(default_factory=dict)

    def cues_as(self, pair: str) -> list[Cue]:
        roles = [(CS_PLUS, self.cs_plus), (CS_MINUS, self.cs_minus), *((TEST_STIMULUS, n) for n in self.test)]
        # Sorted, because the order of a file's keys must not change its schedules.
        return [Cue(role, (name,), pair) for role, name in roles if name] + [
            Cue(TEST_STIMULUS, members, pair, name) for name, members in sorted(self.classes.items())
        ]


class Arm(Pair):
    """The keys of one CS pair, or several named pairs."""

    pair: dict[Name, Pair] = Field(default_factory=dict)

    @cached_property
    def cues(self) -> list[Cue]:
        return self.cues_as("") + [cue for name in sorted(self.pair) for cue in self.pair[name].cues_as(name)]

    @property
    def stimuli(self) -> tuple[str, ...]:
        return tuple(name for cue in self.cues for name in cue.members)

    @model_validator(mode="after")
    def _has_cs_plus(self) -> Self:
        if self.pair and self.cues_as(""):
            raise ValueError("some stimuli belong to no pair; move them into a [arm.NAME.pair.NAME] section")
        for name, pair in (self.pair or {"": self}).items():
            if pair.cs_plus is None:
                raise ValueError(f"{f'pair.{name}.' if name else ''}cs_plus is missing; add it")
        return self
