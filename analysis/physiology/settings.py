"""scoring.toml: which channels to read, and the rules by which they are scored."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, Strict, model_validator

from feargen.settings import Section, check_version, validate
from feargen.text_files import read_toml, write_new

FORMAT_VERSION = 1
SETTINGS_FILE = "scoring.toml"


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("the first number must be below the second")
    return pair


Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
Range = Annotated[tuple[NotNegative, NotNegative], Strict(False), AfterValidator(_rising)]
Names = Annotated[
    tuple[str, ...],
    Strict(False),
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names),
]


class RecordingSettings(Section):
    markers: Names = ()
    rate_hz: Positive | None = None


class ChannelSettings(Section):
    channel: str | None = None
    reference: str | None = None
    unit: str | None = None
    gain: Positive = 1


class StartleRules(Section):
    delay_ms: Annotated[float, Field(ge=-500, le=500)] = 0
    band_hz: Range = (28, 500)
    remove_hum: bool = True
    smoothing_hz: Annotated[float, Field(ge=5, le=100)] = 40
    baseline_ms: Annotated[float, Field(ge=10, le=250)] = 50
    onset_ms: Range = (20, 120)
    latest_peak_ms: Annotated[float, Field(ge=50, le=300)] = 150
    threshold_sd: NotNegative = 5
    least_uv: NotNegative = 1
    noisy_baseline: Annotated[float, Field(gt=1)] = 3

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if not 20 <= self.onset_ms[1] <= self.latest_peak_ms:
            raise ValueError("onset_ms must end between 20 and latest_peak_ms; both are in milliseconds")
        if self.onset_ms[0] + 10 > self.onset_ms[1]:
            raise ValueError("onset_ms must span at least 10")
        if not 5 <= self.band_hz[0] <= 100:
            raise ValueError("band_hz must start between 5 and 100")
        return self


class SkinConductanceRules(Section):
    smoothing_hz: Annotated[float, Field(ge=0.1, le=10)] = 1
    onset_s: Range = (0.9, 3.5)
    longest_rise_s: Annotated[float, Field(ge=1, le=60)] = 15
    least_us: NotNegative = 0.02
    quiet_before_s: Annotated[float, Field(ge=0, le=30)] = 2.6
    range_correction: bool = False

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.onset_s[1] > 30:
            raise ValueError("onset_s must end within 30; it is in seconds")
        return self


class StartleSettings(StartleRules, ChannelSettings):
    pass


class SkinConductanceSettings(SkinConductanceRules, ChannelSettings):
    pass


class ScoringSettings(Section):
    format_version: Literal[1] = 1
    recording: RecordingSettings = RecordingSettings()
    startle: StartleSettings = StartleSettings()
    skin_conductance: SkinConductanceSettings = SkinConductanceSettings()


def load_settings(path: Path) -> ScoringSettings:
    settings = read_toml(path)
    check_version(settings, str(path), "scoring file", FORMAT_VERSION, "feargen study scoring DIR")
    return validate(ScoringSettings, settings, str(path))


def write_template(folder: Path) -> Path:
    template = (files(__package__) / SETTINGS_FILE).read_text("utf-8")
    write_new(folder / SETTINGS_FILE, template, "Edit that file.")
    return folder / SETTINGS_FILE
