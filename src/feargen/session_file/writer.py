"""Writing a session file so that a crash at any moment loses nothing.

HDF5 is only ever written whole, in memory, and then moved into place. Its tables are contiguous and already
hold every row, so that during a session a row is recorded by overwriting its bytes. Rows are aligned so that
none crosses a disk sector, and so none can be half written.
"""

from __future__ import annotations

import io
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from feargen.atomic import replace_file
from feargen.errors import FeargenError
from feargen.records import PlannedRating, PlannedTrial, rating_column
from feargen.session_file.contents import (
    COLUMNS,
    FORMAT,
    FORMAT_VERSION,
    MOMENT_SUFFIXES,
    Header,
    Outcome,
    Run,
    Session,
    Setup,
    TrialStatus,
    ending_of,
    scale_columns,
)
from feargen.session_file.layout import blank, decoded, encoded, hdf5_type, layout_of, planned

_SECTOR_BYTES = 512
_SPARE_ROWS = 64
_GROWING = ("calibration", "events")
_FAR_BEYOND_THE_END = 2**30


class FileLost(FeargenError):
    """The file of a running session was deleted, moved or replaced."""


@dataclass(frozen=True)
class _RunStart:
    setup: Setup
    start_s: float
    gap_s: float


class SessionLog:
    """An open session file. Make one with `create` or `resume`.

    Moments are given on the caller's clock, and stored as seconds since the session first began. Unless
    `durable` is off, each record has reached the disk when its call returns.
    """

    def __init__(
        self,
        path: Path,
        header: Header,
        runs: list[_RunStart],
        tables: dict[str, np.ndarray],
        now_s: float,
        durable: bool,
    ) -> None:
        self.path = path
        self.run = len(runs)
        self.gap_s = runs[-1].gap_s
        self.header, self._runs, self._tables, self._durable = header, runs, tables, durable
        self._shift_s = runs[-1].start_s - now_s
        self._used = {name: len(table) for name, table in tables.items()}
        self._make_room()
        self._open()

    @classmethod
    def create(
        cls,
        path: Path,
        header: Header,
        trials: Sequence[PlannedTrial],
        setup: Setup,
        now_s: float,
        *,
        ratings: Sequence[PlannedRating] = (),
        durable: bool = True,
    ) -> SessionLog:
        if path.exists():
            raise FeargenError(f"{path} already exists, and nothing was overwritten. Choose another ID.")
        tables = {
            "trials": _planned_trials(trials),
            "ratings": planned(COLUMNS["ratings"], _columns(PlannedRating, ratings)),
            **{name: blank(COLUMNS[name], 0) for name in _GROWING},
        }
        return cls(path, header, [_RunStart(setup, 0.0, 0.0)], tables, now_s, durable)

    @classmethod
    def resume(cls, session: Session, setup: Setup, now_s: float, *, durable: bool = True) -> SessionLog:
        runs = [_RunStart(run.setup, run.start_s, run.gap_s) for run in session.runs]
        elapsed = datetime.fromisoformat(setup.started_at) - datetime.fromisoformat(runs[0].setup.started_at)
        # The wall clock may have been set back; the session's time still only moves on.
        start_s = max(elapsed.total_seconds(), session.last_time_s)
        runs.append(_RunStart(setup, start_s, start_s - session.last_time_s))
        held = {name: getattr(session, name) for name in COLUMNS}
        tables = {name: encoded(layout_of(table.dtype), table) for name, table in held.items()}
        return cls(session.path, session.header, runs, tables, now_s, durable)

    def record_trial(self, number: int, **values: Any) -> None:
        self._record("trials", number - 1, values)

    def record_rating(self, index: int, **values: Any) -> None:
        self._record("ratings", index, {"run": self.run, **values})

    def add_step(self, **values: Any) -> int:
        """Add a calibration step, and return its index for `record_step`."""
        return self._add("calibration", values)

    def record_step(self, index: int, **values: Any) -> None:
        self._record("calibration", index, values)

    def add_event(self, kind: str, time_s: float, **values: Any) -> None:
        self._add("events", {"kind": kind, "time_s": time_s, **values})

    def so_far(self) -> Session:
        """What has been recorded, without reading the disk."""
        tables = {name: decoded(table[: self._used[name]]) for name, table in self._tables.items()}
        runs = tuple(
            Run(number, run.setup, run.start_s, run.gap_s, *ending_of(number, tables["events"]))
            for number, run in enumerate(self._runs, start=1)
        )
        return Session(self.path, self.header, runs, **tables)

    def require_file(self) -> None:
        """Raise `FileLost` if records no longer reach `path`. Writes to a deleted file succeed unseen."""
        if self._is_lost():
            raise FileLost(f"The file {self.path} was deleted, moved or replaced while its session ran")

    def close(self) -> None:
        """Close the file. If it was lost, everything recorded is written anew."""
        self._file.close()
        if not self._is_lost():
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path.exists():
            # It may be an older copy, from which a resume would repeat shocks. Or it is someone else's.
            places = (self.path.with_name(f"{self.path.name}.found{number}") for number in count(1))
            self.path.rename(next(place for place in places if not place.exists()))
        self._make_room()

    def _is_lost(self) -> bool:
        try:
            return _identity(self.path) != self._identity
        except OSError:
            return True

    def _add(self, name: str, values: dict[str, Any]) -> int:
        index = self._used[name]
        if index == len(self._tables[name]):
            self.require_file()
            # Windows cannot replace a file that is open.
            self._file.close()
            try:
                self._make_room()
            finally:
                self._open()
        self._used[name] += 1
        self._record(name, index, {"run": self.run, **values})
        return index

    def _record(self, name: str, index: int, values: dict[str, Any]) -> None:
        table, columns = self._tables[name], self._columns[name]
        for column, value in values.items():
            if isinstance(value, str):
                value = value.encode(errors="replace")
            elif column.endswith(MOMENT_SUFFIXES):
                value += self._shift_s
            columns[column][index] = value
        self._file.seek(self._offsets[name] + index * table.itemsize)
        if self._file.write(table[index].tobytes()) != table.itemsize:
            raise OSError(f"Could not write to {self.path}")
        if self._durable:
            os.fsync(self._file.fileno())

    def _make_room(self) -> None:
        """Write the file anew with spare rows. If that fails, this log still describes the old file."""
        tables = self._tables | {
            name: _with_spare_rows(self._tables[name][: self._used[name]]) for name in _GROWING
        }
        image, offsets = _image(self.header, self._runs, tables)
        replace_file(self.path, image, durable=self._durable)
        self._tables, self._offsets, self._identity = tables, offsets, _identity(self.path)
        self._columns = {
            name: {column: table[column] for column in table.dtype.names or ()}
            for name, table in tables.items()
        }

    def _open(self) -> None:
        self._file = self.path.open("r+b", buffering=0)
        if sys.platform == "win32":
            import msvcrt

            # Plain h5py locks a whole file, and our writes would fail. With one byte ours, it is refused.
            self._file.seek(_FAR_BEYOND_THE_END)
            try:
                msvcrt.locking(self._file.fileno(), msvcrt.LK_NBLCK, 1)
            except OSError as error:
                self._file.close()
                raise FeargenError(f"Another program has {self.path} open. Close it there.") from error


