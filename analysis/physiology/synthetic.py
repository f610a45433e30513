"""Synthetic recordings of finished sessions, to rehearse scoring before the first participant."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.physiology.events import OFFSET, ONSET, PROBE, SHOCK, session_events, shown_trials
from feargen.errors import FeargenError, name_some
from feargen.records import CS_MINUS, CS_PLUS, HABITUATION, PRACTICE
from feargen.session_file import Session, read_session
from feargen.stimuli.dimension import difference

EMG_RATE_HZ, EDA_RATE_HZ = 1000, 50
# Planted fear halves every quarter of the dimension, and adds this share to a blink at the CS+.
POTENTIATION = 0.6
_HALVINGS_OVER_SPAN = 4
_CODES = {CS_PLUS: 8, CS_MINUS: 12, ONSET: 64, OFFSET: 68, SHOCK: 73, PROBE: 78}


def write_recordings(sessions: Iterable[Path | str], out: Path | str, *, gradient: bool = True) -> list[Path]:
    """Write a synthetic EDF recording of EMG and skin conductance for each simulated session.

    Each has clock drift, some missing and surplus markers, mains hum, movement and spontaneous responses.

    Parameters
    ----------
    sessions
        Session files, as `dry_run` returns them.
    out
        The folder for the recordings. None is overwritten.
    gradient
        If true, responses are 60% larger at the CS+, and that excess halves with every quarter of the
        stimulus range. If false, no response depends on the stimulus.
    """
    targets = {Path(path): Path(out) / f"{Path(path).stem}.edf" for path in sessions}
    if present := [target for target in targets.values() if target.exists()]:
        raise FeargenError(f"Nothing was overwritten: {name_some(present, 3)} exists. Choose another folder.")
    try:
        import edfio
    except ModuleNotFoundError as error:
        raise FeargenError("Recordings need edfio. Install feargen with its extra `physiology`.") from error
    Path(out).mkdir(parents=True, exist_ok=True)
    for path, target in targets.items():
        session = read_session(path)
        if not session.header.simulated:
            raise FeargenError(f"{path} is a real person's session, so no recording is made up for it.")
        rng = np.random.default_rng([session.header.seed % 2**63, *path.stem.encode()])
        events = _events(session, gradient, rng)
        seconds = int(events["time_s"].max()) + 20
        signals = [
            edfio.EdfSignal(samples, rate_hz, label=label, physical_dimension=unit, physical_range=limits)
            for samples, rate_hz, label, unit, limits in (
                (_emg(events, seconds, rng).clip(-5000, 5000), EMG_RATE_HZ, "EMG", "uV", (-5000, 5000)),
                (_eda(events, seconds, rng).clip(0, 50), EDA_RATE_HZ, "EDA", "uS", (0, 50)),
            )
        ]
        annotations = [edfio.EdfAnnotation(time_s, None, code) for time_s, code in _markers(events, rng)]
        edfio.Edf(signals, annotations=annotations, data_record_duration=1).write(target)
    return list(targets.values())


def _events(session: Session, gradient: bool, rng: np.random.Generator) -> pd.DataFrame:
    """The events on the recorder's clock, with the `gain` that fear and habituation give each response."""
    trials = shown_trials(session).set_index("trial")
    feared = trials["value"][trials["role"] == CS_PLUS].unique()
    distances = np.abs(difference(trials["value"].to_numpy()[:, None], feared, session.header.period))
    distance = distances.min(axis=1, initial=np.inf)
    trials["fear"] = np.nan_to_num(0.5 ** (_HALVINGS_OVER_SPAN * distance / session.header.span))
    trials.loc[trials["phase"].isin([HABITUATION, PRACTICE]), "fear"] = 0
    events = session_events(session).join(trials[["role", "probe", "fear"]], on="trial")
    at_stimulus = (events["kind"] == ONSET) | ((events["kind"] == PROBE) & (events["probe"] == "stimulus"))
    elapsed_s = events["time_s"] - events["time_s"].min()
    habituation = 0.7 + 0.6 * np.exp(-elapsed_s / 600)
    potentiation = POTENTIATION if gradient else 0
    return events.assign(
        time_s=elapsed_s * (1 + rng.uniform(-100e-6, 100e-6)) + rng.uniform(10, 30),
        gain=habituation * (1 + potentiation * events["fear"].where(at_stimulus, 0)),
    )


