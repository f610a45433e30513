"""Counterbalancing: each person gets the arm that their stratum has least of."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from feargen.errors import FeargenError, log, name_some
from feargen.session_file import Session, check_participant_id, find_sessions, read_session, session_path
from feargen.study.ledger import Assignment, Ledger, editing, read_ledger, study_folder
from feargen.study.screening import try_sessions
from feargen.study.status import Entry, entries

if TYPE_CHECKING:
    from feargen.protocols import Protocol

_STRATUM = re.compile(r"[^\W_][\w .+-]{0,39}")


def assign_arm(
    out_folder: Path | str,
    protocol: Protocol | Path | str,
    participant: str,
    stratum: str | None = None,
    *,
    arm: str | None = None,
) -> str:
    """Give a person an arm, and record it, so that a second station gives its person another.

    Parameters
    ----------
    out_folder
        The folder of the study's session files. It needs no set-up.
    protocol
        A loaded protocol, the name of a built-in one, or a TOML file.
    participant
        Someone who already has a session file, or an arm reserved in this stratum, keeps their arm.
    stratum
        The group, such as "patient", within which arms are balanced.
    arm
        Record this arm, and choose none.

    Raises
    ------
    FeargenError
        If the person withdrew, or the ID, stratum or arm is not valid.
    """
    protocol, folder, key = _loaded(protocol), Path(out_folder), check_participant_id(participant).lower()
    if arm is not None and arm not in protocol.arms:
        raise FeargenError(f"Protocol {protocol.name} has no arm {arm!r}. It has {name_some(protocol.arms)}.")
    folder.mkdir(parents=True, exist_ok=True)
    with editing(folder) as ledger:
        ledger.refuse_withdrawn(participant)
        if (path := session_path(folder, participant)).exists():
            return read_session(path).header.arm
        stratum = _spelled(stratum, ledger)
        rows = entries(ledger, *try_sessions(find_sessions(folder)))
        earlier = next((row for row in rows if row.participant.lower() == key and row.holds_slot), None)
        if (
            earlier
            and (earlier.stratum, earlier.protocol) == (stratum, protocol.name)
            and earlier.arm in protocol.arms
        ):
            arm = arm or earlier.arm
        arm = arm or _scarcest(protocol, stratum, [row for row in rows if row is not earlier])
        ledger.assignments[key] = Assignment(participant, protocol.name, arm, stratum, _now())
        return arm


@contextmanager
def reserved_arm(
    folder: Path, protocol: Protocol, participant: str, stratum: str | None, arm: str | None
) -> Iterator[str]:
    """`assign_arm` for a session that is about to begin. If it leaves no file, the slot is free again."""
    key = participant.lower()
    was_reserved = key in read_ledger(folder).assignments
    arm = assign_arm(folder, protocol, participant, stratum, arm=arm)
    try:
        yield arm
    finally:
        if not was_reserved and folder.is_dir() and not session_path(folder, participant).exists():
            with editing(folder) as ledger:
                ledger.assignments.pop(key, None)


def next_arm(
    folder: Path | str, protocol: Protocol | Path | str | None = None, stratum: str | None = None
) -> str:
    """The arm that `assign_arm` would give now. Without `protocol`, that of the folder's sessions is used."""
    folder = study_folder(folder) if protocol is None else Path(folder)
    ledger = read_ledger(folder)
    sessions, problems = try_sessions(find_sessions(folder) if folder.exists() else [])
    design = _loaded(protocol) if protocol else _protocol_of(sessions, folder)
    return _scarcest(design, _spelled(stratum, ledger), entries(ledger, sessions, problems))


def set_stratum(folder: Path | str, participant: str, stratum: str) -> None:
    """Record or correct the stratum of a person who has been run. Their arm stays."""
    folder, key = study_folder(folder), check_participant_id(participant).lower()
    with editing(folder) as ledger:
        if key in ledger.withdrawn or not (
            key in ledger.assignments or session_path(folder, participant).exists()
        ):
            raise FeargenError(
                f"{folder} has no participant {participant}. See: feargen study status {folder}"
            )
        if key not in ledger.assignments:
            header = read_session(session_path(folder, participant)).header
            ledger.assignments[key] = Assignment(
                header.participant, header.protocol_name, header.arm, None, _now()
            )
        ledger.assignments[key] = replace(ledger.assignments[key], stratum=_spelled(stratum, ledger))


def _scarcest(protocol: Protocol, stratum: str | None, rows: list[Entry]) -> str:
    """Ties go to the arm that the whole study has least of, and then to the protocol's first."""
    rows = [row for row in rows if row.protocol == protocol.name]
    # Rehearsals stop counting once the folder holds something more real.
    most_real = next(
        (kind for kind in ("real", "mock") if any(row.kind == kind for row in rows)), "simulated"
    )
    holding = [row for row in rows if row.holds_slot and row.kind in ("", most_real)]
    overall = Counter(row.arm for row in holding)
    within = Counter(row.arm for row in holding if row.stratum == stratum)
    return min(protocol.arms, key=lambda arm: (within[arm], overall[arm]))


def _spelled(stratum: str | None, ledger: Ledger) -> str | None:
    """The stratum as the study already spells it."""
    known = {
        entry.stratum.casefold(): entry.stratum for entry in ledger.assignments.values() if entry.stratum
    }
    if stratum is not None and not _STRATUM.fullmatch(stratum := stratum.strip()):
        raise FeargenError(
            f"{stratum[:60]!r} cannot be a stratum: use up to 40 letters, digits, spaces and _ . + -, "
            "starting with a letter or digit (for example patient)."
        )
    if known and (stratum or "").casefold() not in known:
        news = f"{stratum} is a new stratum" if stratum else "No stratum was given"
        log.warning(
            f"{news}; the study has {name_some(known.values())}. "
            "If that is a slip, `feargen study stratum` mends it."
        )
    return known.get(stratum.casefold(), stratum) if stratum else None


def _loaded(protocol: Protocol | Path | str) -> Protocol:
    from feargen.protocols import load_protocol  # Slow to import, and analyses import this package.

    return load_protocol(protocol)


def _protocol_of(sessions: list[Session], folder: Path) -> Protocol:
    from feargen.protocols import parse_protocol

    names = sorted({session.header.protocol_name for session in sessions})
    if len(names) != 1:
        held = f"sessions of {name_some(names)}" if names else "no sessions yet"
        raise FeargenError(f"{folder} holds {held}. Say which protocol is next with --protocol.")
    latest = max(sessions, key=lambda session: session.runs[0].setup.started_at)
    return parse_protocol(latest.header.protocol_text, str(latest.path))


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
