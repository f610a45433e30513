"""Scoring one measure of one session from one recording."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from feargen.analysis.physiology import skin_conductance, startle
from feargen.analysis.physiology.alignment import Alignment
from feargen.analysis.physiology.events import ONSET, PROBE, SHOCK, shown_trials
from feargen.analysis.physiology.responses import NOT_RECORDED, Response
from feargen.analysis.physiology.settings import ScoringSettings
from feargen.session_file import Outcome, Session

STARTLE, SCR = "startle", "scr"
PROBE_NOT_SENT = "probe not sent"


@dataclass(frozen=True)
class Measured:
    """The `automatic` responses and those `corrected` by hand, by trial, and `facts` about the signal."""

    automatic: dict[int, Response]
    facts: dict[str, float | str]
    corrected: dict[int, Response] = field(default_factory=dict)

    @property
    def responses(self) -> dict[int, Response]:
        return self.automatic | self.corrected

    def completed_by(self, other: "Measured") -> "Measured":
        """With the trials that only another recording holds."""
        missing = [trial for trial, response in self.automatic.items() if response.rejected == NOT_RECORDED]
        return replace(self, automatic=self.automatic | {trial: other.automatic[trial] for trial in missing})


def measure_startle(
    signal_uv: np.ndarray, rate_hz: float, session: Session, events: pd.DataFrame, settings: ScoringSettings
) -> Measured:
    """`events` have their times in the recording."""
    probes, trials = events[events["kind"] == PROBE], shown_trials(session)
    blinks = startle.find_blinks(
        signal_uv, rate_hz, _times_s(probes, PROBE), _times_s(events, SHOCK), settings.startle
    )
    responses = dict(zip(probes["trial"], blinks.responses, strict=True))
    unsent = trials["trial"][~trials["probe_outcome"].isin(["", Outcome.SENT])]
    responses |= dict.fromkeys(unsent, Response(rejected=PROBE_NOT_SENT))
    return Measured(responses, {"noise_uv": blinks.noise_uv, "hum_uv": blinks.hum_uv})


def measure_skin_conductance(
    signal_us: np.ndarray, rate_hz: float, session: Session, events: pd.DataFrame, settings: ScoringSettings
) -> Measured:
    onsets, trials = events[events["kind"] == ONSET], shown_trials(session)
    onsets_s, disturbances_s = _times_s(onsets, ONSET), _times_s(events, PROBE, SHOCK)
    found = skin_conductance.find_responses(
        signal_us, rate_hz, onsets_s, disturbances_s, settings.skin_conductance
    )
    responses = dict(zip(onsets["trial"], found, strict=True))
    for trial in trials["trial"][~trials["completed"]]:
        if trial in responses and not responses[trial].rejected:
            responses[trial] = replace(responses[trial], rejected="trial cut short")
    each_second = pd.Series(signal_us[:: round(rate_hz)])
    return Measured(responses, {"level_us": float(each_second.median())})


def trace_times_s(measure: str, settings: ScoringSettings) -> np.ndarray:
    if measure == STARTLE:
        return startle.trace_times_s(settings.startle)
    return skin_conductance.trace_times_s(settings.skin_conductance)


def mark_breaks(signal: np.ndarray, rate_hz: float, fit: Alignment, breaks_s: list[float]) -> None:
    """Blank the samples at which the recording skips time, so that no response is read across them."""
    for start_s, end_s in [*fit.breaks_s, *zip(breaks_s, breaks_s, strict=True)]:
        signal[round(start_s * rate_hz) : round(end_s * rate_hz) + 1] = np.nan


def _times_s(events: pd.DataFrame, *kinds: str) -> np.ndarray:
    return events["time_s"][events["kind"].isin(kinds)].to_numpy()
