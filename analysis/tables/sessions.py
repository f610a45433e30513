"""The trials of session files."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.tables.schema import MAX_PEOPLE, TABLE_SUFFIXES
from feargen.errors import FeargenError, name_some, note
from feargen.records import rating_column
from feargen.session_file import Header, Outcome, Session, TrialStatus, find_sessions, named_participant
from feargen.study.caveats import caveats
from feargen.study.rules import Person
from feargen.study.screening import NO_TRIALS, WITHDREW, Screening, by_person, read_sessions, screen

_COPIED = {
    "trial": ("number", np.int64),
    "phase": ("phase", str),
    "role": ("role", str),
    "physical": ("value", float),
    "perceived": ("perceived", float),
    "expectancy": ("expectancy", float),
    "block": ("block", float),
    "stimulus": ("stimulus", str),
}
_MEASURED = ("perceived_rt_s", "expectancy_rt_s", "level_ma")
_TRUTH = ("group", "alpha", "lambda", "w0", "w1", "sigma")


def screened_sessions(paths: Sequence[Path]) -> Screening:
    """The sessions in these files and folders that their study's rules keep. Whatever is amiss is noted."""
    for folder in (path for path in paths if path.is_dir()):
        _check_folder(folder)
    files = find_sessions(paths)
    if (people := len({(path.parent, named_participant(path)) for path in files})) > MAX_PEOPLE:
        raise FeargenError(
            f"The input has the sessions of {people:,} people, and the limit is {MAX_PEOPLE:,}. Give a part."
        )
    sessions = read_sessions(files)
    screening = screen(sessions)
    for step in screening.flow:
        if step["participants"]:
            why = (
                "no trials were run"
                if step["step"] == NO_TRIALS
                else f'by the study\'s rule "{step["step"]}"'
            )
            note(
                f"Left out, {why}: {step['left_out']}.",
                private=f"Who: {name_some(step['participants'], 40)}.",
            )
    if restored := [path for path, reason in screening.reasons.items() if reason == WITHDREW]:
        note(
            f"Left out {len(restored)} session(s) of people who have withdrawn.",
            private=f"Erase {name_some(restored)} with `feargen study withdraw`.",
        )
    unfinished = [
        f"{s.header.label} ({s.ending}, {len(_shown(s))} of {len(s.trials)} trials)"
        for s in screening.kept
        if not s.finished
    ]
    if unfinished:
        note(f"Unfinished, and read as far as they got: {name_some(unfinished, 40)}.")
    if partial := [
        f"{person[0].header.participant} (has {name_some(s.header.session for s in person)})"
        for person in people_of(screening.kept)
        if len(person) < person[0].header.sessions
    ]:
        note(f"Not every session of the protocol is there: {name_some(partial, 40)}.")
    if mock := [s.header.label for s in screening.kept if s.mock_hardware and not s.header.simulated]:
        note(f"Run on mock hardware, which delivers no shock: {name_some(mock)}.")
    for text in caveats(screening.kept):
        note(text)
    return screening


def people_of(sessions: Sequence[Session]) -> list[Person]:
    """Sessions by person. The same ID in another folder is someone else."""
    by_folder: dict[Path, list[Session]] = defaultdict(list)
    resolve = cache(Path.resolve)
    for session in sessions:
        by_folder[resolve(session.path.parent)].append(session)
    return [person for members in by_folder.values() for person in by_person(members)]


