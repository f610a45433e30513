"""Open a CSV, TSV, xlsx, rds or sav file, or take a DataFrame, and find the table in it."""

import csv
import io
import warnings
import zipfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.tables.schema import MAX_COLUMNS, MAX_FILE_MB, MAX_ROWS
from feargen.analysis.tables.sheet import Sheet
from feargen.analysis.tables.spelling import cell_text, name_key
from feargen.errors import FeargenError, name_some, note
from feargen.files import unguard_text
from feargen.text_files import check_file, read_text

_OTHER_FORMATS = (".xls", ".ods", ".numbers", ".dta", ".mat", ".rdata", ".rda", ".zip", ".gz", ".pdf")
_SUMMARIES = ("total", "mean", "average", "totaal", "gemiddelde", "summe", "gesamt", "mittelwert", "moyenne")
_HEADER_WITHIN_ROWS = 50
_XML_BYTES_PER_CSV_BYTE = 5


def open_sheet(
    source: Path | pd.DataFrame,
    expected: Iterable[str],
    worksheet: str | None = None,
) -> Sheet:
    """Read a table. Its header is the row that holds the most of the `expected` names."""
    if isinstance(source, pd.DataFrame):
        return _from_frame("The data frame", source)
    check_file(source, MAX_FILE_MB)
    names = {name_key(name) for name in expected}
    match source.suffix.lower():
        case ".rds":
            return _from_rds(source)
        case ".sav" | ".zsav":
            return _from_spss(source)
        case ".xlsx" | ".xlsm":
            rows, separator = _workbook_rows(source, names, worksheet), None
        case suffix if suffix in _OTHER_FORMATS:
            raise FeargenError(f"{source} is in a format that feargen does not read. Save it as CSV or xlsx.")
        case _:
            rows, separator = _text_rows(source, names)
    (_, width), start = _find_header(rows, names)
    if not width:
        raise FeargenError(f"{source} is empty.")
    return _with_rows(Sheet(str(source), _cells(str(source), rows, start), separator))


def _check_limit(name: str, size: float, most: int, unit: str) -> None:
    if size > most:
        raise FeargenError(f"{name} is over the limit of {most:,} {unit}. Save only the part that you need.")


def _from_frame(name: str, frame: pd.DataFrame) -> Sheet:
    _check_limit(name, len(frame), MAX_ROWS, "rows")
    cells = pd.DataFrame(frame).reset_index(
        drop=not any(n is not None and n not in frame for n in frame.index.names)
    )
    cells.attrs = {}
    cells.index = pd.RangeIndex(1, len(cells) + 1)
    cells.columns = [cell_text(column) for column in cells.columns]
    return _with_rows(Sheet(name, cells.dropna(how="all")))


def _from_rds(path: Path) -> Sheet:
    import rdata

    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of classes such as tibble, and reads them.
            frame = rdata.read_rds(path)
    except Exception as error:  # The parser has no error type of its own.
        raise FeargenError(f"{path} is damaged or is not an rds file. Save it again with saveRDS.") from error
    if not isinstance(frame, pd.DataFrame):
        raise FeargenError(f"{path} holds no data frame. Save one data frame with saveRDS.")
    return _from_frame(str(path), frame)


def _from_spss(path: Path) -> Sheet:
    """Values that the file declares missing are empty, and a variable of labelled groups has its labels."""
    import pyreadstat

    try:
        with path.open("rb") as file:
            frame, about = pyreadstat.read_sav(file, row_limit=MAX_ROWS + 1)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise FeargenError(
            f"{path} is damaged or is not an SPSS file. Save it again as sav or CSV."
        ) from error
    _check_limit(str(path), frame.shape[1], MAX_COLUMNS, "columns")
    codes, ordered = {}, set()
    for column, labels in about.variable_value_labels.items():
        values = set(frame[column].dropna())
        if values <= labels.keys() and len(set(labels.values())) == len(labels):
            frame[column] = frame[column].map(labels)
            codes[column] = {label: code for code, label in labels.items()}
            if about.variable_measure.get(column) in ("ordinal", "scale") and len(values) > 2:
                ordered.add(column)
    return replace(_from_frame(str(path), frame), codes=codes, ordered=frozenset(ordered))


def _text_rows(path: Path, names: Collection[str]) -> tuple[list[list[Any]], str]:
    text = read_text(path).removesuffix("\x1a")
    _check_limit(str(path), text.count("\n") - _HEADER_WITHIN_ROWS, MAX_ROWS, "rows")
    lines = list(io.StringIO(text))

    def split(lines: list[str], separator: str) -> Any:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    rows: list[list[str]] = []
    try:
        top = lines[:_HEADER_WITHIN_ROWS]
        separator = max(",;\t|", key=lambda mark: _find_header(list(split(top, mark)), names)[0])
        rows.extend(split(lines, separator))
    except csv.Error as error:
        raise FeargenError(
            f"{path}, row {len(rows) + 1}: a cell does not end. Look for a quotation mark that is not closed."
        ) from error
    if len(rows) < len(lines):
        _check_quotes(path, rows, separator)
    if "'" in text:
        rows = [[unguard_text(cell) for cell in row] for row in rows]
    return rows, separator


def _check_quotes(path: Path, rows: list[list[str]], separator: str) -> None:
    """A stray quotation mark makes one cell of all the rows up to the next one."""
    for number, row in enumerate(rows, start=1):
        if any("\n" in cell and cell.count(separator) >= max(len(row) - 1, 1) for cell in row):
            raise FeargenError(f"{path}, row {number}: a quotation mark is not closed. Close or remove it.")


