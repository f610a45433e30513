"""Person-level covariates as a design matrix, and the comparisons that are reported for them."""

import itertools
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from feargen.analysis.tables.person_variables import PersonVariables
from feargen.errors import FeargenError, name_some, note

MOST_COLUMNS = 12


@dataclass(frozen=True)
class Contrast:
    """Two versions of the design matrix, in which everyone has one value of a covariate or another."""

    covariate: str
    label: str
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Design:
    """Centred columns, one row a person. Columns with more than two values are also divided by their SD."""

    matrix: pd.DataFrame
    contrasts: tuple[Contrast, ...] = ()
    formula: str | None = None


def covariate_design(table: pd.DataFrame, variables: PersonVariables, formula: str | None) -> Design:
    """The design for those people of a trial table who have every covariate of the formula."""
    people = pd.Index(table["participant"].unique(), name="participant")
    file = variables.file
    if file.columns.empty and formula is None:
        return Design(pd.DataFrame(index=people))
    if formula is None:
        if len(file.columns) != 1:
            raise FeargenError(f"Say which covariates to use with --formula: {name_some(file.columns, 20)}.")
        formula = f"`{file.columns[0]}`"
    try:
        return _design(variables, people, formula)
    except FeargenError:
        raise
    except Exception as error:  # A formula is code, and can fail in any way.
        reason = str(error).splitlines()[0] if str(error) else type(error).__name__
        raise FeargenError(
            f"The formula '{formula}' cannot be used: {reason} Write it as: stai + group"
        ) from error


def _design(variables: PersonVariables, people: pd.Index, formula: str) -> Design:
    from formulaic import Formula

    before, _, terms = formula.rpartition("~")
    if before.strip():
        raise FeargenError(f"The formula '{formula}' takes covariates only. Write it as: {terms.strip()}")
    parsed = Formula(_quote_names(terms, variables.names))
    values = pd.DataFrame({str(name): variables.values(name) for name in sorted(parsed.required_variables)})
    if values.columns.empty:
        raise FeargenError(f"The formula '{formula}' names no covariate.")
    values = values.reindex(people).dropna()
    if len(missing := people.difference(values.index, sort=False)):
        note(f"Left out of the mixture model for a missing covariate: {name_some(missing, 40)}.")
    if constant := [name for name in values if values[name].nunique() < 2]:
        raise FeargenError(f"Everyone has the same {constant[0]}, so it can have no effect. Leave it out.")
    with warnings.catch_warnings(action="ignore"):
        built = parsed.get_model_matrix(values, na_action="raise", context={})
    raw = pd.DataFrame(built).drop(columns="Intercept", errors="ignore").astype(float)
    _check_columns(raw, formula)
    centre, scale = raw.mean(), raw.std().where(raw.nunique() > 2, raw.max() - raw.min())

    def with_value(name: str, value: object) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):
            changed = built.model_spec.get_model_matrix(values.assign(**{name: value}), na_action="ignore")
        return ((changed[raw.columns].astype(float) - centre) / scale).to_numpy()

    factors = built.model_spec.factor_contrasts
    categorical = {str(name) for factor in factors for name in built.model_spec.factor_variables[factor]}
    contrasts = [
        each for name in values for each in _contrasts(values[name], name in categorical, with_value)
    ]
    if flat := [each for each in contrasts if np.allclose(each.low, each.high)]:
        raise FeargenError(
            f"The formula '{formula}' does not tell {flat[0].covariate} {flat[0].label} apart, so no effect "
            "can be reported. Work out the term, such as a median split, in a column of its own."
        )
    return Design((raw - centre) / scale, tuple(contrasts), terms.strip())


def _quote_names(terms: str, names: list[str]) -> str:
    """A column called STAI-T or Trait anxiety is one name, and not a subtraction or two words."""
    odd = [name for name in names if not name.isidentifier() and any(map(str.isalpha, name))]
    for name in sorted(odd, key=len, reverse=True):
        quoted_or_name = rf"(`[^`]*`)|(?<!\w){re.escape(name)}(?!\w)"
        terms = re.sub(quoted_or_name, lambda found: found[1] or f"`{found[0]}`", terms, flags=re.IGNORECASE)
    return terms


def _check_columns(raw: pd.DataFrame, formula: str) -> None:
    if raw.shape[1] > MOST_COLUMNS:
        raise FeargenError(
            f"The formula '{formula}' gives {raw.shape[1]} columns, and the limit is {MOST_COLUMNS}. "
            "Each level of a text column counts as one."
        )
    if not np.isfinite(raw.to_numpy()).all():
        raise FeargenError(f"The formula '{formula}' gives infinite values.")
    if np.linalg.matrix_rank(((raw - raw.mean()) / raw.std()).fillna(0)) < raw.shape[1]:
        raise FeargenError(f"In the formula '{formula}' one term follows from the others. Leave it out.")


def _contrasts(
    values: pd.Series, categorical: bool, with_value: Callable[[str, object], np.ndarray]
) -> list[Contrast]:
    name, levels = str(values.name), sorted(values.unique())
    if categorical or len(levels) == 2:
        shown = {level: f"{level:g}" if isinstance(level, float) else str(level) for level in levels}
        return [
            Contrast(name, f"{shown[high]} vs {shown[low]}", with_value(name, low), with_value(name, high))
            for low, high in itertools.combinations(levels, 2)
        ]
    low, high = values.mean() - values.std() / 2, values.mean() + values.std() / 2
    return [
        Contrast(name, f"{high:.4g} vs {low:.4g} (one SD)", with_value(name, low), with_value(name, high))
    ]
