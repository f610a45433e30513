"""The main results as text for the terminal."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

from feargen.analysis.gradients.designs import PAPER_MODELS

if TYPE_CHECKING:
    from feargen.analysis.gradients.results import GradientResults

type Block = tuple[str, list[tuple[str, str]]]


def summary_text(results: "GradientResults") -> str:
    people = len(results.indices) or len(results.participants)
    heading = f"{results.outcome_label} of {people} {'simulated ' if results.simulated else ''}participant(s)"
    lines = [heading + (f"; u is {results.covariate}." if results.covariate else "; no covariate.")]
    for title, rows in [*_models(results), *_anovas(results), *_shape(results)]:
        width = max((len(name) for name, _ in rows), default=0)
        lines += ["", title, *(f"  {name:<{width}}  {text}" for name, text in rows)]
    return "\n".join(lines)


def _models(results: "GradientResults") -> Iterator[Block]:
    """By REML if it was fitted. With factors the paper's models are long, so just the usual one is shown."""
    models = results.models
    method = "REML" if (models["method"] == "REML").any() else "ML"
    models = models[models["method"] == method]
    if results.within:
        models = models[
            (models["model"] == (3 if results.covariate else 2)) | (models["model"] > len(PAPER_MODELS))
        ]
    for fit in models.itertuples():
        tests = results.coefficients[results.coefficients["model"] == fit.model]
        details = f"{method}, {fit.participants} people{', singular' if fit.singular else ''}"
        rows = [
            (
                test.term,
                f"{test.estimate:>10.4g}  SE {test.se:<9.3g} "
                f"t({test.satterthwaite_df:.1f}) = {test.t:.2f}, {_p_text(test.p_satterthwaite)}",
            )
            for test in tests[tests["method"] == method].itertuples()
        ]
        yield f"Model {fit.model} ({details}): {fit.formula}", rows


def _anovas(results: "GradientResults") -> Iterator[Block]:
    tables = [*results.phase_anova.groupby("analysis", sort=False), ("the gradients", results.anova)]
    for name, table in tables:
        tests = [test for test in table.itertuples() if test.default_test]
        rows = [
            (test.label, _f_text(test.F, test.df1_corrected, test.df2_corrected, test.p_greenhouse_geisser))
            for test in tests
        ]
        if rows:
            yield f"ANOVA of {name} ({tests[0].participants} people, Greenhouse–Geisser)", rows


def _shape(results: "GradientResults") -> Iterator[Block]:
    if len(results.shape):
        rows = [
            (test.aspect, _f_text(test.F, test.df1, test.df2, test.p) + _meaning(test))
            for test in results.shape.itertuples()
        ]
        yield f"Shape of the gradients by {results.covariate}", rows
    if len(results.curve_effects):
        rows = [
            (f"{row.label}, {row.between}", f"{row.estimate:.3g} [{row.lower_95:.3g}, {row.upper_95:.3g}]")
            for row in results.curve_effects.itertuples()
        ]
        yield "Curves (median and 95% interval)", rows


def _meaning(test: Any) -> str:
    return f": {test.meaning}" if test.p < 0.05 and pd.notna(test.meaning) else ""


def _f_text(f: float, df1: float, df2: float, p: float) -> str:
    return f"F({round(df1, 2):g}, {round(df2, 2):g}) = {f:.2f}, {_p_text(p)}"


def _p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
