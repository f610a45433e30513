"""Signals and markers with a known truth, made without the package's own synthetic recordings."""

import numpy as np
import pandas as pd
from scipy.signal import butter, fftconvolve, sosfilt

from feargen.analysis.physiology.recording import Marker
from feargen.protocols import load_protocol, make_schedule

CODES = {"CS+": 8, "CS-": 12, "TS": 64, "offset": 68, "shock": 73, "probe": 78}
# A blink's strength over the seconds since its onset.
SHAPES = {
    "bell": lambda t: np.sin(np.pi * np.minimum(t / 0.07, 1)) ** 2,
    "sharp": lambda t: (t / 0.012) * np.exp(-t / 0.012),
    "long": lambda t: (t / 0.025) ** 2 * np.exp(-t / 0.02),
    "double": lambda t: 0.6 * np.exp(-(((t - 0.015) / 0.008) ** 2)) + np.exp(-(((t - 0.05) / 0.012) ** 2)),
    "block": lambda t: 1.0 * (t < 0.05),
}


def events_of(seed, protocol="differential", interval_s=None):
    """The events of a schedule, as `session_events` gives them."""
    protocol, rows, now_s = load_protocol(protocol), [], 60.0
    for trial in make_schedule(protocol, seed, protocol.arms[0]).trials:
        now_s += trial.break_before_s
        rows.append((trial.number, now_s, "onset", trial.role))
        rows.append((trial.number, now_s + 10, *["shock" if trial.shock else "offset"] * 2))
        if trial.probe_s is not None:
            rows.append((trial.number, now_s + trial.probe_s, "probe", "probe"))
        now_s += 10 + (interval_s or trial.interval_s)
    events = pd.DataFrame(rows, columns=["trial", "time_s", "kind", "label"])
    return events.assign(run=1).sort_values("time_s", ignore_index=True)


def markers_at(times_s, labels, rng, rate_hz=1000, missing=0.1, surplus=0.1, jitter_s=0.0003):
    """What a recorder makes of events at these times: it sees each at its next sample, or not at all."""
    times_s, codes = np.asarray(times_s), np.array([CODES[label] for label in labels])
    kept = (rng.random(len(times_s)) >= missing) & (times_s >= 0)
    extra = round(surplus * len(times_s))
    times_s = np.r_[times_s[kept], rng.uniform(0, np.nanmax(times_s), extra)]
    codes = np.r_[codes[kept], rng.choice(codes, extra)]
    times_s = np.ceil((times_s + rng.normal(0, jitter_s, len(times_s))) * rate_hz) / rate_hz
    return sorted(Marker(time_s, str(code)) for time_s, code in zip(times_s, codes, strict=True))


def blinking(rng, shape, probes=86, rate_hz=1000, noise_uv=3, hum_uv=15, mains_hz=50.05):
    """EMG, its probes, each blink's nominal size, and the peak of its own rectified 40 Hz envelope."""
    probes_s = np.cumsum(rng.uniform(2, 3, probes))
    times_s = np.arange(round((probes_s[-1] + 2) * rate_hz)) / rate_hz
    muscle = sosfilt(
        butter(2, (40, min(300, 0.4 * rate_hz)), "bandpass", fs=rate_hz, output="sos"),
        rng.normal(size=len(times_s)),
    )
    muscle /= muscle.std()
    burst = SHAPES[shape](times_s[: round(0.25 * rate_hz)])
    burst /= burst.max()
    sizes_uv = rng.lognormal(np.log(80), 0.7, probes) * (rng.random(probes) > 0.15)
    emg, peaks_uv = rng.normal(0, noise_uv, len(times_s)), []
    smoothing = np.hanning(round(0.025 * rate_hz) + 2)
    for probe_s, size_uv in zip(probes_s, sizes_uv, strict=True):
        at = round((probe_s + rng.uniform(0.025, 0.07)) * rate_hz) + np.arange(len(burst))
        emg[at] += (blink := size_uv * burst * muscle[at])
        peaks_uv.append(np.convolve(np.abs(blink), smoothing / smoothing.sum()).max())
    for start in rng.integers(len(times_s) - len(burst), size=round(times_s[-1] / 4)):
        emg[start : start + len(burst)] += 35 * burst * muscle[start : start + len(burst)]
    for start in rng.integers(len(times_s) - rate_hz, size=round(times_s[-1] / 10)):
        emg[start : start + rate_hz // 2] += rng.normal(0, 400) * np.hanning(rate_hz // 2)
    phase = 2 * np.pi * mains_hz * times_s
    return (
        emg + hum_uv * (np.sin(phase) + 0.3 * np.sin(3 * phase)) + 900,
        probes_s,
        sizes_uv,
        np.array(peaks_uv),
    )


def sweating(rng, trials=60, rate_hz=100, noise_us=0.003):
    """Skin conductance, its onsets, and each response's size."""
    onsets_s = np.cumsum(rng.uniform(17, 20, trials))
    times_s = np.arange(round((onsets_s[-1] + 20) * rate_hz)) / rate_hz
    sizes_us = rng.lognormal(-1, 0.7, trials) * (rng.random(trials) > 0.3)
    nerve = np.zeros(len(times_s))
    nerve[np.rint((onsets_s + rng.uniform(1.1, 3.2, trials)) * rate_hz).astype(int)] = sizes_us
    shape = np.exp(-times_s[: 40 * rate_hz] / 3) - np.exp(-times_s[: 40 * rate_hz] / 0.75)
    phasic = fftconvolve(nerve, shape / shape.max())[: len(times_s)]
    return 6 - times_s / 2000 + phasic + rng.normal(0, noise_us, len(times_s)), onsets_s, sizes_us
