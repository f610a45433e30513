"""The rig file: one lab's wiring, limits and calibrations, apart from any protocol."""

from dataclasses import replace
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationInfo, field_validator, model_validator
from pydantic_core import ErrorDetails

from feargen.errors import FeargenError
from feargen.hardware.ports import Driver, driver_names, find_driver
from feargen.hardware.wiring import check_wiring
from feargen.settings import Section, check_version, validate
from feargen.text_files import parse_toml, read_toml_text

FORMAT_VERSION = 1
NO_PORT = "none"
_GET_ONE = "feargen rig new rig.toml"


def _no_handshake_line(value: Any) -> Any:
    if isinstance(value, str) and value.strip().upper() in ("RTS", "DTR"):
        raise ValueError("RTS and DTR move when a port opens or closes; use a numbered line of a trigger box")
    return value


def _switch_position(value: Any) -> Any:
    """The panel says ×10, which people also type as x10, X10 or 10."""
    text = str(value).lower().replace("×", "x").replace(" ", "")
    return f"x{text}" if text.isdigit() else text


def _bit(line: int | None) -> int:
    return 1 << (line - 1) if line else 0


Line = Annotated[int, Field(ge=1, le=32), BeforeValidator(_no_handshake_line)]
Code = Annotated[int, Field(ge=0)]
Word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class PortSettings(Section):
    driver: Annotated[str, Word]
    address: Annotated[str, Field(max_length=500, pattern=r"^[^\x00]*$")] = ""
    baud: Annotated[int, Field(ge=300, le=12_000_000)] | None = None
    pulse_ms: Annotated[float, Field(ge=1, le=25)] = 10.0
    handshake: bool = True

    @property
    def box(self) -> Driver:
        if self.driver == NO_PORT:
            return replace(find_driver("mock"), lines=0, mock=False)
        return find_driver(self.driver)

    @property
    def reaches_a_box(self) -> bool:
        return self.driver != NO_PORT and not self.box.mock

    @property
    def answers(self) -> bool:
        return self.box.answers and self.handshake

    @property
    def high_s(self) -> float:
        """How long a trigger or marker keeps its lines high."""
        return self.box.clears_after_s or self.pulse_ms / 1000

    @field_validator("address")
    @classmethod
    def _tidy_address(cls, address: str, info: ValidationInfo) -> str:
        driver = info.data.get("driver")
        return find_driver(driver).tidy_address(address.strip()) if driver in driver_names() else address

    @model_validator(mode="after")
    def _fits_driver(self) -> Self:
        if self.driver not in (names := [*driver_names(), NO_PORT]):
            raise ValueError(f"driver must be one of {', '.join(names)}; see: feargen rig list")
        if self.reaches_a_box and not self.address.strip():
            raise ValueError("address is missing; find it with: feargen rig list")
        if self.box.serial and not (self.baud or self.box.baud):
            raise ValueError("baud is missing; take it from the box's manual")
        if self.baud == 1200:
            raise ValueError("baud = 1200 starts the bootloader of many boxes; take it from the box's manual")
        return self


class StimulatorSettings(Section):
    line: Line
    ceiling_ma: Annotated[float, Field(gt=0, le=100)]
    range_switch: Annotated[Literal["none", "x1", "x10"], BeforeValidator(_switch_position)] | None = None
    max_pulses: Annotated[int, Field(ge=1, le=100)] = 10
    min_gap_s: Annotated[float, Field(ge=0, le=600)] = 1.0
    max_shocks: Annotated[int, Field(ge=1, le=10_000)] = 100

    @property
    def bit(self) -> int:
        return _bit(self.line)


# What a rig file without [stimulator] has: no line, and limits that admit no shock.
NO_STIMULATOR = StimulatorSettings.model_construct(line=0, ceiling_ma=0.0, range_switch="none", max_shocks=0)


class Loudness(Section):
    """A sound's volume, and the meter's reading with what it was taken on."""

    speaker: str = ""
    volume: Annotated[float, Field(gt=0, le=1)] = 0.1
    level_db: Annotated[float, Field(ge=20, le=140)] | None = None
    measured_on: date | None = None
    measured_volume: float | None = None
    measured_device: str | None = None

    @property
    def device(self) -> str:
        return self.speaker


class SoundSettings(Loudness):
    speaker: Annotated[str, Field(min_length=1)]
    measured_sha256: str | None = None


class StartleSettings(Loudness):
    source: Annotated[Literal["line", "sound", "none"], Word]
    line: Line | None = None

    @property
    def device(self) -> str:
        return self.speaker if self.source == "sound" else "the noise generator"

    @property
    def bit(self) -> int:
        return _bit(self.line)

    @model_validator(mode="after")
    def _fits_source(self) -> Self:
        if self.source == "line" and self.line is None:
            raise ValueError("line is missing; give the line that is wired to the noise generator")
        if self.source == "sound" and not self.speaker:
            raise ValueError("speaker is missing; find its name with: feargen rig list")
        return self


