"""Each person's gradient in three numbers, and how reliable those are."""

from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.gradients.data import by_stimulus
from feargen.errors import TooLittleDataError, if_supported, name_some, note

INDICES = ["level", "difference", "linear_deviation"]
FEWEST_FOR_RELIABILITY = 4


def gradient_indices(ratings: pd.DataFrame) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """The indices by participant, and a row on each one's split-half reliability."""
    ratings = ratings.assign(half=ratings.groupby(["participant", "position"]).cumcount() % 2)
    parts = []
    for _, design in ratings.groupby("design"):
        roles = _roles(design)
        wide = [
            by_stimulus(each) for each in (design, design[design["half"] == 0], design[design["half"] == 1])
        ]
        indices = [_indices(each.reindex(columns=roles.index), roles) for each in wide]
        parts.append(pd.concat(indices, axis=1, keys=["all", "odd", "even"]))
    table = pd.concat(parts).reindex(ratings["participant"].unique())
    _note_gaps(table["all"])
    if not (ratings["role"] == "CS-").any() and table["all", "difference"].notna().any():
        note(
            "No stimulus is marked as the CS-, so the farthest from the CS+ stand in for it in the indices.",
        )
    reliability = []
    if table["even"].isna().all(axis=None):
        note("Split-half reliability is left out: it needs two or more ratings of each stimulus.")
    else:
        for index in table["all"].dropna(axis=1, how="all"):
            with if_supported(f"The reliability of {index}"):
                reliability.append({"index": index} | _split_half(table["odd", index], table["even", index]))
    return table["all"].rename_axis("participant").reset_index(), reliability


def _roles(design: pd.DataFrame) -> pd.Series:
    """The role of each position. Without a CS-, the farthest stimuli stand in."""
    positions = pd.Index(design["position"].unique())
    distance = np.abs(positions)
    marked = design.loc[design["role"] == "CS-", "position"]
    is_cs_minus = positions.isin(marked) if len(marked) else distance == distance.max()
    return pd.Series(np.select([distance == 0, is_cs_minus], ["CS+", "CS-"], "TS"), positions)


def _indices(means: pd.DataFrame, roles: pd.Series) -> pd.DataFrame:
    """A mean over some of the stimuli would not compare with other people's, so a gap gives NaN."""
    cs_plus, cs_minus, test_stimuli = (
        means.loc[:, roles == role].mean(axis=1, skipna=False) for role in ("CS+", "CS-", "TS")
    )
    values = (means.mean(axis=1, skipna=False), cs_plus - cs_minus, (cs_plus + cs_minus) / 2 - test_stimuli)
    return pd.DataFrame(dict(zip(INDICES, values, strict=True)))


def _note_gaps(indices: pd.DataFrame) -> None:
    needs = (
        "every stimulus",
        "the CS+ and the CS- or farthest stimuli",
        "every stimulus, with a CS+ and 2 more",
    )
    for index, need in zip(INDICES, needs, strict=True):
        if len(people := indices.index[indices[index].isna()]):
            who = "everyone" if len(people) == len(indices) else f"participant {name_some(people)}"
            note(f"The index {index} is left out for {who}: it needs a rating of {need}.")


def _split_half(odd: pd.Series, even: pd.Series) -> dict[str, Any]:
    halves = pd.concat([odd, even], axis=1).dropna().to_numpy()
    if len(halves) < FEWEST_FOR_RELIABILITY:
        raise TooLittleDataError(
            f"it needs {FEWEST_FOR_RELIABILITY} people who rated each stimulus twice, "
            f"and the data has {len(halves)}"
        )
    if np.ptp(halves, axis=0).min() < 1e-9:
        raise TooLittleDataError("it does not differ between people")
    r = np.corrcoef(halves.T)[0, 1]
    spearman_brown = 2 * r / (1 + r) if r > -1 else np.nan
    return {"participants": len(halves), "r_halves": r, "reliability": spearman_brown}
