"""Read any mix of inputs as one study record or trial table, and write that table."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from feargen.analysis.tables.conversion import to_trials
from feargen.analysis.tables.covariates import read_covariates
from feargen.analysis.tables.formats import open_sheet
from feargen.analysis.tables.frames import as_frame, record_of, with_history
from feargen.analysis.tables.gradient_table import to_means
from feargen.analysis.tables.layouts import header_names, is_gradient_table, recognise
from feargen.analysis.tables.mapping import Mapping, load_mapping
from feargen.analysis.tables.pooling import join, separate_ids
from feargen.analysis.tables.provenance import input_file, rig_facts, without_private_text
from feargen.analysis.tables.record import FlowCount, StudyRecord
from feargen.analysis.tables.schema import COLUMNS
from feargen.errors import FeargenError, collect_notes, keep_notes
from feargen.files import result_folder, write_table

if TYPE_CHECKING:
    from feargen.session_file import Session

type Table = str | Path | pd.DataFrame
type Source = Table | Iterable[str | Path] | StudyRecord


def read_record(
    inputs: Source,
    *,
    mapping: str | Path | None = None,
    pool: bool = False,
    covariates: Table | None = None,
    allow_means: bool = False,
) -> StudyRecord:
    """Read a study once, for any number of analyses.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`. A record is not read again.
    covariates
        A table with one row a person.
    allow_means
        Also take one table of `participant, d, y[, u]`.
    """
    with collect_notes() as notes:
        if isinstance(inputs, StudyRecord):
            record = inputs
            keep_notes(record.notes)
        elif isinstance(inputs, pd.DataFrame):
            before = record_of(inputs)
            keep_notes(before.notes if before else ())
            now = _read([inputs], [], load_mapping(mapping), pool or bool(before and before.pooled))
            record = with_history(now, before)
        else:
            record = _read_files(inputs, mapping, pool)
        if record.means is not None and not allow_means:
            raise FeargenError(
                "The input holds one gradient a person (participant, d, y), not trials. "
                "Give it on its own to `feargen gradients`; other commands need one row a trial."
            )
        if covariates is not None:
            record = replace(record, people=read_covariates(covariates, record.participants))
            if not isinstance(covariates, pd.DataFrame):
                record = replace(
                    record, sources=[*record.sources, input_file(Path(covariates), "covariates")]
                )
    return replace(record, notes=notes)


def read_trials(inputs: Source, *, mapping: str | Path | None = None, pool: bool = False) -> pd.DataFrame:
    """Read sessions and tables as one table with a row for every trial.

    Parameters
    ----------
    inputs
        Session files, folders of them and tables (CSV, TSV, xlsx, rds), or a DataFrame. A trial table is
        checked again and comes back unchanged.
    mapping
        A TOML file that says how to read a table in a layout of your own.
    pool
        Allow different protocols, simulated beside real sessions, or two sessions of one person.

    Returns
    -------
    pandas.DataFrame
        The columns of `COLUMNS`, then any others, ordered by participant and trial. It has one rating scale
        and one span, and `attrs["notes"]`. It remembers its exclusions and procedure for a report's Methods,
        also after `merge`, `assign` or a choice of rows.

    Raises
    ------
    FeargenError
        Naming the file and row that cannot be read, or the sources that do not belong together.
    """
    return as_frame(read_record(inputs, mapping=mapping, pool=pool))


def write_trials(
    inputs: Source, out: str | Path, *, mapping: str | Path | None = None, pool: bool = False
) -> pd.DataFrame:
    """Write the table of `read_trials` to the CSV file `out`, from which it reads back identical."""
    out = Path(out)
    if out.suffix.lower() != ".csv":
        raise FeargenError(f"The trial table is a CSV file. Give a name that ends in .csv, not {out}.")
    table = read_trials(inputs, mapping=mapping, pool=pool)
    people = table["participant"].unique()
    with result_folder(out.parent, out.name, expected=[out.name], participants=people) as scratch:
        write_table(table, scratch / out.name)
    return table


def input_paths(inputs: str | Path | Iterable[str | Path]) -> list[Path]:
    """The inputs as paths, each once."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not given:
        raise FeargenError("No input was given. Name session files, a folder of them, or a table.")
    return list({Path(path).resolve(): Path(path) for path in given}.values())


def _read_files(
    inputs: str | Path | Iterable[str | Path], mapping: str | Path | None, pool: bool
) -> StudyRecord:
    paths = input_paths(inputs)
    session_paths = [path for path in paths if path.is_dir() or path.suffix.lower() in (".h5", ".hdf5")]
    tables = [path for path in paths if path not in session_paths]
    record = _read(tables, session_paths, load_mapping(mapping), pool)
    sources = [input_file(path, "table") for path in tables] + record.sources
    return replace(record, sources=sources + ([input_file(Path(mapping), "mapping")] if mapping else []))


def _read(
    sources: list[Path] | list[pd.DataFrame], session_paths: list[Path], mapping: Mapping, pool: bool
) -> StudyRecord:
    named = []
    for source in sources:
        sheet = open_sheet(source, header_names(mapping), mapping.sheet)
        if len(sources) == 1 and not session_paths and is_gradient_table(sheet, mapping):
            return StudyRecord(pd.DataFrame(columns=list(COLUMNS)), means=to_means(sheet, mapping))
        named.append((sheet.name, to_trials(*recognise(sheet, mapping))))
    kept: list[Session] = []
    flow: list[FlowCount] = []
    if session_paths:
        # Tables need no HDF5 library, and its import would slow every fit.
        from feargen.analysis.tables.sessions import people_of, screened_sessions, session_trials

        screening = screened_sessions(session_paths)
        kept = screening.kept
        flow = [
            FlowCount(step=step["step"], left_out=step["left_out"], remaining=step["remaining"])
            for step in screening.flow
        ]
    if not named and not kept:
        lost = "; ".join(f"{step['step']}: {step['left_out']}" for step in flow if step["left_out"])
        raise FeargenError(f"No trials are left to read ({lost}). See `feargen study status`.")
    people = [(name, table["participant"].unique().tolist()) for name, table in named]
    grouped = people_of(kept) if kept else []
    people += [(str(person[0].path), [person[0].header.participant]) for person in grouped]
    renamings = iter(separate_ids(people, pool))
    tables = [table.replace({"participant": next(renamings)}) for _, table in named]
    sessions = {
        (
            renamed.get(person[0].header.participant, person[0].header.participant),
            session.header.session,
        ): session
        for person, renamed in zip(grouped, renamings, strict=True)
        for session in person
    }
    if sessions:
        tables.append(session_trials(sessions, screening.strata))
    return StudyRecord(
        join(tables, pool),
        sessions={key: without_private_text(session) for key, session in sessions.items()},
        rigs=rig_facts(kept),
        flow=flow if len(flow) > 1 else [],
        sources=[input_file(session.path, "session") for session in kept],
        pooled=pool,
    )
