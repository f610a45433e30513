"""How a running session stands, for the operator's view."""

import math

from feargen.experiment.summary import aligned, count_rows, trials_done
from feargen.hardware.health import LOST
from feargen.hardware.rig import Rig
from feargen.protocols import Protocol
from feargen.session_file import Session, TrialStatus

# A guess at one rating after a phase, which is at the participant's pace.
_RATING_S = 6


def progress(session: Session, protocol: Protocol, rig: Rig, speed: float) -> str:
    trials, level_ma = session.trials, rig.stimulator.level_ma
    left = trials[trials["status"] == TrialStatus.PENDING]
    left_s = (protocol.timing.stimulus_s + left["interval_s"] + left["break_before_s"]).sum()
    left_s = (left_s + _RATING_S * (session.ratings["run"] == 0).sum()) / speed
    ahead = f"; next {left['phase'][0]}; about {math.ceil(left_s / 60)} min left" if len(left) else ""
    devices = (f"{name}: {state.upper() if state == LOST else state}" for name, state in rig.health.items())
    level = "not set" if level_ma is None else f"{level_ma:g} mA{_rated(session, level_ma)}"
    rows = {
        "Trials": trials_done(session) + ahead,
        **({"Level": level} if session.header.outcome == "shock" else {}),
        **count_rows(session),
        "Devices": ", ".join(devices),
    }
    return aligned(rows)


def _rated(session: Session, level_ma: float) -> str:
    steps = session.calibration
    pains = [pain for pain in steps["pain"][steps["level_ma"] == level_ma] if not math.isnan(pain)]
    return f", rated {pains[-1]:g}" if pains else ""
