"""Reading a session file, with h5py's low level: the high one works out each type anew for each file."""

import json
from dataclasses import MISSING, fields
from functools import cache, partial
from pathlib import Path
from typing import Any, get_args

import h5py
import numpy as np

from feargen.errors import FeargenError
from feargen.session_file.contents import (
    COLUMNS,
    FORMAT,
    FORMAT_VERSION,
    Header,
    Run,
    Session,
    Setup,
    TrialStatus,
    ending_of,
)
from feargen.session_file.layout import decoded, hdf5_type, layout_of
from feargen.session_file.upgrades import upgraded

MAX_FILE_BYTES = 64 * 2**20
_TEXT = h5py.string_dtype()


def read_session(path: Path | str) -> Session:
    """Read everything in a session file, finished or not.

    Raises
    ------
    FeargenError
        Naming the file, if it is missing, truncated, not a session file, or from a newer feargen.
    """
    path = Path(path)
    if not path.is_file():
        raise FeargenError(f"{path} is not a file. Give a session file (.h5).")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise FeargenError(f"{path} is over 64 MB, so it is not a feargen session file. Move it elsewhere.")
    try:
        # In one read, and without HDF5's lock, which fails on some network drives.
        file = h5py.h5f.open_file_image(path.read_bytes())
        if not file.valid:
            raise OSError("HDF5 cannot open it")
        version = _version(path, file)
        return _whole(upgraded(_read(path, file), version))
    except PermissionError:
        raise
    except (OSError, KeyError, ValueError, TypeError, AttributeError, RuntimeError) as error:
        raise FeargenError(
            f"{path} is truncated, damaged or not an HDF5 file ({error}). "
            "Copy it again from the lab computer, or move it elsewhere."
        ) from error


def _version(path: Path, file: h5py.h5f.FileID) -> int:
    try:
        is_ours = _attribute(file, "format", str) == FORMAT
    except (KeyError, OSError, TypeError, ValueError):
        is_ours = False
    if not is_ours:
        raise FeargenError(f"{path} is an HDF5 file, but not a feargen session file. Move it elsewhere.")
    if (version := _attribute(file, "format_version", int)) > FORMAT_VERSION:
        raise FeargenError(
            f"{path} has format version {version}, and this feargen reads up to {FORMAT_VERSION}. "
            "Install a newer feargen."
        )
    return version


def _read(path: Path, file: h5py.h5f.FileID) -> Session:
    """The file as it is stored, whatever its version."""
    trials = decoded(_stored_table(file, "trials"), fitted=["stimulus"])
    # `_whole` refuses a table without columns, unless an upgrade supplies them.
    ratings = decoded(_stored_table(file, "ratings")) if b"ratings" in file else np.empty(0, [])
    calibration, events = (
        decoded(table[table["run"] > 0])
        for table in map(partial(_stored_table, file), ("calibration", "events"))
    )
    count = max(h5py.h5g.open(file, b"runs").get_num_objs(), 1)
    runs = tuple(_run(number, file, events) for number in range(1, count + 1))
    return Session(path, _record(Header, file), runs, trials, ratings, calibration, events)


def _whole(session: Session) -> Session:
    for name in COLUMNS:
        if not _has_every_column(name, getattr(session, name).dtype):
            raise ValueError(f"its table {name} lacks a column")
    if not len(session.trials) or not set(session.trials["status"].tolist()) <= set(TrialStatus):
        raise ValueError("its trial table is blank")
    return session


@cache
def _has_every_column(table: str, row: np.dtype) -> bool:
    stored = layout_of(row)
    return all(stored.get(column, " ")[0] == kind[0] for column, kind in COLUMNS[table].items())


def _run(number: int, file: h5py.h5f.FileID, events: np.ndarray) -> Run:
    group = h5py.h5g.open(file, b"runs/%d" % number)
    start_s, gap_s = (_attribute(group, name, float) for name in ("start_s", "gap_s"))
    return Run(number, _record(Setup, group), start_s, gap_s, *ending_of(number, events))


def _record(kind: Any, group: h5py.h5g.GroupID) -> Any:
    stored: list[bytes] = []
    h5py.h5a.iterate(group, stored.append)
    values = {}
    for name, cell, is_optional in _attributes_of(kind):
        if name.encode() in stored or not is_optional:
            is_json = name in ("truth", "versions", "other_scales", "file_hashes")
            values[name] = (
                json.loads(_attribute(group, name, str)) if is_json else _attribute(group, name, cell)
            )
    return kind(**values)


@cache
def _attributes_of(kind: Any) -> list[tuple[str, Any, bool]]:
    """Each field's name, its type, and whether a file may lack it."""
    return [
        (
            field.name,
            (*get_args(field.type), field.type)[0],
            field.default is not MISSING or field.default_factory is not MISSING,
        )
        for field in fields(kind)
    ]


def _attribute(group: h5py.h5g.GroupID, name: str, kind: Any) -> Any:
    cell = np.empty((), _TEXT if kind is str else kind)
    h5py.h5a.open(group, name.encode()).read(cell, hdf5_type(cell.dtype))
    return cell.item().decode() if kind is str else cell.item()


def _stored_table(file: h5py.h5f.FileID, name: str) -> np.ndarray:
    dataset = h5py.h5d.open(file, name.encode())
    row = _row_type(dataset.get_type().encode())
    (rows,) = dataset.shape
    if rows * row.itemsize > MAX_FILE_BYTES or not layout_of(row):
        raise ValueError(f"its table {name} has the wrong shape")
    stored = np.zeros(rows, row)
    dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, stored, hdf5_type(row))
    return stored


@cache
def _row_type(description: bytes) -> np.dtype:
    return h5py.h5t.decode(description).dtype
