"""The part of reading that only tables need: finding them, their layouts, and their codes."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.tables.checks import check_means
from feargen.analysis.tables.codes import complaint, doubts, is_vouched_for, point_at, suspect_numbers
from feargen.analysis.tables.formats import open_sheet
from feargen.analysis.tables.gradient_table import to_means
from feargen.analysis.tables.layouts import header_names
from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.measures import declared_measures
from feargen.analysis.tables.record import StudyRecord
from feargen.analysis.tables.reshaping import name_parts, with_name_parts
from feargen.analysis.tables.roles import check_labels_found, roles_from_shocks
from feargen.analysis.tables.schema import (
    COLUMNS,
    FILE,
    OPTIONAL_COLUMNS,
    ROW,
    SAME_STIMULUS,
    SESSION_SUFFIXES,
    TABLE_SUFFIXES,
)
from feargen.analysis.tables.sheet import Sheet
from feargen.errors import FeargenError, name_some, note


def tables_in(path: Path, pattern: str | None = None) -> list[Path]:
    """The tables of a folder that has no session files. Excel and macOS leave files of their own there."""
    inside = sorted(path.iterdir()) if path.is_dir() else []
    if any(file.suffix.lower() in SESSION_SUFFIXES for file in inside):
        return []
    tables = [f for f in inside if f.suffix.lower() in TABLE_SUFFIXES and not f.name.startswith((".", "~$"))]
    fitting = [file for file in tables if not pattern or name_parts(pattern, file) is not None]
    if fitting and (others := [file.name for file in tables if file not in fitting]):
        note(
            f"{len(others)} file(s) do not fit the mapping's file_name, and were not read.", name_some(others)
        )
    return fitting or tables


def open_table(source: Path | pd.DataFrame, mapping: Mapping) -> Sheet:
    sheet = open_sheet(source, header_names(mapping), mapping.sheet)
    if mapping.file_name and isinstance(source, Path) and not sheet.has(COLUMNS):
        return with_name_parts(sheet, mapping.file_name)
    return sheet


def means_record(sheet: Sheet, mapping: Mapping) -> StudyRecord:
    means = to_means(sheet, mapping)
    _stop_at_codes(means, "d", suspect_numbers(means["d"].to_numpy(), by_look_only=True), mapping)
    if not mapping.scale:
        _stop_at_codes(means, "y", suspect_numbers(means["y"].to_numpy()), mapping)
    check_means(means, mapping)
    found = doubts(means, means.columns.drop(["participant", "d", "y", FILE, ROW]), mapping)
    return StudyRecord(pd.DataFrame(columns=list(COLUMNS)), means.drop(columns=[FILE, ROW]), doubts=found)


def settle_roles(trials: pd.DataFrame, mapping: Mapping) -> None:
    """This needs all of a person's files."""
    if mapping.roles_from_shocks:
        trials["role"] = roles_from_shocks(trials)
    else:
        check_labels_found(trials, mapping)


def check_codes(trials: pd.DataFrame, mapping: Mapping) -> dict[str, str]:
    """Stop at a code in a column that every analysis uses, and return the doubts about the others."""
    typed = trials[trials[FILE].notna()]
    for column in ("physical",) if mapping.perceived_scale else ("physical", "perceived"):
        factor = getattr(mapping, f"{column}_factor")
        as_typed = typed.assign(**{column: (typed[column] / factor).round(9)}) if factor else typed
        values = as_typed[column].to_numpy()
        codes = suspect_numbers(values, by_look_only=column == "physical")
        # In feargen's own sessions, which have a fingerprint, a size of 0 was clicked.
        if column == "perceived" and not codes and typed["physical"].min() > 0 and "fingerprint" not in typed:
            codes = _impossible_sizes(as_typed)
        _stop_at_codes(as_typed, column, codes, mapping)
    _check_strays(typed, mapping)
    if not mapping.reverse:
        _stop_at_codes(typed, "expectancy", _between_steps(typed["expectancy"].to_numpy()), mapping)
    scales = {name: measure.scale for name, measure in declared_measures(trials).items() if measure.scale}
    spare = trials.columns.drop([*COLUMNS, *OPTIONAL_COLUMNS, *scales, FILE, ROW], errors="ignore")
    found = doubts(typed, spare, mapping)
    for name, (lowest, highest) in scales.items():
        if off_scale := typed[name][(typed[name] < lowest) | (typed[name] > highest)].unique().tolist():
            found[name] = complaint(typed, name, off_scale, mapping)
    return found


