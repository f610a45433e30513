"""Each person's mean ratings, and their means across people."""

import pandas as pd
from scipy.special import stdtrit

from feargen.analysis.gradients import GradientResults
from feargen.analysis.gradients.between import is_number
from feargen.analysis.gradients.cells import position_name
from feargen.analysis.gradients.covariate import as_compared
from feargen.analysis.gradients.steps import place_trials
from feargen.errors import TooLittleDataError
from feargen.records import ACQUISITION, CS_MINUS, CS_PLUS, GENERALIZATION


def mean_intervals(by_person: pd.DataFrame) -> pd.DataFrame:
    """For each column of a table with one row a person: the mean and its 95% confidence interval."""
    mean, count = by_person.mean(), by_person.count()
    half = by_person.sem() * stdtrit((count - 1).where(count > 1), 0.975)
    return pd.DataFrame({"people": count, "mean": mean, "lower_95": mean - half, "upper_95": mean + half})


def acquisition_curves(trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each CS, expectancies by person (rows) and by how often it has been shown (columns)."""
    rows = trials[(trials["phase"] == ACQUISITION) & trials["role"].isin([CS_PLUS, CS_MINUS])]
    cue = [name for name in ("participant", "session", "pair", "role") if name in rows]
    rows = rows.assign(presentation=rows.groupby(cue).cumcount() + 1)
    rows = rows.dropna(subset="expectancy")
    if rows.empty:
        raise TooLittleDataError("These data have no ratings from an acquisition phase.")
    return {
        str(role): own.pivot_table(index="participant", columns="presentation", values="expectancy")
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
    return {position: position_name(position, cs_minus) for position, cs_minus in is_cs_minus.items()}


def best_model(results: GradientResults) -> int:
    """The number of the model with the lowest BIC by maximum likelihood."""
    models = results.models[results.models["method"] == "ML"]
    if models.empty:
        raise TooLittleDataError("No mixed model of the gradients was fitted by maximum likelihood.")
    return int(models["model"][models["bic"].idxmin()])


def covariate_is_number(results: GradientResults) -> bool:
    """Whether it is tested as a number, and split at its median only for figures."""
    people = results.stimulus_means.drop_duplicates("participant")
    return "u" in people and is_number(as_compared(people["u"].dropna()))
