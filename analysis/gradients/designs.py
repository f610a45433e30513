"""The seven models of Vanbrabant et al. (2015) as design matrices, with any factors within people."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from feargen.analysis.gradients.between import is_number
from feargen.analysis.gradients.moments import Array

INTERCEPT = "(Intercept)"

type Columns = dict[str, Array]


@dataclass(frozen=True)
class RandomTerm:
    """Correlated random effects: a set for each person, or for each of their levels of `within`."""

    columns: Columns
    within: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [f"{name} | {':'.join(self.within)}" if self.within else name for name in self.columns]

    def block(self, rows: pd.DataFrame) -> Array:
        """(rows, sets, effects), where each row has its effects in one of the sets."""
        level = (
            rows.groupby(list(self.within)).ngroup().to_numpy() if self.within else np.zeros(len(rows), int)
        )
        return np.eye(level.max() + 1)[level][:, :, None] * matrix(self.columns)[:, None, :]


@dataclass(frozen=True)
class Design:
    """A formula applied to data.

    `dummies` has each 0/1 column that a fixed effect is made of, with its mean over the factor's levels.
    """

    formula: str
    rows: pd.DataFrame
    fixed: Columns
    random: tuple[RandomTerm, ...]
    dummies: dict[str, float]

    def hypotheses(self) -> dict[str, Array]:
        """By term, the weights on the coefficients that average its effects over other factors (Type III)."""
        parts = {name: term_parts(name) for name in self.fixed}
        weights: dict[str, list[ArrayLike]] = {}
        for name, own in parts.items():
            row = [
                np.prod([self.dummies.get(part, 0) for part in other if part not in own])
                * (set(own) <= set(other))
                for other in parts.values()
            ]
            if name != INTERCEPT:
                weights.setdefault(":".join(map(variable_of, own)), []).append(row)
        return {term: np.array(rows) for term, rows in weights.items()}


@dataclass(frozen=True)
class PaperModel:
    """The terms besides the intercept. `baseline` is the same model without the covariate."""

    description: str
    fixed: tuple[str, ...]
    random: tuple[str, ...]
    baseline: int | None = None

    @property
    def needs_covariate(self) -> bool:
        return "u" in self.fixed

    def design(self, rows: pd.DataFrame, within: Sequence[str] = ()) -> Design:
        """Every fixed effect is crossed with the factors `within`."""
        d = rows["d"].to_numpy(float)
        variables = {"d": {"d": d}, "I(d^2)": {"I(d^2)": d**2}}
        dummies = {}
        if self.needs_covariate and is_number(rows["u"]):
            variables["u"] = {"u": rows["u"].to_numpy(float)}
        elif self.needs_covariate:
            variables["u"] = _against_first(rows["u"], sorted(rows["u"].unique()))
            dummies = dict.fromkeys(variables["u"], 1 / rows["u"].nunique())
        for name in within:
            # Centred, so that the paper's terms are averages over the levels and keep their meaning.
            levels = rows[name].cat.categories
            variables[name] = {
                key: each - 1 / len(levels) for key, each in _against_first(rows[name], levels).items()
            }
        own = [(), *(tuple(term.split(":")) for term in self.fixed)]
        crossings = [each for size in range(len(within) + 1) for each in combinations(within, size)]
        fixed = _expand([term + crossing for crossing in crossings for term in own], variables, len(d))
        random = tuple(
            RandomTerm(_expand([(), *((effect,) for effect in effects)], variables, len(d)), levels)
            for levels, effects in self._random_terms(within).items()
        )
        return Design(self._formula(within), rows, fixed, random, dummies)

    def _random_terms(self, within: Sequence[str]) -> dict[tuple[str, ...], tuple[str, ...]]:
        """People differ in how each factor affects them, and keep their own shape from level to level.

        Without terms for that, a person's repeated cells would count as independent evidence.
        """
        terms: dict[tuple[str, ...], tuple[str, ...]] = {(): self.random}
        if within:
            terms["position",] = ()
        for name in within:
            terms[name,] = self.random
        if len(within) > 1:
            terms[tuple(within)] = ()
        return terms

    def _formula(self, within: Sequence[str]) -> str:
        fixed = " + ".join(self.fixed)
        if within:
            fixed = " * ".join([f"({fixed})" if len(self.fixed) > 1 else fixed, *map(_quoted, within)])
        random = [
            f"({' + '.join(['1', *effects])} | {':'.join(['participant', *map(_quoted, levels)])})"
            for levels, effects in self._random_terms(within).items()
        ]
        return f"y ~ {' + '.join([fixed, *random])}"


PAPER_MODELS = {
    1: PaperModel("straight line, with each person's own level", ("d",), ()),
    2: PaperModel("straight line, with each person's own level and slope", ("d",), ("d",)),
    3: PaperModel("straight line whose level and slope depend on {u}", ("d", "u", "d:u"), ("d",), baseline=2),
    4: PaperModel("curve, with each person's own level and slope", ("d", "I(d^2)"), ("d",)),
    5: PaperModel("curve, with each person's own level, slope and bend", ("d", "I(d^2)"), ("d", "I(d^2)")),
    6: PaperModel(
        "curve whose level, slope and bend depend on {u}",
        ("d", "I(d^2)", "u", "d:u", "I(d^2):u"),
        ("d",),
        baseline=4,
    ),
    7: PaperModel(
        "curve whose level and slope depend on {u}", ("d", "u", "I(d^2)", "d:u"), ("d",), baseline=4
    ),
}


def matrix(columns: Columns) -> Array:
    return np.column_stack(list(columns.values()))


def term_parts(name: str) -> list[str]:
    """ "d:u[a]" is "d" times "u[a]". A colon in the name of a level parts nothing."""
    return re.split(r":(?![^\[]*\])", name)


def variable_of(part: str) -> str:
    return part.partition("[")[0]


def _quoted(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


def _against_first(values: pd.Series, levels: Sequence[str]) -> Columns:
    return {f"{values.name}[{level}]": (values == level).to_numpy(float) for level in levels[1:]}


def _expand(terms: Iterable[tuple[str, ...]], variables: dict[str, Columns], rows: int) -> Columns:
    return {
        ":".join(name for name, _ in parts) or INTERCEPT: np.prod(
            [np.ones(rows), *(x for _, x in parts)], axis=0
        )
        for term in terms
        for parts in product(*(variables[variable].items() for variable in term))
    }
