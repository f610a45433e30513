"""What else is known about each person, joined by participant ID."""

from collections.abc import Container, Iterable
from pathlib import Path

import pandas as pd

from feargen.analysis.tables.formats import open_sheet
from feargen.analysis.tables.sheet import Sheet
from feargen.errors import FeargenError, name_some, note

_ID_NAMES = (
    *("participant", "participant_id", "subject", "subject_id", "subj", "sub", "subject_nr", "id", "pid"),
    *("pp", "ppn", "proefpersoon", "vp", "vpn", "proband", "code"),
)


def read_covariates(path_or_frame: str | Path | pd.DataFrame, participants: Iterable[str]) -> pd.DataFrame:
    """Read a table with one row a person.

    Parameters
    ----------
    path_or_frame
        A CSV, TSV, xlsx or rds file, or a DataFrame, with a column such as `participant`, `subject` or `id`.
    participants
        The IDs of the trial table. They match as text, in any letter case, so 007 is not 7.

    Returns
    -------
    pandas.DataFrame
        Indexed by the matched participants, in their order. Columns of numbers are floats, the others text.
    """
    source = path_or_frame if isinstance(path_or_frame, pd.DataFrame) else Path(path_or_frame)
    sheet = open_sheet(source, _ID_NAMES)
    wanted = {str(person).casefold(): str(person) for person in participants}
    column = _id_column(sheet, wanted)
    ids = pd.Index(sheet.participants(column))
    table = pd.DataFrame(sheet.covariates([column]), index=ids.map(str.casefold))
    copies = table.reset_index(names=[None]).duplicated().to_numpy()
    sheet.refuse(
        column,
        table.index.isin(table.index[~copies][table.index[~copies].duplicated()]),
        "one person has rows with different values. Keep one row a person.",
    )
    matched = [key for key in wanted if key in table.index]
    without_row = [person for key, person in wanted.items() if key not in table.index]
    without_trials = [person for person in ids.unique() if person.casefold() not in wanted]
    lost_zeros = {person.lstrip("0") for person in without_row} & {
        person.lstrip("0") for person in without_trials
    }
    hint = " Some differ only in leading zeros, which Excel drops unless the column is text." * bool(
        lost_zeros
    )
    if not matched:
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
    return (
        table[~copies].loc[matched].set_axis(pd.Index([wanted[key] for key in matched], name="participant"))
    )


def _id_column(sheet: Sheet, wanted: Container[str]) -> str:
    """Survey programs add an `id` of their own, whose numbers may well be those of other participants."""
    named = [column for name in _ID_NAMES if (column := sheet.find(name))]
    matching = [
        column for column in named if any(id_.casefold() in wanted for id_ in sheet.distinct(column)[1])
    ]
    if len({tuple(sheet.keys(column)) for column in matching}) > 1 and matching[0] != sheet.find(
        "participant"
    ):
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
