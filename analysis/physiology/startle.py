"""Scoring startle blinks in raw EMG from the orbicularis oculi."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter1d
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
from feargen.analysis.physiology.settings import StartleRules
from feargen.errors import FeargenError
from feargen.settings import validate

LEAST_RATE_HZ = 250
# Either side of a probe: room for the filters to settle, and to see the noise and the hum.
EPOCH_S = 0.5
_HARMONICS = (1, 2, 3, 5)
# Filters smear a blink ahead of itself in proportion to its size, so its onset is at this share of its peak.
_ONSET_SHARE = 0.15
_CLIPPED_SAMPLES = 3


@dataclass(frozen=True)
class Blinks:
    responses: list[Response]
    noise_uv: float = np.nan
    hum_uv: float = np.nan


def score_startle(
    signal_uv: ArrayLike, rate_hz: float, probes_s: ArrayLike, *, shocks_s: ArrayLike = (), **rules: Any
) -> pd.DataFrame:
    """Score the blink after each startle probe. This has been checked on simulated EMG only.

    Parameters
    ----------
    signal_uv
        Raw EMG in µV, with NaN for missing samples.
    rate_hz
        Samples a second: 1000 or more is recommended, and under 250 is refused.
    probes_s, shocks_s
        When each probe and shock started, in seconds from the first sample.
    **rules
        Scoring rules of ``[startle]`` in ``scoring.toml``, such as ``onset_ms=(21, 100)``.

    Returns
    -------
    pandas.DataFrame
        A row for each probe, in order. `amplitude` is in µV above the baseline: 0 for no response, and NaN
        for a rejected probe, whose reason is in `rejected`. `onset_s` and `peak_s` count from the probe.
    """
    settings = validate(StartleRules, rules, "score_startle")
    times_s = numbers(probes_s, "probes_s"), numbers(shocks_s, "shocks_s")
    return response_table(find_blinks(numbers(signal_uv, "signal_uv"), rate_hz, *times_s, settings).responses)


def trace_times_s(settings: StartleRules) -> np.ndarray:
    return np.arange(-round(settings.baseline_ms / 2) * 2 - 50, settings.latest_peak_ms + 101, 2) / 1000


def find_blinks(
    signal_uv: np.ndarray,
    rate_hz: float,
    probes_s: np.ndarray,
    shocks_s: np.ndarray,
    settings: StartleRules,
) -> Blinks:
    check_rate(rate_hz, LEAST_RATE_HZ, "Startle EMG")
    probes_s = probes_s + settings.delay_ms / 1000
    shown_s = trace_times_s(settings)
    first_s, last_s = -settings.baseline_ms / 1000, settings.latest_peak_ms / 1000
    recorded = np.flatnonzero((probes_s + first_s >= 0) & (probes_s + last_s < len(signal_uv) / rate_hz))
    responses = [Response(rejected=NOT_RECORDED)] * len(probes_s)
    if not len(recorded):
        return Blinks(responses)

    steps = np.arange(-round(EPOCH_S * rate_hz), round(EPOCH_S * rate_hz) + 1)
    times_s = steps / rate_hz
    at = np.rint(probes_s[recorded] * rate_hz).astype(int)[:, None] + steps
    # Mirrored at the recording's ends, so that the noise goes on.
    last = len(signal_uv) - 1
    raw = signal_uv.take(last - np.abs(last - np.abs(at)), mode="clip").astype(float)
    _check_raw(raw)
    faults = _faults(raw, (times_s >= first_s) & (times_s <= last_s), signal_uv)
    envelopes, hums_uv = _envelopes(np.nan_to_num(raw, posinf=0, neginf=0), times_s, rate_hz, settings)

    # Blinks fill well under half of an epoch, so its median is the level of the noise.
    levels = np.median(envelopes, axis=1)
    sound = faults == ""
    noise_uv, hum_uv, spread = np.nan, np.nan, np.nan
    if sound.any():
        noise_uv, hum_uv = float(np.median(levels[sound])), float(np.median(hums_uv[sound]))
        relative = envelopes[sound][:, times_s < 0] / np.maximum(levels[sound, None], 1e-9)
        spread = 1.4826 * np.median(np.abs(relative - 1))
    for index, envelope, level, fault in zip(recorded, envelopes, levels, faults, strict=True):
        if fault in (GAP, FLAT):
            responses[index] = Response(rejected=fault)
            continue
        least_uv = np.fmax(settings.threshold_sd * spread * level, settings.least_uv)
        response = _blink(envelope, times_s, level, least_uv, noise_uv, settings)
        lags_s = shocks_s - probes_s[index]
        shocked = "shock in the window" if ((lags_s > first_s - 0.25) & (lags_s < last_s)).any() else ""
        responses[index] = replace(
            response,
            rejected=str(fault) or shocked or response.rejected,
            trace=np.interp(shown_s, times_s, response.trace).astype(np.float32),
        )
    return Blinks(responses, noise_uv, hum_uv)


def _check_raw(epochs: np.ndarray) -> None:
    """Band-passing EMG that the amplifier has already rectified would leave little of a blink."""
    known = epochs[np.isfinite(epochs).all(axis=1)]
    if len(known) and known.min() >= 0 and 0 < np.median(known) < np.median(known.max(axis=1)) / 4:
        raise FeargenError(
            "This EMG never goes below zero and rests near it, so it is already rectified. Give raw EMG."
        )


def _faults(raw: np.ndarray, window: np.ndarray, signal_uv: np.ndarray) -> np.ndarray:
    """Why each epoch's samples cannot be trusted, or ""."""
    scored = raw[:, window]
    # Noise reaches its extremes once. An amplifier at its limit does so again and again.
    at_limit = (scored == np.fmax.reduce(signal_uv)) | (scored == np.fmin.reduce(signal_uv))
    is_flat = (raw == raw[:, :1]).all(axis=1)
    return np.select(
        [~np.isfinite(raw).all(axis=1), is_flat, at_limit.sum(axis=1) >= _CLIPPED_SAMPLES],
        [GAP, FLAT, CLIPPED],
        "",
    )


