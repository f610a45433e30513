"""Correcting a mistyped ID."""

from dataclasses import replace
from pathlib import Path

from feargen.atomic import replace_file
from feargen.errors import FeargenError
from feargen.session_file import check_participant_id, copy_for, find_sessions, named_participant
from feargen.study.ledger import editing, study_folder
from feargen.study.physiology import forget_corrections
from feargen.study.rules import load_rules, rules_path
from feargen.study.running import hold_participant
from feargen.study.screening import try_sessions
from feargen.study.withdrawal import plan_withdrawal
from feargen.text_files import read_toml_text


def rename_participant(folder: Path | str, old: str, new: str) -> list[Path]:
    """Give a person's sessions, arm, stratum and exclusion entry another ID.

    Returns
    -------
    list of Path
        The results and copies that still have the old ID.

    Raises
    ------
    FeargenError
        If `old` has no session or is being run, or if `new` is taken.
    """
    folder = study_folder(folder)
    old_key, new_key = check_participant_id(old).lower(), check_participant_id(new).lower()
    if old_key == new_key:
        raise FeargenError(f"{old} and {new} are the same ID: letter case does not count.")
    with hold_participant(folder, old), hold_participant(folder, new), editing(folder) as ledger:
        sessions, _ = try_sessions(find_sessions(folder))
        theirs = [session for session in sessions if session.header.participant.lower() == old_key]
        if not theirs or old_key in ledger.withdrawn:
            raise FeargenError(f"{folder} has no session of {old}. See: feargen study status {folder}")
        taken = {session.header.participant.lower() for session in sessions}
        taken |= {named_participant(path).lower() for path in find_sessions(folder)}
        if new_key in taken | ledger.withdrawn.keys():
            raise FeargenError(f"The ID {new} is already used in {folder}, so nothing was changed.")
        # Both may refuse, so they come before any change.
        is_listed = old_key in map(str.lower, load_rules(folder).participants)
        traces = plan_withdrawal(folder, old)
        theirs = [session for session in theirs if named_participant(session.path).lower() == old_key]
        if not theirs:
            raise FeargenError(f"The file of {old} in {folder} has another name. Call it {old}.h5 again.")
        for session in theirs:
            copy_for(session, new, session.path.with_name(new + session.path.name[len(old) :]))
            session.path.unlink()
        ledger.assignments.pop(new_key, None)
        if assignment := ledger.assignments.pop(old_key, None):
            ledger.assignments[new_key] = replace(assignment, participant=new)
        forget_corrections(folder, old, new_id=new)
        if is_listed and (path := rules_path(folder)):
            _rename_exclusion(path, old_key, new)
    return [*traces.outputs, *filter(Path.exists, [*traces.files, *traces.copies])]


def _rename_exclusion(path: Path, old_key: str, new: str) -> None:
    import tomlkit

    rules = tomlkit.parse(read_toml_text(path))
    for table in (table for table in rules.values() if isinstance(table, dict)):
        for person in [person for person in table if person.lower() == old_key]:
            table[new] = table.pop(person)
    replace_file(path, tomlkit.dumps(rules).encode())
