"""Fit the paper's models and the user's own, and gather their tables."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from feargen.analysis.gradients.comparisons import deviance_tests, variance_explained
from feargen.analysis.gradients.designs import INTERCEPT, PAPER_MODELS, Design, term_parts
from feargen.analysis.gradients.fits import METHODS, Fit, fit_design
from feargen.analysis.gradients.notes import each_supported
from feargen.analysis.tables.person_variables import PersonVariables
from feargen.errors import name_some, note


def mixed_designs(
    rows: pd.DataFrame, within: Sequence[str], formulas: Sequence[str], variables: PersonVariables
) -> dict[int, Design]:
    designs = {
        number: model.design(rows, within)
        for number, model in PAPER_MODELS.items()
        if "u" in rows or not model.needs_covariate
    }
    for number, text in enumerate(formulas, start=len(PAPER_MODELS) + 1):
        # Loading the formula library takes longer than all the fits together.
        from feargen.analysis.gradients.formulas import formula_design

        designs[number] = formula_design(text, rows, within, variables)
    return designs


def mixed_tables(
    designs: dict[int, Design], methods: Sequence[str], within: Sequence[str], covariate: str | None
) -> dict[str, Any]:
    fits = _fit_all(designs, methods)
    if not fits:
        return {}
    by_method = [[fit for fit in fits if fit.method == method] for method in METHODS]
    descriptions = {number: model.description.format(u=covariate) for number, model in PAPER_MODELS.items()}
    return {
        "models": [
            fit.summary()
            | {"covariate": covariate, "description": descriptions.get(fit.model, "your formula")}
            for fit in fits
        ],
        "coefficients": [
            row | {"label": _label(row["term"], covariate)} for fit in fits for row in fit.coefficients()
        ],
        "model_tests": [
            row | {"label": _label(row["term"], covariate)} for fit in fits for row in fit.tests()
        ],
        "comparisons": [row for alike in by_method for row in deviance_tests(alike)],
        "random_covariances": [row for fit in fits for row in fit.random_covariances()],
        "variance_explained": [row for alike in by_method for row in variance_explained(alike)],
        "predictions": pd.concat([fit.predictions(within) for fit in fits], ignore_index=True),
    }


def _label(term: str, covariate: str | None) -> str:
    """ "d:u[b]" in words: "distance × group [b]"."""
    words = {INTERCEPT: "intercept", "d": "distance", "I(d^2)": "distance²", "u": covariate or "u"}
    parts = (part.partition("[") for part in term_parts(term))
    return " × ".join(f"{words.get(name, name)} {bracket}{level}".strip() for name, bracket, level in parts)


def _fit_all(designs: dict[int, Design], methods: Sequence[str]) -> list[Fit]:
    by_model = each_supported("Model", designs, lambda number: fit_design(number, designs[number], methods))
    fits = [fit for each in by_model.values() for fit in each]
    # The last method is the one to report. The tables mark singular fits by the other.
    if singular := [number for number, each in by_model.items() if each[-1].result.singular[0]]:
        note(f"Singular fit of Model {name_some(singular, 20)}: people vary in fewer ways than it allows.")
    if fits and "ML" not in methods:
        note(
            "Deviance tests of fixed effects are left out: REML fits with different fixed effects cannot be "
            "compared, nor can their AIC or BIC. Leave out --method to get the ML fits too.",
        )
    return fits
