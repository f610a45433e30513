"""Which of a person's sessions is to be run, and what it takes over from those before."""

from dataclasses import dataclass
from pathlib import Path

from feargen.errors import FeargenError, name_some
from feargen.protocols import Protocol
from feargen.protocols.differences import differing_settings
from feargen.session_file import Session, new_session_path, read_session, session_path
from feargen.study.ledger import read_ledger


@dataclass(frozen=True)
class Request:
    """What `feargen run` was asked for, on a rig that may be `mock`. None leaves a choice open.

    Each method raises `FeargenError` if the person's files in `folder` do not allow it.
    """

    folder: Path
    protocol: Protocol
    participant: str
    session: int | None
    arm: str | None
    stratum: str | None
    seed: int | None
    mock: bool

    def sessions_before(self) -> list[Session]:
        """The sessions that a new one follows."""
        last = self._last_begun()
        number = self.session or min(last + 1, len(self.protocol.session_numbers))
        new_session_path(self.folder, self.participant, number)
        if number != last + 1:
            raise FeargenError(
                f"The next session of {self.participant} in {self.folder} is {last + 1}, not {number}. "
                "Check the ID and --out. If an earlier session's file is elsewhere, put it back."
            )
        before = [read_session(self._path(earlier)) for earlier in range(1, number)]
        if before and not before[-1].finished and self.session is None:
            raise FeargenError(
                f"Session {last} of {self.participant} is unfinished. Add --resume to finish it, or "
                f"--session {number} to leave it as it is. If this is another person, choose another ID."
            )
        if before:
            self._check_follows(before)
        return before

    def path_to_resume(self) -> Path:
        path = self._path(self.session or self._last_begun() or 1)
        if not path.exists():
            raise FeargenError(
                f"There is no session {path} to resume. Check the ID and --out, or leave out --resume."
            )
        return path

    def session_to_resume(self) -> Session:
        earlier, last = read_session(self.path_to_resume()), self._last_begun()
        header = earlier.header
        if misfit := self._misfit(earlier, self.session or last):
            problem = misfit
        elif earlier.finished:
            problem = "it has no trial left. Nothing was changed"
        elif header.session < last:
            problem = f"session {last} has begun since. Nothing was changed"
        elif self.arm not in (None, header.arm) or self.seed not in (None, header.seed):
            problem = f"it has arm {header.arm} and seed {header.seed}. Leave out --arm and --seed"
        else:
            return earlier
        raise FeargenError(f"{earlier.path} cannot be resumed: {problem}.")

    def _path(self, number: int) -> Path:
        return session_path(self.folder, self.participant, number)

    def _last_begun(self) -> int:
        """The number of the person's latest session that has a file, or 0."""
        return max((n for n in self.protocol.session_numbers if self._path(n).exists()), default=0)

    def _check_follows(self, before: list[Session]) -> None:
        for number, earlier in enumerate(before, start=1):
            problem = self._misfit(earlier, number)
            if not problem and self.arm not in (None, earlier.header.arm):
                problem = f"a person keeps their arm, {earlier.header.arm}. Leave out --arm"
            if problem:
                raise FeargenError(f"No session can follow {earlier.path}: {problem}.")
        own = read_ledger(self.folder).stratum(self.participant) or ""
        if self.stratum is not None and self.stratum.strip().casefold() != own.casefold():
            where = f"the stratum {own}" if own else "no stratum"
            raise FeargenError(
                f"{self.participant} is in {where}, not {self.stratum}. "
                "Leave out --stratum, or correct the record with: feargen study stratum"
            )

    def _misfit(self, session: Session, number: int) -> str:
        """Why this file cannot be built on, if it cannot."""
        header, protocol = session.header, self.protocol
        changed = [
            name for name, was in header.file_hashes.items() if protocol.file_hashes.get(name, was) != was
        ]
        if (header.participant.lower(), header.session) != (self.participant.lower(), number):
            return f"it is the session of {header.label}. Give the file its name back"
        if header.simulated:
            return "it is simulated. Start a new session under another ID"
        if changed:
            return f"it began with another version of {name_some(changed, 3)}. Put that back"
        if header.protocol_fingerprint != protocol.fingerprint:
            keys = differing_settings(header.protocol_text, protocol.text)
            remedy = f"Give the protocol {header.protocol_name} as it was then"
            return f"it began with other settings{keys}. {remedy}"
        if session.mock_hardware != self.mock:
            return "mock and real hardware cannot share a person. Give the rig file that it began with"
        return ""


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
