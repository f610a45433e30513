"""Erasing a person's data at their request, and finding the results that were made from it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from feargen.atomic import replace_file
from feargen.errors import FeargenError, log
from feargen.files import erase_leftovers, writing_in
from feargen.session_file import Session, check_participant_id, find_sessions, named_participant
from feargen.study import traces
from feargen.study.ledger import editing, read_ledger, study_folder
from feargen.study.physiology import forget_corrections, recordings_of
from feargen.study.rules import rules_path
from feargen.study.running import hold_participant
from feargen.text_files import read_toml_text

RECORDINGS = "recordings"


@dataclass(frozen=True)
class Withdrawal:
    """What a withdrawal touches.

    Attributes
    ----------
    files
        The person's session files in the study folder and their files in its `recordings`, which are erased.
    leftovers
        Hidden folders with half-written results, left by commands that were killed. They are erased.
    outputs
        For each folder of results, its files that were made from the person's data. They are not erased.
    copies
        Other files with the ID inside or in their name. They are not erased: another study may use that ID.
    searched
        The folders under which results were looked for.
    """

    participant: str
    files: list[Path]
    leftovers: list[Path]
    outputs: dict[Path, list[str]]
    copies: list[Path]
    searched: list[Path]


def plan_withdrawal(folder: Path | str, participant: str, *, search: Iterable[Path | str] = ()) -> Withdrawal:
    """What `withdraw` would erase and name. Nothing is changed.

    Results are looked for beside the study folder, in the working folder, and in the folders of `search`.
    Copies are looked for in the study folder and in those of `search`.
    """
    folder, key = study_folder(folder), check_participant_id(participant).lower()
    sessions, other_files = traces.sessions_among(sorted(path for path in folder.iterdir() if path.is_file()))
    files, ledger = _own_files(sessions, other_files, key), read_ledger(folder)
    if not files and key not in ledger.assignments and key not in ledger.withdrawn:
        raise FeargenError(f"{folder} has no participant {participant}. See: feargen study status {folder}")
    everyone = [named_participant(path) for path in find_sessions(folder)] + list(ledger.assignments)
    others = [person for person in everyone if person.lower() != key]
    files += recordings_of(folder / RECORDINGS, participant, others)
    search = list(search)
    for root in search:
        if not Path(root).is_dir():
            raise FeargenError(f"{root} is not a folder, so it cannot be searched.")
    given = [Path(root).resolve() for root in (folder, *search)]
    roots = list(dict.fromkeys([*given, folder.resolve().parent, Path.cwd()]))
    outputs: dict[Path, list[str]] = {}
    leftovers: set[Path] = set()
    for root in roots:
        results, unfinished = traces.results_under(root, participant)
        outputs |= results
        leftovers.update(unfinished)
    read = {given[0] / session.path.name for session in sessions}
    copies = {path for root in given for path in traces.copies_under(root, participant, read)}
    copies -= {path.resolve() for path in files}
    copies -= {out / name for out, names in outputs.items() for name in names}
    return Withdrawal(
        participant, files, sorted(leftovers), dict(sorted(outputs.items())), sorted(copies), roots
    )


def withdraw(folder: Path | str, participant: str, *, search: Iterable[Path | str] = ()) -> Withdrawal:
    """Erase a person's session files, arm, stratum and exclusion entry, for good and without asking.

    Only the ID is kept, so that it is not used again and a restored backup stays out of analyses.
    Calling this again names the results that are still there. It is refused while their session runs.
    """
    folder, key = study_folder(folder), check_participant_id(participant).lower()
    with hold_participant(folder, participant):
        plan = plan_withdrawal(folder, participant, search=search)
        # Recorded first: if erasing is interrupted, what remains is already out of every analysis.
        with editing(folder) as ledger:
            ledger.assignments.pop(key, None)
            ledger.withdrawn.setdefault(key, participant)
        for path in plan.files:
            path.unlink(missing_ok=True)
        forget_exclusion(folder, participant)
        forget_corrections(folder, participant)
    for out in {leftover.parent for leftover in plan.leftovers}:
        # A command that is still writing there keeps its folder, which is named below.
        with suppress(FeargenError), writing_in(out):
            erase_leftovers(out)
    outputs = dict(plan.outputs)
    for path in filter(Path.exists, plan.leftovers):
        outputs[path.parent] = [*outputs.get(path.parent, []), path.name]
    return replace(plan, outputs=outputs, leftovers=[path for path in plan.leftovers if not path.exists()])


def _own_files(sessions: list[Session], others: list[Path], key: str) -> list[Path]:
    """By content, so that a renamed copy goes too, and someone else's file under this name stays."""
    files = [session.path for session in sessions if session.header.participant.lower() == key]
    # A damaged file, a half-written one, or what macOS keeps beside it.
    named_for_them = re.compile(rf"(\._?)?{key}(\.session\d+)?\.h5(\.partial)?", re.IGNORECASE)
    for path in others:
        if named_for_them.fullmatch(path.name):
            files.append(path)
        elif path.suffix.lower() == ".h5" and not path.name.startswith("."):
            log.warning(f"{path} cannot be read. Check yourself whether it is this person's.")
    return files


def forget_exclusion(folder: Path, participant: str, *, new_id: str | None = None) -> None:
    """Remove the reason for a person's exclusion, which is data about them too, or hand it to `new_id`."""
    import tomlkit

    if (path := rules_path(folder)) is None:
        return
    try:
        rules = tomlkit.parse(read_toml_text(path))
    except (ValueError, FeargenError):
        log.warning(f"{path} cannot be read. Correct any line about {participant} in it yourself.")
        return
    tables = [table for table in rules.values() if isinstance(table, dict)]
    listed = [(table, name) for table in tables for name in table if name.lower() == participant.lower()]
    for table, name in listed:
        reason = table.pop(name)
        if new_id:
            table[new_id] = reason
    if listed:
        replace_file(path, tomlkit.dumps(rules).encode())
