"""corrections.csv: a person's decisions about single trials, which every scoring applies again."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from feargen.analysis.physiology.measures import SCR, STARTLE
from feargen.analysis.physiology.responses import Response
from feargen.analysis.tables.formats import open_sheet
from feargen.errors import FeargenError
from feargen.study.physiology import same_id
from feargen.text_files import read_text

COLUMNS = ("participant", "session", "trial", "measure", "decision", "onset_s", "peak_s", "note")
REJECT, NONE, ACCEPT, SET = DECISIONS = ("reject", "none", "accept", "set")
_NEEDED = ("participant", "trial", "measure", "decision")


@dataclass(frozen=True)
class Correction:
    """`trial` is None for all of a session's trials. `where` points at the row, for messages."""

    participant: str
    session: int
    trial: int | None
    measure: str
    decision: str
    onset_s: float | None
    peak_s: float | None
    note: str
    where: str

    def applied(self, response: Response, times_s: np.ndarray) -> Response:
        """The response as decided. `times_s` are those of its trace."""
        response = replace(response, corrected=self.decision)
        if self.decision == REJECT:
            return replace(response, rejected="by hand")
        if not len(response.trace):
            raise FeargenError(
                f"{self.where}: this trial has no signal ({response.rejected}). Delete the row."
            )
        if self.decision == ACCEPT:
            return replace(response, rejected="")
        if self.decision == NONE:
            return replace(response, amplitude=0.0, onset_s=np.nan, peak_s=np.nan, rejected="")
        if self.onset_s is None or self.peak_s is None or not 0 <= self.onset_s < self.peak_s <= times_s[-1]:
            raise FeargenError(
                f"{self.where}: set needs an onset_s and a later peak_s, from 0 to {times_s[-1]:g} seconds."
            )
        at_onset, at_peak = np.interp([self.onset_s, self.peak_s], times_s, response.trace)
        # A blink is measured from its baseline, which is the trace's zero.
        amplitude = at_peak - (at_onset if self.measure == SCR else 0)
        if amplitude <= 0:
            raise FeargenError(
                f"{self.where}: the signal does not rise to peak_s. Correct it, or decide none."
            )
        return replace(response, amplitude=amplitude, onset_s=self.onset_s, peak_s=self.peak_s, rejected="")


def read_corrections(path: Path, everyone: Collection[str]) -> list[Correction]:
    lines = read_text(path).lower().splitlines() if path.exists() else []
    filled = [line for line in lines if line.strip(",;\t ")]
    if not filled or (len(filled) == 1 and all(name in filled[0] for name in _NEEDED)):
        return []
    sheet = open_sheet(path, COLUMNS)
    if not sheet.has(_NEEDED):
        raise FeargenError(f"{path} needs the columns {', '.join(_NEEDED)}. Save it again from scores.html.")
    column = {name: found for name in COLUMNS if (found := sheet.find(name))}
    rows = len(sheet.cells)

    def texts(name: str) -> list[str]:
        codes, distinct = sheet.distinct(column[name]) if name in column else (np.zeros(rows, int), [""])
        return [distinct[code] for code in codes]

    def seconds(name: str) -> list[float | None]:
        # Either mark is a decimal one here: no response comes a thousand seconds late.
        try:
            return [float(text.replace(",", ".")) if text else None for text in texts(name)]
        except ValueError as error:
            raise FeargenError(f"{path}, column {name}: {error}. Give seconds, or leave it empty.") from None

    people = [_person(typed, everyone) for typed in texts("participant")]
    sheet.refuse(column["participant"], ~np.array(people, bool), "the study has no such ID. Correct it.")
    trials = [text.lower() for text in texts("trial")]
    sessions = [text or "1" for text in texts("session")]
    measures = sheet.translate(column["measure"], {STARTLE: STARTLE, SCR: SCR}, "write startle or scr.")
    remedy = f"write one of {', '.join(DECISIONS)}."
    decisions = sheet.translate(column["decision"], {word: word for word in DECISIONS}, remedy)
    is_all = (np.array(trials) == "all") & (decisions == REJECT)
    remedy = "write a trial's number, or all with the decision reject."
    sheet.refuse(column["trial"], ~np.strings.isdecimal(trials) & ~is_all, remedy)
    sheet.refuse(column.get("session", ""), ~np.strings.isdecimal(sessions), "write the session's number.")
    corrections: dict[tuple[object, ...], Correction] = {}
    cells = zip(seconds("onset_s"), seconds("peak_s"), texts("note"), sheet.cells.index, strict=True)
    for at, (onset_s, peak_s, note, row) in enumerate(cells):
        key = people[at], int(sessions[at]), None if is_all[at] else int(trials[at]), str(measures[at])
        if key in corrections:
            raise FeargenError(f"{corrections[key].where} and row {row} are about one trial. Delete one.")
        corrections[key] = Correction(*key, str(decisions[at]), onset_s, peak_s, note, f"{path}, row {row}")
    # Rejections of everything come last, so that they have the last word.
    return sorted(corrections.values(), key=lambda correction: correction.trial is None)


def _person(typed: str, everyone: Collection[str]) -> str:
    return min((person for person in everyone if same_id(typed, person)), key=len, default="")
