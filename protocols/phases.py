"""A phase as it is written, and the blocks that it stands for."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from feargen.protocols.arms import Cue
from feargen.protocols.design import MOST_SESSIONS, Count, Name, Page, Seconds, Several, Window
from feargen.records import (
    CS_MINUS,
    CS_PLUS,
    GENERALIZATION,
    NO_STIMULUS,
    PHASES,
    REACQUISITION,
    REINFORCED_PHASES,
    REINSTATEMENT,
)
from feargen.settings import Section

# Trials in which the fixation cross stays. Their names are for messages.
BLANK = Cue(NO_STIMULUS, ("",), stimulus_class="blank")
PROBE_ALONE = Cue(NO_STIMULUS, ("",), stimulus_class="probes_alone")
UNSIGNALLED = Cue(NO_STIMULUS, ("",), stimulus_class="unsignalled")


def _kind(word: Any) -> str:
    if (kind := str(word).strip().lower()) not in PHASES:
        raise ValueError(f"write one of {', '.join(PHASES)}")
    return kind


def _rated(which: Any) -> Any:
    if which not in ("all", "unprobed") and not (type(which) is int and which >= 0):
        raise ValueError('write "all", "unprobed" or a number of trials')
    return which


def _not_empty(pairs: tuple[str, ...]) -> tuple[str, ...]:
    if not pairs:
        raise ValueError("name at least one pair, or remove the key to take them all")
    return pairs


class Counts(Section):
    """The trials of one block. Those of the CS+, the CS- and the test stimuli are for each pair."""

    cs_plus: Count = 0
    reinforced: Count = 0
    cs_minus: Count = 0
    each_test_stimulus: Count = 0
    each_class: Count = 0
    blank: Count = 0
    probes: Count = 0
    probes_alone: Count = 0
    rated: Annotated[Literal["all", "unprobed"] | int, BeforeValidator(_rated)] = "all"

    @staticmethod
    def key_of(cue: Cue) -> str:
        """The setting that counts this cue's trials."""
        test = "each_class" if cue.stimulus_class else "each_test_stimulus"
        return {CS_PLUS: "cs_plus", CS_MINUS: "cs_minus", NO_STIMULUS: cue.name}.get(cue.role, test)

    @model_validator(mode="after")
    def _reinforced_fit(self) -> Self:
        if self.reinforced > self.cs_plus:
            raise ValueError(
                f"reinforced = {self.reinforced} is more than cs_plus = {self.cs_plus}, and only a CS+ is "
                "ever reinforced; lower it"
            )
        return self


class Phase(Counts):
    kind: Annotated[str, BeforeValidator(_kind)]
    session: Annotated[Several[Annotated[int, Field(ge=1, le=MOST_SESSIONS)]], Field(min_length=1)] = (1,)
    instructions: Page = ""
    break_before_s: Seconds = 0.0
    blocks: Annotated[int, Field(ge=1, le=100)] = 1
    break_s: Seconds = 0.0
    reacquisition: Counts | None = None
    unsignalled: Count = 0
    pairs: Annotated[Several[Name], AfterValidator(_not_empty)] = ()
    interval_s: Window | None = None
    ratings: Several[str] | None = None
    rate_after: Several[str] = ()
    rate_after_instructions: Page = ""

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.reinforced and self.kind not in REINFORCED_PHASES:
            raise ValueError(
                f"no stimulus is reinforced in {self.kind}; remove reinforced, or change the kind to "
                f"one of {', '.join(REINFORCED_PHASES)}"
            )
        if self.unsignalled and self.kind != REINSTATEMENT:
            raise ValueError(f'unsignalled is only for kind = "{REINSTATEMENT}"; remove it')
        if self.reacquisition and self.kind != GENERALIZATION:
            raise ValueError(f'[phase.reacquisition] is only for kind = "{GENERALIZATION}"; remove it')
        return self


@dataclass(frozen=True)
class Block:
    """What one block holds, before it is put in order. Its `unsignalled` outcomes come first.

    `phase_number` is the place of its phase in the protocol, from 1, and `counts` is trials by cue.
    """

    phase: str
    phase_number: int
    settings: Counts
    counts: dict[Cue, int]
    unsignalled: int
    break_before_s: float

    @property
    def length(self) -> int:
        return self.unsignalled + sum(self.counts.values())

    @property
    def reinforced(self) -> int:
        return self.settings.reinforced * sum(cue.role == CS_PLUS for cue in self.counts)

    @property
    def outcomes(self) -> int:
        """Shocks, or sounds."""
        return self.reinforced + self.unsignalled

    @property
    def probes(self) -> int:
        return self.settings.probes + self.settings.probes_alone

    @property
    def open_trials(self) -> int:
        """Those that probes and ratings are shared among."""
        return sum(self.counts.values()) - self.settings.probes_alone


def phase_blocks(phase: Phase, phase_number: int, cues: list[Cue]) -> list[Block]:
    shown = [*(cue for cue in cues if not phase.pairs or cue.pair in phase.pairs), BLANK, PROBE_ALONE]

    def block(kind: str, settings: Counts, break_before_s: float) -> Block:
        counts = {cue: count for cue in shown if (count := getattr(settings, Counts.key_of(cue)))}
        return Block(kind, phase_number, settings, counts, phase.unsignalled, break_before_s)

    if phase.reacquisition:
        later = [block(REACQUISITION, phase.reacquisition, phase.break_s), block(phase.kind, phase, 0.0)]
    else:
        later = [block(phase.kind, phase, phase.break_s)]
    return [block(phase.kind, phase, phase.break_before_s), *later * (phase.blocks - 1)]
