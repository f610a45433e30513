"""Scoring skin conductance responses from trough to peak."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d
from scipy.signal import butter, sosfiltfilt

from feargen.analysis.physiology.responses import (
    CLIPPED,
    FLAT,
    GAP,
    NOT_RECORDED,
    Response,
    check_rate,
    numbers,
    response_table,
)
from feargen.analysis.physiology.settings import SkinConductanceRules
from feargen.settings import validate

_LEAST_RATE_HZ = 2
_WORKING_RATE_HZ = 100
# Smoothing moves a trough ahead of a sudden rise by up to this long, so onsets are read from a sharper copy.
_SMEAR_S = 0.5
_SHARP_SD_S = 0.04
_SHOWN_RISE_S = 6
_CLIPPED_S = 1.5
_NO_CONTACT_US = 0.05
_JUMP_S = 0.05


@dataclass(frozen=True)
class _Signal:
    """The signal at the working rate: as recorded, smoothed, and smoothed only slightly."""

    times_s: np.ndarray
    raw: np.ndarray
    smooth: np.ndarray
    sharp: np.ndarray
    rate_hz: float

    def at(self, time_s: float) -> int:
        return min(int(self.times_s.searchsorted(time_s)), len(self.times_s) - 1)


def score_skin_conductance(
    signal_us: ArrayLike, rate_hz: float, onsets_s: ArrayLike, *, disturbances_s: ArrayLike = (), **rules: Any
) -> pd.DataFrame:
    """Score the largest skin conductance response that starts in a window after each onset.

    Parameters
    ----------
    signal_us
        Skin conductance in µS, with NaN for missing samples.
    rate_hz
        Samples a second.
    onsets_s, disturbances_s
        When each stimulus started, and each probe and shock, in seconds from the first sample.
    **rules
        Scoring rules of ``[skin_conductance]`` in ``scoring.toml``, such as ``onset_s=(1, 4)``.

    Returns
    -------
    pandas.DataFrame
        A row for each onset, in order. `amplitude` is in µS from trough to peak: 0 for no response, and NaN
        for a rejected trial, whose reason is in `rejected`. `onset_s` and `peak_s` count from the stimulus.
    """
    settings = validate(SkinConductanceRules, rules, "score_skin_conductance")
    times_s = numbers(onsets_s, "onsets_s"), numbers(disturbances_s, "disturbances_s")
    return response_table(find_responses(numbers(signal_us, "signal_us"), rate_hz, *times_s, settings))


def trace_times_s(settings: SkinConductanceRules) -> np.ndarray:
    return np.arange(-10, 10 * (settings.onset_s[1] + _SHOWN_RISE_S) + 1) / 10


def find_responses(
    signal_us: np.ndarray,
    rate_hz: float,
    onsets_s: np.ndarray,
    disturbances_s: np.ndarray,
    settings: SkinConductanceRules,
) -> list[Response]:
    check_rate(rate_hz, _LEAST_RATE_HZ, "Skin conductance")
    recorded = (onsets_s >= 0) & (onsets_s + settings.onset_s[1] < len(signal_us) / rate_hz)
    signal = _prepared(signal_us, rate_hz, settings.smoothing_hz) if recorded.any() else None
    if signal is None:
        return [Response(rejected=GAP if is_recorded else NOT_RECORDED) for is_recorded in recorded]
    rises, limits = _rises(signal), _Limits.of(signal)
    shown_s = trace_times_s(settings)
    responses = []
    for event_s, is_recorded in zip(onsets_s, recorded, strict=True):
        if not is_recorded:
            responses.append(Response(rejected=NOT_RECORDED))
            continue
        lags_s = disturbances_s - event_s
        # From this moment on, a rise may be the answer to a later probe or shock.
        until_s = event_s + lags_s[lags_s > settings.onset_s[1]].min(initial=np.inf) + settings.onset_s[0]
        amplitude, onset_s, peak_s = _largest(signal, rises, event_s, until_s, settings)
        end_s = np.fmax(event_s + settings.onset_s[1], peak_s) + _SMEAR_S
        rejected = limits.fault(signal.raw[signal.at(event_s) : signal.at(end_s) + 1])
        if peak_s >= signal.times_s[-1]:
            rejected = NOT_RECORDED
        if ((lags_s >= -settings.quiet_before_s) & (lags_s <= settings.onset_s[1])).any():
            rejected = rejected or "probe or shock too near"
        trace = (
            np.interp(event_s + shown_s, signal.times_s, signal.smooth) - signal.smooth[signal.at(event_s)]
        )
        responses.append(
            Response(amplitude, onset_s - event_s, peak_s - event_s, rejected, trace=trace.astype(np.float32))
        )
    return responses


def _prepared(signal_us: np.ndarray, rate_hz: float, smoothing_hz: float) -> _Signal | None:
    step = max(int(rate_hz // _WORKING_RATE_HZ), 1)
    raw = signal_us[: len(signal_us) // step * step].reshape(-1, step).mean(axis=1, dtype=float)
    times_s = (np.arange(len(raw)) * step + (step - 1) / 2) / rate_hz
    rate_hz /= step
    known = np.isfinite(raw)
    if known.sum() < 2:
        return None
    smooth = filled = raw if known.all() else np.interp(times_s, times_s[known], raw[known])
    if smoothing_hz < rate_hz / 2:
        low_pass = butter(2, smoothing_hz, fs=rate_hz, output="sos")
        smooth = sosfiltfilt(low_pass, filled, padlen=min(len(raw) - 1, round(3 * rate_hz)))
    sharp = gaussian_filter1d(filled, _SHARP_SD_S * rate_hz, truncate=2.5)
    return _Signal(times_s, raw, smooth, sharp, rate_hz)


def _rises(signal: _Signal) -> np.ndarray:
    """A row for each rise of the smoothed signal, with its trough and its peak."""
    rising = np.r_[False, np.diff(signal.smooth) > 0, False]
    return np.flatnonzero(rising[1:] != rising[:-1]).reshape(-1, 2)


def _largest(
    signal: _Signal, rises: np.ndarray, event_s: float, until_s: float, settings: SkinConductanceRules
) -> tuple[float, float, float]:
    """The amplitude, onset and peak of the largest rise that starts in the window."""
    start, end = (signal.at(event_s + bound_s) for bound_s in settings.onset_s)
    longest = round(settings.longest_rise_s * signal.rate_hz)
    largest = 0.0, np.nan, np.nan
    for trough, peak in rises[(rises[:, 1] > start) & (rises[:, 0] < end)]:
        peak = min(peak, signal.at(until_s), end + longest)
        # Two responses can share one rise of the smoothed signal, so it is taken apart from its end.
        while peak > max(trough, start):
            onset = _onset(signal, trough, peak)
            foot, top = max(trough, onset - round(_SMEAR_S * signal.rate_hz)), min(peak, onset + longest)
            amplitude = signal.smooth[top] - signal.smooth[foot]
            if start <= onset < end and amplitude >= settings.least_us and amplitude > largest[0]:
                largest = amplitude, signal.times_s[onset], signal.times_s[top]
            peak = foot
    return largest


def _onset(signal: _Signal, trough: int, peak: int) -> int:
    """The last moment before the steepest part of a rise at which the signal was not rising."""
    steepest = trough + int(np.diff(signal.smooth[trough : peak + 1]).argmax())
    resting = np.flatnonzero(np.diff(signal.sharp[trough : steepest + 1]) <= 0)
    return trough + (int(resting[-1]) + 1 if len(resting) else 0)


@dataclass(frozen=True)
class _Limits:
    """What is usual in one recording, to tell faults by."""

    lowest: float
    highest: float
    level: float
    largest_jump: float
    rate_hz: float

    @classmethod
    def of(cls, signal: _Signal) -> "_Limits":
        known = signal.raw[np.isfinite(signal.raw)]
        level = abs(float(np.median(known)))
        # No sweat gland changes the conductance by a fifth in 50 ms, but a moving electrode does.
        largest_jump = max(1.0, level / 5, 30 * float(np.median(np.abs(np.diff(known)))))
        largest_jump *= max(1 / signal.rate_hz / _JUMP_S, 1)
        return cls(known.min(), known.max(), level, largest_jump, signal.rate_hz)

    def fault(self, raw: np.ndarray) -> str:
        if not np.isfinite(raw).all():
            return GAP
        lost_contact = np.abs(raw).max() < _NO_CONTACT_US and self.level > 10 * _NO_CONTACT_US
        if self.lowest == self.highest or lost_contact:
            return FLAT
        if np.count_nonzero(raw == self.highest) >= _CLIPPED_S * self.rate_hz:
            return CLIPPED
        lag = max(round(_JUMP_S * self.rate_hz), 1)
        return "sudden jump" if np.abs(raw[lag:] - raw[:-lag]).max(initial=0) > self.largest_jump else ""
