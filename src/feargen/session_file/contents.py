"""What a session file holds. docs/session-file.md describes every field."""

import math
from dataclasses import dataclass, field, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from feargen.records import EXPECTANCY, PERCEIVED, PlannedTrial

FORMAT = "feargen-session"
FORMAT_VERSION = 2


class TrialStatus(StrEnum):
    PENDING = "pending"
    STARTED = "started"  # Written before the stimulus appears, so only a crash leaves it.
    ABORTED = "aborted"
    COMPLETED = "completed"


class Outcome(StrEnum):
    """What became of a shock or a probe."""

    NONE = "none"
    PENDING = "pending"
    UNKNOWN = "unknown"
    NOT_SENT = "not sent"
    SENT = "sent"


class Ending(StrEnum):
    COMPLETED = "completed"
    STOPPED = "stopped"
    DECLINED = "declined"
    INTERRUPTED = "interrupted"
    FAULT = "fault"
    CRASHED = "crashed"  # Never written: it is what a run without an ending is called.


def scale_columns(column: str) -> dict[str, str]:
    """The columns of `/trials` for one rating scale."""
    names = (f"planned_{column}_onset_s", f"{column}_onset_s", column, f"{column}_rt_s")
    return dict.fromkeys(names, "<f8")


# The layout of each table. A file may have further columns, which are read and kept.
# Text without a width is part of the plan and never changes, so it is as wide as its longest cell.
COLUMNS = {
    "trials": {
        "number": "<i4",
        "phase": "S16",
        "block": "<i4",
        "role": "S4",
        "diameter_mm": "<f8",
        "value": "<f8",
        "phase_number": "<i2",
        "shock_planned": "?",
        "probe_s": "<f8",
        "interval_s": "<f8",
        "break_before_s": "<f8",
        "status": "S10",
        "run": "<i2",
        "planned_onset_s": "<f8",
        "onset_s": "<f8",
        "planned_offset_s": "<f8",
        "offset_s": "<f8",
        **scale_columns(PERCEIVED),
        **scale_columns(EXPECTANCY),
        "shock_outcome": "S8",
        "shock_time_s": "<f8",
        "pulses_sent": "<i2",
        "level_ma": "<f8",
        "probe_outcome": "S8",
        "planned_probe_time_s": "<f8",
        "probe_time_s": "<f8",
        "dropped_frames": "<i4",
        "pulses_unknown": "<i2",
        "early_clicks": "<i2",
        "stimulus": "S",
        "pair": "S",
        "stimulus_class": "S",
        "ratings": "S",
    },
    "ratings": {
        "after_trial": "<i4",
        "trial": "<i4",
        "run": "<i2",
        "onset_s": "<f8",
        "offset_s": "<f8",
        "rating": "<f8",
        "rt_s": "<f8",
        "phase": "S",
        "stimulus": "S",
        "scale": "S",
    },
    "calibration": {
        "run": "<i2",
        "level_ma": "<f8",
        "shock_outcome": "S8",
        "shock_time_s": "<f8",
        "pulses_sent": "<i2",
        "pain": "<f8",
        "decision": "S8",
        "pulses_unknown": "<i2",
    },
    "events": {
        "run": "<i2",
        "kind": "S12",
        "time_s": "<f8",
        "level_ma": "<f8",
        "detail": "S220",
    },
}

# These are moments on the session's clock; other columns in seconds are durations.
MOMENT_SUFFIXES = ("onset_s", "offset_s", "time_s")


@dataclass(frozen=True)
class Tally:
    """What was sent in a session, calibration included. The wire saw from `sent` to `sent + unknown`."""

    sent: int
    unknown: int