class MarkerSettings(Section):
    session_start: Code = 0
    cs_plus: Code = 0
    cs_minus: Code = 0
    test_stimulus: Code = 0
    circle_off: Code = 0
    shock: Code = 0
    probe: Code = 0
    stimuli: dict[str, Code] = Field(default_factory=dict)

    @property
    def codes(self) -> dict[str, int]:
        """Every code that is set, by its key in the file."""
        named = self.model_dump(exclude={"stimuli"}) | {f"stimuli.{k}": v for k, v in self.stimuli.items()}
        return {name: code for name, code in named.items() if code}


class LslSettings(Section):
    source_id: Annotated[str, Field(min_length=1, max_length=100)]


class ScreenSettings(Section):
    index: Annotated[int, Field(ge=0, le=15)] = 0
    fullscreen: bool = True
    width_px: Annotated[int, Field(ge=320, le=16_000)]
    height_px: Annotated[int, Field(ge=240, le=16_000)]
    px_per_mm: Annotated[float, Field(ge=0.2, le=40)]
    monitor_width_px: Annotated[int, Field(ge=1)] | None = None
    monitor_height_px: Annotated[int, Field(ge=1)] | None = None
    calibrated_on: date | None = None


class OperatorSettings(Section):
    view: Annotated[Literal["auto", "terminal", "shared"], Word] = "auto"


class TextSettings(Section):
    fonts: list[str] = Field(default_factory=list)

    @field_validator("fonts")
    @classmethod
    def _beside_the_rig_file(cls, fonts: list[str], info: ValidationInfo) -> list[str]:
        folder = (info.context or {}).get("folder")
        return [str(folder / font) if folder and (folder / font).is_file() else font for font in fonts]


class RigSettings(Section):
    """A validated rig file. Its attributes are the sections of the file; get one from `load_rig`."""

    format_version: Literal[1]
    port: PortSettings
    stimulator: StimulatorSettings = NO_STIMULATOR
    startle: StartleSettings
    sound: SoundSettings | None = None
    markers: MarkerSettings = MarkerSettings()
    lsl: LslSettings | None = None
    screen: ScreenSettings | None = None
    operator: OperatorSettings = OperatorSettings()
    lettering: TextSettings = Field(TextSettings(), alias="text")
    _text: str = PrivateAttr("")

    @property
    def text(self) -> str:
        """The TOML as it was read."""
        return self._text

    @property
    def has_stimulator(self) -> bool:
        return bool(self.stimulator.line)

    @property
    def speaker(self) -> str:
        return self.sound.speaker if self.sound else self.startle.speaker

    @model_validator(mode="after")
    def _has_one_speaker(self) -> Self:
        if self.startle.source == "sound" and self.startle.speaker != self.speaker:
            raise ValueError("sound.speaker and startle.speaker differ; give both the participant's speaker")
        return self

    @model_validator(mode="after")
    def _check_wiring(self, info: ValidationInfo) -> Self:
        self._text = (info.context or {}).get("text", self._text)
        check_wiring(self)
        return self


def load_rig(path: Path | str) -> RigSettings:
    """Read and check a rig file.

    Raises
    ------
    FeargenError
        If it is absent or invalid, or if its wiring could trigger a shock by mistake.
    """
    path = Path(path)
    return parse_rig(read_rig_text(path), str(path), path.absolute().parent)


def read_rig_text(path: Path) -> str:
    if not path.is_file():
        raise FeargenError(f"There is no rig file {path}. Get one to edit with: {_GET_ONE}")
    return read_toml_text(path)


def parse_rig(text: str, source: str, folder: Path | None = None) -> RigSettings:
    settings = parse_toml(text, source)
    check_version(settings, source, "rig file", FORMAT_VERSION, _GET_ONE)
    return validate(
        RigSettings, settings, source, complain=_complain, context={"text": text, "folder": folder}
    )


def mock_rig() -> RigSettings:
    return parse_rig(packaged_text("mock"), "the mock rig")


def packaged_text(name: Literal["template", "mock"]) -> str:
    return (files("feargen.hardware") / f"{name}_rig.toml").read_text("utf-8")


def _complain(key: str, problem: ErrorDetails) -> str | None:
    if problem["type"] == "list_type":
        return "must be a list in square brackets"
    if problem["type"] != "missing":
        return None
    return {
        "port.driver": "is missing; choose the one for your box from: feargen rig list",
        "stimulator.line": "is missing; give the line that is wired to the stimulator's trigger input",
        "stimulator.ceiling_ma": "is missing; give the highest current that your ethics approval allows",
        "startle": 'is missing; add [startle], with source = "none" if the study has no probes',
        "startle.source": 'is missing; give "line", "sound" or, if the study has no probes, "none"',
        "sound.speaker": "is missing; find its name with: feargen rig list",
    }.get(key)