def _markers(events: pd.DataFrame, rng: np.random.Generator) -> list[tuple[float, str]]:
    codes = events["role"].where(events["kind"] == ONSET).map(_CODES).fillna(events["kind"].map(_CODES))
    arrived = rng.random(len(events)) > 0.02
    surplus_s = rng.uniform(0, events["time_s"].max(), len(events) // 50)
    times_s = np.r_[events["time_s"][arrived], surplus_s].round(3)
    codes = np.r_[codes[arrived], rng.choice(list(_CODES.values()), len(surplus_s))]
    return [(float(time_s), f"{code:.0f}") for time_s, code in zip(times_s, codes, strict=True)]


def _emg(events: pd.DataFrame, seconds: int, rng: np.random.Generator) -> np.ndarray:
    """Noise whose strength swells at each blink."""
    probes = events[events["kind"] == PROBE]
    usual_uv = rng.lognormal(np.log(60), 0.5)
    sizes_uv = (
        usual_uv * probes["gain"] * rng.lognormal(0, 0.3, len(probes)) * (rng.random(len(probes)) > 0.05)
    )
    reflexes = zip(probes["time_s"] + rng.uniform(0.035, 0.055, len(probes)), sizes_uv, strict=True)
    spontaneous = [(time_s, usual_uv / 2) for time_s in rng.uniform(0, seconds - 1, seconds // 5)]
    strength = np.full(seconds * EMG_RATE_HZ, rng.uniform(1.5, 4), np.float32)
    burst = np.hanning(round(0.07 * EMG_RATE_HZ))
    for time_s, size_uv in [*reflexes, *spontaneous]:
        strength[round(time_s * EMG_RATE_HZ) :][: len(burst)] += size_uv * burst
    emg = strength * rng.standard_normal(len(strength), np.float32)
    sway = np.hanning(EMG_RATE_HZ)
    for time_s in rng.uniform(0, seconds - 2, seconds // 30):
        emg[round(time_s * EMG_RATE_HZ) :][: len(sway)] += rng.normal(0, 200) * sway
    hum = rng.uniform(0, 2) * np.sin(2 * np.pi * 50 * np.arange(EMG_RATE_HZ) / EMG_RATE_HZ)
    return (emg.reshape(seconds, -1) + hum).ravel()


def _eda(events: pd.DataFrame, seconds: int, rng: np.random.Generator) -> np.ndarray:
    felt = events[events["kind"] != OFFSET]
    usual_us = rng.lognormal(np.log(0.2), 0.4)
    sizes_us = usual_us * felt["gain"] * felt["kind"].map({ONSET: 1, PROBE: 1.5, SHOCK: 4})
    sizes_us *= rng.lognormal(0, 0.4, len(felt)) * (rng.random(len(felt)) > 0.25)
    elicited = zip(felt["time_s"] + rng.uniform(1.2, 2.6, len(felt)), sizes_us, strict=True)
    spontaneous = [(time_s, usual_us / 2) for time_s in rng.uniform(0, seconds - 1, seconds // 40)]
    times_s = np.arange(seconds * EDA_RATE_HZ) / EDA_RATE_HZ
    eda = rng.uniform(3, 10) + 0.5 * np.sin(times_s / 300) + rng.normal(0, 0.002, len(times_s))
    since_s = times_s[: 40 * EDA_RATE_HZ]
    shape = (1 - np.exp(-((since_s / 0.9) ** 2))) * np.exp(-since_s / 4)
    for time_s, size_us in [*elicited, *spontaneous]:
        stretch = eda[round(time_s * EDA_RATE_HZ) :][: len(shape)]
        stretch += size_us * shape[: len(stretch)] / shape.max()
    return eda
