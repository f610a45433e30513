"""A table's cells as they were saved, and their meaning as text, labels or numbers.

Columns repeat a few values many times, so each distinct value is interpreted once.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.tables.spelling import (
    MISSING,
    cell_text,
    label_key,
    name_key,
    number,
    without_point_zero,
)
from feargen.errors import FeargenError, name_some, note

# A short cut for columns such as response times, in which no two cells are alike.
_PLAIN_FRACTION = re.compile(r"-?[0-9]{1,15}\.([0-9]{1,2}|[0-9]{4,})")
_LEADING_ZERO = re.compile(r'[\s="]*0[0-9]+[\s"]*')


@dataclass(frozen=True)
class Sheet:
    """Named columns of raw cells. The index holds the row numbers that a spreadsheet shows."""

    name: str
    cells: pd.DataFrame
    separator: str | None = None
    decimal: str | None = None
    missing: frozenset[str] = MISSING

    @property
    def short_name(self) -> str:
        """For notes, which get mailed with the results. A folder can name its owner."""
        return Path(self.name).name

    def find(self, name: str) -> str | None:
        """The column of this name, however it is spelled."""
        found = [column for column in self.cells if name_key(column) == name_key(name)]
        exact = [column for column in found if column == name]
        if len(exact or found) > 1:
            raise FeargenError(f"{self.name} has more than one column named '{name}'. Rename all but one.")
        return next(iter(exact or found), None)

    def has(self, names: Iterable[str]) -> bool:
        return {name_key(name) for name in names} <= {name_key(column) for column in self.cells}

    def read_by(self, decimal: str | None, missing: Iterable[object]) -> Sheet:
        """The same cells, with a stated decimal mark and further codes for a missing value."""
        return replace(self, decimal=decimal, missing=MISSING | {label_key(code) for code in missing})

    def others(self, used: Iterable[str]) -> list[str]:
        """The remaining columns that have a name of their own."""
        repeated = self.cells.columns[self.cells.columns.duplicated()].unique()
        if len(repeated):
            note(f"{self.short_name}: left out columns that share a name: {name_some(repeated)}.")
        return list(self.cells.columns.drop([*repeated, *used]))

    def only(self, rows: np.ndarray) -> Sheet:
        return self if rows.all() else replace(self, cells=self.cells[rows])

    def where(self, column: str, rows: np.ndarray) -> str:
        """Point at cells, for a message."""
        cells = self.cells.loc[rows, column]
        shown = (
            f"{row} ({'empty' if _is_empty(cell) else repr(cell_text(cell)[:40])})"
            for row, cell in cells.items()
        )
        return f"{self.name}, column '{column}', row{'s' * (len(cells) > 1)} {name_some(shown)}"

    def rows(self, column: str, rows: np.ndarray) -> str:
        """Point at cells without quoting them, for a note."""
        numbers = name_some(self.cells.index[rows])
        return f"{self.short_name}, column '{column}', row{'s' * int(rows.sum() > 1)} {numbers}"

    def refuse(self, column: str, rows: np.ndarray, problem: str) -> None:
        if rows.any():
            raise FeargenError(f"{self.where(column, rows)}: {problem}")

    def distinct(self, column: str) -> tuple[np.ndarray, list[str]]:
        """The column's distinct texts, and for each row the position of its own."""
        codes, values = pd.factorize(self.cells[column])
        texts = without_point_zero([cell_text(value) for value in values.tolist()])
        # An absent value has code -1, which picks the last text.
        return codes, texts + [""] * bool((codes < 0).any())

    def text(self, column: str) -> pd.api.extensions.ExtensionArray:
        codes, texts = self.distinct(column)
        texts = self._in_one_case(column, codes, ["" if label_key(t) in self.missing else t for t in texts])
        return pd.array([text or None for text in texts], dtype="str")[codes]

    def keys(self, column: str) -> np.ndarray:
        """Each row's label, free of spelling."""
        codes, texts = self.distinct(column)
        return np.array([label_key(text) for text in texts], dtype=object)[codes]

    def translate(self, column: str, meanings: Mapping[str, object], remedy: str) -> np.ndarray:
        """Look up each row's label in `meanings`, whose keys are free of spelling."""
        codes, texts = self.distinct(column)
        keys = [label_key(text) for text in texts]
        self.refuse(column, np.array([key not in meanings for key in keys])[codes], remedy)
        return np.array([meanings[key] for key in keys])[codes]

    def participants(self, column: str) -> pd.api.extensions.ExtensionArray:
        """IDs as typed, so that 007 stays 007 and someone's initials may be NA."""
        codes, texts = self.distinct(column)
        self.refuse(
            column,
            np.array([not text for text in texts])[codes],
            "every row needs a participant ID. Fill it in, or delete the row.",
        )
        return pd.array(self._in_one_case(column, codes, texts), dtype="str")[codes]

    def numbers(self, column: str, *, required: bool = False) -> np.ndarray:
        values, unreadable, ambiguous = self.try_numbers(column)
        self.refuse(
            column,
            unreadable,
            "this is not a number. Correct it" + ("." if required else ", or leave it empty."),
        )
        self.refuse(
            column, ambiguous, AMBIGUOUS + ' Or put decimal = "," or decimal = "." in a mapping file.'
        )
        if required:
            self.refuse(
                column, np.isnan(values), "every row needs a number here. Fill it in, or delete the row."
            )
        return values

    def try_numbers(self, column: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values, the rows that hold no number, and the rows that could be either of two numbers."""
        cells = self.cells[column]
        if pd.api.types.is_any_real_numeric_dtype(cells) and self.missing == MISSING:
            values = cells.to_numpy(dtype=float, na_value=np.nan)
            return values, np.isinf(values), np.zeros(len(values), dtype=bool)
        codes, readings = self._readings(column)
        point, comma, absent = readings.T
        two_ways = np.abs(point - comma) > 0
        decimal = self._decimal(readings) if two_ways.any() else None
        preferred, other = (comma, point) if decimal == "," else (point, comma)
        values = np.where(np.isnan(preferred), other, preferred)
        return values[codes], (np.isnan(values) & (absent == 0))[codes], (two_ways & (decimal is None))[codes]

    def numbers_or_text(self, column: str) -> np.ndarray | pd.api.extensions.ExtensionArray:
        """Numbers if every cell is one. Codes such as 007 are text."""
        values, unreadable, ambiguous = self.try_numbers(column)
        if unreadable.any() or ambiguous.any():
            return self.text(column)
        cells = self.cells[column]
        is_code = cells.dtype.kind == "O" and any(
            _LEADING_ZERO.fullmatch(str(cell)) for cell in cells.unique()
        )
        return self.text(column) if is_code else values

    def covariates(self, used: Iterable[str]) -> dict[str, Any]:
        """The remaining columns. Scores with a slip among them are left out, lest they pass for groups."""
        columns = {}
        for column in self.others(used):
            values, unreadable, ambiguous = self.try_numbers(column)
            if ambiguous.any():
                note(f"{self.rows(column, ambiguous)}: {AMBIGUOUS} The column is left out.")
            elif 0 < unreadable.sum() < len(np.unique(values[np.isfinite(values)])):
                note(f"{self.rows(column, unreadable)}: not a number, so the column is left out.")
            else:
                columns[column] = self.numbers_or_text(column)
        return columns

    def _in_one_case(self, column: str, codes: np.ndarray, texts: list[str]) -> list[str]:
        """`Patient` and `patient` are one group, spelled as most rows spell it."""
        spelling: dict[str, str] = {}
        for position in np.argsort(-np.bincount(codes % len(texts)), kind="stable"):
            spelling.setdefault(texts[position].casefold(), texts[position])
        unified = [spelling[text.casefold()] for text in texts]
        if changed := sorted(
            {f"{old} as {new}" for old, new in zip(texts, unified, strict=True) if old != new}
        ):
            note(
                f"{self.short_name}, column '{column}': joined entries that differ only in case.",
                private=f"Read {name_some(changed)}.",
            )
        return unified

    def _readings(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Each distinct cell with a decimal point, with a decimal comma, and whether it is missing."""
        codes, cells = pd.factorize(self.cells[column], use_na_sentinel=False)
        readings: list[tuple[float | None, float | None, bool]] = []
        no_codes = self.missing == MISSING
        for cell in cells.tolist():
            if no_codes and isinstance(cell, str) and _PLAIN_FRACTION.fullmatch(cell):
                readings.append((float(cell), None, False))
                continue
            text = "" if _is_empty(cell) else cell_text(cell)
            if label_key(text) in self.missing:
                readings.append((None, None, True))
            else:
                # A number that a workbook stores as one has no spelling to doubt.
                readings.append(
                    (number(text, "."), number(text, "," if isinstance(cell, str) else "."), False)
                )
        return codes, np.array(readings, dtype=float).reshape(-1, 3)

    def _decimal(self, readings: np.ndarray) -> str | None:
        """Settle 1.234 and 1,234 by the mapping, the rest of the column or file, or the separator."""
        if marks := {self.decimal} if self.decimal else _evident_marks(readings):
            return next(iter(marks)) if len(marks) == 1 else None
        point, comma, _ = np.abs(readings).T
        has_commas, has_points = (point > comma).any(), (point < comma).any()
        marks = self._marks_in_file
        if self.separator == ";":
            if len(marks) == 1:
                return next(iter(marks))
            return None if has_points else ","
        if not has_commas:
            # A cell such as "1,3" elsewhere may be a list, so it does not make 1.250 a thousand.
            return None if marks == {","} else "."
        return next(iter(marks)) if len(marks) == 1 else None
        return None if has_commas else "."

    @cached_property
    def _marks_in_file(self) -> set[str]:
        columns = self.cells.columns.drop_duplicates(keep=False)
        return set().union(*(_evident_marks(self._readings(column)[1]) for column in columns))


AMBIGUOUS = (
    "the mark could be a decimal mark or a thousands separator. "
    "Save the column without thousands separators and with other than three decimals."
)


def _evident_marks(readings: np.ndarray) -> set[str]:
    point, comma, _ = np.isfinite(readings).T
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def _is_empty(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True