def _envelopes(
    raw: np.ndarray, times_s: np.ndarray, rate_hz: float, settings: StartleRules
) -> tuple[np.ndarray, np.ndarray]:
    """The filtered, rectified and smoothed epochs, and the RMS of the hum in each."""
    band_hz = settings.band_hz[0], min(settings.band_hz[1], 0.45 * rate_hz)
    filtered = sosfiltfilt(butter(4, band_hz, "bandpass", fs=rate_hz, output="sos"), raw)
    hum = max(
        (_hum(filtered, times_s, rate_hz, hz) for hz in (50, 60)), key=lambda hum: np.median(hum.std(1))
    )
    rectified = np.abs(filtered - hum if settings.remove_hum else filtered)
    smooth = butter(2, settings.smoothing_hz, fs=rate_hz, output="sos")
    return sosfiltfilt(smooth, rectified, padtype="even"), hum.std(axis=1)


def _hum(epochs: np.ndarray, times_s: np.ndarray, rate_hz: float, mains_hz: float) -> np.ndarray:
    """Mains hum, as sine waves fitted to each epoch's quiet parts. A notch filter would ring at a blink."""
    waves = [np.exp(2j * np.pi * mains_hz * k * times_s) for k in _HARMONICS if mains_hz * k < 0.45 * rate_hz]
    # The mains frequency wanders, so the phase may turn within an epoch.
    waves.append(waves[0] * times_s)
    basis = np.column_stack([np.real(waves).T, np.imag(waves).T])
    hum = np.zeros_like(epochs)
    for _ in range(2):
        power = uniform_filter1d((epochs - hum) ** 2, round(0.04 * rate_hz), axis=1)
        weights = 1 / np.maximum(power, 2 * np.median(power, axis=1, keepdims=True) + 1e-9)
        for index, (epoch, weight) in enumerate(zip(epochs, weights, strict=True)):
            weighted = basis.T * weight
            hum[index] = basis @ np.linalg.lstsq(weighted @ basis, weighted @ epoch)[0]
    return hum


def _blink(
    envelope: np.ndarray,
    times_s: np.ndarray,
    level_uv: float,
    least_uv: float,
    usual_level_uv: float,
    settings: StartleRules,
) -> Response:
    ms = times_s * 1000
    earliest_ms, latest_ms = settings.onset_ms
    baseline_uv = envelope[(ms >= -settings.baseline_ms) & (ms < 0)].mean()
    trace = envelope - baseline_uv
    window = np.flatnonzero((ms >= earliest_ms) & (ms <= settings.latest_peak_ms))
    peak = window[trace[window].argmax()]
    threshold_uv = max(least_uv, _ONSET_SHARE * trace[peak])
    onset = window[(trace[window] >= threshold_uv).argmax()]

    # Activity that is slight beside the blink does not change its score.
    ahead = (ms >= -settings.baseline_ms) & (ms < earliest_ms - 100 / settings.smoothing_hz)
    rejected = ""
    if envelope[ahead].max(initial=0) - level_uv > max(1.5 * least_uv, threshold_uv):
        rejected = "blink before the window"
    elif baseline_uv > max(settings.noisy_baseline * usual_level_uv, least_uv / 2, 0.05 * trace[peak]):
        rejected = "noisy baseline"
    if trace[peak] < least_uv or ms[onset] > latest_ms:
        return Response(0.0, rejected=rejected, trace=trace)
    return Response(trace[peak], times_s[onset], times_s[peak], rejected, trace=trace)
