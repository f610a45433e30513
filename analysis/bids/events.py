"""What happened when in one sitting of a session, for physiology software."""

from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.tables.sessions import shock_sent
from feargen.protocols import Protocol
from feargen.records import CS_MINUS, CS_PLUS, NO_STIMULUS, PERCEIVED, TEST_STIMULUS, rating_column
from feargen.session_file import Outcome, Run, Session

# Names that R, MATLAB and SPM accept as those of a variable.
_TRIAL_TYPES = {CS_PLUS: "CSplus", CS_MINUS: "CSminus", TEST_STIMULUS: "TS", NO_STIMULUS: "no_stimulus"}
_COLUMNS = (
    *("onset", "duration", "trial_type", "trial", "phase", "block", "role", "stimulus", "physical"),
    *("perceived", "expectancy", "shock", "level_ma"),
)


def run_events(session: Session, run: Run, protocol: Protocol) -> pd.DataFrame:
    """Onsets are measured, and count from the sitting's start marker."""
    trials, ratings, steps, events = (
        table[table["run"] == run.number]
        for table in (session.trials, session.ratings, session.calibration, session.events)
    )
    about = {
        "trial": trials["number"],
        "physical": trials["value"],
        "shock": shock_sent(trials["shock_outcome"]),
        **{name: trials[name] for name in ("phase", "block", "role", "stimulus", "perceived", "expectancy")},
    }
    grouping = [name for name in ("pair", "stimulus_class") if (session.trials[name] != "").any()]
    about |= {name: trials[name] for name in grouping}
    outcome_s = session.header.sound_s or protocol.outcome_s
    marks = events[np.isin(events["kind"], ["break", "pause", "continue"])]
    parts: list[dict[str, Any]] = [
        about
        | {
            "onset": trials["onset_s"],
            "duration": trials["offset_s"] - trials["onset_s"],
            "trial_type": [_TRIAL_TYPES[role] for role in trials["role"]],
        },
        *(
            about | _scale(trials, scale, protocol)
            for scale in session.asked
            if has_own_events(protocol, scale)
        ),
        about | _outcomes(trials, protocol.outcome, outcome_s),
        about
        | {"onset": _if_possibly_sent(trials, "probe"), "duration": protocol.probe_s, "trial_type": "probe"},
        {
            "onset": ratings["onset_s"],
            "duration": ratings["offset_s"] - ratings["onset_s"],
            "trial_type": "rating_after",
            **{name: ratings[name] for name in ("phase", "stimulus", "scale", "rating")},
        },
        _outcomes(steps, "calibration_shock", outcome_s) | {"shock": shock_sent(steps["shock_outcome"])},
        {"onset": marks["time_s"], "duration": 0.0, "trial_type": marks["kind"]},
    ]
    columns = [*_COLUMNS, *grouping, *(("scale", "rating") if len(session.ratings) else ())]
    table = {name: _stacked(parts, name) for name in columns}
    start_s = next(iter(events["time_s"][events["kind"] == "start"]), run.start_s)
    table["onset"], table["duration"] = (table["onset"] - start_s).round(6), table["duration"].round(6)
    return pd.DataFrame(table).dropna(subset="onset").sort_values("onset", kind="stable")


def _stacked(parts: list[dict[str, Any]], column: str) -> np.ndarray:
    """That column of all the parts, NaN where it is absent or empty. `pd.concat` is far slower."""
    pieces = [np.broadcast_to(part.get(column, np.nan), len(part["onset"])) for part in parts]
    if all(piece.dtype.kind in "iuf" for piece in pieces):
        return np.concatenate(pieces)
    texts = np.concatenate(pieces, dtype=object)
    return np.where(texts == "", np.nan, texts)


def has_own_events(protocol: Protocol, scale: str) -> bool:
    """A size scale that appears with the stimulus is a part of that event."""
    return rating_column(scale) != PERCEIVED or protocol.rating_windows[scale][0] > 0


def _scale(trials: np.ndarray, scale: str, protocol: Protocol) -> dict[str, object]:
    start_s, end_s = protocol.rating_windows[scale]
    onset_s = trials[f"{rating_column(scale)}_onset_s"]
    most_s = end_s - start_s if end_s < protocol.timing.stimulus_s else np.inf
    duration_s = np.minimum(trials["offset_s"] - onset_s, most_s)
    return {"onset": onset_s, "duration": duration_s, "trial_type": f"{scale}_scale"}


def _outcomes(table: np.ndarray, trial_type: str, duration_s: float) -> dict[str, object]:
    return {
        "onset": _if_possibly_sent(table, "shock"),
        "duration": duration_s,
        "trial_type": trial_type,
        "level_ma": table["level_ma"],
    }


def _if_possibly_sent(table: np.ndarray, what: str) -> np.ndarray:
    return np.where(
        np.isin(table[f"{what}_outcome"], [Outcome.SENT, Outcome.UNKNOWN]), table[f"{what}_time_s"], np.nan
    )
