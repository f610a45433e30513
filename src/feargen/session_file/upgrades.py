"""From what an earlier release stored to today's format. No other module knows of older versions."""

import tomllib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from feargen.session_file.contents import FORMAT_VERSION, Outcome, Session
from feargen.session_file.layout import with_columns


def upgraded(session: Session, version: int) -> Session:
    """The session as today's release would have recorded it. Its file is not touched."""
    for step in range(version, FORMAT_VERSION):
        session = _STEPS[step](session)
    return session


def _from_1(session: Session) -> Session:
    trials = with_columns(session.trials, {"pulses_unknown": "<i2", "early_clicks": "<i2"})
    calibration = with_columns(session.calibration, {"pulses_unknown": "<i2"})
    for table in (trials, calibration):
        unknown = table["shock_outcome"] == Outcome.UNKNOWN
        if np.any(unknown):
            table["pulses_unknown"][unknown] = tomllib.loads(session.header.protocol_text)["shock"]["pulses"]
    return replace(session, trials=trials, calibration=calibration)


# Each takes a session of that version to the next.
_STEPS: dict[int, Callable[[Session], Session]] = {1: _from_1}
