"""Delimited text: a row of names, perhaps a row of units, and then a row for each sample."""

import csv
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.physiology.formats.time_stamps import steady
from feargen.analysis.physiology.recording import Channel, Marker, Recording
from feargen.analysis.tables.spelling import MISSING, number
from feargen.errors import FeargenError

_HEADER_WITHIN_ROWS = 200
_ROWS_AT_ONCE = 200_000
_NAME_AND_UNIT = re.compile(r"(.+?)\s*(?:[(\[](.*)[)\]]|[_ ]([uµμmn]?[VS]|ms|sec|min))", re.IGNORECASE)
_TIME = re.compile(r"t|time.*|(milli)?sec(ond)?s?|ms|min(utes)?", re.IGNORECASE)
_SECONDS = {"ms": 1e-3, "msec": 1e-3, "millisec": 1e-3, "milliseconds": 1e-3, "min": 60, "minutes": 60}


@dataclass(frozen=True)
class _Layout:
    encoding: str
    separator: str
    decimal: str
    first_row: int
    labels: list[tuple[str, str]]


def read(path: Path, rate_hz: float | None) -> Recording:
    layout = _layout(path)
    clock = next((index for index, (name, _) in enumerate(layout.labels) if _TIME.fullmatch(name)), None)
    columns, words = _columns(path, layout, clock)
    length, times_s = len(columns[0]), None
    if clock is not None and not np.isnan(columns[clock]).any():
        name, unit = layout.labels[clock]
        columns[clock] -= columns[clock][0]
        columns[clock] *= _SECONDS.get((unit or name).lower(), 1)
        times_s, rate_hz = _timing(columns[clock])
    elif rate_hz is None:
        raise FeargenError(
            f"{path} has no column with each row's time in seconds, so its sampling rate is unknown. "
            "Name that column time, or give rate_hz under [recording] in scoring.toml."
        )
    channels = [
        Channel(name, unit, rate_hz, length, partial(np.array, columns[index]), times_s)
        for index, (name, unit) in enumerate(layout.labels)
        if index != clock and not np.isnan(columns[index]).all()
    ]
    markers = [Marker(row / rate_hz if times_s is None else float(times_s[row]), word) for row, word in words]
    return Recording(path, channels, markers)


def _timing(stamps_s: np.ndarray) -> tuple[np.ndarray | None, float]:
    """The rate, and the times unless they are even to within a rounding to milliseconds."""
    if not stamps_s[-1] > 0:
        raise ValueError("its times do not rise")
    step_s = stamps_s[-1] / (len(stamps_s) - 1)
    some = np.arange(0, len(stamps_s), 97)
    if np.abs(stamps_s[some] - some * step_s).max() <= 0.0011:
        return None, round(1 / step_s, 4)
    rate_hz = steady(stamps_s)
    return stamps_s - stamps_s.min(), rate_hz


def _columns(
    path: Path, layout: _Layout, clock: int | None
) -> tuple[list[np.ndarray], list[tuple[int, str]]]:
    """Each column's numbers, and the rows that hold a word, which is a marker."""
    count = len(layout.labels)
    with path.open(encoding=layout.encoding, errors="replace") as file:
        most_rows = 1 + sum(text.count("\n") for text in iter(partial(file.read, 2**20), ""))
    columns = [np.empty(most_rows, float if index == clock else np.float32) for index in range(count)]
    rows = 0
    words: list[tuple[int, str]] = []
    with pd.read_csv(
        path,
        sep=layout.separator,
        decimal=layout.decimal,
        encoding=layout.encoding,
        encoding_errors="replace",
        skiprows=layout.first_row,
        names=range(count),
        index_col=False,
        skipinitialspace=True,
        chunksize=_ROWS_AT_ONCE,
    ) as parts:
        for part in parts:
            for index, cells in part.items():
                numbers = cells
                if not pd.api.types.is_numeric_dtype(cells):
                    numbers = pd.to_numeric(cells.astype(str).str.replace(",", "."), errors="coerce")
                    is_new_word = numbers.isna() & cells.notna() & (cells != cells.shift())
                    words += cells[is_new_word].items() if index != clock else []
                columns[index][rows : rows + len(part)] = numbers
            rows += len(part)
    return [column[:rows] for column in columns], words


def _layout(path: Path) -> _Layout:
    with path.open("rb") as file:
        encoding = "utf-16" if file.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8-sig"
    with path.open(encoding=encoding, errors="replace") as file:
        # The one character beyond ASCII that a header needs is the µ of a unit.
        lines = [line.replace("\ufffd", "µ") for line in islice(file, _HEADER_WITHIN_ROWS)]
    # A file of one column has no separator, though its name may hold a space and its numbers a comma.
    separator = next((mark for mark in "\t;, " if _is_table([_cells(line, mark) for line in lines], 2)), "\t")
    rows = [_cells(line, separator) for line in lines]
    if not _is_table(rows, 1):
        raise FeargenError(
            f"{path} is not a table of samples. It needs a row of names, and under it a row for each sample."
        )
    worded = _worded(rows)
    names = units = worded[-1]
    if names - 1 in worded and all(len(cell) < 13 for cell in rows[units]) and _has_units(rows[units]):
        names -= 1
    labels = [_label(cell) for cell in rows[names]]
    if units != names:
        labels = [(name, unit.strip("()[]")) for (name, _), unit in zip(labels, rows[units], strict=False)]
    has_commas = separator != "," and any(re.search(r"\d,\d", line) for line in lines[units + 1 :])
    return _Layout(encoding, separator, "," if has_commas else ".", units + 1, labels)


def _worded(rows: list[list[str]]) -> list[int]:
    """The rows with words and no number. The header is the last of them, or the last two with the units."""
    return [
        at
        for at, row in enumerate(rows)
        if not MISSING.issuperset(map(str.lower, row)) and not any(map(_is_number, row))
    ]


def _is_table(rows: list[list[str]], least_columns: int) -> bool:
    last, worded = next((row for row in reversed(rows) if any(row)), []), _worded(rows)
    numeric = [index for index, cell in enumerate(last) if _is_number(cell)]
    return bool(numeric and worded) and len(rows[worded[-1]]) > numeric[-1] and len(last) >= least_columns


def _cells(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _is_number(cell: str) -> bool:
    return cell.lower() not in MISSING and (number(cell, ".") is not None or number(cell, ",") is not None)


def _has_units(cells: list[str]) -> bool:
    return any(re.fullmatch(r"[(\[]?([uµμmn]?[VS]|sec|volts|micro\w+)[)\]]?", cell, re.I) for cell in cells)


def _label(cell: str) -> tuple[str, str]:
    """A name and its unit, from "EMG (mV)", "EMG [mV]" or "emg_mv"."""
    parts = _NAME_AND_UNIT.fullmatch(cell)
    return (parts[1], parts[2] or parts[3] or "") if parts else (cell, "")
