"""The plain sections of a protocol file, and the limits of each value."""

import re
import unicodedata
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from feargen.settings import Section
from feargen.stimuli.kinds import FileName
from feargen.stimuli.scales import RatingScale

# A probe in the interval is over this long before the next stimulus, so that it cannot touch that trial.
PROBE_CLEARANCE_S = 0.1
MOST_TRIALS = 5000
MOST_SESSIONS = 20
# P pauses the session.
_RATING_KEY = re.compile(r"[0-9a-oq-z]|left|right|up|down|space")


def _ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise ValueError("write the smaller number first")
    return pair


def _tidy(text: str) -> str:
    # An accent saved as a separate character would be drawn beside its letter.
    return unicodedata.normalize("NFC", text).strip()


def _filled(text: str) -> str:
    if not text:
        raise ValueError("the participant needs words here; do not leave it empty")
    return text


def _as_tuple(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else (value,)


def _distinct[Item](items: tuple[Item, ...]) -> tuple[Item, ...]:
    if len(set(items)) < len(items):
        raise ValueError("something is listed twice; remove one")
    return items


def _key_names(keys: Any) -> Any:
    if keys == "arrows":
        return keys
    names = tuple(str(key).lower() for key in _as_tuple(keys))
    if not all(map(_RATING_KEY.fullmatch, names)):
        raise ValueError(
            'write "arrows", or list a key for each value, as in ["1", "2", "3"]: digits, letters other '
            "than P (which pauses), left, right, up, down or space"
        )
    return _distinct(names)


def _learning(words: Any) -> Any:
    if not words or any(word not in ("continues", "afresh") for word in _as_tuple(words)):
        raise ValueError(
            'write "continues" or "afresh", or list one of them for each session after the first'
        )
    return words if isinstance(words, str) else tuple(words)


# One item, or a list of different ones.
type Several[Item] = Annotated[tuple[Item, ...], BeforeValidator(_as_tuple), AfterValidator(_distinct)]
Count = Annotated[int, Field(ge=0, le=MOST_TRIALS)]
Seconds = Annotated[float, Field(ge=0, le=3600)]
Duration = Annotated[float, Field(ge=0.05, le=600)]
Window = Annotated[
    tuple[Annotated[Seconds, Field(strict=True)], Annotated[Seconds, Field(strict=True)]],
    Field(strict=False),
    AfterValidator(_ascending),
]
Name = Annotated[str, Field(pattern=r"^[^\W_][\w .+-]{0,39}$")]
Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]
Label = Annotated[str, Field(max_length=120), AfterValidator(_tidy)]
Page = Annotated[str, Field(max_length=1500), AfterValidator(_tidy)]
Button = Annotated[Label, AfterValidator(_filled)]
Question = Annotated[Page, AfterValidator(_filled)]


class Order(Section):
    most_in_a_row: Annotated[int, Field(ge=1)]


class Dimension(Section):
    name: Name
    unit: Label = ""
    period: Annotated[float, Field(gt=0, le=1e9)] | None = None

    def amount(self, value: float) -> str:
        return f"{value:g} {self.unit}".strip()


class Sessions(Section):
    learning: Annotated[str | tuple[str, ...], BeforeValidator(_learning)]
    level: Literal["confirm", "calibrate"] | None = None


class Timing(Section):
    stimulus_s: Annotated[float, Field(ge=0.05, le=1200)]
    interval_s: Window


class Noise(Section):
    duration_s: Annotated[float, Field(ge=0.005, le=1)]
    level_db: Annotated[float, Field(ge=40, le=120)]


class Probe(Noise):
    in_stimulus_s: Window
    in_interval_s: Window | None = None


class Sound(Section):
    file: FileName
    # Lower than a probe's limit, because it lasts seconds.
    level_db: Annotated[float, Field(ge=40, le=110)]


class Shock(Section):
    pulses: Annotated[int, Field(ge=1, le=100)]
    pulse_width_ms: Annotated[float, Field(gt=0, le=10)]
    pulse_period_ms: Annotated[float, Field(ge=1, le=1000)]

    @property
    def duration_s(self) -> float:
        return ((self.pulses - 1) * self.pulse_period_ms + self.pulse_width_ms) / 1000

    @model_validator(mode="after")
    def _pulses_apart(self) -> Self:
        if self.pulses > 1 and self.pulse_period_ms <= self.pulse_width_ms:
            raise ValueError("the pulses overlap; make pulse_period_ms longer than pulse_width_ms")
        return self


class Calibration(Section):
    start_ma: Annotated[float, Field(gt=0, le=100)]
    step_ma: Annotated[float, Field(gt=0, le=20)]
    target_rating: int
    most_shocks: Annotated[int, Field(ge=1, le=100)]


class NumberLine(Section):
    minimum: Annotated[int, Field(ge=-10_000, le=10_000)]
    maximum: Annotated[int, Field(ge=-10_000, le=10_000)]
    question: Label
    minimum_label: Label
    maximum_label: Label
    unit: Label = ""

    @model_validator(mode="after")
    def _has_width(self) -> Self:
        if self.minimum >= self.maximum:
            raise ValueError("minimum must be below maximum")
        return self


class Scale(NumberLine):
    middle_label: Label = ""
    keys: Annotated[tuple[str, ...] | Literal["arrows"], BeforeValidator(_key_names)] = ()
    during_s: Window | None = None

    @property
    def line(self) -> RatingScale:
        return RatingScale(**{name: value for name, value in self if name != "during_s"})

    @model_validator(mode="after")
    def _can_be_answered(self) -> Self:
        values = self.maximum - self.minimum + 1
        if self.keys and self.keys != "arrows" and len(self.keys) != values:
            raise ValueError(f'keys must list one key for each of the {values} values, or be "arrows"')
        if self.during_s and self.during_s[1] - self.during_s[0] < 0.05 - 1e-9:
            raise ValueError("during_s leaves no time to answer; give its start and its end, as in [0, 5]")
        return self


class Display(Section):
    background: Colour
    foreground: Colour
    outline_mm: Annotated[float, Field(ge=0.1, le=10)]

    @model_validator(mode="after")
    def _visible(self) -> Self:
        if self.background.lower() == self.foreground.lower():
            raise ValueError("background and foreground are the same colour; change one")
        return self


class Texts(Section):
    """The pages and buttons that every session has. Those with a default are needed only with shocks."""

    welcome: Page
    calibration: Page = ""
    ready_question: Question = ""
    ready: Button = ""
    consent: Question = ""
    stronger: Button = ""
    keep: Button = ""
    weaker: Button = ""
    stop: Button
    wait: Page
    rest: Page
    rest_over: Page
    paused: Page
    resume_question: Question
    stopped: Page
    goodbye: Page
    proceed: Button
