"""A whole protocol."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, PrivateAttr, SerializeAsAny

from feargen.protocols import design
from feargen.protocols.arms import Arm
from feargen.protocols.phases import Block, Phase, phase_blocks
from feargen.settings import Section
from feargen.stimuli.kinds import Stimulus
from feargen.stimuli.scales import RatingScale

if TYPE_CHECKING:
    from feargen.stimuli.sounds import SoundFile

PAIN = "pain"
_DIAMETER = design.Dimension(name="diameter", unit="mm")
_SCALE_WORDS = {"question", "minimum_label", "middle_label", "maximum_label"}
WORDING: Any = {
    "texts": True,
    "scales": {"__all__": _SCALE_WORDS},
    "phases": {"__all__": {"instructions", "rate_after_instructions"}},
}


def hash_settings(settings: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Source:
    """What a protocol was read from. A session file keeps the hashes of its files, but not the files."""

    text: str = ""
    version_1_fingerprint: str = ""
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    hashes: Mapping[str, str] = field(default_factory=dict)


class Protocol(Section):
    """A validated design, in format 2 whatever its file's format. Get one from `load_protocol`."""

    format_version: Literal[2]
    name: design.Name
    stimuli: Annotated[dict[design.Name, SerializeAsAny[Stimulus]], Field(min_length=1, max_length=100)]
    arm: Annotated[dict[design.Name, Arm], Field(min_length=1, max_length=100)]
    phases: Annotated[tuple[Phase, ...], Field(alias="phase", strict=False, min_length=1, max_length=100)]
    sessions: design.Sessions | None = None
    order: design.Order
    timing: design.Timing
    display: design.Display
    scales: Annotated[dict[str, design.Scale], Field(default_factory=dict, max_length=12)]
    texts: design.Texts
    # Sections that a protocol may lack. The properties of the same names are for code that needs them.
    given_dimension: design.Dimension | None = Field(None, alias="dimension")
    given_probe: design.Probe | None = Field(None, alias="probe")
    given_shock: design.Shock | None = Field(None, alias="shock")
    given_calibration: design.Calibration | None = Field(None, alias="calibration")
    given_sound: design.Sound | None = Field(None, alias="sound")
    _source: Source = PrivateAttr(Source())

    def model_post_init(self, context: Any) -> None:
        self._source = context or self._source

    @property
    def text(self) -> str:
        """The TOML as it was read."""
        return self._source.text

    @property
    def is_upgraded(self) -> bool:
        """Whether that text is in format 1."""
        return bool(self._source.version_1_fingerprint)

    @property
    def files(self) -> Mapping[str, bytes]:
        """The contents of its images and its sound, as they were when it was loaded."""
        return self._source.files

    @property
    def file_hashes(self) -> Mapping[str, str]:
        """The SHA-256 of each of those files."""
        return self._source.hashes

    @property
    def fingerprint(self) -> str:
        """A hash of the design and its files, blind to comments, layout, the order of keys and `wording`."""
        return self._source.version_1_fingerprint or hash_settings(
            self.model_dump(exclude=WORDING, exclude_defaults=True, by_alias=True)
            | {"files": dict(self.file_hashes)}
        )

    @property
    def wording(self) -> str:
        """Everything that the participant reads, as JSON."""
        return json.dumps(self.model_dump(include=WORDING), sort_keys=True, ensure_ascii=False)

    @property
    def arms(self) -> tuple[str, ...]:
        return tuple(self.arm)

    @property
    def dimension(self) -> design.Dimension:
        return self.given_dimension or _DIAMETER

    @property
    def span(self) -> float:
        """The unit of distance in the analysis: the range of the stimuli's values, or half of a period."""
        values, period = [stimulus.value for stimulus in self.stimuli.values()], self.dimension.period
        return round(period / 2 if period else max(values) - min(values), 6)

    @property
    def session_numbers(self) -> range:
        return range(1, max(max(phase.session) for phase in self.phases) + 1)

    def learning_continues(self, session: int) -> bool:
        """Whether a session builds on the one before. The first is said to do as the second does."""
        learning = self.sessions.learning if self.sessions else "continues"
        return (learning if isinstance(learning, str) else learning[max(session - 2, 0)]) == "continues"

    def blocks(self, arm: str, session: int = 1) -> list[Block]:
        """The blocks of a session in this arm, in order."""
        return [
            block
            for number, phase in enumerate(self.phases, start=1)
            if session in phase.session
            for block in phase_blocks(phase, number, self.arm[arm].cues)
        ]

    def phase(self, number: int) -> Phase:
        return self.phases[number - 1]

    def interval_s(self, phase: Phase) -> tuple[float, float]:
        return phase.interval_s or self.timing.interval_s

    @cached_property
    def rating_windows(self) -> dict[str, tuple[float, float]]:
        """When each scale that trials can have is shown, from the stimulus's onset, the earliest first."""
        timed = sorted((scale.during_s, name) for name, scale in self.scales.items() if scale.during_s)
        return {name: window for window, name in timed}

    def trial_ratings(self, phase: Phase) -> tuple[str, ...]:
        """The scales on a rated trial of this phase, in order."""
        return tuple(name for name in self.rating_windows if phase.ratings is None or name in phase.ratings)

    @property
    def expectancy_scale(self) -> RatingScale:
        return self.scales["expectancy"].line

    @property
    def pain_scale(self) -> RatingScale:
        return self.scales[PAIN].line

    @property
    def outcome(self) -> Literal["shock", "sound", "none"]:
        return "shock" if self.given_shock else "sound" if self.given_sound else "none"

    @property
    def outcome_s(self) -> float:
        """How long a shock or the sound lasts. Without its file, a sound's length is NaN."""
        if self.outcome == "sound":
            return self.sound_file.duration_s if self.sound_file else math.nan
        return self.shock.duration_s if self.outcome == "shock" else 0.0

    def has_shocks(self, session: int) -> bool:
        return self.outcome == "shock" and any(
            block.outcomes for arm in self.arms for block in self.blocks(arm, session)
        )

    def calibrates(self, session: int) -> bool:
        """Whether this session finds a level of its own, and does not take over an earlier one."""
        confirms = self.sessions is not None and self.sessions.level == "confirm"
        return self.uses_stimulator(session) and not (
            confirms and any(map(self.uses_stimulator, range(1, session)))
        )

    def uses_stimulator(self, session: int) -> bool:
        """A design that only threatens shocks still calibrates them, in its first session."""
        only_threatens = self.outcome == "shock" and not any(map(self.has_shocks, self.session_numbers))
        return session == 1 if only_threatens else self.has_shocks(session)

    @property
    def shock(self) -> design.Shock:
        return _present(self.given_shock)

    @property
    def calibration(self) -> design.Calibration:
        return _present(self.given_calibration)

    @property
    def sound(self) -> design.Sound:
        return _present(self.given_sound)

    @property
    def probe(self) -> design.Probe:
        return _present(self.given_probe)

    @property
    def probe_s(self) -> float:
        """The length of the noise that a rig prepares, whether or not the protocol has probes."""
        return self.given_probe.duration_s if self.given_probe else 0.05

    @cached_property
    def sound_file(self) -> SoundFile | None:
        if self.given_sound is None or self.sound.file not in self.files:
            return None
        from feargen.stimuli.sounds import SoundFile  # NumPy is slow to import.

        return SoundFile(self.files[self.sound.file])


def _present[Part](section: Part | None) -> Part:
    if section is None:
        raise LookupError("this protocol has no such section")
    return section
