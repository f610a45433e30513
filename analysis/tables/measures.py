"""Outcomes: any column of numbers, with the scale and unit that its companion columns state."""

from dataclasses import dataclass

import pandas as pd

from feargen.analysis.tables.schema import COLUMNS, OPTIONAL_COLUMNS
from feargen.analysis.tables.spelling import name_key
from feargen.errors import FeargenError, name_some
from feargen.records import EXPECTANCY


@dataclass(frozen=True)
class Measure:
    """A column to analyse. Only a bounded rating has a `scale`."""

    name: str
    unit: str | None = None
    scale: tuple[float, float] | None = None


def companions(name: str) -> tuple[str, str, str]:
    """The columns that hold a measure's lowest point, highest point and unit."""
    prefix = "" if name == EXPECTANCY else f"{name}_"
    return f"{prefix}scale_min", f"{prefix}scale_max", f"{name}_unit"


def declared_measures(trials: pd.DataFrame) -> dict[str, Measure]:
    measures = {}
    for name in trials.select_dtypes("number"):
        lowest, highest, unit = (_stated(trials, column) for column in companions(name))
        scale = None if lowest is None or highest is None else (float(lowest), float(highest))
        if scale or unit:
            measures[name] = Measure(name, unit, scale)
    return measures


def find_measure(table: pd.DataFrame, declared: dict[str, Measure], name: str | None) -> Measure:
    if name is None and (EXPECTANCY in declared or len(declared) == 1):
        return declared.get(EXPECTANCY) or next(iter(declared.values()))
    design = {*COLUMNS, *OPTIONAL_COLUMNS, "d", *(column for each in table for column in companions(each))}
    others = [c for c in table.select_dtypes("number") if c == "perceived" or c not in design]
    choices = [c for c in dict.fromkeys([*declared, *others]) if table[c].notna().any()]
    if name is None:
        raise FeargenError(f"These data have no expectancy. Name one of {name_some(choices)} with --outcome.")
    if name_key(name) == EXPECTANCY and "y" in declared:
        return declared["y"]
    for column in sorted([*declared, *choices], key=lambda column: column != name):
        if name_key(column) == name_key(name):
            return declared.get(column, Measure(column))
    raise FeargenError(
        f"There is no column of numbers '{name}' to analyse. Choose from {name_some(choices, 20)}, "
        "or give a --scores file that has it."
    )


def _stated(trials: pd.DataFrame, column: str) -> str | None:
    values = trials[column].dropna() if column in trials else ()
    return next(iter(values), None)