def _workbook_rows(path: Path, names: Collection[str], worksheet: str | None) -> list[list[Any]]:
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # Of styles that it drops.
            unpacked_mb = sum(part.file_size for part in zipfile.ZipFile(file).infolist()) / 1e6
            _check_limit(str(path), unpacked_mb, MAX_FILE_MB * _XML_BYTES_PER_CSV_BYTE, "MB when unpacked")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            rows = _worksheet_rows(_choose_worksheet(path, book.worksheets, names, worksheet), None)
    except (FeargenError, PermissionError):
        raise
    except Exception as error:  # The zip, XML and workbook layers each raise their own.
        raise FeargenError(
            f"{path} is damaged, has a password, or is not a workbook. Save it again as xlsx or CSV."
        ) from error
    width = max(map(len, rows), default=0)
    _check_limit(str(path), width, MAX_COLUMNS, "columns")
    return [row + [""] * (width - len(row)) if row else row for row in rows]


def _choose_worksheet(path: Path, sheets: list[Any], names: Collection[str], title: str | None) -> Any:
    if title is not None:
        chosen = [sheet for sheet in sheets if name_key(sheet.title) == name_key(title)]
        if not chosen:
            raise FeargenError(f"{path} has no sheet '{title}'. It has {name_some(s.title for s in sheets)}.")
        return chosen[0]
    scores = {
        sheet: _find_header(_worksheet_rows(sheet, _HEADER_WITHIN_ROWS), names)[0]
        for sheet in sheets
        if sheet.sheet_state == "visible"
    }
    best = max(scores, key=scores.__getitem__)
    alike = [sheet.title for sheet, (named, _) in scores.items() if named == scores[best][0] > 0]
    if len(alike) > 1:
        raise FeargenError(
            f"{path} has a table on each of the sheets {name_some(alike)}. Name the one you mean in a "
            f'mapping file: sheet = "{alike[0]}" at its top for trials, or under [covariates] for covariates.'
        )
    return best


def _worksheet_rows(sheet: Any, most: int | None) -> list[list[Any]]:
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut rows off.
    return [[_shown(cell) for cell in row] for row in islice(sheet.iter_rows(), most)]


def _shown(cell: Any) -> Any:
    """A cell's value. Excel stores an ID that it shows as 007 as the number 7 with the format 000."""
    value = cell.value
    if type(value) is int and len(form := cell.number_format) > 1 and not form.strip("0"):
        return str(value).zfill(len(form))
    return "" if value is None else str(value) if isinstance(value, bool) else unguard_text(value)


def _filled(row: Sequence[Any]) -> list[Any]:
    return [cell for cell in row if not isinstance(cell, str) or cell.strip()]


def _find_header(rows: Sequence[Sequence[Any]], names: Collection[str]) -> tuple[tuple[int, int], int]:
    """The score and position of the first row with the most expected names, then the most cells."""
    tops = [_filled(row) for row in rows[:_HEADER_WITHIN_ROWS]]
    scores = [(len({name_key(c) for c in row[:MAX_COLUMNS]}.intersection(names)), len(row)) for row in tops]
    best = max(scores, default=(0, 0))
    return best, scores.index(best) if scores else 0


def _cells(name: str, rows: list[list[Any]], start: int) -> pd.DataFrame:
    """What stands below the header on row `start`, without empty rows and repeats of the header."""
    header = rows[start]
    _check_limit(name, len(header), MAX_COLUMNS, "columns")
    body = {
        number: row
        for number, row in enumerate(rows[start + 1 :], start=start + 2)
        if row and (str(row[0]).strip() or _filled(row)) and row != header
    }
    footer = []
    while body and _is_footer(body[next(reversed(body))], header):
        footer.append(body.popitem()[0])
    if footer:
        skipped = name_some(reversed(footer))
        note(f"{Path(name).name}: skipped a remark or total below the table, on row {skipped}.")
    _square(name, header, body)
    cells = pd.DataFrame(
        np.array(list(body.values()), dtype=object).reshape(-1, len(header)),
        index=list(body),
        columns=[cell_text(cell) for cell in header],
        dtype=object,
    )
    return cells.loc[:, cells.columns != ""]


def _is_footer(row: list[Any], header: list[Any]) -> bool:
    first, *more = _filled(row)
    return name_key(first).removesuffix(":") in _SUMMARIES or (not more and len(_filled(header)) > 2)


def _square(name: str, header: list[Any], body: dict[int, list[Any]]) -> None:
    """Give each row the header's length, if the difference is only empty cells at its end."""
    width = len(header)
    uneven = {number: row for number, row in body.items() if len(row) != width}
    # A program that leaves out trailing empty cells does so on every row.
    keeps_empty_ends = (
        uneven and header[-1] and any(len(row) == width and row[-1] == "" for row in body.values())
    )
    is_cut_off = len(uneven) == 1 and next(reversed(body)) in uneven
    for number, row in uneven.items():
        if _filled(row[width:]) or (len(row) < width and (keeps_empty_ends or is_cut_off)):
            raise FeargenError(
                f"{name}, row {number} has {len(row)} cells, but the header has {width}. Look for a cell "
                "that is left out, or one that holds the separator and is not in quotation marks."
            )
        body[number] = (row + [""] * width)[:width]


def _with_rows(sheet: Sheet) -> Sheet:
    if not len(sheet.cells):
        raise FeargenError(f"{sheet.name} has no rows of data.")
    return sheet
