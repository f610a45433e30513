"""Read any mix of inputs as one study record or trial table, and write that table."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from feargen.analysis.tables.frames import as_frame, record_of, with_history
from feargen.analysis.tables.mapping import load_mapping
from feargen.analysis.tables.reading import read_files, read_sources
from feargen.analysis.tables.record import InputFile, StudyRecord
from feargen.analysis.tables.schema import HOLDS_NO_TRIALS
from feargen.errors import FeargenError, collect_notes, keep_notes
from feargen.files import result_folder, write_table

type Table = str | Path | pd.DataFrame
type Source = Table | Iterable[str | Path] | StudyRecord

_STILL_TRUE = ("meant", "real_values", "missing", "missing_in", "covariates")


def read_record(
    inputs: Source,
    *,
    mapping: str | Path | None = None,
    pool: bool = False,
    covariates: Table | None = None,
    scores: Table | Iterable[Table] | None = None,
    allow_means: bool = False,
) -> StudyRecord:
    """Read a study once, for any number of analyses.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`. A record is not read again.
    covariates
        A table with one row a person.
    scores
        Tables of further outcomes with one row a trial, such as the `scores.csv` of `feargen score`.
    allow_means
        Also take one table of `participant, d, y[, u]`.
    """
    with collect_notes() as notes:
        record = _read_inputs(inputs, mapping, pool)
        if record.means is not None and not allow_means:
            raise FeargenError(f"The input {HOLDS_NO_TRIALS}")
        sources = list(record.sources)
        for table in [scores] if isinstance(scores, str | Path | pd.DataFrame) else scores or []:
            from feargen.analysis.tables.scores import with_scores

            record = with_scores(record, _table(table), record.mapping)
            if not isinstance(table, pd.DataFrame):
                sources.append(InputFile(Path(table).name, "scores"))
        if covariates is not None:
            from feargen.analysis.tables.covariates import read_covariates

            people, doubts = read_covariates(_table(covariates), record.participants, record.mapping)
            earlier = {column: text for column, text in record.doubts.items() if column not in people}
            record = replace(record, people=people, doubts=earlier | doubts)
            if not isinstance(covariates, pd.DataFrame):
                sources.append(InputFile(Path(covariates).name, "covariates"))
    return replace(record, notes=notes, sources=list(dict.fromkeys(sources)))


def _table(table: Table) -> Path | pd.DataFrame:
    return table if isinstance(table, pd.DataFrame) else Path(table)


def _read_inputs(inputs: Source, mapping_file: str | Path | None, pool: bool) -> StudyRecord:
    mapping = load_mapping(mapping_file)
    before = inputs if isinstance(inputs, StudyRecord) else record_of(inputs)
    if before:
        keep_notes(before.notes)
        # What was said of the data still holds, and what was converted must not be converted again.
        mapping = mapping.over(before.mapping.only(*_STILL_TRUE))
    if isinstance(inputs, StudyRecord):
        record, mapping = inputs, mapping if mapping_file else inputs.mapping
    elif isinstance(inputs, pd.DataFrame):
        pool = pool or (before is not None and before.pooled)
        record = with_history(read_sources([inputs], [], mapping, pool), before)
    else:
        record = read_files(inputs, mapping, pool)
    stated = [InputFile(Path(mapping_file).name, "mapping")] if mapping_file else []
    return replace(record, mapping=mapping, sources=record.sources + stated)


def read_trials(
    inputs: Source,
    *,
    mapping: str | Path | None = None,
    pool: bool = False,
    scores: Table | Iterable[Table] | None = None,
) -> pd.DataFrame:
    """Read sessions and tables as one table with a row for every trial.

    Parameters
    ----------
    inputs
        Session files, folders of them and tables (CSV, TSV, xlsx, rds, sav), or a DataFrame. A trial table is
        checked again and comes back unchanged.
    mapping
        A TOML file that says how to read a table in a layout of your own.
    pool
        Allow different protocols, simulated beside real sessions, or one person's session twice.
    scores
        Tables of further outcomes, which are joined by participant, session and trial.

    Returns
    -------
    pandas.DataFrame
        The columns of `COLUMNS`, then any others, ordered by participant, session and trial. It has one
        rating scale and one span, and `attrs["notes"]`. It remembers its exclusions and procedure for a
        report's Methods, also after `merge`, `assign` or a choice of rows.

    Raises
    ------
    FeargenError
        Naming the file and row that cannot be read, the sources that do not belong together, or what
        makes no sense in the data, such as a shocked CS-.
    """
    return as_frame(read_record(inputs, mapping=mapping, pool=pool, scores=scores))


def write_trials(
    inputs: Source,
    out: str | Path,
    *,
    mapping: str | Path | None = None,
    pool: bool = False,
    scores: Table | Iterable[Table] | None = None,
) -> pd.DataFrame:
    """Write the table of `read_trials` to the CSV file `out`, from which it reads back identical."""
    out = Path(out)
    if out.suffix.lower() != ".csv":
        raise FeargenError(f"The trial table is a CSV file. Give a name that ends in .csv, not {out}.")
    table = read_trials(inputs, mapping=mapping, pool=pool, scores=scores)
    people = table["participant"].unique()
    with result_folder(out.parent, out.name, expected=[out.name], participants=people) as scratch:
        write_table(table, scratch / out.name)
    return table
