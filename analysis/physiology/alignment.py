"""Placing a session's events in a recording, or saying why the two do not belong together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from feargen.analysis.physiology.matching import LEAST_MATCHES, Matcher, Series, Stretch
from feargen.analysis.physiology.recording import Marker
from feargen.errors import FeargenError

# Longer than any pulse: a marker this soon after another is its end, its echo or the next pulse of a shock.
_SAME_MARKER_S = 0.03
_MOST_MARKERS = 20_000
# Fewer matches than this can arise by chance in a long session.
_CONVINCING_MATCHES = 10
_LEAST_CONSISTENT = 0.85
_LEAST_EXPLAINED = 0.5
# Lines that differ by less than this where they meet are one clock that wandered.
_PARTED_S = 0.01
_LEAST_REACH_S = 120


class AlignmentError(FeargenError):
    """The message completes "The recording does not fit the session: …"."""


@dataclass(frozen=True)
class Alignment:
    """`times_s` has each event's time in the recording, or NaN where the markers do not tell.

    `span_s` runs from the first matched marker to the last.
    `breaks_s` is where the recording skips time, from the last marker before to the first after.
    """

    times_s: np.ndarray
    span_s: tuple[float, float]
    matched: int
    surplus: int
    drift_ppm: float
    error_ms: float
    breaks_s: list[tuple[float, float]]


def align(
    events: pd.DataFrame, markers: Sequence[Marker], sample_s: float, breaks_s: Sequence[float] = ()
) -> Alignment:
    """Align `session_events` with markers of this time resolution. The recorder paused at `breaks_s`."""
    if len(markers) > _MOST_MARKERS:
        raise AlignmentError(f"it has {len(markers):,} markers, so a line is picking up noise")
    if min(len(markers), len(events)) < LEAST_MATCHES:
        raise AlignmentError(f"it has {len(markers)} markers for {len(events)} events, which is too few")
    happened = Series(events["time_s"].to_numpy(), pd.factorize(events["label"])[0])
    matcher = Matcher(happened, events["run"].to_numpy(), _series(markers), sample_s)
    marked_s = matcher.markers.times_s
    best, is_ambiguous = matcher.best(range(len(events)), range(len(marked_s)))
    if best is None:
        raise AlignmentError(f"its {len(marked_s)} markers do not follow the times of the events")
    stretches = _around(matcher, best, range(len(events)), range(len(marked_s)))
    strays_s = _strays(matcher, stretches)
    _check(matcher, stretches, strays_s)
    if is_ambiguous:
        raise AlignmentError(
            "its markers fit equally well at several places, as trials are evenly spaced and marked alike"
        )
    errors_s = np.concatenate([marked_s[s.markers] - s.place(happened.times_s[s.events]) for s in stretches])
    return Alignment(
        _placed(matcher, stretches, strays_s, breaks_s),
        span_s=(marked_s[stretches[0].markers[0]], marked_s[stretches[-1].markers[-1]]),
        matched=len(errors_s),
        surplus=len(marked_s) - len(errors_s),
        drift_ppm=best.drift * 1e6,
        error_ms=float(np.percentile(np.abs(errors_s), 95)) * 1000,
        breaks_s=[
            (marked_s[earlier.markers[-1]], marked_s[later.markers[0]])
            for earlier, later in pairwise(stretches)
            if _lost_s(matcher, earlier, later) > _PARTED_S + sample_s
        ],
    )


def _series(markers: Sequence[Marker]) -> Series:
    times_s = np.array([marker.time_s for marker in markers])
    first = np.diff(times_s, prepend=-np.inf) > _SAME_MARKER_S
    # LSL markers hold the trial's number, and a code that never recurs tells nothing.
    codes = pd.Series([re.sub(r",\d+,", ",", marker.code) for marker in markers])[first]
    return Series(times_s[first], pd.factorize(codes.where(codes.duplicated(keep=False), ""))[0])


def _around(matcher: Matcher, stretch: Stretch, events: range, markers: range) -> list[Stretch]:
    """The stretch with those before and after it, which follow a resume or a pause of the recorder."""

    def within(events: range, markers: range) -> list[Stretch]:
        if min(len(events), len(markers)) < LEAST_MATCHES:
            return []
        found, is_ambiguous = matcher.best(events, markers)
        return [] if found is None or is_ambiguous else _around(matcher, found, events, markers)

    return [
        *within(range(events.start, stretch.events[0]), range(markers.start, stretch.markers[0])),
        stretch,
        *within(range(stretch.events[-1] + 1, events.stop), range(stretch.markers[-1] + 1, markers.stop)),
    ]


def _strays(matcher: Matcher, stretches: list[Stretch]) -> np.ndarray:
    """The times of the markers that match no event, though others with their code do."""
    matched = np.concatenate([stretch.markers for stretch in stretches])
    codes = matcher.markers.labels
    is_stray = np.isin(codes, codes[matched])
    is_stray[matched] = False
    return matcher.markers.times_s[is_stray]


def _lost_s(matcher: Matcher, earlier: Stretch, later: Stretch) -> float:
    """How much of the session's time the recording skips between two stretches of one run."""
    if matcher.runs[earlier.events[0]] != matcher.runs[later.events[0]]:
        return 0.0
    moment_s = matcher.events.times_s[later.events[0]]
    return float(earlier.place(moment_s) - later.place(moment_s))


