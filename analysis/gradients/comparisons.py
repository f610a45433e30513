"""One model against another: deviance tests, and the variance that a covariate explains."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

import numpy as np
from scipy import special

from feargen.analysis.gradients.designs import PAPER_MODELS, Columns, Design, matrix, term_parts
from feargen.analysis.gradients.fits import Fit


def deviance_tests(fits: Sequence[Fit]) -> Iterator[dict[str, Any]]:
    """Test each of the fits, all by one method, against the models nested directly within it."""
    nested = {
        (small.model, large.model): (small, large)
        for small, large in permutations(fits, 2)
        if small.parameters < large.parameters and _is_nested(small.design, large.design)
    }
    for small, large in nested.values():
        if any((small.model, each) in nested and (each, large.model) in nested for each in PAPER_MODELS):
            continue
        # A REML likelihood is that of the residuals, which change with the fixed effects and their coding.
        if large.method == "REML" and _fixed_terms(small.design) != _fixed_terms(large.design):
            continue
        drop, df = max(small.minus_2_loglik - large.minus_2_loglik, 0), large.parameters - small.parameters
        yield {
            "model": large.model,
            "method": large.method,
            "baseline": small.model,
            "chi_square": drop,
            "df": df,
            "p": special.chdtrc(df, drop),
        }


def variance_explained(fits: Sequence[Fit]) -> Iterator[dict[str, Any]]:
    """The share of each random effect's variance that goes when the covariate is added."""
    by_number = {fit.model: fit for fit in fits}
    for number, model in PAPER_MODELS.items():
        if number not in by_number or model.baseline not in by_number:
            continue
        fit, baseline = by_number[number], by_number[model.baseline]
        variances = (np.diag(each.random_cov) for each in (baseline, fit))
        for term, before, after in zip(fit.random_terms, *variances, strict=True):
            has_variance = before > 1e-8 * baseline.result.residual_var[0]
            yield {
                "model": number,
                "method": fit.method,
                "baseline": baseline.model,
                "term": term,
                "baseline_variance": before,
                "variance": after,
                "explained": 1 - after / before if has_variance else np.nan,
            }


def _is_nested(small: Design, large: Design) -> bool:
    return (
        small.rows.index.equals(large.rows.index)
        and _spans(large.fixed, small.fixed)
        and all(
            any(
                outer.within == inner.within and _spans(outer.columns, inner.columns)
                for outer in large.random
            )
            for inner in small.random
        )
    )


def _spans(outer: Columns, inner: Columns) -> bool:
    outer_axes, inner_axes = (np.linalg.qr(matrix(columns))[0] for columns in (outer, inner))
    return bool(np.linalg.norm(inner_axes - outer_axes @ (outer_axes.T @ inner_axes)) < 1e-4)


def _fixed_terms(design: Design) -> set[frozenset[str]]:
    return {frozenset(term_parts(term)) for term in design.fixed}
