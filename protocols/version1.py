"""Format 1, the short form of the circle task, and how it reads as format 2.

These classes never change: the fingerprints that stored sessions hold are hashes of them.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from feargen.protocols import design
from feargen.protocols.arms import Names
from feargen.protocols.design import Count, Duration, Name, Window
from feargen.protocols.protocol import WORDING, hash_settings
from feargen.records import ACQUISITION, GENERALIZATION, PRACTICE
from feargen.settings import Section
from feargen.stimuli.kinds.circle import Diameter


class _Arm(Section):
    cs_plus: Name
    cs_minus: Name | None = None
    test: Names = ()


class _Practice(Section):
    cs_plus: Count
    cs_minus: Count = 0
    probes: Count


class _Learning(_Practice):
    shocks: Count

    @model_validator(mode="after")
    def _shocks_fit(self) -> Self:
        if self.shocks > self.cs_plus:
            raise ValueError(
                f"shocks = {self.shocks} is more than cs_plus = {self.cs_plus}, and only a CS+ is ever "
                "shocked; lower shocks"
            )
        return self


class _Generalization(_Learning):
    blocks: Annotated[int, Field(ge=1, le=100)]
    each_test_stimulus: Count
    break_s: design.Seconds


class _Timing(Section):
    size_rating_s: Duration
    expectancy_rating_s: Duration
    interval_s: Window


class _Probe(design.Noise):
    in_circle_s: Window
    in_interval_s: Window


class _Scales(Section):
    size: design.NumberLine
    expectancy: design.NumberLine
    pain: design.NumberLine


class _Texts(design.Texts):
    practice: design.Page
    acquisition: design.Page
    generalization: design.Page


class Version1(Section):
    format_version: Literal[1]
    name: Name
    stimuli: Annotated[dict[Name, Diameter], Field(min_length=1, max_length=100)]
    arm: Annotated[dict[Name, _Arm], Field(min_length=1, max_length=100)]
    practice: _Practice | None = None
    acquisition: _Learning
    generalization: _Generalization | None = None
    reacquisition: _Learning | None = None
    order: design.Order
    timing: _Timing
    probe: _Probe
    shock: design.Shock
    calibration: design.Calibration
    display: design.Display
    scales: _Scales
    texts: _Texts

    @property
    def fingerprint(self) -> str:
        return hash_settings(self.model_dump(exclude=WORDING, exclude_defaults=True))

    def upgraded(self) -> dict[str, Any]:
        """The settings of a format-2 file that draws the same schedules."""
        old = self.model_dump(mode="json", exclude_unset=True)
        phases = []
        for kind in (PRACTICE, ACQUISITION, GENERALIZATION):
            instructions = old["texts"].pop(kind)
            if kind in old:
                phases.append({"kind": kind, **_counts(old.pop(kind)), "instructions": instructions})
        if (opening := old.pop("reacquisition", None)) and self.generalization:
            phases[-1]["reacquisition"] = _counts(opening)
        size_s = self.timing.size_rating_s
        stimulus_s = size_s + self.timing.expectancy_rating_s
        old["scales"]["size"]["during_s"] = [0.0, size_s]
        old["scales"]["expectancy"]["during_s"] = [size_s, stimulus_s]
        old["timing"] = {"stimulus_s": stimulus_s, "interval_s": old["timing"]["interval_s"]}
        old["probe"]["in_stimulus_s"] = old["probe"].pop("in_circle_s")
        opening_keys = {key: old.pop(key) for key in ("format_version", "name", "stimuli", "arm")}
        return opening_keys | {"format_version": 2, "phase": phases} | old


def _counts(section: dict[str, Any]) -> dict[str, Any]:
    order = ("blocks", "break_s", "cs_plus", "shocks", "cs_minus", "each_test_stimulus", "probes")
    return {"reinforced" if key == "shocks" else key: section[key] for key in order if key in section}


def in_its_own_words(message: str) -> str:
    """A complaint about the upgraded protocol, with the key that the user's file has."""
    return message.replace("in_stimulus_s", "in_circle_s").replace("the stimulus's", "the circle's")
