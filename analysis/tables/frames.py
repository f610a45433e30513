"""The DataFrame of `read_trials`, which keeps its study record while a script works on it."""

from dataclasses import replace
from typing import Any, ClassVar

import pandas as pd

from feargen.analysis.tables.record import FlowCount, StudyRecord
from feargen.analysis.tables.schema import COLUMNS
from feargen.errors import note


class TrialTable(pd.DataFrame):
    """A DataFrame like any other. pandas drops `attrs` in a merge, so they cannot carry the record."""

    _metadata: ClassVar[list[str]] = ["_record"]
    _record: StudyRecord | None = None

    @property
    def _constructor(self) -> type["TrialTable"]:
        return TrialTable

    def __finalize__(self, other: Any, method: str | None = None, **options: Any) -> "TrialTable":
        super().__finalize__(other, method, **options)
        # A merge or concat has several inputs. Tables of two studies have no one record.
        records = {record_of(frame) for frame in getattr(other, "input_objs", ())} - {None}
        if len(records) == 1:
            self._record = records.pop()
        return self


def as_frame(record: StudyRecord) -> pd.DataFrame:
    frame = TrialTable(record.trials.copy(deep=False))
    frame._record = record
    frame.attrs["notes"] = list(record.notes)
    return frame


def record_of(frame: object) -> StudyRecord | None:
    return frame._record if isinstance(frame, TrialTable) else None


def with_history(now: StudyRecord, before: StudyRecord | None) -> StudyRecord:
    """The record of a DataFrame, with what is still true of the record that it was made from."""
    if before is None or now.means is not None or not set(now.participants) <= set(before.participants):
        return replace(now, lost=True)
    people, flow = set(now.participants), before.flow
    if removed := len(before.participants) - len(people):
        everyone = FlowCount(step="Took part", left_out=0, remaining=len(before.participants))
        step = FlowCount(step="Removed in a script", left_out=removed, remaining=len(people))
        flow = [*(flow or [everyone]), step]
    as_read = before.trials[before.trials["participant"].isin(people)].reset_index(drop=True)
    edited = not as_read[list(COLUMNS)].equals(now.trials[list(COLUMNS)])
    if edited:
        note("A script changed or removed trials after they were read.")
    return replace(
        now,
        sessions={key: session for key, session in before.sessions.items() if key[0] in people},
        stated=[name for name in dict.fromkeys(before.stated + now.stated) if name in now.trials],
        flow=flow,
        sources=before.sources,
        lost=before.lost,
        edited=edited or before.edited,
    )
