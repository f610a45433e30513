"""From what an earlier release stored to today's format. No other module knows of older versions."""

import tomllib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from feargen.records import GENERALIZATION, PERCEIVED, REACQUISITION
from feargen.session_file.contents import COLUMNS, FORMAT_VERSION, Outcome, Session, scale_columns
from feargen.session_file.layout import blank, decoded, with_columns

_ADDED_IN_2 = {
    **dict.fromkeys(("pulses_unknown", "early_clicks", "phase_number"), "<i2"),
    **scale_columns(PERCEIVED),
    "value": "<f8",
    "pair": "S1",
    "stimulus_class": "S1",
    "ratings": "S15",
}
_NO_RATINGS = decoded(
    blank({name: "S1" if kind == "S" else kind for name, kind in COLUMNS["ratings"].items()}, 0)
)


def upgraded(session: Session, version: int) -> Session:
    """The session as today's release would have recorded it. Its file is not touched."""
    for step in range(version, FORMAT_VERSION):
        session = _STEPS[step](session)
    return session


def _from_1(session: Session) -> Session:
    trials = with_columns(session.trials, _ADDED_IN_2)
    trials["value"], trials["ratings"] = trials["diameter_mm"], "size expectancy"
    trials["planned_perceived_onset_s"] = trials["planned_onset_s"]
    trials["perceived_onset_s"] = trials["onset_s"]
    # Reacquisition is a part of the generalization phase.
    kinds = np.where(trials["phase"] == REACQUISITION, GENERALIZATION, trials["phase"])
    trials["phase_number"] = np.append(True, kinds[1:] != kinds[:-1]).cumsum()
    calibration = with_columns(session.calibration, {"pulses_unknown": "<i2"})
    for table in (trials, calibration):
        unknown = table["shock_outcome"] == Outcome.UNKNOWN
        if np.any(unknown):
            table["pulses_unknown"][unknown] = tomllib.loads(session.header.protocol_text)["shock"]["pulses"]
    return replace(session, trials=trials, ratings=_NO_RATINGS, calibration=calibration)


# Each takes a session of that version to the next.
_STEPS: dict[int, Callable[[Session], Session]] = {1: _from_1}
