"""Which sessions enter an analysis, and the flow table of those that do not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypedDict

from feargen.errors import FeargenError, name_some
from feargen.session_file import (
    Session,
    TrialStatus,
    find_sessions,
    named_participant,
    read_session,
    session_path,
)
from feargen.study.ledger import read_ledger, study_folder
from feargen.study.rules import BY_NAME, Person, absent_sessions, load_rules, rules_path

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
    """Hold each person to the rules of their own folder.

    People who withdrew have no file left. They count for those folders, and for `whole_folders`.
    """
    by_folder: dict[Path, list[Session]] = {folder.resolve(): [] for folder in whole_folders}
    resolve = cache(Path.resolve)
    for session in sessions:
        by_folder.setdefault(resolve(session.path.parent), []).append(session)
    left_out: dict[str, list[Person]] = defaultdict(list, {WITHDREW: [], NO_TRIALS: []})
    strata: dict[Path, str | None] = {}
    reasons: dict[Path, str] = {}
    erased = people = 0
    for folder, members in by_folder.items():
        ledger, rules = read_ledger(folder), load_rules(folder)
        present = {session.header.participant.lower() for session in members}
        erased += len(ledger.withdrawn.keys() - present)
        _check_named(folder, rules.participants, {*present, *ledger.withdrawn, *ledger.assignments})
        in_force = [(NO_TRIALS, lambda person: all(map(_has_no_trials, person))), *rules.in_order()]
        left_out |= {words: left_out[words] for words, _ in in_force}
        for given in by_person(members):
            people += 1
            participant, whole = given[0].header.participant, _with_the_others(given)
            met = (words for words, is_met in in_force if is_met(whole))
            if reason := WITHDREW if participant.lower() in ledger.withdrawn else next(met, None):
                left_out[reason].append(given)
                reason = f"{reason}: {rules.reason_for(given[0])}" if reason == BY_NAME else reason
                reasons |= {session.path: reason for session in given}
            strata |= {session.path: ledger.stratum(participant) for session in given}
    # A later session that ended before its first trial takes nothing from the earlier ones.
    kept = [session for session in sessions if session.path not in reasons and not _has_no_trials(session)]
    return Screening(kept, reasons, strata, _flow(people, erased, left_out))


def by_person(sessions: Iterable[Session]) -> list[Person]:
    """The sessions of one folder by person. A second file of the same session stands apart."""
    people: dict[tuple[str, int], list[Session]] = defaultdict(list)
    seen: Counter[tuple[str, int]] = Counter()
    for session in sorted(sessions, key=lambda session: session.header.session):
        participant, number = session.header.participant.lower(), session.header.session
        people[participant, seen[participant, number]].append(session)
        seen[participant, number] += 1
    return list(people.values())


def _with_the_others(given: Person) -> Person:
    """The same people are left out whether an analysis takes all of their sessions or only one."""
    header, folder = given[0].header, given[0].path.parent
    paths = [session_path(folder, header.participant, number) for number in absent_sessions(given)]
    others, _ = try_sessions(path for path in paths if path.exists())
    return sorted([*given, *others], key=lambda session: session.header.session)


def _has_no_trials(session: Session) -> bool:
    return bool((session.trials["status"] == TrialStatus.PENDING).all())


def _check_named(folder: Path, named: Iterable[str], known: set[str]) -> None:
    """A mistyped ID would leave that person in."""
    if unknown := [person for person in named if person.lower() not in known]:
        files = {named_participant(path).lower() for path in find_sessions(folder)}
        if unknown := [person for person in unknown if person.lower() not in files]:
            raise FeargenError(
                f"{rules_path(folder)} lists {name_some(unknown)} under [participants], but the study has no "
                "such ID. Correct it, or remove the line."
            )


def _flow(present: int, erased: int, left_out: dict[str, list[Person]]) -> list[FlowStep]:
    remaining = present + erased
    flow = [FlowStep(step="Took part", left_out=0, remaining=remaining, participants=[])]
    for reason, group in left_out.items():
        count = len(group) + erased * (reason == WITHDREW)
        remaining -= count
        if count or reason not in (WITHDREW, NO_TRIALS):
            people = [person[0].header.participant for person in group if reason != WITHDREW]
            flow.append(FlowStep(step=reason, left_out=count, remaining=remaining, participants=people))
    return flow