def _check(matcher: Matcher, stretches: list[Stretch], strays_s: np.ndarray) -> None:
    events_s = matcher.events.times_s
    matched = sum(len(stretch.markers) for stretch in stretches)
    strays = _count(
        strays_s, stretches[0].place(float(events_s[0])), stretches[-1].place(float(events_s[-1]))
    )
    enough = min(_CONVINCING_MATCHES, 0.6 * len(events_s))
    if max(len(each.markers) for each in stretches) < enough or matched < _LEAST_EXPLAINED * (
        matched + strays
    ):
        raise AlignmentError(f"only {matched} of its {len(matcher.markers.times_s)} markers fall on an event")
    if sum(stretch.consistent for stretch in stretches) < _LEAST_CONSISTENT * matched:
        raise AlignmentError("the codes of its markers do not follow the order of the stimuli")
    # A recorder can lose time, but it cannot gain any.
    if any(_lost_s(matcher, *pair) < -0.25 for pair in pairwise(stretches)):
        raise AlignmentError("it has the same trials, but longer pauses between them")


def _placed(
    matcher: Matcher, stretches: list[Stretch], strays_s: np.ndarray, breaks_s: Sequence[float]
) -> np.ndarray:
    """Events within a stretch, and those beyond it as far as nothing suggests that the clocks parted."""
    events_s, marked_s = matcher.events.times_s, matcher.markers.times_s
    placed_s = np.full(len(events_s), np.nan)
    for before, stretch, after in zip(
        [None, *stretches[:-1]], stretches, [*stretches[1:], None], strict=True
    ):
        first_s, last_s = marked_s[stretch.markers[[0, -1]]]
        times_s = stretch.place(events_s)
        in_run = matcher.runs == matcher.runs[stretch.events[0]]
        reach_s = max(last_s - first_s, _LEAST_REACH_S)
        start_s = max(first_s - reach_s, times_s[in_run][0], *(at for at in breaks_s if at <= first_s))
        end_s = min(last_s + reach_s, times_s[in_run][-1], *(at for at in breaks_s if at > last_s))
        parted_s = _PARTED_S + matcher.sample_s
        if _count(strays_s, start_s, first_s) >= LEAST_MATCHES or (
            before and abs(_lost_s(matcher, before, stretch)) > parted_s
        ):
            start_s = first_s
        if _count(strays_s, last_s, end_s) >= LEAST_MATCHES or (
            after and abs(_lost_s(matcher, stretch, after)) > parted_s
        ):
            end_s = last_s
        beyond = in_run & (times_s >= start_s) & (times_s <= end_s) & np.isnan(placed_s)
        placed_s[beyond] = times_s[beyond]
        inside = slice(stretch.events[0], stretch.events[-1] + 1)
        placed_s[inside] = times_s[inside]
    return placed_s


def _count(times_s: np.ndarray, start_s: float, end_s: float) -> int:
    return int(np.count_nonzero((times_s >= start_s) & (times_s <= end_s)))
