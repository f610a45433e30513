"""Correcting a mistyped ID."""

from dataclasses import replace
from pathlib import Path

from feargen.errors import FeargenError
from feargen.session_file import check_participant_id, copy_for, find_sessions, named_participant
from feargen.study.ledger import editing, study_folder
from feargen.study.physiology import forget_corrections
from feargen.study.rules import load_rules
from feargen.study.running import hold_participant
from feargen.study.screening import try_sessions
from feargen.study.withdrawal import forget_exclusion, plan_withdrawal


def rename_participant(folder: Path | str, old: str, new: str) -> list[Path]:
    """Give a person's sessions, arm, stratum and exclusion entry another ID.

    Returns
    -------
    list of Path
        The results, recordings and copies that still have the old ID.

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
        load_rules(folder)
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
        forget_exclusion(folder, old, new_id=new)
    return [*traces.outputs, *filter(Path.exists, [*traces.files, *traces.copies])]