def _image(
    header: Header, runs: list[_RunStart], tables: dict[str, np.ndarray]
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


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_ino, status.st_size


def _with_spare_rows(table: np.ndarray) -> np.ndarray:
    spare = blank(layout_of(table.dtype), _SPARE_ROWS)
    return np.concatenate([table, spare], dtype=spare.dtype)


def _columns(kind: type, rows: Sequence[object]) -> dict[str, list[Any]]:
    return {field.name: [getattr(row, field.name) for row in rows] for field in fields(kind)}


def _planned_trials(trials: Sequence[PlannedTrial]) -> np.ndarray:
    columns, layout = _columns(PlannedTrial, trials), dict(COLUMNS["trials"])
    for scale in sorted(set().union(*columns["ratings"])):
        layout |= scale_columns(rating_column(scale))
    columns["shock_planned"] = columns.pop("shock")
    columns |= {
        "probe_s": [np.nan if trial.probe_s is None else trial.probe_s for trial in trials],
        "ratings": [" ".join(trial.ratings) for trial in trials],
        "status": [TrialStatus.PENDING] * len(trials),
        "shock_outcome": [Outcome.PENDING if trial.shock else Outcome.NONE for trial in trials],
        "probe_outcome": [Outcome.NONE if trial.probe_s is None else Outcome.PENDING for trial in trials],
    }
    return planned(layout, columns)


def copy_for(session: Session, participant: str, path: Path) -> None:
    """Write a session's file at `path` with another ID in it. Nothing else changes, not even its version."""
    buffer = io.BytesIO()
    # Copied and not edited, because HDF5 would leave the old ID behind in unused space.
    with h5py.File(session.path, "r", locking=False) as old, h5py.File(buffer, "w") as new:
        new.attrs.update({**old.attrs, "participant": participant})
        for name in old:
            old.copy(name, new)
    replace_file(path, buffer.getvalue())
