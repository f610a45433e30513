"""A whole session file as bytes, built in memory."""

import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from feargen.atomic import replace_file
from feargen.session_file.contents import FORMAT, FORMAT_VERSION, Header, Session, Setup
from feargen.session_file.layout import hdf5_type

_SECTOR_BYTES = 512


@dataclass(frozen=True)
class RunStart:
    setup: Setup
    start_s: float
    gap_s: float


def file_image(
    header: Header, runs: Sequence[RunStart], tables: dict[str, np.ndarray]
) -> tuple[bytes, dict[str, int]]:
    """The bytes of the whole file, and where each table starts in them."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", alignment_threshold=_SECTOR_BYTES, alignment_interval=_SECTOR_BYTES) as file:
        _set_attributes(file, {"format": FORMAT, "format_version": FORMAT_VERSION, **vars(header)})
        for number, run in enumerate(runs, start=1):
            times = {"start_s": run.start_s, "gap_s": run.gap_s}
            _set_attributes(file.create_group(f"runs/{number}"), vars(run.setup) | times)
        offsets = {name: _write_table(file, name, table) for name, table in tables.items()}
    return buffer.getvalue(), offsets


def _write_table(file: h5py.File, name: str, table: np.ndarray) -> int:
    dataset = h5py.h5d.create(
        file.id, name.encode(), _stored_type(table.dtype), h5py.h5s.create_simple(table.shape)
    )
    dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, table, hdf5_type(table.dtype))
    return dataset.get_offset()


def _set_attributes(group: h5py.Group, values: dict[str, Any]) -> None:
    for name, value in values.items():
        if value is not None:
            value = json.dumps(value) if isinstance(value, dict) else value
            cell = np.asarray(value, h5py.string_dtype() if isinstance(value, str) else None)
            attribute = h5py.h5a.create(
                group.id, name.encode(), _stored_type(cell.dtype), h5py.h5s.create(h5py.h5s.SCALAR)
            )
            attribute.write(cell, hdf5_type(cell.dtype))


@cache
def _stored_type(dtype: np.dtype) -> h5py.h5t.TypeID:
    return h5py.h5t.py_create(dtype, logical=True)


def copy_for(session: Session, participant: str, path: Path) -> None:
    """Write a session's file at `path` with another ID in it. Nothing else changes, not even its version."""
    buffer = io.BytesIO()
    # Copied and not edited, because HDF5 would leave the old ID behind in unused space.
    with h5py.File(session.path, "r", locking=False) as old, h5py.File(buffer, "w") as new:
        new.attrs.update({**old.attrs, "participant": participant})
        for name in old:
            old.copy(name, new)
    replace_file(path, buffer.getvalue())
