"""Finding the EMG and skin conductance channels, and bringing them to µV and µS."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np

from feargen.analysis.physiology.markers import MARKER_NAME
from feargen.analysis.physiology.recording import Channel, Recording
from feargen.analysis.physiology.settings import ChannelSettings
from feargen.errors import FeargenError, name_some

_PREFIXES = {"": 1, "k": 1e3, "kilo": 1e3, "m": 1e-3, "milli": 1e-3, "n": 1e-9, "nano": 1e-9}
_PREFIXES |= dict.fromkeys(["u", "μ", "micro"], 1e-6)
_BASES = dict.fromkeys(["v", "volt"], "V") | dict.fromkeys(["s", "siemen", "mho"], "S")
_BASES |= dict.fromkeys(["ohm", "ω"], "Ω")
_UNIT = re.compile(rf"({'|'.join(_PREFIXES)})({'|'.join(_BASES)})s?")


@dataclass(frozen=True)
class Kind:
    """A kind of signal: its section of scoring.toml, the names that it goes by, and its units."""

    section: str
    names: re.Pattern[str]
    bases: tuple[str, ...]
    example_unit: str


EMG = Kind("startle", re.compile(r"(?!.*(corr|zyg)).*(emg|orbic|startle|blink)", re.I), ("V",), "mV")
EDA = Kind(
    "skin_conductance",
    re.compile(r".*((?<![a-z])(eda|gsr|sc[rl]?)(?![a-z])|conduct)", re.I),
    ("S", "Ω"),
    "uS",
)


def find_channel(recording: Recording, kind: Kind, settings: ChannelSettings) -> Channel | None:
    if settings.channel is not None:
        return None if settings.channel.lower() == "none" else recording.channel(settings.channel)
    signals = [channel for channel in recording.channels if not MARKER_NAME.search(channel.name)]
    found = [channel for channel in signals if kind.names.match(channel.name)]
    if not found and kind is EDA:
        found = [channel for channel in signals if _parse(channel.unit) == (1e-6, "S")]
    # A trigger line may be called "startle" too.
    found = [channel for channel in found if _parse(channel.unit)[1] in kind.bases] or found
    if len(found) > 1:
        names = name_some(f'"{channel.name}"' for channel in found)
        raise FeargenError(
            f"{recording.path} has several channels that could be the one to score: {names}. Name it as "
            f"channel under [{kind.section}] in scoring.toml, which you get with: feargen study scoring DIR"
        )
    return found[0] if found else None


def signal(recording: Recording, channel: Channel, kind: Kind, settings: ChannelSettings) -> np.ndarray:
    """Evenly spaced samples in µV or µS."""
    samples = _in_millionths(recording, channel, kind, settings)
    if settings.reference is not None:
        reference = recording.channel(settings.reference)
        if reference is channel or (reference.rate_hz, reference.length) != (channel.rate_hz, channel.length):
            raise FeargenError(
                f"{recording.path}: the reference under [{kind.section}] must be another channel that was "
                f'sampled together with "{channel.name}".'
            )
        samples -= _in_millionths(recording, reference, kind, settings)
    return samples


def _in_millionths(
    recording: Recording, channel: Channel, kind: Kind, settings: ChannelSettings
) -> np.ndarray:
    unit = settings.unit or channel.unit
    factor, base = _parse(unit)
    if base not in kind.bases:
        has = f'the unit "{unit}", which does not fit it' if unit else "no unit"
        raise FeargenError(
            f'{recording.path}: the channel "{channel.name}" has {has}. Give the true one under '
            f'[{kind.section}] in scoring.toml, as in unit = "{kind.example_unit}".'
        )
    samples = channel.evenly()
    samples *= factor / settings.gain
    if base == "Ω":
        samples = 1 / np.where(samples > 0, samples, np.nan)
    samples *= 1e6
    return samples


def _parse(unit: str) -> tuple[float, str]:
    """How many volts, siemens or ohms the unit is, and which of these."""
    parts = _UNIT.fullmatch("".join(unicodedata.normalize("NFKC", unit).casefold().split()))
    if not parts:
        return np.nan, ""
    is_megohm = unit.startswith("M") and parts[1] == "m" and _BASES[parts[2]] == "Ω"
    return 1e6 if is_megohm else _PREFIXES[parts[1]], _BASES[parts[2]]
