"""What a session file says happened, and when. Nothing else in this package knows its columns."""

import tomllib

import numpy as np
import pandas as pd

from feargen.session_file import Outcome, Session, TrialStatus

ONSET, OFFSET, SHOCK, PROBE = "onset", "offset", "shock", "probe"


def shown_trials(session: Session) -> pd.DataFrame:
    """A row for each trial that was begun. `probe` says where its probe was planned, if it had one."""
    trials = pd.DataFrame(session.trials[session.trials["status"] != TrialStatus.PENDING])
    has_stimulus = trials["role"] != ""
    probe_s = trials["probe_time_s"].fillna(trials["planned_probe_time_s"])
    in_stimulus = has_stimulus & (probe_s < trials["planned_offset_s"].fillna(trials["offset_s"]))
    return pd.DataFrame(
        {
            "trial": trials["number"],
            "phase": trials["phase"],
            "role": trials["role"],
            "stimulus": trials["stimulus"],
            "value": trials["value"],
            "completed": trials["status"] == TrialStatus.COMPLETED,
            "probe": np.select([probe_s.isna(), in_stimulus], ["", "stimulus"], "interval"),
            "probe_outcome": trials["probe_outcome"].where(trials["probe_outcome"] != Outcome.NONE, ""),
        }
    )


def session_events(session: Session) -> pd.DataFrame:
    """Everything that may have been marked, in order: its `kind`, `trial`, `run`, `time_s` and `label`.

    Events with one label get one marker code. Calibration is trial 0.
    """
    trials = pd.DataFrame(session.trials).rename(columns={"number": "trial"})
    shocks = pd.concat([pd.DataFrame(session.calibration).assign(trial=0), trials])
    stimuli = trials[trials["role"] != ""]
    # A shock's marker takes the place of the offset's, and a trial that was cut short has neither.
    with_shock = (stimuli["shock_time_s"] - stimuli["offset_s"]).abs() < 0.05
    offsets = stimuli[(stimuli["status"] == TrialStatus.COMPLETED) & ~with_shock]
    tables = [
        _events(ONSET, stimuli, "onset_s").assign(label=stimuli["role"] + " " + stimuli["stimulus"]),
        _events(OFFSET, offsets[offsets["run"].isin(_runs_that_mark_offsets(session))], "offset_s"),
        _events(SHOCK, shocks[shocks["shock_outcome"] == Outcome.SENT], "shock_time_s"),
        _events(PROBE, trials[trials["probe_outcome"] == Outcome.SENT], "probe_time_s"),
    ]
    return pd.concat(tables).dropna(subset="time_s").sort_values("time_s", ignore_index=True)


def _events(kind: str, rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return rows[["trial", "run"]].assign(time_s=rows[column], kind=kind, label=kind)


def _runs_that_mark_offsets(session: Session) -> list[int]:
    """Offsets have the rhythm of onsets, so where they were not marked they would only mislead."""
    rigs = {run.number: tomllib.loads(run.setup.rig_text) for run in session.runs}
    return [
        number for number, rig in rigs.items() if "lsl" in rig or rig.get("markers", {}).get("circle_off")
    ]
