"""Covariate effects in units that a paper can report."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.mixture.covariates import Design
from feargen.analysis.mixture.links import above_person, effect_ratio, shares_by_person
from feargen.analysis.mixture.parameters import PARAMETERS
from feargen.analysis.mixture.spec import ModelSpec

EFFECT_COLUMNS = [
    "covariate",
    "contrast",
    "outcome",
    "unit",
    "mean",
    "sd",
    "lower_95",
    "upper_95",
    "p_increase",
]
NO_EFFECT = {"percentage points": 0.0, "difference": 0.0, "ratio": 1.0}


def effects_table(spec: ModelSpec, design: Design, population: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Each contrast's effect, averaged over the sample's other covariates.

    `population` holds draws along its first axis. With one draw of true values, `mean` is the true effect.
    """
    rows = []
    for contrast in design.contrasts:
        low, high = (_outcomes(spec, matrix, population) for matrix in (contrast.low, contrast.high))
        for (outcome, unit), before in low.items():
            after = high[outcome, unit]
            change = after / before if unit == "ratio" else after - before
            lower, upper = np.quantile(change, [0.025, 0.975])
            summary = (change.mean(), change.std(), lower, upper, (change > NO_EFFECT[unit]).mean())
            rows.append((contrast.covariate, contrast.label, outcome, unit, *summary))
    return pd.DataFrame(rows, columns=EFFECT_COLUMNS)


def _outcomes(
    spec: ModelSpec, matrix: np.ndarray, population: Mapping[str, np.ndarray]
) -> dict[tuple[str, str], Any]:
    # People who are alike count once, with a weight: often all of them are.
    rows, counts = np.unique(matrix, axis=0, return_counts=True)
    weights, outcomes = counts / counts.sum(), {}
    if "group" in spec.effects_on:
        shares = weights @ shares_by_person(np, population, rows)
        for index, name in enumerate(spec.group_names):
            outcomes[f"p_{name}", "percentage points"] = 100 * shares[:, index]
    if "alpha" in spec.effects_on:
        means = above_person(np, PARAMETERS["alpha"], population, rows)[0]
        outcomes["alpha", "difference"] = means @ weights
    if "lambda" in spec.effects_on:
        outcomes["lambda", "ratio"] = np.exp(
            np.log(effect_ratio(np, population["lambda_effect"], rows)) @ weights
        )
    if "perceptual_weight" in spec.effects_on:
        outcomes["perceptual_weight", "difference"] = _mean_weights(spec, rows, population) @ weights
    return outcomes


def _mean_weights(spec: ModelSpec, rows: np.ndarray, population: Mapping[str, np.ndarray]) -> np.ndarray:
    """The mean weight of physical and perceptual generalizers together, by draw and row of the design.

    An effect on the weight also moves people between these groups, so one within them would say little.
    """
    from feargen.analysis.mixture.forward import quantile

    parameter, shares = PARAMETERS["perceptual_weight"], shares_by_person(np, population, rows)
    median, spread = above_person(np, parameter, population, rows)
    nodes, node_weights = np.polynomial.legendre.leggauss(5)
    total, mass = np.zeros(median.shape), np.full(median.shape, 1e-300)
    for index, group in enumerate(spec.groups):
        if cut := spec.range_of(parameter.name, group):
            values = quantile(parameter.family, median[..., None], spread[..., None], *cut, (nodes + 1) / 2)
            total += shares[..., index] * (values @ node_weights / 2)
            mass += shares[..., index]
    return total / mass
