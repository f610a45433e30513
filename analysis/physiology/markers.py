"""Markers from channels: a trigger channel that holds codes, or one channel for each digital line."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from feargen.analysis.physiology.recording import Channel, Marker, Recording

MARKER_NAME = re.compile(r"status|trig|mark|stim|digi|event|ttl|stp|^(sti|d|di|din|line|bit)[ _]?\d+$", re.I)
MOST_UNNAMED = 24
_MOST_CHANGING = 0.02
_LINE_SKEW_SAMPLES = 2.5


def marker_sources(
    recording: Recording, named: Sequence[str] = (), signals: Collection[str] = ()
) -> Iterator[tuple[list[Marker], float]]:
    """Each set of markers that could align the recording, best first, with its time resolution in seconds.

    `named` are the channels that the user says hold markers, and `signals` some that do not.
    """
    if named:
        yield from _on_channels([recording.channel(name) for name in named], are_named=True)
        return
    others = [channel for channel in recording.channels if channel.name not in signals]
    triggers = [channel for channel in others if MARKER_NAME.search(channel.name)]
    # Channels come first because they share the signals' clock.
    yield from _on_channels(triggers)
    if recording.markers:
        sample_s = 1 / max(channel.rate_hz for channel in recording.channels)
        yield _joined(recording.markers, sample_s), sample_s
    # Labs also name digital lines after what they mark.
    if len(triggers) < len(others) <= MOST_UNNAMED:
        yield from _on_channels(others)


def _on_channels(
    channels: Sequence[Channel], *, are_named: bool = False
) -> Iterator[tuple[list[Marker], float]]:
    found = [(channel, markers) for channel in channels if (markers := pulses(channel, is_named=are_named))]
    if found:
        sample_s = 1 / min(channel.rate_hz for channel, _ in found)
        lines = [Marker(time_s, f"{each.name}={code}") for each, markers in found for time_s, code in markers]
        yield _joined(lines, sample_s), sample_s


def pulses(channel: Channel, *, is_named: bool = False) -> list[Marker]:
    """Each change to a value other than the resting one. A channel that is not digital has none."""
    samples = np.nan_to_num(channel.evenly(), copy=False, posinf=0, neginf=0)
    is_named = is_named or bool(MARKER_NAME.search(channel.name))
    if _is_restless(samples, is_named):
        samples = _two_levels(samples)
        if _is_restless(samples, is_named):
            return []
    starts = np.flatnonzero(np.r_[True, samples[1:] != samples[:-1]])
    values, lengths = samples[starts].astype(float), np.diff(starts, append=len(samples))
    levels, level = np.unique(values, return_inverse=True)
    rest = levels[np.bincount(level, lengths).argmax()]
    if np.mean(values == rest) < 0.1 and not is_named:
        return []  # A slow signal in coarse steps.
    # Lines that rest high count as low.
    codes = np.rint(values).astype(int) ^ round(rest) if np.ptp(levels) > 1 else (values != rest).astype(int)
    # Lines do not rise at quite the same moment, so a code can take a sample to settle.
    unsettled = np.flatnonzero((lengths[:-1] == 1) & (codes[:-1] != 0) & (codes[:-1] & ~codes[1:] == 0))
    codes[unsettled] = codes[unsettled + 1]
    falling = np.r_[True, (codes[1:] & ~codes[:-1] == 0) & ((lengths[1:] == 1) | (codes[1:] == codes[:-1]))]
    is_pulse = (codes != 0) & ~falling
    return [
        Marker(start / channel.rate_hz, str(code))
        for start, code in zip(starts[is_pulse].tolist(), codes[is_pulse].tolist(), strict=True)
    ]


def _is_restless(samples: np.ndarray, is_named: bool) -> bool:
    """A channel that is known to hold markers gets the benefit of the doubt."""
    changing = np.count_nonzero(samples[1:] != samples[:-1]) / len(samples)
    return bool(changing > _MOST_CHANGING * (10 if is_named else 1))


def _two_levels(samples: np.ndarray) -> np.ndarray:
    """A line on an analogue input, without its noise. Any other signal comes out flat."""
    low, high = samples.min(), samples.max()
    third = (high - low) / 3
    is_low, is_high = samples < low + third, samples > high - third
    between = len(samples) - np.count_nonzero(is_low) - np.count_nonzero(is_high)
    rarer = min(np.count_nonzero(is_low), np.count_nonzero(is_high))
    return samples > (low + high) / 2 if between < rarer / 2 else np.zeros(1)


def _joined(markers: Sequence[Marker], sample_s: float) -> list[Marker]:
    """Markers that come together are one, as are the lines of one code."""
    groups: list[list[Marker]] = []
    for marker in sorted(markers):
        if not groups or marker.time_s - groups[-1][0].time_s > _LINE_SKEW_SAMPLES * sample_s:
            groups.append([])
        groups[-1].append(marker)
    return [Marker(group[0].time_s, " + ".join(sorted({each.code for each in group}))) for group in groups]
