"""A log for simulated sessions, which a seed can make again after a crash."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from feargen.session_file.contents import Session
from feargen.session_file.writer import SessionLog


class DeferredLog(SessionLog):
    """Keeps its records in memory, and writes the file once, when it is closed."""

    def so_far(self) -> Session:
        self._fill_tables()
        return super().so_far()

    def require_file(self) -> None:
        """There is none yet that could be lost."""

    def close(self) -> None:
        self._fill_tables()
        super()._save(self._tables)

    @cached_property
    def _waiting(self) -> dict[str, dict[int, dict[str, Any]]]:
        return defaultdict(lambda: defaultdict(dict))

    def _record(self, name: str, index: int, values: dict[str, Any]) -> None:
        self._waiting[name][index].update(values)

    def _fill_tables(self) -> None:
        """A column at a time, which is far quicker than a cell at a time."""
        for name, rows in self._waiting.items():
            for column in set().union(*rows.values()):
                cells = {index: row[column] for index, row in rows.items() if column in row}
                self._tables[name][column][list(cells)] = self._stored(column, list(cells.values()))
        self._waiting.clear()

    def _grow(self) -> None:
        self._make_room()

    def _save(self, tables: dict[str, np.ndarray]) -> None:
        """Not before the end."""

    def _open(self) -> None:
        """There is no file to keep open."""
