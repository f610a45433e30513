"""A user's own formula, in lme4's notation, as design matrices."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS

from feargen.analysis.gradients.designs import INTERCEPT, Columns, Design, RandomTerm, term_parts, variable_of
from feargen.analysis.gradients.notes import name_people
from feargen.analysis.tables.person_variables import PersonVariables
from feargen.errors import FeargenError, name_some, note

EXAMPLE = "y ~ d * u + I(d^2) + (1 + d | participant)"
R_FUNCTIONS = {"factor": TRANSFORMS["C"], "sqrt": np.sqrt, "abs": np.abs}

_RANDOM_TERM = re.compile(r"\((?P<effects>[^|]*)(?P<bar>\|\|?)(?P<group>[^|]*)\)")


def formula_design(
    formula: str, rows: pd.DataFrame, within: Sequence[str], variables: PersonVariables
) -> Design:
    """Apply `formula` to the `rows` that have all of its variables."""
    with _explained(formula):
        fixed, random = _parse(formula, within)
        names = {
            str(name) for part in (fixed, *(part for part, _ in random)) for name in part.required_variables
        }
        for name in sorted(names - {*rows.columns, *R_FUNCTIONS}):
            values = rows["participant"].map(variables.values(name))
            if len(missing := rows.loc[values.isna(), "participant"].unique()):
                note(f"There is no {name} for {name_people(missing)}, so the formula '{formula}' omits them.")
            rows = rows.assign(**{name: values}).dropna()
        if "y" in names:
            raise ValueError("y cannot predict itself")
        raw = _raw_columns(fixed, rows)
        terms = tuple(RandomTerm(_in_r_terms(_raw_columns(part, rows)), levels) for part, levels in random)
        return Design(formula, rows, _in_r_terms(raw), terms, _dummies(raw))


@contextmanager
def _explained(formula: str) -> Iterator[None]:
    try:
        yield
    except FeargenError as error:
        hint = "A factor that varies within people needs --within too."
        raise FeargenError(f"In the formula '{formula}': {error} {hint}") from error
    except (FormulaicError, SyntaxError, ValueError, TypeError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise FeargenError(
            f"The formula '{formula}' cannot be used: {reason}. Write it like this: {EXAMPLE}"
        ) from error


def _parse(formula: str, within: Sequence[str]) -> tuple[Formula, list[tuple[Formula, tuple[str, ...]]]]:
    """The fixed part, and each block of random effects with the factors that it varies by within people."""
    response, _, right = formula.replace("^", "**").partition("~")
    if response.strip() != "y" or "~" in right:
        raise ValueError("it must start with 'y ~'")
    # As in R, d^2 outside I() means d crossed with itself: just d, which nobody intends.
    if re.search(r"\w\s*\*\*", _without_calls(right)):
        raise ValueError("a power goes inside I(), as in I(d^2)")
    fixed, random = right, []
    for bracket in _outer_brackets(right):
        if term := _RANDOM_TERM.fullmatch(bracket):
            if not re.search(rf"(^|\+)\s*{re.escape(bracket)}\s*($|[+-])", fixed):
                raise ValueError("a random term is joined to the others by +")
            fixed = re.sub(rf"(^|\+)\s*{re.escape(bracket)}", "", fixed, count=1)
            effects = Formula(term["effects"])
            parts = [Formula([effect]) for effect in effects] if term["bar"] == "||" else [effects]
            random += [(part, levels) for levels in _groupings(term["group"], within) for part in parts]
    if not random or "|" in fixed:
        raise ValueError("it needs its random effects in brackets, such as (1 | participant)")
    return Formula(fixed.strip() or "1"), random


def _groupings(group: str, within: Sequence[str]) -> list[tuple[str, ...]]:
    """As in R, participant/block is short for participant and participant:block."""
    names = [name.strip(" `") for name in re.split("[:/]", group)]
    levels = tuple(name for name in names if name != "participant")
    nests = "/" in group
    if len(levels) != len(names) - 1 or (nests and (names[0] != "participant" or ":" in group)):
        raise ValueError(f"random effects vary by participant, not by '{group.strip()}'")
    if unknown := [name for name in levels if name not in (*within, "position", "d")]:
        raise ValueError(f"'{unknown[0]}' must be named with --within")
    return [levels[:depth] for depth in range(len(levels) + 1)] if nests else [levels]


def _without_calls(text: str) -> str:
    for bracket in _outer_brackets(text):
        before, _, after = text.partition(bracket)
        is_call = re.search(r"\w\s*$", before)
        text = f"{before}[{'' if is_call else _without_calls(bracket[1:-1])}]{after}"
    return text


def _outer_brackets(text: str) -> Iterator[str]:
    depth = np.cumsum([0, *((character == "(") - (character == ")") for character in text)])
    if depth[-1] or depth.min() < 0:
        raise ValueError("its brackets do not pair up")
    outside = np.flatnonzero(depth == 0)
    return (text[start:end] for start, end in pairwise(outside) if end - start > 1)


def _raw_columns(part: Formula, rows: pd.DataFrame) -> Columns:
    with np.errstate(all="ignore"):
        table = part.get_model_matrix(rows, context=R_FUNCTIONS, na_action="ignore")
    columns = {name: table[name].to_numpy(float) for name in table.columns}
    if not columns:
        raise ValueError("its fixed part and each random term need at least one effect")
    if undefined := [name for name, column in columns.items() if not np.isfinite(column).all()]:
        raise ValueError(
            f"{name_some(map(_as_in_r, undefined))} has no value in some rows (d is 0 at the CS+)"
        )
    return columns


def _in_r_terms(columns: Columns) -> Columns:
    return {_as_in_r(name): column for name, column in columns.items()}


def _dummies(columns: Columns) -> dict[str, float]:
    """formulaic marks with "[T." the columns that set a level against the first."""
    parts = {_as_in_r(part) for name in columns for part in term_parts(name) if "[T." in part}
    variables = [variable_of(part) for part in parts]
    return {part: 1 / (variables.count(variable_of(part)) + 1) for part in parts}


def _as_in_r(name: str) -> str:
    return INTERCEPT if name == "Intercept" else name.replace(" ** ", "^").replace("[T.", "[")
