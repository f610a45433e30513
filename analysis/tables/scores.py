"""Further outcomes, such as startle or skin conductance, joined to the trials from a table of their own."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.tables.codes import doubts
from feargen.analysis.tables.covariates import ID_NAMES, id_column
from feargen.analysis.tables.formats import open_sheet
from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.measures import companions
from feargen.analysis.tables.record import StudyRecord
from feargen.analysis.tables.schema import COLUMNS, FILE, KEY, OPTIONAL_COLUMNS, ROW
from feargen.analysis.tables.sheet import Sheet
from feargen.analysis.tables.spelling import label_key, name_key
from feargen.errors import FeargenError, name_some, note

_CHECKED = ("stimulus", "role", "phase")


def with_scores(record: StudyRecord, source: Path | pd.DataFrame, mapping: Mapping) -> StudyRecord:
    """Scores of people who are not in the record, such as those who were excluded, drop out."""
    if record.means is not None:
        raise FeargenError("Scores are joined by trial, and a table of participant, d, y has no trials.")
    trials = record.trials
    sheet = open_sheet(source, [*ID_NAMES, *KEY]).read_by(
        mapping.decimal, mapping.missing, mapping.missing_in
    )
    sheet, at, keys = _matched(sheet, trials, mapping)
    _check_same_trials(sheet, trials.iloc[at])
    taken = [
        *COLUMNS,
        *OPTIONAL_COLUMNS,
        *mapping.column_names(),
        *trials.columns.drop(record.stated, errors="ignore"),
    ]
    known = set(map(name_key, taken)) - {name_key(c) for name in record.stated for c in companions(name)}
    read = {c: sheet.numbers_or_text(c) for c in sheet.others(keys) if name_key(c) not in known}
    table = pd.DataFrame(read, index=at)
    described = [column for column in table if any(other in table for other in companions(column))]
    numbers = [c for c in table.select_dtypes("number") if not table[c].equals(trials["physical"].iloc[at])]
    located = table.assign(
        participant=trials["participant"], **{FILE: sheet.short_name, ROW: sheet.cells.index}
    )
    found = doubts(located, list(table), mapping)
    # A column of scores with a word in it is text, and must not vanish without a word.
    mistyped = [
        c
        for c in table.columns.drop(numbers)
        if c in found and np.isfinite(sheet.try_numbers(c)[0]).mean() > 0.5
    ]
    if not numbers and not mistyped:
        raise FeargenError(
            f"{sheet.name} has no column of numbers that the trials lack. Its columns are "
            f"{name_some(sheet.cells, 20)}. Give the outcome a name of its own, such as scr."
        )
    outcomes = described or [*numbers, *mistyped]
    joined = {}
    for column in dict.fromkeys(
        [*numbers, *mistyped, *(c for name in outcomes for c in companions(name) if c in table)]
    ):
        joined[column] = table[column].reindex(trials.index)
        if column in trials:  # An earlier file had it for other people.
            if (joined[column].notna() & trials[column].notna()).any():
                raise FeargenError(
                    f"{sheet.name} has '{column}' for trials that an earlier file has it for. Rename one."
                )
            joined[column] = joined[column].fillna(trials[column])
    return replace(
        record,
        trials=trials.assign(**joined),
        stated=list(dict.fromkeys([*record.stated, *outcomes])),
        doubts={**record.doubts, **{column: found[column] for column in joined if column in found}},
    )


def _matched(sheet: Sheet, trials: pd.DataFrame, mapping: Mapping) -> tuple[Sheet, np.ndarray, list[str]]:
    """The rows that have a trial, the position of each in `trials`, and the columns that gave it."""
    ids = trials["participant"].str.casefold()
    person, session, trial = (
        next(filter(None, map(sheet.find, [*mapping.columns.get(ours, [])[-1:], ours])), None) for ours in KEY
    )
    person = person or id_column(sheet, set(ids.unique()))
    if not trial or (not session and trials["session"].nunique() > 1):
        lacking = "session" if trial else "trial"
        raise FeargenError(f"{sheet.name} has no column '{lacking}', by which scores are joined. Add it.")
    plain = sheet.read_by(mapping.decimal)
    sessions = np.full(len(sheet.cells), trials["session"].iloc[0])
    if session:
        sessions = plain.session_numbers(session, mapping.sessions)
    theirs = pd.MultiIndex.from_arrays(
        [
            pd.Series(sheet.participants(person)).str.casefold(),
            sessions,
            plain.whole_numbers(trial, "a trial's number"),
        ]
    )
    sheet.refuse(trial, theirs.duplicated(), "this person has that trial twice. Keep one row a trial.")
    at = pd.MultiIndex.from_arrays([ids, trials["session"], trials["trial"]]).get_indexer(theirs)
    if (at < 0).all():
        raise FeargenError(
            f"{sheet.name} has none of the trials. It has participant {name_some(theirs.unique(0), 5)}; the "
            f"trials have {name_some(trials['participant'].unique(), 5)}. Write IDs and trial numbers alike "
            "in both."
        )
    _check_numbering(sheet, trials, theirs, at)
    if len(without := trials["participant"][~ids.isin(theirs[at >= 0].unique(0))].unique()):
        note(f"{sheet.short_name} has no scores of participant {name_some(without, 40)}.")
    if (at < 0).any():
        who = name_some(pd.unique(sheet.participants(person)[at < 0]), 40)
        note(
            f"{sheet.short_name} has {(at < 0).sum()} row(s) without a trial to analyse.",
            private=f"Of: {who}.",
        )
    return sheet.only(at >= 0), at[at >= 0], [column for column in (person, session, trial) if column]


def _check_numbering(sheet: Sheet, trials: pd.DataFrame, theirs: pd.MultiIndex, at: np.ndarray) -> None:
    """Scores that count from 0, or from 1 within a later phase, would be joined to other trials."""
    has_score = pd.Series(trials.index.isin(at), index=trials.index)
    scored = trials["participant"].isin(trials["participant"][has_score])
    sittings = has_score[scored].groupby([trials["participant"], trials["session"]])
    if sittings.last().mean() > 0.5:
        return
    phases = has_score[scored].groupby(trials["phase"], sort=False).agg(["sum", "size"])
    remedy = "Number them as in the table of `feargen trials`."
    if 0 in theirs.unique(2) and trials["trial"].min() > 0:
        raise FeargenError(f"{sheet.name} counts its trials from 0, and the trials count from 1. {remedy}")
    fits_later = phases.index[1:][np.isclose(phases["size"].iloc[1:], has_score.sum(), rtol=0.05)]
    if len(fits_later) and sittings.first().mean() > 0.5 and not any(map(sheet.find, _CHECKED)):
        raise FeargenError(
            f"{sheet.name} has as many trials as the phase {fits_later[0]}, but their numbers are those of "
            f"the first trials of a session. {remedy} If they are right, add that table's column `phase`."
        )
    counts = (f"{got} of {size} in {phase}" for phase, got, size in phases.itertuples())
    note(f"{sheet.short_name} has scores for only some trials: {name_some(counts)}.")


def _check_same_trials(sheet: Sheet, trials: pd.DataFrame) -> None:
    """Scores of another study, or numbered from another trial, would be joined without a fault."""
    for ours in _CHECKED:
        if ours in trials and (column := sheet.find(ours)):
            expected, found = trials[ours].fillna("").map(label_key).to_numpy(), sheet.keys(column)
            comparable = np.isin(found, list(set(expected) - {""}))
            sheet.refuse(
                column,
                comparable & (found != expected),
                f"that trial had another {ours}. Check that these are the scores of this study, and that "
                "both tables number the trials alike.",
            )
