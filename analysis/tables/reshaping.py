"""Bring a sheet to one row a trial and one column a fact, whatever its shape as it was saved."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.schema import MAX_ROWS
from feargen.analysis.tables.sheet import Sheet
from feargen.analysis.tables.spelling import label_key, name_key
from feargen.errors import FeargenError, name_some

_PLACEHOLDER = re.compile(r"\{(\w+)\}|\*")
_LOOP_COUNTER = ".thisN"
_ONE_KEY = re.compile(r"\[\s*'?([^',]*)'?\s*\]")


def match(pattern: str, text: str) -> dict[str, str] | None:
    """What each {name} of the pattern stands for in `text`. A * stands for anything."""
    names = _PLACEHOLDER.findall(pattern)
    literals = [re.escape(part) for part in _PLACEHOLDER.split(pattern)[::2]]
    parts = [literal + ("(.+?)" if name else "(.*?)") for literal, name in zip(literals, names, strict=False)]
    found = re.fullmatch("".join([*parts, literals[-1]]), text, re.IGNORECASE)
    return {name: part for name, part in zip(names, found.groups(), strict=True) if name} if found else None


def name_parts(pattern: str, path: Path) -> dict[str, str] | None:
    """The pattern may be written with or without the extension."""
    parts = match(pattern, path.stem)
    return match(pattern, path.name) if parts is None else parts


def with_name_parts(sheet: Sheet, pattern: str) -> Sheet:
    """A column for each {name} in the file's name. It replaces one that was typed into the file."""
    parts = name_parts(pattern, Path(sheet.name))
    if parts is None:
        raise FeargenError(
            f'The name of {sheet.name} does not fit the mapping\'s file_name, "{pattern}". '
            "Correct one of them; a * in file_name stands for any text."
        )
    return sheet.with_columns(parts)


def is_psychopy(sheet: Sheet) -> bool:
    return any(name == "psychopyVersion" or name.endswith(_LOOP_COUNTER) for name in sheet.cells)


def from_psychopy(sheet: Sheet, answers: list[str]) -> Sheet:
    """Read None as empty and ['5'] as 5, and name each row's innermost loop in a column `loop`."""
    cells = sheet.cells.mask(sheet.cells.isin(["None", "[]"]), "")
    for column in filter(None, map(sheet.find, answers)):
        cells[column] = cells[column].replace(_ONE_KEY, r"\1", regex=True)
    sheet = replace(sheet, cells=cells)
    running = {name: ~sheet.empty(name) for name in cells if name.endswith(_LOOP_COUNTER)}
    loop = np.full(len(cells), "", dtype=object)
    # An outer loop runs on more rows than the loops inside it.
    for counter in sorted(running, key=lambda name: -running[name].sum()):
        loop[running[counter]] = counter.removesuffix(_LOOP_COUNTER)
    return sheet if sheet.has(["loop"]) else sheet.with_columns({"loop": loop})


def merged(sheet: Sheet, ours: str, names: list[str]) -> tuple[Sheet, str]:
    """One column from several that take turns, such as the slider of each phase. A file may lack some."""
    columns = [column for name in names if (column := sheet.find(name))]
    if not columns:
        raise FeargenError(
            f"{sheet.name} has no column '{names[0]}', which the mapping gives for {ours}. "
            f"Its columns are {name_some(sheet.cells, 20)}."
        )
    if len(columns) == 1:
        return sheet, columns[0]
    filled = np.array([~sheet.empty(column) for column in columns])
    name = " or ".join(columns)
    values = sheet.cells[columns].to_numpy(dtype=object)[np.arange(len(sheet.cells)), filled.argmax(axis=0)]
    sheet = sheet.with_columns({name: values})
    sheet.refuse(name, filled.sum(axis=0) > 1, f"more than one of these is filled. Name one for {ours}.")
    return replace(sheet, cells=sheet.cells.drop(columns=columns)), name


def from_wide(sheet: Sheet, mapping: Mapping) -> Sheet:
    """A row for each person and matching column, in the order of the columns."""
    # Columns that differ only in {measure} belong to one trial.
    trials: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
    only_measure = "expectancy" if mapping.scale else next(iter(mapping.outcomes), "expectancy")
    for column, parts in _wide_columns(sheet, mapping).items():
        measure = parts.pop("measure", only_measure)
        measures = trials.setdefault(tuple(parts.items()), {})
        if measure in measures:
            raise FeargenError(
                f"{sheet.name}: the mapping's `wide` does not tell the columns {measures[measure]} and "
                f"{column} apart. Write {{block}} for the part of the name in which they differ."
            )
        measures[measure] = column
    if len(trials) * len(sheet.cells) > MAX_ROWS:
        raise FeargenError(f"{sheet.name} holds over {MAX_ROWS:,} trials, which is the limit. Give a part.")
    spread = [column for measures in trials.values() for column in measures.values()]
    sheet = sheet.with_codes(spread)
    made = {name_key(name) for parts, measures in trials.items() for name in [*dict(parts), *measures]}
    kept = [column for column in sheet.others(spread) if name_key(column) not in made]
    pieces = [
        sheet.cells[kept]
        .assign(**dict(parts), **{measure: sheet.cells[column] for measure, column in measures.items()})
        .set_axis([f"{row} under {'/'.join(measures.values())}" for row in sheet.cells.index])
        for parts, measures in trials.items()
    ]
    return replace(sheet, cells=pd.concat(pieces))


def _wide_columns(sheet: Sheet, mapping: Mapping) -> dict[str, dict[str, str]]:
    named = {name_key(name) for name in ["participant", *(n for v in mapping.columns.values() for n in v)]}
    stimuli = {label_key(label) for label in mapping.stimuli}
    found: dict[str, dict[str, str]] = {}
    for pattern in mapping.wide:
        fitting = {}
        for column in (column for column in sheet.cells if name_key(column) not in named):
            parts = match(pattern, column)
            # A bare {stimulus} would also fit `age`.
            if parts is not None and not (
                pattern == "{stimulus}" and stimuli and label_key(column) not in stimuli
            ):
                fitting[column] = parts or {"stimulus": column}
        if not fitting:
            raise FeargenError(
                f'{sheet.name} has no column like "{pattern}", which the mapping\'s `wide` names. '
                f"Its columns are {name_some(sheet.cells, 20)}."
            )
        found = fitting | found
    return {column: found[column] for column in sheet.cells if column in found}
