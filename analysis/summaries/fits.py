"""Several mixture fits in one table."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from feargen.analysis.mixture.effects import NO_EFFECT
from feargen.analysis.mixture.options import EFFECT_TARGETS
from feargen.analysis.mixture.results import MixtureFit


def stacked(fits: Iterable[MixtureFit], table: str, named_by: str) -> pd.DataFrame:
    """That table of each fit, with the `model` in front and a `label` that says `named_by` in words."""
    tables = {fit.spec.name: (getattr(fit, table), fit.labels) for fit in fits}
    return by_model(
        {model: rows.assign(label=rows[named_by].map(words)) for model, (rows, words) in tables.items()}
    )


def by_model(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["model"]).reset_index(level=0).reset_index(drop=True)


def clear_effects(fit: MixtureFit) -> pd.DataFrame:
    """The covariate effects whose interval leaves out "no effect"."""
    effects = fit.effects
    none = effects["unit"].map(NO_EFFECT)
    return effects[(effects["lower_95"] > none) | (effects["upper_95"] < none)]


def convergence(fits: Mapping[str, MixtureFit]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "fit": name,
            "converged": fit.converged,
            "sweeps": fit.draws.sweeps,
            "largest_r_hat": fit.diagnostics.r_hat.max(),
            "least_ess": fit.diagnostics.ess_bulk.min(),
            "largest_probability_error": fit.diagnostics.group_error.max(),
        }
        for name, fit in fits.items()
    )


def typical_learner(fit: MixtureFit) -> pd.DataFrame:
    """The posterior of the median α, λ and perceptual weight of the sample's learners."""
    learns = np.array([group.learns for group in fit.spec.groups])[fit.draws.groups]
    learns = learns.reshape(-1, learns.shape[-1])
    with_learners = learns.any(axis=1)
    rows = []
    for parameter in fit.spec.person_parameters():
        if parameter.name in EFFECT_TARGETS and with_learners.mean() > 0.5:
            draws = np.ma.array(fit.person_draws(parameter.name).reshape(learns.shape), mask=~learns)
            medians = np.ma.median(draws[with_learners], axis=1).data
            rows.append((parameter.name, parameter.meaning, *np.quantile(medians, [0.5, 0.025, 0.975])))
    return pd.DataFrame(rows, columns=["parameter", "meaning", "median", "lower_95", "upper_95"])
