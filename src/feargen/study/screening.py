"""Which sessions enter an analysis, and the flow table of those that do not."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from feargen.errors import FeargenError, name_some
from feargen.session_file import Session, TrialStatus, find_sessions, read_session
from feargen.study.ledger import read_ledger, study_folder
from feargen.study.rules import BY_NAME, load_rules, rules_path

WITHDREW = "Withdrew"
NO_TRIALS = "No trials were run"


class FlowStep(TypedDict):
    """A row of the flow table. It names those left out at this step, unless they withdrew."""

    step: str
    left_out: int
    remaining: int
    participants: list[str]


@dataclass(frozen=True)
class Screening:
    """The sessions that are `kept`, the `reasons` for the others, and the `strata`, both by file."""

    kept: list[Session]
    reasons: dict[Path, str]
    strata: dict[Path, str | None]
    flow: list[FlowStep]


def read_sessions(paths: Iterable[Path]) -> list[Session]:
    """Read them all, or name every file that cannot be read."""
    sessions, problems = try_sessions(paths)
    if problems:
        rest = [f"Nor can {name_some(list(problems)[5:])} be read."] if len(problems) > 5 else []
        raise FeargenError("\n".join([*list(problems.values())[:5], *rest]))
    return sessions


def try_sessions(paths: Iterable[Path]) -> tuple[list[Session], dict[Path, str]]:
    """The sessions that can be read, and what is wrong with each other file."""
    sessions, problems = [], {}
    for path in paths:
        try:
            sessions.append(read_session(path))
        except (FeargenError, OSError) as error:
            problems[path] = str(error)
    return sessions, problems


def study_flow(folder: Path | str) -> list[FlowStep]:
    """Who is left out of the analyses of a study's folder, and why: one row a rule, in the order applied."""
    folder = study_folder(folder)
    return screen(read_sessions(find_sessions(folder)), [folder]).flow


def screen(sessions: Sequence[Session], whole_folders: Iterable[Path] = ()) -> Screening:
    """Hold each session to the rules of its own folder.

    People who withdrew have no file left. They count for those folders, and for `whole_folders`.
    """
    by_folder: dict[Path, list[Session]] = {folder.resolve(): [] for folder in whole_folders}
    for session in sessions:
        by_folder.setdefault(session.path.parent.resolve(), []).append(session)
    left_out: dict[str, list[Session]] = defaultdict(list, {WITHDREW: [], NO_TRIALS: []})
    strata: dict[Path, str | None] = {}
    reasons: dict[Path, str] = {}
    erased = 0
    for folder, members in by_folder.items():
        ledger, rules = read_ledger(folder), load_rules(folder)
        present = {session.header.participant.lower() for session in members}
        erased += len(ledger.withdrawn.keys() - present)
        _check_named(folder, rules.participants, {*present, *ledger.withdrawn, *ledger.assignments})
        in_force = [(NO_TRIALS, _has_no_trials), *rules.in_order()]
        left_out |= {words: left_out[words] for words, _ in in_force}
        for session in members:
            person = session.header.participant
            strata[session.path] = ledger.stratum(person)
            met = (words for words, is_met in in_force if is_met(session))
            if reason := WITHDREW if person.lower() in ledger.withdrawn else next(met, None):
                left_out[reason].append(session)
                reasons[session.path] = (
                    f"{reason}: {rules.reason_for(session)}" if reason == BY_NAME else reason
                )
    kept = [session for session in sessions if session.path not in reasons]
    return Screening(kept, reasons, strata, _flow(len(sessions), erased, left_out))


def _has_no_trials(session: Session) -> bool:
    return bool((session.trials["status"] == TrialStatus.PENDING).all())


def _check_named(folder: Path, named: Iterable[str], known: set[str]) -> None:
    """A mistyped ID would leave that person in."""
    if unknown := [person for person in named if person.lower() not in known]:
        files = {path.stem.lower() for path in find_sessions(folder)}
        if unknown := [person for person in unknown if person.lower() not in files]:
            raise FeargenError(
                f"{rules_path(folder)} lists {name_some(unknown)} under [participants], but the study has no "
                "such ID. Correct it, or remove the line."
            )


def _flow(files: int, erased: int, left_out: dict[str, list[Session]]) -> list[FlowStep]:
    remaining = files + erased
    flow = [FlowStep(step="Took part", left_out=0, remaining=remaining, participants=[])]
    for reason, group in left_out.items():
        count = len(group) + erased * (reason == WITHDREW)
        remaining -= count
        if count or reason not in (WITHDREW, NO_TRIALS):
            people = [session.header.participant for session in group if reason != WITHDREW]
            flow.append(FlowStep(step=reason, left_out=count, remaining=remaining, participants=people))
    return flow
