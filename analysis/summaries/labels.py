"""Who got which latent group: counts, differences between models, and the truth of simulated people."""

import numpy as np
import pandas as pd

from feargen.analysis.mixture.groups import UNKNOWN
from feargen.analysis.mixture.results import MixtureFit
from feargen.errors import TooLittleDataError

THRESHOLDS = np.arange(50, 100, 5) / 100
NEAR_THRESHOLD = 0.1
TRUTH = ["true_group", "true_alpha", "true_lambda"]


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


def crossed_labels(first: MixtureFit, second: MixtureFit) -> pd.DataFrame:
    """How many people got each label from the first fit (rows) and from the second (columns)."""
    crossed = pd.crosstab(first.allocate(), second.allocate())
    return crossed.reindex(index=label_names(first), columns=label_names(second), fill_value=0)


def labels_side_by_side(fits: dict[str, MixtureFit]) -> pd.DataFrame:
    """Each person's label under each model, its probability, and whether the labels differ."""
    table = pd.DataFrame()
    for model, fit in fits.items():
        table[f"group_{model}"] = labels = fit.allocate()
        table[f"probability_{model}"] = fit.probabilities.max(axis=1).where(labels.notna())
    labels = table.filter(like="group_")
    table["differs"] = (labels.nunique(axis=1) > 1).astype("boolean").where(labels.count(axis=1) == 2)
    return table.reset_index()


def has_truth(fit: MixtureFit) -> bool:
    return set(TRUTH) <= set(fit.data.table.columns)


def beside_truth(fit: MixtureFit) -> pd.DataFrame:
    """Simulated people's true groups and rates, beside their labels and posterior medians."""
    if not has_truth(fit):
        raise TooLittleDataError("Only simulated people have true groups and parameters to recover.")
    truth = fit.data.table.groupby("participant", sort=False)[TRUTH].first().dropna()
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


def near_threshold(fit: MixtureFit) -> pd.Series:
    """The likeliest group's probability, for those whom a small change moves into or out of unknown."""
    likeliest = fit.probabilities.max(axis=1)
    return likeliest[(likeliest - fit.allocation_threshold).abs() <= NEAR_THRESHOLD]
