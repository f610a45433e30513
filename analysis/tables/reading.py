"""From files or a DataFrame to a checked study record."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from feargen.analysis.tables.checks import check_trials
from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.pooling import join, separate_ids
from feargen.analysis.tables.provenance import counts_only, without_private_text
from feargen.analysis.tables.record import FlowCount, InputFile, StudyRecord
from feargen.analysis.tables.schema import FILE, ROW, SESSION_SUFFIXES
from feargen.errors import FeargenError
from feargen.records import ACQUISITION

if TYPE_CHECKING:
    from feargen.session_file import Session
    from feargen.study.rules import Person


def input_paths(inputs: str | Path | Iterable[str | Path]) -> list[Path]:
    """The inputs as paths, each once."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not given:
        raise FeargenError("No input was given. Name session files, a folder of them, or a table.")
    return list({Path(path).resolve(): Path(path) for path in given}.values())


def read_files(inputs: str | Path | Iterable[str | Path], mapping: Mapping, pool: bool) -> StudyRecord:
    paths = input_paths(inputs)
    # Without a mapping, a folder of tables is more likely a folder of results, given by mistake.
    if mapping.name:
        from feargen.analysis.tables.table_files import tables_in

        paths = input_paths(file for path in paths for file in tables_in(path, mapping.file_name) or [path])
    session_paths = [path for path in paths if path.is_dir() or path.suffix.lower() in SESSION_SUFFIXES]
    tables = [path for path in paths if not path.is_dir() and path.suffix.lower() not in SESSION_SUFFIXES]
    record = read_sources(tables, session_paths, mapping, pool)
    return replace(record, sources=[InputFile(path.name, "table") for path in tables] + record.sources)


def read_sources(
    sources: list[Path] | list[pd.DataFrame], session_paths: list[Path], mapping: Mapping, pool: bool
) -> StudyRecord:
    """Tables and session files each import only the code that reads them, which is slow to load."""
    named: list[tuple[str, pd.DataFrame]] = []
    brought = []
    if sources:
        from feargen.analysis.tables import conversion, layouts, order, table_files

        for source in sources:
            sheet = table_files.open_table(source, mapping)
            if len(sources) == 1 and not session_paths and layouts.is_gradient_table(sheet, mapping):
                return table_files.means_record(sheet, mapping)
            sheet, applied = layouts.recognise(sheet, mapping)
            named.append((sheet.name, conversion.to_trials(sheet, applied)))
        brought = order.join_files(named, mapping)
    kept: list[Session] = []
    people: list[Person] = []
    flow: list[FlowCount] = []
    if session_paths:
        from feargen.analysis.tables.sessions import people_of, screened_sessions, session_trials

        screening = screened_sessions(session_paths)
        kept, people, flow = screening.kept, people_of(screening.kept), counts_only(screening.flow)
    if not named and not kept:
        lost = "; ".join(f"{step['step']}: {step['left_out']}" for step in flow if step["left_out"])
        raise FeargenError(f"No trials are left to read ({lost}). See `feargen study status`.")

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
    trials = join(tables, pool, mapping.learning_continues)

    doubts = {}
    if len(named) > 1:
        table_files.note_absent_phases(trials)
    if named:
        table_files.settle_roles(trials, applied)
        doubts = table_files.check_codes(trials, applied)
    planned = any(s.trials["shock_planned"][s.trials["phase"] == ACQUISITION].any() for s in kept)
    check_trials(trials, mapping, planned)
    return StudyRecord(
        trials.drop(columns=[FILE, ROW], errors="ignore"),
        sessions={key: without_private_text(session) for key, session in sessions.items()},
        flow=flow,
        sources=[InputFile(session.path.name, "session") for session in kept],
        pooled=pool,
        doubts=doubts,
        stated=[name for name in mapping.outcomes if name in trials],
    )
