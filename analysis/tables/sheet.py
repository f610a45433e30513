"""A table's cells as they were saved, and their meaning as text, labels or numbers.

Columns repeat a few values many times, so each distinct value is interpreted once.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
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
_PLAIN_NUMBER = r"-?[0-9]{1,15}(\.([0-9]{1,2}|[0-9]{4,}))?"
LEADING_ZERO = re.compile(r'[\s="]*0[0-9]+[\s"]*')


@dataclass(frozen=True)
class Sheet:
    """Named columns of raw cells. The index holds the row numbers that a spreadsheet shows."""

    name: str
    cells: pd.DataFrame
    separator: str | None = None
    decimal: str | None = None
    missing: frozenset[str] = MISSING
    missing_in: Mapping[str, frozenset[str]] = field(default_factory=dict)  # further codes, by column
    codes: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # SPSS's code for each label
    ordered: frozenset[str] = frozenset()  # labelled columns that SPSS marks as ordinal or scale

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

    def read_by(
        self,
        decimal: str | None,
        missing: Iterable[object] = (),
        missing_in: Mapping[str, list] | None = None,
    ) -> Sheet:
        """The same cells, with a stated decimal mark and further codes for a missing value."""
        by_column = {
            name_key(name): frozenset(map(label_key, codes)) for name, codes in (missing_in or {}).items()
        }
        return replace(
            self, decimal=decimal, missing=MISSING | set(map(label_key, missing)), missing_in=by_column
        )

    def missing_codes(self, column: str) -> frozenset[str]:
        return self.missing | self.missing_in.get(name_key(column), frozenset())

    def with_columns(self, columns: Mapping[str, Any]) -> Sheet:
        """These columns, in place of any of the same names."""
        cells = self.cells.drop(columns=[column for name in columns if (column := self.find(name))])
        return replace(
            self, cells=pd.concat([cells, pd.DataFrame(columns, cells.index, dtype=object)], axis=1)
        )

    def with_codes(self, columns: Iterable[str]) -> Sheet:
        """SPSS's numbers in these columns, in place of their labels."""
        coded = {
            column: self.cells[column].map(self.codes[column]) for column in columns if column in self.codes
        }
        rest = {column: codes for column, codes in self.codes.items() if column not in coded}
        return replace(self, cells=self.cells.assign(**coded), codes=rest) if coded else self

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
        return cells_named(self.name, column, shown, len(cells))

    def rows(self, column: str, rows: np.ndarray) -> str:
        """Point at cells without quoting them, for a note."""
        return cells_named(self.short_name, column, self.cells.index[rows], rows.sum())

    def refuse(self, column: str, rows: np.ndarray, problem: str) -> None:
        if rows.any():
            raise FeargenError(f"{self.where(column, rows)}: {problem}")

    def distinct(self, column: str) -> tuple[np.ndarray, list[str]]:
        """The column's distinct texts, and for each row the position of its own."""
        codes, values = pd.factorize(self.cells[column])
        texts = without_point_zero([cell_text(value) for value in values.tolist()])
        # An absent value has code -1, which picks the last text.
        return codes, [*texts, ""] if (codes < 0).any() else texts

    def text(self, column: str) -> pd.api.extensions.ExtensionArray:
        (codes, texts), missing = self.distinct(column), self.missing_codes(column)
        texts = self._in_one_case(column, codes, ["" if label_key(t) in missing else t for t in texts])
        return pd.array([text or None for text in texts], dtype="str")[codes]

    def keys(self, column: str) -> np.ndarray:
        """Each row's label, free of spelling."""
        codes, texts = self.distinct(column)
        return np.array([label_key(text) for text in texts], dtype=object)[codes]

    def empty(self, column: str) -> np.ndarray:
        """Which rows have no value."""
        (codes, texts), missing = self.distinct(column), self.missing_codes(column)
        return np.array([label_key(text) in missing for text in texts], dtype=bool)[codes]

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
            "this is not a number. Correct it"
            + ("." if required else ", leave it empty, or list it under `missing` in a mapping file."),
        )
        self.refuse(
            column, ambiguous, AMBIGUOUS + ' Or put decimal = "," or decimal = "." in a mapping file.'
        )
        if required:
            self.refuse(
                column, np.isnan(values), "every row needs a number here. Fill it in, or delete the row."
            )
        return values

    def whole_numbers(self, column: str, what: str) -> np.ndarray:
        values = self.numbers(column, required=True)
        broken = (values != np.round(values)) | (np.abs(values) > 2**53)
        self.refuse(column, broken, f"{what} must be a whole number. Correct it.")
        return values.astype(np.int64)

    def session_numbers(self, column: str, labelled: Mapping[str, int]) -> np.ndarray:
        remedy = "sessions count from 1. Give each label its number under [sessions] in a mapping file."
        if labelled:
            numbers = {label_key(label): number for label, number in labelled.items()}
            return self.translate(column, numbers, remedy).astype(np.int64)
        self.refuse(column, ~(self.try_numbers(column)[0] >= 1), remedy)
        return self.whole_numbers(column, "a session's number")

    def try_numbers(self, column: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values, the rows that hold no number, and the rows that could be either of two numbers."""
        cells = self.cells[column]
        if pd.api.types.is_any_real_numeric_dtype(cells) and self.missing_codes(column) == MISSING:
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
        if column in self.ordered and column in self.codes:
            note(
                f"{self.short_name}: labelled variables marked ordinal or scale are read as numbers. If a "
                "covariate among them names groups, give --factor or mark it as nominal."
            )
            return self.with_codes([column]).numbers_or_text(column)
        values, unreadable, ambiguous = self.try_numbers(column)
        if unreadable.any() or ambiguous.any():
            return self.text(column)
        cells = self.cells[column]
        is_code = (
            cells.dtype.kind == "O"
            and not (values % 1 > 0).any()
            and any(LEADING_ZERO.fullmatch(str(cell)) for cell in cells.unique())
        )
        return self.text(column) if is_code else values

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
        missing = self.missing_codes(column)
        table = np.full((len(cells), 3), (np.nan, np.nan, False))
        plain = np.zeros(len(cells), dtype=bool)
        if self.separator:  # Only a text file's cells are all text.
            plain = np.asarray(pd.Series(cells, dtype="str").str.fullmatch(_PLAIN_NUMBER), dtype=bool)
            texts = cells.to_numpy()[plain]
            table[plain, 0] = texts.astype(float)
            table[plain, 1] = np.where(["." in text for text in texts], np.nan, table[plain, 0])
        for index, cell in zip(np.flatnonzero(~plain), cells[~plain].tolist(), strict=True):
            text = "" if _is_empty(cell) else cell_text(cell)
            if label_key(text) in missing:
                table[index, 2] = True
            else:
                # A number that a workbook stores as one has no spelling to doubt.
                table[index, :2] = number(text, "."), number(text, "," if isinstance(cell, str) else ".")
        # A code may be saved as -99.000 or as 99,9.
        declared = [value for code in missing - MISSING if (value := number(code, ".")) is not None]
        table[np.isin(np.fmin(table[:, 0], table[:, 1]), declared)] = (np.nan, np.nan, True)
        return codes, table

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

    @cached_property
    def _marks_in_file(self) -> set[str]:
        columns = self.cells.columns.drop_duplicates(keep=False)
        return set().union(*(_evident_marks(self._readings(column)[1]) for column in columns))


AMBIGUOUS = (
    "the mark could be a decimal mark or a thousands separator. "
    "Save the column without thousands separators and with other than three decimals."
)


def cells_named(file: str, column: str, rows: Iterable[object], count: int) -> str:
    return f"{file}, column '{column}', {'rows' if count > 1 else 'row'} {name_some(rows)}"


def _evident_marks(readings: np.ndarray) -> set[str]:
    point, comma, _ = np.isfinite(readings).T
    return {mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()}


def _is_empty(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else pd.isna(cell) is True
