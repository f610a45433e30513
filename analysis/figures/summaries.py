"""The numbers behind the figures of raw ratings."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from feargen.analysis.gradients.steps import place_trials
from feargen.errors import TooLittleDataError
from feargen.records import ACQUISITION, CS_MINUS, CS_PLUS, GENERALIZATION, PRACTICE


def mean_intervals(by_person: pd.DataFrame) -> pd.DataFrame:
    """For each column of a table with one row a person: the mean and its 95% confidence interval."""
    mean, count = by_person.mean(), by_person.count()
    half = by_person.sem() * stdtrit((count - 1).where(count > 1), 0.975)
    return pd.DataFrame({"people": count, "mean": mean, "lower_95": mean - half, "upper_95": mean + half})


def acquisition_curves(trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each CS, expectancies by person (rows) and by how often it has been shown (columns)."""
    rows = trials[(trials["phase"] == ACQUISITION) & trials["role"].isin([CS_PLUS, CS_MINUS])]
    rows = rows.assign(presentation=rows.groupby(["participant", "role"]).cumcount() + 1)
    rows = rows.dropna(subset="expectancy")
    if rows.empty:
        raise TooLittleDataError("These data have no ratings from an acquisition phase.")
    return {
        str(role): own.pivot(index="participant", columns="presentation", values="expectancy")
        for role, own in rows.groupby("role")
    }


def generalization_rows(trials: pd.DataFrame) -> pd.DataFrame:
    """The rated trials of the test blocks, with their `position` in steps from the CS+."""
    rows = trials[["participant", "phase", "role", "expectancy"]].assign(
        position=place_trials(trials)["position"]
    )
    rows = rows[rows["phase"] == GENERALIZATION].dropna()
    if rows.empty:
        raise TooLittleDataError("These data have no ratings from a generalization phase with a CS+.")
    return rows


def by_position(rows: pd.DataFrame) -> pd.DataFrame:
    """Mean expectancies of `generalization_rows`, by person (rows) and position (columns)."""
    return rows.pivot_table(index="participant", columns="position", values="expectancy")


def position_names(rows: pd.DataFrame) -> dict[float, str]:
    """What to call each position of `generalization_rows`: a CS by name, any other by its step."""
    is_cs_minus = (rows["role"] == CS_MINUS).groupby(rows["position"]).all()
    return {
        position: "CS+" if position == 0 else "CS−" if cs_minus else f"{position:+g}".replace("-", "−")
        for position, cs_minus in is_cs_minus.items()
    }


def size_ratings(trials: pd.DataFrame) -> pd.DataFrame:
    """Trials with a size rating. `deviation` is from the person's own mean rating of that stimulus."""
    rows = trials.loc[trials["phase"] != PRACTICE, ["participant", "trial", "physical", "perceived"]].dropna()
    if rows.empty:
        raise TooLittleDataError("These data have no perception ratings.")
    own_means = rows.groupby(["participant", "physical"])[["perceived", "trial"]].transform("mean")
    return rows.assign(
        deviation=rows["perceived"] - own_means["perceived"], centred_trial=rows["trial"] - own_means["trial"]
    )


def perception_by_person(sizes: pd.DataFrame) -> pd.DataFrame:
    """From `size_ratings`: the mean error, the SD around own means, and the drift within stimuli."""
    sums = (
        sizes.assign(
            error=sizes["perceived"] - sizes["physical"],
            square=sizes["deviation"] ** 2,
            product=sizes["deviation"] * sizes["centred_trial"],
            spread=sizes["centred_trial"] ** 2,
        )
        .groupby("participant", sort=False)[["error", "square", "product", "spread"]]
        .mean()
    )
    drift = 100 * sums["product"] / sums["spread"].where(sums["spread"] > 0)
    return pd.DataFrame(
        {"mean_error": sums["error"], "sd": np.sqrt(sums["square"]), "drift_per_100_trials": drift}
    )
