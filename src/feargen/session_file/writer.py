"""Writing a session file so that a crash at any moment loses nothing.

HDF5 is only ever written whole, in memory, and then moved into place. Its tables are contiguous and already
hold every row, so that during a session a row is recorded by overwriting its bytes. Rows are aligned so that
none crosses a disk sector, and so none can be half written.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from feargen.atomic import replace_file
from feargen.errors import FeargenError
from feargen.records import PlannedRating, PlannedTrial, rating_column
from feargen.session_file.contents import (
    COLUMNS,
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
from feargen.session_file.image import RunStart, file_image
from feargen.session_file.layout import blank, decoded, encoded, layout_of, planned

_SPARE_ROWS = 64
_GROWING = ("calibration", "events")
_FAR_BEYOND_THE_END = 2**30


class FileLost(FeargenError):
    """The file of a running session was deleted, moved or replaced."""


class SessionLog:
    """An open session file. Make one with `create` or `resume`.

    Moments are given on the caller's clock, and stored as seconds since the session first began. Unless
    `durable` is off, each record has reached the disk when its call returns.
    """

    def __init__(
        self,
        path: Path,
        header: Header,
        runs: list[RunStart],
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
        return cls(path, header, [RunStart(setup, 0.0, 0.0)], tables, now_s, durable)

    @classmethod
    def resume(cls, session: Session, setup: Setup, now_s: float, *, durable: bool = True) -> SessionLog:
        runs = [RunStart(run.setup, run.start_s, run.gap_s) for run in session.runs]
        elapsed = datetime.fromisoformat(setup.started_at) - datetime.fromisoformat(runs[0].setup.started_at)
        # The wall clock may have been set back; the session's time still only moves on.
        start_s = max(elapsed.total_seconds(), session.last_time_s)
        runs.append(RunStart(setup, start_s, start_s - session.last_time_s))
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
            self._grow()
        self._used[name] += 1
        self._record(name, index, {"run": self.run, **values})
        return index

    def _grow(self) -> None:
        self.require_file()
        # Windows cannot replace a file that is open.
        self._file.close()
        try:
            self._make_room()
        finally:
            self._open()

    def _record(self, name: str, index: int, values: dict[str, Any]) -> None:
        table = self._tables[name]
        for column, value in values.items():
            table[column][index] = self._stored(column, [value])[0]
        self._file.seek(self._offsets[name] + index * table.itemsize)
        if self._file.write(table[index].tobytes()) != table.itemsize:
            raise OSError(f"Could not write to {self.path}")
        if self._durable:
            os.fsync(self._file.fileno())

    def _stored(self, column: str, values: list[Any]) -> list[Any]:
        if isinstance(values[0], str):
            return [text.encode(errors="replace") for text in values]
        return [time_s + self._shift_s for time_s in values] if column.endswith(MOMENT_SUFFIXES) else values

    def _make_room(self) -> None:
        """Write the file anew with spare rows. If that fails, this log still describes the old file."""
        tables = self._tables | {
            name: _with_spare_rows(self._tables[name][: self._used[name]]) for name in _GROWING
        }
        self._save(tables)
        self._tables = tables

    def _save(self, tables: dict[str, np.ndarray]) -> None:
        image, offsets = file_image(self.header, self._runs, tables)
        replace_file(self.path, image, durable=self._durable)
        self._offsets, self._identity = offsets, _identity(self.path)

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
