"""The trials of session files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.tables.formats import TABLE_SUFFIXES
from feargen.analysis.tables.schema import MAX_PEOPLE
from feargen.errors import FeargenError, name_some, note
from feargen.session_file import Outcome, Session, TrialStatus, find_sessions
from feargen.study.caveats import caveats
from feargen.study.screening import NO_TRIALS, WITHDREW, Screening, read_sessions, screen

_COPIED = {
    "trial": ("number", np.int64),
    "phase": ("phase", str),
    "role": ("role", str),
    "physical": ("diameter_mm", float),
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
    if len(files) > MAX_PEOPLE:
        raise FeargenError(
            f"The input has {len(files):,} sessions, and the limit is {MAX_PEOPLE:,}. Give a part."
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
        f"{s.header.participant} ({s.ending}, {len(_shown(s))} of {len(s.trials)} trials)"
        for s in screening.kept
        if not s.finished
    ]
    if unfinished:
        note(f"Unfinished, and read as far as they got: {name_some(unfinished, 40)}.")
    if mock := [s.header.participant for s in screening.kept if s.mock_hardware and not s.header.simulated]:
        note(f"Run on mock hardware, which delivers no shock: {name_some(mock)}.")
    for text in caveats(screening.kept):
        note(text)
    return screening


def session_trials(sessions: Mapping[str, Session], strata: Mapping[Path, str | None]) -> pd.DataFrame:
    """A row for each trial that was shown, with the keys of `sessions` as participants."""
    shown = [_shown(session) for session in sessions.values()]

    def column(name: str) -> np.ndarray:
        return np.concatenate([trials[name] for trials in shown])

    people = pd.DataFrame([_person(id_, session, strata[session.path]) for id_, session in sessions.items()])
    table = people.dropna(axis="columns", how="all").take(np.repeat(people.index, list(map(len, shown))))
    return table.reset_index(drop=True).assign(
        **{ours: column(theirs).astype(kind) for ours, (theirs, kind) in _COPIED.items()},
        shock=shock_sent(column("shock_outcome")),
        **{name: column(name) for name in _MEASURED},
    )


def shock_sent(outcomes: np.ndarray) -> np.ndarray:
    """1, 0, or NaN where a crash or a failed write left it unknown."""
    return np.select(
        [outcomes == Outcome.SENT, np.isin(outcomes, [Outcome.NONE, Outcome.NOT_SENT])], [1, 0], np.nan
    )


def _check_folder(folder: Path) -> None:
    if find_sessions(folder):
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
    }
