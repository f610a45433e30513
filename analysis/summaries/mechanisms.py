"""The curves of the mixture model's mechanisms: learning, similarity and perception."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from feargen.analysis.mixture.data import model_data
from feargen.analysis.mixture.kernel.equations import STRENGTH
from feargen.analysis.mixture.parameters import PARAMETERS
from feargen.analysis.mixture.predictions import similarity_curve
from feargen.analysis.mixture.responses import Responses
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.mixture.spec import model_spec
from feargen.analysis.summaries import ratings
from feargen.records import ACQUISITION, CS_PLUS


@dataclass(frozen=True)
class GroupCurves:
    """Each table has one row a person. `learning` has one for each CS.

    `as_perceived` has each perceptual group's mean similarity by physical distance.
    """

    fit: MixtureFit
    gradients: pd.DataFrame
    position_names: dict[float, str]
    learning: dict[str, pd.DataFrame]
    similarity: pd.DataFrame
    as_perceived: dict[str, pd.Series]


def group_curves(fit: MixtureFit | GroupCurves) -> GroupCurves:
    if isinstance(fit, GroupCurves):
        return fit
    rows, labels = ratings.generalization_rows(fit.data.table), fit.allocate()
    decays = fit.participants.set_index("participant")["lambda_median"]
    distances = np.linspace(0, 1, 40) ** 2 * fit.data.units.span  # Dense where steep curves bend.
    similarity = pd.DataFrame(
        [fit.predictor.similarity(decay, distances) for decay in decays], decays.index, distances
    )
    as_perceived = {
        group.name: _similarity_as_perceived(fit, decays[labels == group.name])
        for group in fit.spec.groups
        if group.distance == "perceptual" and (labels == group.name).any()
    }
    gradients, names = ratings.by_position(rows), ratings.position_names(rows)
    return GroupCurves(fit, gradients, names, _learning_curves(fit), similarity, as_perceived)


def _learning_curves(fit: MixtureFit) -> dict[str, pd.DataFrame]:
    return ratings.acquisition_curves(fit.data.table.assign(expectancy=fit.predictor.strengths()["strength"]))


def _similarity_as_perceived(fit: MixtureFit, decays: pd.Series) -> pd.Series:
    rows = fit.data.table.dropna(subset="perceptual_distance_plus")
    parts = [
        pd.Series(
            fit.predictor.similarity(decays[person], own["perceptual_distance_plus"].to_numpy()),
            own["physical_distance_plus"] / fit.data.units.span,
        )
        for person, own in rows[rows["participant"].isin(decays.index)].groupby("participant")
    ]
    similarity = pd.concat(parts)
    # Arms share their distances only to within rounding.
    return similarity.groupby(np.round(similarity.index * 45) / 45 * fit.data.units.span).mean()


def example_curves(trials: pd.DataFrame, seed: int) -> dict[str, dict[float, pd.Series]]:
    """On the first person's trials: a curve for each of three values of `alpha`, `lambda` and `noise`."""
    first = trials[trials["participant"] == trials["participant"].iloc[0]]
    data = model_data(first, model_spec("paper"))
    shown = np.flatnonzero((data.table["phase"] == ACQUISITION) & (data.table["role"] == CS_PLUS))
    distances, per_mm = np.linspace(0, data.units.span, 70), data.units.mm_per_unit
    noise = np.random.default_rng(seed).standard_normal((2000, 1))
    curves: dict[str, dict[float, pd.Series]] = {"alpha": {}, "lambda": {}, "noise": {}}
    for alpha in (0.05, 0.2, 0.6):
        values = pd.Series({"alpha": alpha, "sigma": 1.0}).reindex(PARAMETERS, fill_value=0.0)
        strengths = Responses(data, 0, values.to_numpy()[:, None]).paths[STRENGTH, shown, 0]
        curves["alpha"][alpha] = pd.Series(strengths, np.arange(len(shown)) + 1)
    for rate in np.array([0.005, 0.03, 0.15]) * per_mm:
        curves["lambda"][rate] = pd.Series(similarity_curve(rate, distances), distances)
    for sd in np.array([0, 10, 25]) / per_mm:
        seen = np.abs(distances + sd * noise)
        similarity = similarity_curve(0.08 * per_mm, seen)
        curves["noise"][sd] = pd.Series(similarity.mean(axis=0), distances)
    return curves
