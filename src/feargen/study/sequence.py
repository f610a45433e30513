"""Which of a person's sessions is to be run, and what it takes over from those before."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from feargen.errors import FeargenError
from feargen.session_file import Session, new_session_path, read_session, session_path

if TYPE_CHECKING:
    from feargen.protocols import Protocol


def last_begun(folder: Path, protocol: Protocol, participant: str) -> int:
    """The number of the person's latest session that has a file, or 0."""
    return max(
        (n for n in protocol.session_numbers if session_path(folder, participant, n).exists()), default=0
    )


def sessions_before(folder: Path, protocol: Protocol, participant: str, session: int | None) -> list[Session]:
    """The sessions that a new one follows. Without a `session`, that is the person's next.

    Raises
    ------
    FeargenError
        If that session cannot begin.
    """
    last = last_begun(folder, protocol, participant)
    number = session or min(last + 1, len(protocol.session_numbers))
    new_session_path(folder, participant, number)
    if number != last + 1:
        raise FeargenError(
            f"The next session of {participant} in {folder} is {last + 1}, not {number}. Check the ID and "
            "--out. If an earlier session's file is elsewhere, put it back."
        )
    before = [read_session(session_path(folder, participant, earlier)) for earlier in range(1, number)]
    if before and not before[-1].finished and session is None:
        raise FeargenError(
            f"Session {last} of {participant} is unfinished. Add --resume to finish it, or "
            f"--session {number} to leave it as it is. If this is another person, choose another ID."
        )
    return before


def carried_level_ma(protocol: Protocol, before: list[Session]) -> float | None:
    """The level that the session after these takes over, or None if it calibrates or has no shocks."""
    number = len(before) + 1
    if protocol.calibrates(number) or not protocol.uses_stimulator(number):
        return None
    for earlier in reversed(before):
        accepted_in = earlier.events["run"][earlier.events["kind"] == "level"].max(initial=0)
        if earlier.calibration["run"].max(initial=0) > accepted_in:
            # A calibration was left unfinished, and may have shown any older level to be too strong.
            break
        if earlier.level_ma is not None:
            return earlier.level_ma
    raise FeargenError(
        f"Session {number} takes over the shock level of {before[-1].header.participant}, whose last "
        "calibration never ended. Finish the earlier session with --resume."
    )
