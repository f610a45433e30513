"""Run every gradient analysis that a data set supports."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from feargen.analysis.gradients.anova import anova_rows
from feargen.analysis.gradients.comparisons import deviance_tests, variance_explained
from feargen.analysis.gradients.covariate import choose_covariate
from feargen.analysis.gradients.data import read_gradients
from feargen.analysis.gradients.designs import PAPER_MODELS, Design
from feargen.analysis.gradients.fits import METHODS, Fit, fit_design, method_name
from feargen.analysis.gradients.indices import gradient_indices
from feargen.analysis.gradients.results import TABLES, GradientResults
from feargen.analysis.tables import Source, StudyRecord, read_record
from feargen.analysis.tables.person_variables import PersonVariables
from feargen.errors import collect_notes, if_supported, name_some, note


def fit_gradients(
    inputs: Source,
    *,
    mapping: str | Path | None = None,
    covariates: str | Path | pd.DataFrame | None = None,
    covariate: str | None = None,
    factor: bool = False,
    method: str | None = None,
    formula: str | Iterable[str] = (),
    signed: bool = False,
    pool: bool = False,
) -> GradientResults:
    """Fit the mixed models of Vanbrabant et al. (2015), the repeated-measures ANOVA and gradient indices.

    What the data cannot support is left out, with its reason in the result's `notes`.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`, or one table of `participant, d, y[, u]`.
    covariates
        A table with one row a person.
    covariate
        The column, of `covariates` or of the input, that is the paper's `u`. By default it is the only
        column of `covariates`, or else a column named `u`. Without one, Models 3, 6 and 7 are left out.
    factor
        Read the covariate's numbers as names of groups. Text always is.
    method
        "ml" or "reml". By default both are fitted.
    formula
        One or more models of your own in lme4's notation, which are numbered from 8.
    signed
        Keep the side of the CS+ in `d`.

    Raises
    ------
    FeargenError
        If the input, the covariate or a formula cannot be read.
    """
    methods = METHODS if method is None else (method_name(method),)
    with collect_notes() as notes:
        record = read_record(inputs, mapping=mapping, pool=pool, covariates=covariates, allow_means=True)
        results = _analyse(record, covariate, factor, methods, formula, signed)
    return replace(results, notes=notes)


def _analyse(
    record: StudyRecord,
    covariate: str | None,
    factor: bool,
    methods: Sequence[str],
    formula: str | Iterable[str],
    signed: bool,
) -> GradientResults:
    data, variables = read_gradients(record, signed), record.variables
    if data.simulated:
        note("These gradients come from simulated ratings.")
    u = choose_covariate(variables, covariate, factor, pd.Index(data.means["participant"].unique()))
    means = data.means if u is None else data.means.assign(u=data.means["participant"].map(u))
    name = None if u is None else str(u.name)

    tables: dict[str, Any] = {"stimulus_means": means}
    if means.empty:
        note("All gradient analyses are left out: nobody has a generalization gradient.")
    else:
        rows = means.dropna()
        designs = _paper_designs(rows) | _own_designs(formula, rows, variables)
        tables |= _model_tables(_fit_all(designs, methods), name)
        tables["anova"] = anova_rows(rows, u)
        tables["indices"], tables["reliability"] = gradient_indices(data.ratings)
    frames = {key: pd.DataFrame(tables.get(key), columns=columns.split()) for key, columns in TABLES.items()}
    if u is None:
        del frames["stimulus_means"]["u"]
    return GradientResults(**frames, covariate=name, simulated=data.simulated, notes=[])


def _paper_designs(rows: pd.DataFrame) -> dict[int, Design]:
    models = PAPER_MODELS.items()
    return {
        number: model.design(rows) for number, model in models if "u" in rows or not model.needs_covariate
    }


def _own_designs(
    formula: str | Iterable[str], rows: pd.DataFrame, variables: PersonVariables
) -> dict[int, Design]:
    if not formula:
        return {}
    # Loading the formula library takes longer than all the fits together.
    from feargen.analysis.gradients.formulas import formula_design

    numbered = enumerate([formula] if isinstance(formula, str) else formula, start=len(PAPER_MODELS) + 1)
    return {number: formula_design(text, rows, variables) for number, text in numbered}


def _fit_all(designs: dict[int, Design], methods: Sequence[str]) -> list[Fit]:
    fits = []
    for number, design in designs.items():
        with if_supported(f"Model {number}"):
            fits += [fit_design(number, design, method) for method in methods]
    if singular := [f"Model {fit.model} ({fit.method})" for fit in fits if fit.result.singular[0]]:
        note(
            f"Singular fit of {name_some(singular, 20)}: a random effect has no variance of its own. "
            "A model with fewer random effects may do.",
        )
    if fits and "ML" not in methods:
        note(
            "Deviance tests of fixed effects are left out: REML fits with different fixed effects cannot be "
            "compared, nor can their AIC or BIC. Leave out --method to get the ML fits too.",
        )
    return fits


def _model_tables(fits: list[Fit], covariate: str | None) -> dict[str, Any]:
    if not fits:
        return {}
    by_method = [[fit for fit in fits if fit.method == method] for method in METHODS]
    return {
        "models": [fit.summary() | {"covariate": covariate} for fit in fits],
        "coefficients": pd.concat([fit.coefficients() for fit in fits], ignore_index=True),
        "comparisons": [row for alike in by_method for row in deviance_tests(alike)],
        "random_covariances": [row for fit in fits for row in fit.random_covariances()],
        "variance_explained": [row for alike in by_method for row in variance_explained(alike)],
        "predictions": pd.concat([fit.predictions() for fit in fits], ignore_index=True),
    }
