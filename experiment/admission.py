"""The operator's pages that come before anything is opened or written."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import numpy as np

from feargen.errors import FeargenError, name_some
from feargen.experiment.console import Console, Stopped
from feargen.experiment.screen import OperatorPage
from feargen.experiment.summary import trials_done
from feargen.protocols import Protocol
from feargen.protocols.differences import differing_settings
from feargen.session_file import Ending, Outcome, Run, Session

# After this long the electrodes have probably been off, and the same current can feel far stronger.
LONG_GAP_S = 1800

_ENDINGS = {
    Ending.COMPLETED: "it was completed",
    Ending.STOPPED: "the operator stopped it",
    Ending.DECLINED: "THE PARTICIPANT CHOSE TO STOP",
    Ending.INTERRUPTED: "it was interrupted",
    Ending.FAULT: "a fault ended it",
    Ending.CRASHED: "the program or the computer died",
}


@contextmanager
def before_beginning() -> Iterator[None]:
    """A stop on these pages is no ending of a session, since there is none yet."""
    try:
        yield
    except Stopped as stop:
        raise FeargenError(f"Stopped by {stop.detail} before anything began. Nothing was written.") from None


def confirm_person(console: Console, earlier: Session) -> None:
    """Make sure that the person in the chair is the one whose level and schedule are about to be used."""
    was_calibrated = earlier.level_ma is not None and len(earlier.calibration) > 0
    is_stale = _since_s(earlier, earlier.last_time_s) > LONG_GAP_S or valid_level_ma(earlier) is None
    recalibrates = was_calibrated and is_stale and needs_calibrating(earlier)
    remark = "After so long, the level is calibrated anew." if recalibrates else ""
    opening = f"This continues the session of {earlier.header.label}, begun"
    _confirm(console, earlier, "resume", opening, remark)


def confirm_next_session(console: Console, before: Session) -> None:
    """A slip in the ID would give a newcomer someone else's second day, at that person's level."""
    header = before.header
    opening = (
        f"This is session {header.session + 1} of {header.participant}, whose session {header.session} began"
    )
    _confirm(console, before, "next_session", opening)


def first_valid_run(session: Session) -> int:
    """What was felt before a long gap says nothing of how the same current feels now."""
    return max((run.number for run in session.runs if run.gap_s > LONG_GAP_S), default=1)


def valid_level_ma(session: Session) -> float | None:
    """The level that was last accepted, unless a long gap has come since."""
    events = session.events[session.events["run"] >= first_valid_run(session)]
    levels_ma = events["level_ma"][events["kind"] == "level"]
    return float(levels_ma[-1]) if len(levels_ma) else None


def needs_calibrating(session: Session) -> bool:
    """Not if only trials without shocks are left: in extinction, calibration would bring the fear back."""
    return session.level_ma is None or bool((session.trials["shock_outcome"] == Outcome.PENDING).any())


def _confirm(console: Console, earlier: Session, topic: str, opening: str, remark: str = "") -> None:
    participant, runs = earlier.header.participant, _runs_since_taking_part(earlier)
    moments_s = (earlier.trials["onset_s"], earlier.calibration["shock_time_s"], earlier.ratings["onset_s"])
    ago = _duration(_since_s(earlier, np.nanmax(np.concatenate([[0.0], *moments_s]))))
    endings = dict.fromkeys(
        _ENDINGS[run.ending] + (f" ({run.detail})" if run.ending == Ending.FAULT else "") for run in runs
    )
    lines = [
        f"{opening} on {_began(earlier).astimezone():%a %d %b %Y at %H:%M}.",
        f"Trials: {trials_done(earlier)}. They last took part {ago} ago.",
    ]
    if earlier.ending != Ending.COMPLETED:
        lines.append(f"Then {'. On a later attempt, '.join(endings)}.")
    if remark:
        lines.append(remark)
    lines.append(
        "\nTake the consent form of the person in the chair, and type the ID that stands on it. "
        "If that is another ID, press Escape."
    )
    console.confirm(OperatorPage(topic, "\n".join(lines), expected=participant))
    if any(run.ending == Ending.DECLINED for run in runs):
        text = (
            f"{participant} CHOSE TO STOP that session. Go on only if they themselves asked to.\n\n"
            "Type “asked” if they did. Otherwise press Escape."
        )
        console.confirm(OperatorPage("declined", text, expected="asked"))


def _began(session: Session) -> datetime:
    return datetime.fromisoformat(session.runs[0].setup.started_at)


def _since_s(session: Session, time_s: float) -> float:
    return max((datetime.now(UTC) - _began(session)).total_seconds() - time_s, 0)


def confirm_protocol(console: Console, protocol: Protocol, others: Sequence[Session]) -> None:
    """Ask before the first session of a protocol joins a folder that holds those of another."""
    real = [session for session in others if not session.header.simulated]
    if not real or any(session.header.protocol_fingerprint == protocol.fingerprint for session in real):
        return
    names = dict.fromkeys(
        f"{protocol.name} with other settings{differing_settings(header.protocol_text, protocol.text)}"
        if header.protocol_name == protocol.name
        else header.protocol_name
        for header in (session.header for session in real)
    )
    text = (
        f"You are about to run the protocol {protocol.name}, but the sessions in {real[0].path.parent} "
        f"are of {name_some(names)}.\n\nIf the protocol or the folder is a slip, press Escape. "
        "Type “mix” if this study is meant to hold both."
    )
    console.confirm(OperatorPage("other_protocol", text, expected="mix"))


def _runs_since_taking_part(session: Session) -> list[Run]:
    """The last run with a trial, shock or rating, and the attempts to resume that came to nothing."""
    last = max(
        table["run"].max(initial=0) for table in (session.trials, session.calibration, session.ratings)
    )
    return [run for run in session.runs if run.number >= last]


def _duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes / 60:.0f} hours" if minutes < 48 * 60 else f"{minutes / 1440:.0f} DAYS"
