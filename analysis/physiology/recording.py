"""What a recorder's file holds, whatever its format."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple
from warnings import catch_warnings

import numpy as np

from feargen.errors import FeargenError, name_some

_MOST_SAMPLES = 200_000_000
_PART_SAMPLES = 200_000


class Marker(NamedTuple):
    time_s: float
    code: str


@dataclass(frozen=True)
class Channel:
    """One signal. `samples()` reads it, in the file's own `unit`.

    `times_s` says when each sample was taken. It is None if they are evenly spaced from 0.
    """

    name: str
    unit: str
    rate_hz: float
    length: int
    samples: Callable[[], np.ndarray]
    times_s: np.ndarray | None = None

    def evenly(self) -> np.ndarray:
        """A sample for every 1 / `rate_hz` seconds from 0, and NaN where none was taken."""
        samples = self.samples()
        if self.times_s is None:
            return samples
        last = round(self.times_s.max() * self.rate_hz)
        if last > _MOST_SAMPLES:
            raise FeargenError(f"The times of {self.name} jump by days. Export the part that you need.")
        even = np.full(last + 2, np.nan, np.float32)
        for part in parts(len(samples)):
            slots = np.rint(self.times_s[part] * self.rate_hz).astype(int)
            # Where the rate wavers, a sample also stands for a slot that its successor skips.
            even[slots + 1] = samples[part]
            even[slots] = samples[part]
        return even[:-1]


@dataclass(frozen=True)
class Recording:
    """A recorder's file.

    Attributes
    ----------
    channels
        Each with its `name`, `unit`, `rate_hz` and `samples()`.
    markers
        The events that the file lists, each a `time_s` from the first sample and a `code`. Markers on
        trigger channels are not among them.
    breaks_s
        Where the recorder was paused, so that samples from different moments meet.
    notes
        What was wrong with the file, and what was left out because of it.
    """

    path: Path
    channels: list[Channel]
    markers: list[Marker]
    breaks_s: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def channel(self, name: str) -> Channel:
        """The channel of this name, in any letter case."""
        for channel in sorted(self.channels, key=lambda channel: channel.name != name):
            if channel.name.casefold().split() == name.casefold().split():
                return channel
        raise FeargenError(f'{self.path} has no channel "{name}". Its channels are {self.names}.')

    @property
    def names(self) -> str:
        return name_some((f'"{channel.name}"' for channel in self.channels), 20)


def parts(length: int) -> Iterator[slice]:
    """Short pieces of a long signal, so that work on it needs no more copies of the whole."""
    return (slice(start, min(start + _PART_SAMPLES, length)) for start in range(0, length, _PART_SAMPLES))


def named_apart(channels: Iterable[Channel]) -> list[Channel]:
    """Biopac calls every digital line "Digital input". The second becomes "Digital input (2)"."""
    seen: Counter[str] = Counter()
    renamed = []
    for channel in channels:
        seen[channel.name] += 1
        count = seen[channel.name]
        renamed.append(channel if count == 1 else replace(channel, name=f"{channel.name} ({count})"))
    return renamed


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn whatever a format's library raises, which may be of any type, into one plain message."""
    try:
        with catch_warnings(action="ignore"):
            yield
    except (FeargenError, PermissionError):
        raise
    except ModuleNotFoundError as error:
        raise FeargenError(
            f"Reading {path} needs {error.name}. Install feargen with its extra `physiology`."
        ) from error
    except FileNotFoundError as error:
        raise FeargenError(
            f"{path} refers to {Path(error.filename or '').name}, which is not beside it. Copy that file "
            "too. If it was renamed, give it that name again."
        ) from error
    except Exception as error:
        raise FeargenError(
            f"{path} is damaged, or is not a {path.suffix} recording ({str(error)[:200]}). "
            "Copy it again from the recorder."
        ) from error
