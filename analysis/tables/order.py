"""The order of a person's trials: within a file, and across the files that hold their phases."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from feargen.analysis.tables.mapping import Mapping, trial_range
from feargen.analysis.tables.sheet import Sheet
from feargen.errors import FeargenError, name_some
from feargen.records import ACQUISITION, HABITUATION, PHASES, PRACTICE, REACQUISITION

_ALWAYS_FIRST = {HABITUATION, PRACTICE, ACQUISITION}


def trial_numbers(
    sheet: Sheet, mapping: Mapping, sources: dict[str, str], sittings: list, phase: np.ndarray | None
) -> np.ndarray:
    """The table's own numbers, or else a count from 1 within each of the `sittings`."""
    names = mapping.columns.get("trial", ["trial"])
    sheet = sheet.read_by(mapping.decimal)  # Trial 99 is no missing value.
    if len(names) == 1:
        return sheet.whole_numbers(sources["trial"], "a trial's number")
    order = []
    for column in (str(sheet.find(name)) for name in names):
        if phase is None or column != sources.get("phase") or not sheet.try_numbers(column)[1].any():
            order.append(sheet.numbers(column, required=True))
        elif order:
            order.append(pd.Index(mapping.phase_order or PHASES).get_indexer(phase))
        else:
            order.append(pd.Index(_phase_order(sheet.name, set(phase), mapping)).get_indexer(phase))
    keys = np.column_stack(order or [np.arange(len(sheet.cells))])
    position = pd.Series(np.unique(keys, axis=0, return_inverse=True)[1].ravel())
    return position.groupby(sittings).rank(method="dense").to_numpy(dtype=np.int64)


def phases_by_trial(name: str, trial: np.ndarray, mapping: Mapping) -> np.ndarray:
    phase = np.full(len(trial), "", dtype=object)
    for meaning, ranges in mapping.phase_trials.items():
        for first, last in filter(None, map(trial_range, ranges)):
            phase[(trial >= first) & (trial <= last)] = meaning
    if len(unplaced := np.unique(trial[phase == ""])):
        raise FeargenError(
            f"{name}: no range in the mapping's [phase_trials] holds trial {name_some(unplaced)}. "
            "Add it to a phase there, or to `ignore`."
        )
    return phase


def _phase_order(name: str, phases: set[str], mapping: Mapping) -> list[str]:
    if phases <= set(mapping.phase_order):
        return mapping.phase_order
    if mapping.phase_order or REACQUISITION in phases or len(phases - _ALWAYS_FIRST) > 1:
        guess = ", ".join(f'"{phase}"' for phase in PHASES if phase in phases)
        raise FeargenError(
            f"{name}: the trial numbers do not say in which order the phases came. Put phase_order = "
            f"[{guess}] in their true order at the top of a mapping file. If phases alternate, name the "
            'column that gives their order: trial = ["block", "trial"] under [columns].'
        )
    return list(PHASES)


def join_files(
    named: list[tuple[str, pd.DataFrame]], mapping: Mapping
) -> list[tuple[str, list[tuple[str, int]]]]:
    """Give one ID and one run of trial numbers, in place, to a person whose session is in several files.

    Returns each file's name and sessions. One that continues another file's is not listed again.
    """
    spelling: dict[str, str] = {}
    parts: dict[tuple[str, int], list[tuple[int, np.ndarray]]] = defaultdict(list)
    for index, (_, table) in enumerate(named):
        for (person, session), rows in table.groupby(["participant", "session"], sort=False).indices.items():
            if (first := spelling.setdefault(person.casefold(), person)) != person:
                table.loc[rows, "participant"] = first
            parts[first, int(session)].append((index, rows))
    brought: list[tuple[str, list[tuple[str, int]]]] = [(name, []) for name, _ in named]
    for key, own in parts.items():
        joined = len(own) > 1 and _join([(*named[index], rows) for index, rows in own], mapping)
        for index, _ in own[:1] if joined else own:
            brought[index][1].append(key)
    return brought


def _join(parts: list[tuple[str, pd.DataFrame, np.ndarray]], mapping: Mapping) -> bool:
    """Files that repeat the same trials are not parts of one session."""
    pieces = [table.iloc[rows] for _, table, rows in parts]
    if len({piece["protocol"].iloc[0] for piece in pieces}) > 1:
        return False
    if _differ(piece["trial"] for piece in pieces):
        return True
    if _by_block(pieces):
        starts = [piece["block"].min() for piece in pieces]
    elif _differ(piece["phase"] for piece in pieces):
        openings = [piece["phase"].iloc[piece["trial"].argmin()] for piece in pieces]
        order = _phase_order(name_some(name for name, _, _ in parts), set(openings), mapping)
        starts = [order.index(phase) for phase in openings]
    else:
        return False
    last = None
    for index in np.argsort(starts):
        (_, table, rows), trial = parts[index], pieces[index]["trial"]
        # A file that counts from 0 or 1 goes on where the one before it ended.
        renumbered = trial if last is None else trial + last + (trial.min() == 0)
        table.loc[rows, "trial"], last = renumbered, renumbered.max()
    return True


def _by_block(pieces: list[pd.DataFrame]) -> bool:
    numbered = all("block" in piece and piece["block"].dtype == float for piece in pieces)
    return numbered and _differ(piece["block"].fillna(0) for piece in pieces)


def _differ(columns: Iterable[pd.Series]) -> bool:
    return all(one.isdisjoint(other) for one, other in combinations(map(set, columns), 2))
