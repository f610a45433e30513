"""Tables in their two forms: with text as `str` in memory, and as UTF-8 of a fixed width on the disk.

A layout gives each column's NumPy type code as it is stored, such as "<f8" or "S16". The width in bytes is
fixed so that a row can be overwritten in place.
"""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import h5py
import numpy as np

type Layout = Mapping[str, str]


def layout_of(row: np.dtype) -> dict[str, str]:
    """The layout of a table in either form."""
    return dict(_columns(row))


def blank(layout: Layout, rows: int) -> np.ndarray:
    """Stored rows with nothing recorded: NaN, 0, false or empty text."""
    return np.repeat(_blank_row(tuple(layout.items())), rows)


def encoded(layout: Layout, columns: Any) -> np.ndarray:
    """A stored table, from a structured array or a dictionary of some of its columns."""
    names = list(columns) if isinstance(columns, dict) else columns.dtype.names
    table = blank(layout, len(columns[names[0]]))
    for name in names:
        table[name] = [cell.encode() for cell in columns[name]] if layout[name][0] == "S" else columns[name]
    return table


def planned(layout: Layout, columns: Mapping[str, list[Any]]) -> np.ndarray:
    """A stored table in which each text column without a width gets the one it needs.

    Those come last, so that whatever a session writes stays within the first disk sector of its row.
    """
    fixed = {name: kind for name, kind in layout.items() if kind != "S"}
    fitted = {
        name: f"S{max([1, *(len(cell.encode()) for cell in set(columns[name]))])}"
        for name in layout
        if name not in fixed
    }
    return encoded(fixed | fitted, columns)


def decoded(stored: np.ndarray, fitted: Collection[str] = ()) -> np.ndarray:
    """A stored table with its text as `str`. The columns `fitted` are only as wide as their text."""
    layout = layout_of(stored.dtype)
    cells = {name: stored[name] for name in layout}
    for name in (name for name in fitted if layout.get(name, "").startswith("S")):
        layout[name] = f"S{np.strings.str_len(cells[name]).max(initial=1)}"
        cells[name] = cells[name].astype(layout[name])
    table = np.empty(len(stored), _memory_row(tuple(layout.items())))
    for name, kind in layout.items():
        table[name] = _as_text(cells[name]) if kind[0] == "S" else cells[name]
    return table


def _as_text(cells: np.ndarray) -> Any:
    codes = np.frombuffer(cells.tobytes(), np.uint8)
    if codes.max(initial=0) < 128:
        # In ASCII each byte is its character's number, and no cell needs decoding by itself.
        return codes.astype(np.uint32).view(f"U{cells.itemsize}")
    # Clipping a text to its column can cut a character in half.
    return [cell.decode(errors="ignore") for cell in cells.tolist()]


@cache
def hdf5_type(dtype: np.dtype) -> h5py.h5t.TypeID:
    """As it is in memory. h5py's high level works this out anew for every table and attribute."""
    return h5py.h5t.py_create(dtype)


def with_columns(table: np.ndarray, added: Layout) -> np.ndarray:
    """A copy of a decoded table, with blank columns for those of `added` that it lacks."""
    own = layout_of(table.dtype)
    lacking = {name: kind for name, kind in added.items() if name not in own}
    wider = np.zeros(len(table), _memory_row((*own.items(), *lacking.items())))
    for name, kind in lacking.items():
        if kind == "<f8":
            wider[name] = np.nan
    # The rows are packed, so the old columns are the first bytes of each.
    wider.view((np.uint8, wider.itemsize))[:, : table.itemsize] = table.view((np.uint8, table.itemsize))
    return wider


@cache
def _memory_row(columns: tuple[tuple[str, str], ...]) -> np.dtype:
    return np.dtype([(name, kind.replace("S", "U")) for name, kind in columns])


@cache
def _columns(row: np.dtype) -> tuple[tuple[str, str], ...]:
    def code(cell: np.dtype) -> str:
        if cell.kind in "SU":
            return f"S{cell.itemsize // (4 if cell.kind == 'U' else 1)}"
        if cell.kind not in "biuf":
            raise ValueError(f"a column holds {cell}")
        return "?" if cell.kind == "b" else cell.newbyteorder("<").str

    return tuple((name, code(row[name])) for name in row.names or ())


@cache
def _blank_row(columns: tuple[tuple[str, str], ...]) -> np.ndarray:
    formats = [h5py.string_dtype("utf-8", int(kind[1:])) if kind[0] == "S" else kind for _, kind in columns]
    fields: Any = {"names": [name for name, _ in columns], "formats": formats}
    # A power of two divides a sector.
    row = np.zeros(1, fields | {"itemsize": 1 << (np.dtype(fields).itemsize - 1).bit_length()})
    for name, kind in columns:
        if kind == "<f8":
            row[name] = np.nan
    return row
