"""study.json: who was given which arm in which stratum, and who withdrew."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from feargen.atomic import replace_file
from feargen.errors import FeargenError

LEDGER = "study.json"
FORMAT_VERSION = 1
_LOCK_WAIT_S = 60


@dataclass(frozen=True)
class Assignment:
    participant: str
    protocol: str
    arm: str
    stratum: str | None
    assigned_at: str


@dataclass(frozen=True)
class Ledger:
    """Both tables are keyed by the ID in lower case, since Windows takes P01.h5 and p01.h5 for one file."""

    assignments: dict[str, Assignment] = field(default_factory=dict)
    withdrawn: dict[str, str] = field(default_factory=dict)

    def stratum(self, participant: str) -> str | None:
        assignment = self.assignments.get(participant.lower())
        return assignment.stratum if assignment else None

    def refuse_withdrawn(self, participant: str) -> None:
        if participant.lower() in self.withdrawn:
            raise FeargenError(
                f"{participant} withdrew from this study, so that ID is closed. Choose another."
            )


def study_folder(folder: Path | str) -> Path:
    if not Path(folder).is_dir():
        raise FeargenError(f"{folder} is not a folder. Give the folder that holds the study's session files.")
    return Path(folder)


def read_ledger(folder: Path) -> Ledger:
    path = folder / LEDGER
    if not path.exists():
        return Ledger()
    try:
        stored = json.loads(path.read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise FeargenError(
                f"{path} has format version {stored['format_version']}. Install a newer feargen."
            )
        return Ledger(
            {entry["participant"].lower(): Assignment(**entry) for entry in stored["assignments"]},
            {person.lower(): person for person in stored["withdrawn"]},
        )
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise FeargenError(
            f"{path} is damaged, or is not feargen's. Restore it from a backup. If you move it away instead, "
            "the study forgets its strata and who withdrew."
        ) from error


@contextmanager
def editing(folder: Path) -> Iterator[Ledger]:
    """Yield the ledger and save it afterwards, while other stations wait their turn."""
    from filelock import FileLock, Timeout

    try:
        with FileLock(folder / f".{LEDGER}.lock", timeout=_LOCK_WAIT_S):
            ledger = read_ledger(folder)
            yield ledger
            stored = {
                "format_version": FORMAT_VERSION,
                "assignments": [asdict(assignment) for assignment in ledger.assignments.values()],
                "withdrawn": list(ledger.withdrawn.values()),
            }
            replace_file(folder / LEDGER, f"{json.dumps(stored, indent=1)}\n".encode())
    except Timeout as error:
        raise FeargenError(f"Another station is changing the records in {folder}. Try again.") from error
