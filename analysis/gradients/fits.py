"""One fitted model, and its rows of the result tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from feargen.analysis.gradients.designs import PAPER_MODELS, Design, matrix
from feargen.analysis.gradients.mixed_model import MixedFit, MixedModel
from feargen.analysis.gradients.moments import Array
from feargen.errors import FeargenError, TooLittleDataError

METHODS = ("ML", "REML")


@dataclass(frozen=True)
class Fit:
    model: int
    method: str
    design: Design
    parameters: int
    result: MixedFit  # of one study

    @property
    def minus_2_loglik(self) -> float:
        return float(self.result.minus_2_loglik[0])

    @property
    def random_terms(self) -> list[str]:
        return [name for term in self.design.random for name in term.names]

    @property
    def random_cov(self) -> Array:
        """The covariances of `random_terms`. A term's further sets of effects only repeat them."""
        is_first = [np.indices(block.shape[1:])[0].ravel() == 0 for block in self._blocks]
        return self.result.random_cov[0][np.ix_(*[np.concatenate(is_first)] * 2)]

    def summary(self) -> dict[str, Any]:
        """Fit statistics, with the R² of Nakagawa and Schielzeth (2013) as Johnson (2014) extends it."""
        rows, z = self.design.rows, self._z()
        fixed_var = self._population().var(ddof=1)
        random_var = (z @ self.result.random_cov[0] * z).sum() / len(z)
        total_var = fixed_var + random_var + self.result.residual_var[0]
        return self._labels() | {
            "minus_2_loglik": self.minus_2_loglik,
            "aic": self.minus_2_loglik + 2 * self.parameters,
            "bic": self.minus_2_loglik + np.log(len(rows)) * self.parameters,
            "parameters": self.parameters,
            "participants": rows["participant"].nunique(),
            "observations": len(rows),
            "singular": bool(self.result.singular[0]),
            "residual_var": self.result.residual_var[0],
            "r2_marginal": fixed_var / total_var,
            "r2_conditional": (fixed_var + random_var) / total_var,
            "formula": self.design.formula,
        }

    def coefficients(self) -> list[dict[str, Any]]:
        estimate, se, df = self.result.estimate[0], self.result.se[0], self.result.df[0]
        margin = special.stdtrit(df, 0.975) * se
        columns = {
            "term": list(self.design.fixed),
            "estimate": estimate,
            "se": se,
            "t": estimate / se,
            "p_wald": self.result.p_wald[0],
            "satterthwaite_df": df,
            "p_satterthwaite": self.result.p_satterthwaite[0],
            "ci_low": estimate - margin,
            "ci_high": estimate + margin,
        }
        rows = (dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True))
        return [self._labels() | row | {"default_test": self.method == "REML"} for row in rows]

    def tests(self) -> list[dict[str, Any]]:
        """An F test of each term, with all of its coefficients at once."""
        rows = []
        for term, weights in self.design.hypotheses().items():
            f, df = self.result.f_test(weights)
            p = special.fdtrc(len(weights), df, f)
            rows.append(self._labels() | {"term": term, "F": f, "df1": len(weights), "df2": df, "p": p})
        return rows

    def random_covariances(self) -> list[dict[str, Any]]:
        cov, terms = self.random_cov, self.random_terms
        return [
            self._labels() | {"term": terms[column], "with_term": terms[row], "covariance": cov[row, column]}
            for column in range(len(terms))
            for row in range(column, len(terms))
        ]

    def predictions(self, within: Sequence[str]) -> pd.DataFrame:
        rows, population = self.design.rows, self._population()
        own = (self._z() * self.result.random_effects[0, _person(self.design)]).sum(axis=1)
        columns = {name: rows[name].array for name in ("participant", *within, "position", "d", "y")}
        return pd.DataFrame(
            self._labels() | columns | {"predicted": population + own, "population": population}
        )

    def _labels(self) -> dict[str, Any]:
        return {"model": self.model, "method": self.method}

    def _population(self) -> Array:
        return matrix(self.design.fixed) @ self.result.estimate[0]

    def _z(self) -> Array:
        return np.hstack([block.reshape(len(block), -1) for block in self._blocks])

    @cached_property
    def _blocks(self) -> list[Array]:
        return [term.block(self.design.rows) for term in self.design.random]


def fit_model(table: pd.DataFrame, model: int = 3, method: str = "reml") -> pd.DataFrame:
    """Fit one of the paper's models and test its coefficients, with nothing else: for simulations.

    Parameters
    ----------
    table
        `participant, d, y` as from `gradient_table`, and for Models 3, 6 and 7 a column `u` of numbers or
        of group names. Rows with a missing value are left out.
    model
        1 to 7.
    method
        "reml" or "ml".

    Returns
    -------
    pandas.DataFrame
        The columns of `coefficients.csv`, and `singular`, indexed by term: "d", "d:u", or "d:u[name]" for
        a group.

    Raises
    ------
    TooLittleDataError
        If the data cannot support the model.
    """
    if model not in PAPER_MODELS:
        raise FeargenError(f"There is no Model {model}. Choose from 1 to {len(PAPER_MODELS)}.")
    needed = ["participant", "d", "y"] + (["u"] if PAPER_MODELS[model].needs_covariate else [])
    if not set(needed) <= set(table.columns):
        raise FeargenError(f"Model {model} needs a table with the columns {', '.join(needed)}.")
    rows = table[needed].dropna()
    if "u" in rows and rows["u"].nunique() < 2:
        raise TooLittleDataError(f"Model {model} needs a u that differs between people")
    (fit,) = fit_design(model, PAPER_MODELS[model].design(rows), [method_name(method)])
    return pd.DataFrame(fit.coefficients()).assign(singular=bool(fit.result.singular[0])).set_index("term")


def fit_design(model: int, design: Design, methods: Sequence[str]) -> list[Fit]:
    if design.rows.empty:
        raise TooLittleDataError("there are no ratings to fit")
    mixed = MixedModel(
        matrix(design.fixed)[None],
        design.rows["y"].to_numpy(float)[None],
        [term.block(design.rows) for term in design.random],
        _person(design),
    )
    fits: list[Fit] = []
    for method in methods:
        result = mixed.fit(reml=method == "REML", near=fits[-1].result if fits else None)
        if not result.converged[0]:
            raise TooLittleDataError(f"its {method} fit did not converge")
        fits.append(Fit(model, method, design, mixed.parameters, result))
    return fits


def method_name(method: str) -> str:
    if method.upper() not in METHODS:
        raise FeargenError(f"There is no method '{method}'. Choose ml or reml.")
    return method.upper()


def _person(design: Design) -> NDArray[np.intp]:
    return pd.factorize(design.rows["participant"])[0]