@dataclass(frozen=True)
class Header:
    """Who was run on which schedule. docs/session-file.md describes each field."""

    participant: str
    protocol_name: str
    protocol_text: str
    protocol_fingerprint: str
    span: float
    scale_min: float
    scale_max: float
    seed: int
    arm: str
    simulated: bool = False
    simulation_seed: int | None = None
    truth: dict[str, str | float] | None = None
    # The defaults are those of the circle studies.
    session: int = 1
    sessions: int = 1
    learning_continues: bool = True
    carried_level_ma: float | None = None
    earlier_range: str | None = None
    outcome: str = "shock"
    sound_s: float | None = None
    dimension: str = "diameter"
    dimension_unit: str = "mm"
    period: float | None = None
    other_scales: dict[str, dict[str, int | str]] = field(default_factory=dict)
    file_hashes: dict[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        """The participant and, if the protocol has several, the session."""
        return self.participant if self.sessions == 1 else f"{self.participant} (session {self.session})"


@dataclass(frozen=True)
class Setup:
    """The equipment and software of one run."""

    started_at: str
    rig_text: str
    mock_hardware: bool
    speed: float
    versions: dict[str, str]


@dataclass(frozen=True)
class Run:
    """The first sitting of a session, or one that resumed it `gap_s` after the last thing recorded."""

    number: int
    setup: Setup
    start_s: float
    gap_s: float
    ending: Ending
    detail: str


def ending_of(number: int, events: np.ndarray) -> tuple[Ending, str]:
    """How a run ended, and the detail."""
    rows = events[["run", "kind", "detail"]].tolist()
    endings = [(Ending(kind), detail) for run, kind, detail in rows if run == number and kind in Ending]
    return endings[-1] if endings else (Ending.CRASHED, "")


@dataclass(frozen=True, eq=False)
class Session:
    """Everything in a session file.

    Attributes
    ----------
    path
        The file that was read.
    header
        The participant, protocol, seed and arm.
    runs
        One entry for the first sitting and one for each resume, with rig and software versions.
    trials
        A NumPy structured array with a row for each planned trial, run or not. Pass it to
        `pandas.DataFrame` for a table. Numbers that were never recorded are NaN.
    ratings
        A structured array with a row for each rating that is planned after a phase.
    calibration
        A structured array with a row for each calibration step.
    events
        A structured array of starts, accepted levels, breaks, pauses, lost devices and endings.
    """

    path: Path
    header: Header
    runs: tuple[Run, ...]
    trials: np.ndarray
    ratings: np.ndarray
    calibration: np.ndarray
    events: np.ndarray

    @property
    def ending(self) -> Ending:
        """How the last run ended."""
        return self.runs[-1].ending

    @property
    def finished(self) -> bool:
        """Whether every trial of the schedule was reached, and every rating after a phase was given."""
        pending = (self.trials["status"] == TrialStatus.PENDING).any()
        return not (pending or np.isnan(self.ratings["rating"]).any())

    @property
    def asked(self) -> dict[str, np.ndarray]:
        """For each scale, which trials were to show it."""
        ratings = self.trials["ratings"]
        asked: dict[str, np.ndarray] = {}
        for scales in dict.fromkeys(ratings.tolist()):
            for scale in scales.split():
                asked[scale] = asked.get(scale, False) | (ratings == scales)
        return asked

    @property
    def schedule(self) -> tuple[PlannedTrial, ...]:
        """The trials as they were planned."""
        names = [field.name for field in fields(PlannedTrial)]
        trials = []
        for row in self.trials[["shock_planned" if name == "shock" else name for name in names]].tolist():
            # One NaN for all, so that equal plans compare as equal.
            cells: dict[str, Any] = {
                name: cell if cell == cell else math.nan for name, cell in zip(names, row, strict=True)
            }
            cells["probe_s"] = None if math.isnan(cells["probe_s"]) else cells["probe_s"]
            cells["ratings"] = tuple(cells["ratings"].split())
            trials.append(PlannedTrial(**cells))
        return tuple(trials)

    @property
    def mock_hardware(self) -> bool:
        """Whether any run had the mock port, which delivers no shock."""
        return any(run.setup.mock_hardware for run in self.runs)

    @property
    def last_range(self) -> str | None:
        """Where the stimulator's range switch last stood for this person, in this session or before it."""
        ranges = self.events["detail"][self.events["kind"] == "range"].tolist()
        return ranges[-1] if ranges else self.header.earlier_range

    @property
    def level_ma(self) -> float | None:
        """The operator-entered current that was last accepted, or None before calibration has ended."""
        levels = self.events["level_ma"][self.events["kind"] == "level"]
        return float(levels[-1]) if len(levels) else None

    @property
    def shocks_possibly_sent(self) -> int:
        """Shocks, calibration included, that were sent or may have been."""
        outcomes = np.concatenate([self.calibration["shock_outcome"], self.trials["shock_outcome"]])
        return int(np.isin(outcomes, [Outcome.SENT, Outcome.UNKNOWN]).sum())

    @property
    def shock_pulses(self) -> Tally:
        """The rising edges on the shock line."""
        tables = (self.calibration, self.trials)
        return Tally(*(int(sum(t[name].sum() for t in tables)) for name in ("pulses_sent", "pulses_unknown")))

    @property
    def last_time_s(self) -> float:
        """The latest moment that the file records."""
        moments = [self.events["time_s"], self.calibration["shock_time_s"], np.array([self.runs[-1].start_s])]
        moments += [self.trials[name] for name in ("onset_s", "offset_s", "shock_time_s", "probe_time_s")]
        return float(np.nanmax(np.concatenate([*moments, self.ratings["offset_s"]])))
