"""The numbers behind the figures of fitted mixture models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from feargen.analysis.figures.style import MODEL_NAMES, Look, literal, series_look
from feargen.analysis.figures.summaries import generalization_rows, position_names
from feargen.analysis.mixture.groups import UNKNOWN
from feargen.analysis.mixture.results import MixtureFit
from feargen.errors import FeargenError, TooLittleDataError, name_some

THRESHOLDS = np.arange(50, 100, 5) / 100
QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
STATISTICS = ("Mean", *(f"{quantile:.0%} quantile" for quantile in QUANTILES))
REPLICATIONS = 400


def looks(fits: Sequence[MixtureFit], names: Sequence[str] | None = None) -> list[Look]:
    """How to tell these fits apart. Refuses one that has not converged, whose figure would mislead."""
    if not fits:
        raise FeargenError("Give at least one result of fit_mixture to draw.")
    for fit in fits:
        if not fit.converged:
            raise TooLittleDataError(
                f"The {fit.spec.name} fit has not converged, so only plot_traces draws it."
            )
    if names:
        return [series_look(literal(name, 30), index) for index, name in enumerate(names)]
    # A model keeps its look in every figure, with or without the other.
    order = list(MODEL_NAMES)
    return [series_look(MODEL_NAMES[fit.spec.name], order.index(fit.spec.name)) for fit in fits]


def chosen_people(fits: Sequence[MixtureFit], people: Iterable[str] | None) -> list[str]:
    chosen = fits[0].data.participants if people is None else [str(person) for person in people]
    for fit in fits:
        if absent := sorted(set(chosen) - set(fit.data.participants)):
            raise FeargenError(f"The {fit.spec.name} fit has no participant {name_some(absent)}.")
    if not chosen:
        raise TooLittleDataError("There is nobody to draw.")
    return chosen


def label_names(fit: MixtureFit) -> list[str]:
    return [*fit.spec.group_names, UNKNOWN]


def group_counts(fit: MixtureFit, threshold: float | None = None) -> pd.Series:
    return fit.allocate(threshold).value_counts().reindex(label_names(fit), fill_value=0)


def counts_by_threshold(fit: MixtureFit) -> pd.DataFrame:
    counts = {threshold: group_counts(fit, threshold) for threshold in THRESHOLDS}
    return pd.DataFrame(counts).T.rename_axis(index="threshold", columns=None)


def differing_people(first: MixtureFit, second: MixtureFit) -> list[str]:
    """Those whose labels differ, starting with the people whom both fits place in a group."""
    labels = pd.concat([first.allocate(), second.allocate()], axis=1, join="inner")
    labels = labels[labels.nunique(axis=1) > 1]
    return (labels == UNKNOWN).any(axis=1).sort_values(kind="stable").index.tolist()


@dataclass(frozen=True)
class PredictiveCheck:
    """Test-block ratings beside replicated ones: `observed`, `predicted`, `lower_95` and `upper_95`.

    `statistics` has a row for each statistic and position, and `people` for each person and position.
    """

    fit: MixtureFit
    statistics: pd.DataFrame
    people: pd.DataFrame
    position_names: dict[float, str]


def predictive_check(fit: MixtureFit | PredictiveCheck) -> PredictiveCheck:
    """Replicate a fit's ratings once, for several figures to use."""
    if isinstance(fit, PredictiveCheck):
        return fit
    rows = generalization_rows(fit.data.table[fit.data.table["fitted"]])
    # The observed ratings ride along as the first row, so that both get the same arithmetic.
    ratings = np.vstack([rows["expectancy"], fit.predictor.replicate(REPLICATIONS)[:, rows.index]])
    statistics: dict[tuple[str, float], np.ndarray] = {}
    for position, columns in rows.groupby("position").indices.items():
        own = ratings[:, columns]
        values = [own.mean(axis=1), *np.quantile(own, QUANTILES, axis=1)]
        statistics |= {(name, position): each for name, each in zip(STATISTICS, values, strict=True)}
    cells = rows.groupby(["participant", "position"]).indices
    means = {cell: ratings[:, columns].mean(axis=1) for cell, columns in cells.items()}
    return PredictiveCheck(
        fit, _beside(statistics, "statistic"), _beside(means, "participant"), position_names(rows)
    )


def _beside(values: dict[tuple[str, float], np.ndarray], key: str) -> pd.DataFrame:
    stacked = np.array(list(values.values()))
    lower, upper = np.quantile(stacked[:, 1:], [0.025, 0.975], axis=1)
    return pd.DataFrame(list(values), columns=[key, "position"]).assign(
        observed=stacked[:, 0], predicted=stacked[:, 1:].mean(axis=1), lower_95=lower, upper_95=upper
    )


def beside_truth(fit: MixtureFit) -> pd.DataFrame:
    """Simulated people's true groups and rates, beside their labels and posterior medians."""
    true_columns = ["true_group", "true_alpha", "true_lambda"]
    if not set(true_columns) <= set(fit.data.table.columns):
        raise TooLittleDataError("Only simulated people have true groups and parameters to recover.")
    truth = fit.data.table.groupby("participant", sort=False)[true_columns].first().dropna()
    fitted = fit.participants.set_index("participant")[["group", "alpha_median", "lambda_median"]]
    return truth.join(fitted.rename(columns=lambda name: name.removesuffix("_median")))


def confusion(fit: MixtureFit) -> pd.DataFrame:
    """How many simulated people of each true group (rows) got each label (columns)."""
    people = beside_truth(fit)
    counts = pd.crosstab(people["true_group"], people["group"])
    true_groups = dict.fromkeys([*fit.spec.group_names, *counts.index])
    return counts.reindex(index=list(true_groups), columns=label_names(fit), fill_value=0)


def recovered(fit: MixtureFit) -> pd.Series:
    """Whether each simulated person got the right label; `unknown` is wrong."""
    people = beside_truth(fit)
    return people["group"] == people["true_group"]
