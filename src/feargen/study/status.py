"""Where each person of a study stands."""

import time
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from feargen.errors import FeargenError, log, name_some
from feargen.session_file import Session, TrialStatus, find_sessions, named_participant
from feargen.study.ledger import Assignment, Ledger, read_ledger, study_folder
from feargen.study.rules import BY_NAME, Person, absent_sessions
from feargen.study.running import is_running
from feargen.study.screening import WITHDREW, by_person, screen, try_sessions

# After this long, an arm that was reserved for a session which never began is given up.
PATIENCE_S = 3600


@dataclass(frozen=True)
class Entry:
    """A row of the status table.

    Attributes
    ----------
    state
        `reserved`, `running`, `between sessions`, `finished`, `unfinished`, `no file`, `unreadable` or
        `withdrawn`.
    kind
        `real`, `mock` (a person, but no shocks) or `simulated`; empty without a file.
    sessions
        Begun of planned, as in "1/2"; empty if the protocol has only one.
    trials, date
        Of the latest session. Trials are completed of planned, as in "120/186".
    excluded
        The rule that leaves this person out of analyses, if any.
    holds_slot
        Whether this person counts when arms are balanced.
    """

    participant: str
    state: str
    stratum: str | None = None
    arm: str = ""
    protocol: str = ""
    kind: str = ""
    trials: str = ""
    date: str = ""
    excluded: str = ""
    holds_slot: bool = False
    sessions: str = ""


def study_status(folder: Path | str) -> list[Entry]:
    """One row for each person who has a session file or an arm, or who withdrew."""
    folder = study_folder(folder)
    return entries(read_ledger(folder), *try_sessions(find_sessions(folder)))


def entries(ledger: Ledger, sessions: list[Session], problems: dict[Path, str]) -> list[Entry]:
    """A bad file is named but stops nothing, because a participant may be waiting."""
    for problem in problems.values():
        log.warning(problem)
    try:
        reasons = screen(sessions).reasons
    except FeargenError as error:
        log.warning(f"{error} Until then nobody counts as excluded here, and analyses stop.")
        reasons = {}
    rows = [_recorded(person, ledger, reasons.get(person[-1].path, "")) for person in by_person(sessions)]
    damaged = {named_participant(path).lower(): named_participant(path) for path in problems}
    rows = [
        replace(row, state="unreadable") if damaged.pop(row.participant.lower(), "") else row for row in rows
    ]
    rows += [Entry(person, "unreadable", ledger.stratum(person)) for person in damaged.values()]
    with_file = {row.participant.lower() for row in rows}
    rows += [_awaited(assignment) for key, assignment in ledger.assignments.items() if key not in with_file]
    rows += [Entry(person, "withdrawn") for key, person in ledger.withdrawn.items() if key not in with_file]
    return sorted(rows, key=lambda row: (len(row.participant), row.participant.lower()))


def _recorded(person: Person, ledger: Ledger, excluded: str) -> Entry:
    session = person[-1]
    header = session.header
    if excluded == WITHDREW:
        log.warning(
            f"{header.participant} withdrew, but {session.path} is back. Withdraw them again to erase it."
        )
        return Entry(header.participant, "withdrawn")
    if lost := [number for number in absent_sessions(person) if number < header.session]:
        log.warning(f"The folder lacks session {name_some(lost)} of {header.participant}.")
    if session.finished and header.session < header.sessions:
        state = "between sessions"
    elif not lost and all(each.finished for each in person):
        state = "finished"
    elif is_running(session.path.parent, header.participant):
        state = "running"
    else:
        state = "unfinished"
    # The rules judge a person once they are through; only someone listed by name is out already.
    if state in ("running", "between sessions") and not excluded.startswith(BY_NAME):
        excluded = ""
    return Entry(
        participant=header.participant,
        state=state,
        stratum=ledger.stratum(header.participant),
        arm=header.arm,
        protocol=header.protocol_name,
        kind="simulated" if header.simulated else "mock" if session.mock_hardware else "real",
        trials=f"{(session.trials['status'] == TrialStatus.COMPLETED).sum()}/{len(session.trials)}",
        date=session.runs[0].setup.started_at[:10],
        excluded=excluded,
        holds_slot=state != "unfinished" and not excluded,
        sessions=f"{len(person)}/{header.sessions}" if header.sessions > 1 else "",
    )


def _awaited(assignment: Assignment) -> Entry:
    recent = time.time() - datetime.fromisoformat(assignment.assigned_at).timestamp() < PATIENCE_S
    return Entry(
        participant=assignment.participant,
        state="reserved" if recent else "no file",
        stratum=assignment.stratum,
        arm=assignment.arm,
        protocol=assignment.protocol,
        date=assignment.assigned_at[:10],
        holds_slot=recent,
    )
