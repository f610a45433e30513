"""From files or a DataFrame to a checked study record."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from feargen.analysis.tables.checks import check_means, check_trials
from feargen.analysis.tables.codes import doubts
from feargen.analysis.tables.conversion import to_trials
from feargen.analysis.tables.formats import TABLE_SUFFIXES, open_sheet
from feargen.analysis.tables.gradient_table import to_means
from feargen.analysis.tables.layouts import header_names, is_gradient_table, recognise
from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.measures import declared_measures
from feargen.analysis.tables.order import join_files
from feargen.analysis.tables.pooling import join, separate_ids
from feargen.analysis.tables.provenance import input_file, rig_facts, without_private_text
from feargen.analysis.tables.record import FlowCount, StudyRecord
from feargen.analysis.tables.reshaping import name_parts, with_name_parts
from feargen.analysis.tables.roles import check_labels_found, roles_from_shocks
from feargen.analysis.tables.schema import COLUMNS, FILE, OPTIONAL_COLUMNS, ROW
from feargen.errors import FeargenError, name_some, note

if TYPE_CHECKING:
    from feargen.session_file import Session
    from feargen.study.rules import Person

_SESSION_SUFFIXES = (".h5", ".hdf5")


def input_paths(inputs: str | Path | Iterable[str | Path]) -> list[Path]:
    """The inputs as paths, each once."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not given:
        raise FeargenError("No input was given. Name session files, a folder of them, or a table.")
    return list({Path(path).resolve(): Path(path) for path in given}.values())


def tables_in(path: Path, pattern: str | None = None) -> list[Path]:
    """The tables of a folder that has no session files. Excel and macOS leave files of their own there."""
    inside = sorted(path.iterdir()) if path.is_dir() else []
    if any(file.suffix.lower() in _SESSION_SUFFIXES for file in inside):
        return []
    tables = [f for f in inside if f.suffix.lower() in TABLE_SUFFIXES and not f.name.startswith((".", "~$"))]
    fitting = [file for file in tables if not pattern or name_parts(pattern, file) is not None]
    if fitting and (others := [file.name for file in tables if file not in fitting]):
        note(
            f"{len(others)} file(s) do not fit the mapping's file_name, and were not read.", name_some(others)
        )
    return fitting or tables


def read_files(inputs: str | Path | Iterable[str | Path], mapping: Mapping, pool: bool) -> StudyRecord:
    tables, session_paths = [], []
    for path in input_paths(inputs):
        # Without a mapping, a folder of tables is more likely a folder of results, given by mistake.
        if mapping.name and (inside := tables_in(path, mapping.file_name)):
            tables += inside
        elif path.is_dir() or path.suffix.lower() in _SESSION_SUFFIXES:
            session_paths.append(path)
        else:
            tables.append(path)
    tables = input_paths(tables) if tables else []
    record = read_sources(tables, session_paths, mapping, pool)
    return replace(record, sources=[input_file(path, "table") for path in tables] + record.sources)


def read_sources(
    sources: list[Path] | list[pd.DataFrame], session_paths: list[Path], mapping: Mapping, pool: bool
) -> StudyRecord:
    named, applied = [], mapping
    for source in sources:
        sheet = open_sheet(source, header_names(mapping), mapping.sheet)
        if mapping.file_name and isinstance(source, Path) and not sheet.has(COLUMNS):
            sheet = with_name_parts(sheet, mapping.file_name)
        if len(sources) == 1 and not session_paths and is_gradient_table(sheet, mapping):
            return _of_means(to_means(sheet, mapping), mapping)
        sheet, applied = recognise(sheet, mapping)
        named.append((sheet.name, to_trials(sheet, applied)))
    kept: list[Session] = []
    people: list[Person] = []
    flow: list[FlowCount] = []
    if session_paths:
        # Tables need no HDF5 library, and its import would slow every fit.
        from feargen.analysis.tables.sessions import people_of, screened_sessions, session_trials

        screening = screened_sessions(session_paths)
        kept, people = screening.kept, people_of(screening.kept)
        flow = [
            FlowCount(step=step["step"], left_out=step["left_out"], remaining=step["remaining"])
            for step in screening.flow
        ]
    if not named and not kept:
        lost = "; ".join(f"{step['step']}: {step['left_out']}" for step in flow if step["left_out"])
        raise FeargenError(f"No trials are left to read ({lost}). See `feargen study status`.")
    brought = list(zip((name for name, _ in named), join_files(named, mapping), strict=True))
    brought += [
        (str(own[0].path), [(own[0].header.participant, s.header.session) for s in own]) for own in people
    ]
    renamings = iter(separate_ids(brought, pool))
    tables = [
        table.replace({"participant": new}) if (new := next(renamings)) else table for _, table in named
    ]
    sessions: dict[tuple[str, int], Session] = {}
    for own, new_ids in zip(people, renamings, strict=True):
        person = own[0].header.participant
        sessions |= {(new_ids.get(person, person), session.header.session): session for session in own}
    if sessions:
        tables.append(session_trials(sessions, screening.strata))
    return replace(
        _of_trials(join(tables, pool, mapping.learning_continues), applied),
        sessions={key: without_private_text(session) for key, session in sessions.items()},
        rigs=rig_facts(kept),
        flow=flow if len(flow) > 1 else [],
        sources=[input_file(session.path, "session") for session in kept],
        pooled=pool,
    )


def _of_trials(trials: pd.DataFrame, mapping: Mapping) -> StudyRecord:
    if mapping.roles_from_shocks:
        trials["role"] = roles_from_shocks(trials)
    elif FILE in trials:
        check_labels_found(trials, mapping)
    check_trials(trials, mapping)
    if FILE not in trials:
        return StudyRecord(trials)
    # A stated scale has already stopped any code beyond it.
    bounded = [name for name, measure in declared_measures(trials).items() if measure.scale]
    spare = trials.columns.drop([*COLUMNS, *OPTIONAL_COLUMNS, *bounded, FILE, ROW], errors="ignore")
    found = doubts(trials[trials[FILE].notna()], spare, mapping)
    return StudyRecord(trials.drop(columns=[FILE, ROW]), doubts=found, stated=list(mapping.outcomes))


def _of_means(means: pd.DataFrame, mapping: Mapping) -> StudyRecord:
    check_means(means, mapping)
    found = doubts(means, means.columns.drop(["participant", "d", "y", FILE, ROW]), mapping)
    return StudyRecord(pd.DataFrame(columns=list(COLUMNS)), means.drop(columns=[FILE, ROW]), doubts=found)
