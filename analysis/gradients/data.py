"""From trials, or a ready table of `participant, d, y`, to each person's mean rating of each stimulus."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.gradients.steps import place_trials
from feargen.analysis.tables import Source, StudyRecord, read_record
from feargen.errors import name_some, note


@dataclass(frozen=True)
class GradientData:
    ratings: pd.DataFrame  # participant, position, role, design, y: every test rating, in the order given
    means: pd.DataFrame  # participant, position, d, y: the rows of the mixed models
    simulated: bool


def gradient_table(
    inputs: Source, *, mapping: str | Path | None = None, signed: bool = False, pool: bool = False
) -> pd.DataFrame:
    """Each person's mean rating of each stimulus over the test blocks, without reacquisition.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`.
    signed
        Keep the side of the CS+ in `d`. Counterbalancing arms are mirrored, so that the CS- is positive.

    Returns
    -------
    pandas.DataFrame
        `participant`, `d` (steps from the CS+) and `y`, with a row for each person and stimulus. Stimuli on
        either side of the CS+ keep their own rows, even where they share a `d`.
    """
    data = read_gradients(read_record(inputs, mapping=mapping, pool=pool, allow_means=True), signed)
    return data.means[["participant", "d", "y"]]


def read_gradients(record: StudyRecord, signed: bool) -> GradientData:
    return _from_trials(record.trials, signed) if record.means is None else _from_table(record.means)


def _from_trials(trials: pd.DataFrame, signed: bool) -> GradientData:
    places = place_trials(trials)
    ratings = trials[["participant", "role"]].assign(**places, y=trials["expectancy"])
    placed = ratings["position"].notna()
    ratings = _rated(ratings[placed], trials.loc[placed, "phase"] == "generalization")
    means = stimulus_means(ratings)
    means.insert(2, "d", means["position"] if signed else means["position"].abs())
    return GradientData(ratings, means, bool(trials["simulated"].any()))


def _from_table(table: pd.DataFrame) -> GradientData:
    ratings = table[["participant"]].assign(
        position=table["d"], role=np.where(table["d"] == 0, "CS+", "TS"), design=0, y=table["y"]
    )
    ratings = _rated(ratings, True)
    if ratings.duplicated(["participant", "position"]).any():
        note("Some people have several rows at one d. The ANOVA and the indices use their mean.")
    means = ratings.assign(d=ratings["position"])[["participant", "position", "d", "y"]]
    simulated = "simulated" in table and table["simulated"].astype(str).str.match("(?i)true|yes|1").any()
    return GradientData(ratings, means, bool(simulated))


def _rated(ratings: pd.DataFrame, in_test: pd.Series | bool) -> pd.DataFrame:
    rated = ratings[ratings["y"].notna() & in_test].reset_index(drop=True)
    people = pd.Index(ratings["participant"].unique())
    if len(unrated := people.difference(rated["participant"].unique(), sort=False)):
        note(
            f"Participant {name_some(unrated)} is left out of the gradient analyses: "
            "no rating in the generalization phase.",
        )
    return rated


def stimulus_means(ratings: pd.DataFrame) -> pd.DataFrame:
    """`participant, position, y`, with people in the order of `ratings` and stimuli by position."""
    rank, people = pd.factorize(ratings["participant"])
    means = ratings["y"].groupby([rank, ratings["position"]]).mean().rename_axis(["participant", "position"])
    table = means.reset_index()
    return table.assign(participant=people[table["participant"]])


def by_stimulus(ratings: pd.DataFrame) -> pd.DataFrame:
    """Mean ratings with a row for each person and a column for each position."""
    wide = stimulus_means(ratings).pivot(index="participant", columns="position", values="y")
    return wide.reindex(ratings["participant"].unique())
