"""A user's own formula, in lme4's notation, as design matrices."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pandas as pd
from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS

from feargen.analysis.gradients.designs import INTERCEPT, Columns, Design
from feargen.analysis.tables.person_variables import PersonVariables
from feargen.errors import FeargenError, name_some, note

EXAMPLE = "y ~ d * u + I(d^2) + (1 + d | participant)"
R_FUNCTIONS = {"factor": TRANSFORMS["C"], "sqrt": np.sqrt, "abs": np.abs}

_RANDOM_TERM = re.compile(r"\((?P<effects>[^|]*)(?P<bar>\|\|?)(?P<group>[^|]*)\)")


def formula_design(formula: str, rows: pd.DataFrame, variables: PersonVariables) -> Design:
    """Apply `formula` to the `rows` that have all of its variables."""
    with _explained(formula):
        fixed, random = _parse(formula)
        names = {str(name) for part in (fixed, *random) for name in part.required_variables}
        for name in sorted(names - {*rows.columns, *R_FUNCTIONS}):
            values = rows["participant"].map(variables.values(name))
            if len(missing := rows.loc[values.isna(), "participant"].unique()):
                note(
                    f"Participant {name_some(missing)} has no {name}, so the formula '{formula}' omits them.",
                )
            rows = rows.assign(**{name: values}).dropna()
        if "y" in names:
            raise ValueError("y cannot predict itself")
        return Design(formula, rows, _columns(fixed, rows), tuple(_columns(part, rows) for part in random))


@contextmanager
def _explained(formula: str) -> Iterator[None]:
    try:
        yield
    except FeargenError as error:
        raise FeargenError(f"In the formula '{formula}': {error}") from error
    except (FormulaicError, SyntaxError, ValueError, TypeError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise FeargenError(
            f"The formula '{formula}' cannot be used: {reason}. Write it like this: {EXAMPLE}"
        ) from error


def _parse(formula: str) -> tuple[Formula, list[Formula]]:
    """The fixed part, and a part for each block of random effects."""
    response, _, right = formula.replace("^", "**").partition("~")
    if response.strip() != "y" or "~" in right:
        raise ValueError("it must start with 'y ~'")
    # As in R, d^2 outside I() means d crossed with itself: just d, which nobody intends.
    if re.search(r"\w\s*\*\*", _without_calls(right)):
        raise ValueError("a power goes inside I(), as in I(d^2)")
    fixed, random = right, []
    for bracket in _outer_brackets(right):
        if term := _RANDOM_TERM.fullmatch(bracket):
            if term["group"].strip() != "participant":
                raise ValueError(f"random effects vary by participant, not by '{term['group'].strip()}'")
            if not re.search(rf"(^|\+)\s*{re.escape(bracket)}\s*($|[+-])", fixed):
                raise ValueError("a random term is joined to the others by +")
            fixed = re.sub(rf"(^|\+)\s*{re.escape(bracket)}", "", fixed, count=1)
            effects = Formula(term["effects"])
            random += [Formula([effect]) for effect in effects] if term["bar"] == "||" else [effects]
    if not random or "|" in fixed:
        raise ValueError("it needs its random effects in brackets, such as (1 | participant)")
    return Formula(fixed.strip() or "1"), random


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


def _columns(part: Formula, rows: pd.DataFrame) -> Columns:
    with np.errstate(all="ignore"):
        table = part.get_model_matrix(rows, context=R_FUNCTIONS, na_action="ignore")
    columns = {_as_in_r(name): table[name].to_numpy(float) for name in table.columns}
    if not columns:
        raise ValueError("its fixed part and each random term need at least one effect")
    if undefined := [name for name, column in columns.items() if not np.isfinite(column).all()]:
        raise ValueError(f"{name_some(undefined)} has no value in some rows (d is 0 at the CS+)")
    return columns


def _as_in_r(name: str) -> str:
    return INTERCEPT if name == "Intercept" else name.replace(" ** ", "^").replace("[T.", "[")