def _check_strays(typed: pd.DataFrame, mapping: Mapping) -> None:
    """Where people share their stimuli, a value of its own is a slip, and would count as a step."""
    if is_vouched_for("physical", mapping) or typed["participant"].nunique() < 4:
        return
    for who, values in (("trial", _in_one_trial(typed)), ("person", _of_one_person(typed))):
        usual = np.setdiff1d(typed["physical"].dropna().unique(), values)
        strays = [v for v in values if np.abs(usual - v).min() > SAME_STIMULUS * typed["span"].iloc[0]]
        if strays:
            raise FeargenError(
                f"{point_at(typed, 'physical', typed['physical'].isin(strays), mapping)}: no other {who} has "
                f"a stimulus of {name_some(f'{value:g}' for value in strays)}. If it is a slip, correct it. "
                'If it is real, put real_values = ["physical"] at the top of a mapping file (--mapping).'
            )


def _in_one_trial(typed: pd.DataFrame) -> list[float]:
    counts = typed["physical"].value_counts()
    once = counts.index[counts == 1].tolist()
    are_few = len(once) <= min(len(typed) / 50, (len(counts) - len(once)) / 2)
    return once if are_few and counts.median() >= 6 else []


def _of_one_person(typed: pd.DataFrame) -> list[float]:
    """The one value by which someone's stimuli and roles differ from those of several others."""
    seen = typed[["participant", "role", "physical"]].dropna().drop_duplicates()
    private = seen[seen.groupby("physical")["participant"].transform("nunique") == 1]
    if not 0 < len(private) <= max(2, seen["participant"].nunique() / 20):
        return []
    stimuli: dict[str, set[tuple[str, float]]] = defaultdict(set)
    for person, role, value in seen.itertuples(index=False):
        stimuli[person].add((role, value))
    designs = [design for design, people in Counter(map(frozenset, stimuli.values())).items() if people >= 3]
    strays = []
    for person, role, value in private.itertuples(index=False):
        rest = stimuli[person] - {(role, value)}
        if len(rest) >= 3 and any(rest <= design and len(design - rest) <= 1 for design in designs):
            strays.append(value)
    return strays


def _between_steps(ratings: np.ndarray) -> list[float]:
    """Where so many ratings go in fives, the scale had no 99."""
    others = ratings[~np.isnan(ratings) & (ratings != 99)]
    return [99.0] if 99 in ratings and len(others) >= 200 and not (others % 5).any() else []


def note_absent_phases(trials: pd.DataFrame) -> None:
    """With a file for each phase, one is easily forgotten."""
    has = trials.groupby(["participant", "phase"], sort=False).size().unstack().notna()
    for phase in has.columns[(has.mean() > 0.5) & ~has.all()]:
        note(f"Participant {name_some(has.index[~has[phase]], 40)} has no {phase}, unlike most others.")


def _stop_at_codes(table: pd.DataFrame, column: str, codes: list[float], mapping: Mapping) -> None:
    if codes and not is_vouched_for(column, mapping):
        raise FeargenError(complaint(table, column, codes, mapping))


def _impossible_sizes(typed: pd.DataFrame) -> list[float]:
    """A few negative estimates, a heap at 0 or one size far above the rest are no answers."""
    estimates = typed["perceived"].to_numpy()
    positive, negative = estimates[estimates > 0], np.unique(estimates[estimates < 0])
    if len(positive) < 20:
        return []
    if 0 < len(negative) <= 3 and not (negative % 1).any():
        return negative.tolist()
    sizes = np.unique(positive)
    if len(sizes) >= 20 and sizes[-1] > 2 * sizes[-2]:
        return [float(sizes[-1])]
    near_zero, at_zero = (positive < np.median(positive) / 6).sum(), typed["participant"][estimates == 0]
    return [0.0] if len(at_zero) >= 3 + 3 * near_zero and at_zero.nunique() > 1 else []