def session_trials(
    sessions: Mapping[tuple[str, int], Session], strata: Mapping[Path, str | None]
) -> pd.DataFrame:
    """A row for each trial that was shown. `sessions` is keyed by participant and session."""
    shown = [_shown(session) for session in sessions.values()]

    def column(name: str) -> np.ndarray:
        return np.concatenate([trials[name] for trials in shown])

    people = pd.DataFrame(
        [_person(id_, session, strata[session.path]) for (id_, _), session in sessions.items()]
    )
    known = people.notna().any() | people.columns.isin(["scale_min", "scale_max"])
    table = people.loc[:, known].take(np.repeat(people.index, list(map(len, shown))))
    table = table.reset_index(drop=True).assign(
        **{ours: column(theirs).astype(kind) for ours, (theirs, kind) in _COPIED.items()},
        shock=shock_sent(column("shock_outcome")),
        **{name: column(name) for name in _MEASURED},
    )
    # The circle studies need none of the rest.
    if (nothing := table["role"] == "").any():
        table.loc[nothing, ["role", "stimulus"]] = np.nan
    for name in ("pair", "stimulus_class"):
        if (given := (names := column(name)) != "").any():
            table[name] = pd.Series(names, dtype=str).where(given)
    if not (rated := column("ratings") != "").all():
        table["rated"] = rated
    others = [_other_ratings(session) for session in sessions.values()]
    for name in dict.fromkeys(name for ratings in others for name in ratings):
        table[name] = np.concatenate(
            [own.get(name, np.full(len(trials), np.nan)) for own, trials in zip(others, shown, strict=True)]
        )
    return table


def _other_ratings(session: Session) -> dict[str, np.ndarray]:
    """Further scales by their column. A rating after a phase stands on its stimulus's last trial there."""
    if not session.header.other_scales:
        return {}
    trials, ratings = session.trials, session.ratings
    columns: dict[str, np.ndarray] = {}
    for name in session.header.other_scales:
        if name in (trials.dtype.names or ()):
            columns |= {name: trials[name], f"{name}_rt_s": trials[f"{name}_rt_s"]}
        else:
            columns[name] = np.full(len(trials), np.nan)
    for trial, scale, rating in ratings[["trial", "scale", "rating"]].tolist():
        columns[f"{rating_column(scale)}_after"][trial - 1] = rating
    return {name: values[trials["status"] != TrialStatus.PENDING] for name, values in columns.items()}


def shock_sent(outcomes: np.ndarray) -> np.ndarray:
    """1, 0, or NaN where a crash or a failed write left it unknown."""
    return np.select(
        [outcomes == Outcome.SENT, np.isin(outcomes, [Outcome.NONE, Outcome.NOT_SENT])], [1, 0], np.nan
    )


def _check_folder(folder: Path) -> None:
    if any(folder.glob("[!.]*.h5", case_sensitive=False)):
        return
    inside = sorted(folder.iterdir())
    tables = [path for path in inside if path.suffix.lower() in TABLE_SUFFIXES]
    nested = [path for path in inside if path.is_dir() and any(path.glob("*.h5"))]
    remedy = "Give the folder that the sessions were written to."
    if nested or tables:
        remedy = f"Name the {'folders' if nested else 'table'} that you mean: {name_some(nested or tables)}."
    raise FeargenError(f"{folder} holds no session files (.h5). {remedy}")


def _shown(session: Session) -> np.ndarray:
    shown = session.trials["status"] != TrialStatus.PENDING
    return session.trials if shown.all() else session.trials[shown]


def _person(participant: str, session: Session, stratum: str | None) -> dict[str, object]:
    header = session.header
    return {
        "participant": participant,
        "session": header.session,
        "scale_min": float(header.scale_min),
        "scale_max": float(header.scale_max),
        "span": float(header.span),
        "protocol": header.protocol_name,
        "simulated": bool(header.simulated),
        "arm": header.arm,
        "stratum": stratum,
        "mock_hardware": session.mock_hardware,
        "fingerprint": header.protocol_fingerprint,
        **{f"true_{name}": (header.truth or {}).get(name) for name in _TRUTH},
        **_design(header),
    }


def _design(header: Header) -> dict[str, object]:
    """How the design differs from the circle studies."""
    design: dict[str, object] = {"period": header.period}
    if header.sessions > 1:
        design["learning_continues"] = header.learning_continues
    if (header.dimension, header.dimension_unit) != (Header.dimension, Header.dimension_unit):
        design |= {"dimension": header.dimension, "dimension_unit": header.dimension_unit or None}
    for name, scale in header.other_scales.items():
        design[f"{name}_scale_min"], design[f"{name}_scale_max"] = (
            float(scale["minimum"]),
            float(scale["maximum"]),
        )
        design[f"{name}_unit"] = scale["unit"] or None
    return design
