"""How accurate size ratings are, and whether they drift."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from feargen.analysis.summaries.ratings import mean_intervals
from feargen.errors import TooLittleDataError
from feargen.records import PRACTICE

_STRETCHES = 18


@dataclass(frozen=True)
class Perception:
    """Each table has one row a person.

    Attributes
    ----------
    people
        The `mean_error`, the `sd` around own means, and the `drift_per_100_trials` within stimuli.
    by_size
        Mean size ratings, with a column for each physical size.
    by_time
        How far ratings lay from the person's own mean for that size, by stretch of trials.
    """

    people: pd.DataFrame
    by_size: pd.DataFrame
    by_time: pd.DataFrame

    @property
    def means(self) -> pd.DataFrame:
        return mean_intervals(self.people)


def summarise_perception(trials: pd.DataFrame) -> Perception:
    sizes = trials.loc[trials["phase"] != PRACTICE, ["participant", "physical", "perceived"]]
    # Trial numbers restart in each session.
    sizes = sizes.assign(trial=sizes.groupby("participant").cumcount() + 1).dropna()
    if sizes.empty:
        raise TooLittleDataError("These data have no perception ratings.")
    own_means = sizes.groupby(["participant", "physical"])[["perceived", "trial"]].transform("mean")
    sizes["deviation"] = sizes["perceived"] - own_means["perceived"]
    middle = sizes["trial"].groupby(pd.cut(sizes["trial"], _STRETCHES, labels=False)).transform("mean")
    return Perception(
        _by_person(sizes, sizes["trial"] - own_means["trial"]),
        sizes.pivot_table(index="participant", columns="physical", values="perceived"),
        sizes.pivot_table(index="participant", columns=middle, values="deviation"),
    )


def _by_person(sizes: pd.DataFrame, centred_trial: pd.Series) -> pd.DataFrame:
    terms = {
        "error": sizes["perceived"] - sizes["physical"],
        "square": sizes["deviation"] ** 2,
        "product": sizes["deviation"] * centred_trial,
        "spread": centred_trial**2,
    }
    means = pd.DataFrame(terms).groupby(sizes["participant"], sort=False).mean()
    drift = 100 * means["product"] / means["spread"].where(means["spread"] > 0)
    return pd.DataFrame(
        {"mean_error": means["error"], "sd": np.sqrt(means["square"]), "drift_per_100_trials": drift}
    )
