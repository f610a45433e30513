"""What else is known about each person, joined by participant ID."""

from collections.abc import Container, Iterable
from pathlib import Path

import pandas as pd

from feargen.analysis.tables.codes import doubts
from feargen.analysis.tables.formats import open_sheet
from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.reshaping import merged
from feargen.analysis.tables.schema import FILE, ROW
from feargen.analysis.tables.sheet import Sheet
from feargen.errors import FeargenError, name_some, note

ID_NAMES = (
    *("participant", "participant_id", "subject", "subject_id", "subj", "sub", "subject_nr", "id", "pid"),
    *("pp", "ppn", "proefpersoon", "vp", "vpn", "proband", "code"),
)


def read_covariates(
    source: Path | pd.DataFrame, participants: Iterable[str], mapping: Mapping
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A row for each of the `participants` whom the table has, and the `doubts` about its columns.

    IDs match as text, in any letter case, so 007 is not 7. Columns of numbers are floats, the others text.
    """
    stated = mapping.covariates
    sheet = open_sheet(source, [stated.participant] if stated.participant else ID_NAMES, stated.sheet)
    sheet = sheet.read_by(None, [*mapping.missing, *stated.missing], mapping.missing_in)
    wanted = {str(person).casefold(): str(person) for person in participants}
    column = (
        merged(sheet, "the IDs", [stated.participant])[1] if stated.participant else id_column(sheet, wanted)
    )
    ids = pd.Index(sheet.with_codes([column]).participants(column))
    columns = {name: sheet.numbers_or_text(name) for name in sheet.others([column])}
    table = pd.DataFrame(columns, index=ids.map(str.casefold))
    copies = table.reset_index(names=[None]).duplicated().to_numpy()
    distinct = table.index[~copies]
    conflicting = table.index.isin(distinct[distinct.duplicated()])
    sheet.refuse(column, conflicting, "one person has rows with different values. Keep one row a person.")
    matched = _match(sheet, column, ids, wanted)
    people = pd.Index([wanted[key] for key in matched], name="participant")
    table = table.assign(**{FILE: sheet.short_name, ROW: sheet.cells.index})[~copies].loc[matched]
    found = doubts(
        table.assign(participant=people), columns.keys() - {"participant"}, mapping.only("real_values")
    )
    return table[list(columns)].set_axis(people), found


def _match(sheet: Sheet, column: str, ids: pd.Index, wanted: dict[str, str]) -> list[str]:
    present = set(ids.map(str.casefold))
    without_row = [person for key, person in wanted.items() if key not in present]
    without_trials = [person for person in ids.unique() if person.casefold() not in wanted]
    hint = ""
    if {person.lstrip("0") for person in without_row} & {person.lstrip("0") for person in without_trials}:
        hint = " Some differ only in leading zeros, which Excel drops unless the column is text."
    if len(without_row) == len(wanted):
        raise FeargenError(
            f"{sheet.name}, column '{column}', has none of the participants. "
            f"It has {name_some(without_trials, 5)}; the trials have {name_some(without_row, 5)}."
            f"{hint} Write the IDs alike in both."
        )
    if without_row:
        note(f"{sheet.short_name} has no row for participant {name_some(without_row, 40)}.{hint}")
    if without_trials:
        note(
            f"{sheet.short_name} has {len(without_trials)} ID(s) with no trials to analyse.",
            private=f"They are {name_some(without_trials, 40)}.",
        )
    return [key for key in wanted if key in present]


def id_column(sheet: Sheet, wanted: Container[str]) -> str:
    """Survey programs add an `id` of their own, whose numbers may well be those of other participants."""
    named = [column for name in ID_NAMES if (column := sheet.find(name))]
    matching = [
        column for column in named if any(id_.casefold() in wanted for id_ in sheet.distinct(column)[1])
    ]
    differ = len({tuple(sheet.keys(column)) for column in matching}) > 1
    if differ and matching[0] != sheet.find("participant"):
        raise FeargenError(
            f"{sheet.name}: each of the columns {name_some(matching)} could hold the participant IDs. "
            "Name the one that does 'participant'."
        )
    if named:
        return (matching or named)[0]
    raise FeargenError(
        f"{sheet.name} has no column of participant IDs. Its columns are {name_some(sheet.cells, 20)}. "
        "Name the one with the IDs 'participant'."
    )
