"""How complete the ratings are, by phase and by person."""

import pandas as pd

from feargen.analysis.tables.measures import Measure
from feargen.ratings import is_constant
from feargen.records import PRACTICE

MANY_MISSED = 0.2


def quality_by_phase(trials: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    people = trials.groupby("phase", sort=False)["participant"].nunique().to_frame("people")
    return people.join(_quality(trials, measure, "phase")).reset_index()


def quality_by_person(trials: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    """Without practice. `flags` says why a person is worth a look."""
    everyone = pd.Index(trials["participant"].unique(), name="participant")
    trials = trials[trials["phase"] != PRACTICE]
    table = _quality(trials, measure, "participant").reindex(everyone)
    table["trials"] = table["trials"].fillna(0).astype(int)
    constant = trials.groupby("participant")[measure.name].agg(is_constant)
    flags = pd.DataFrame(
        {
            "many missed": table.filter(like="missed").max(axis=1) > 100 * MANY_MISSED,
            "one rating": constant.reindex(everyone, fill_value=False).astype(bool),
            "fewer trials": table["trials"] < table["trials"].median(),
        }
    )
    return table.assign(flags=[", ".join(flags.columns[row]) for row in flags.to_numpy()]).reset_index()


def missed(trials: pd.DataFrame, column: str) -> pd.Series:
    """1 for a missed rating, 0 for a given one, and NaN where none was asked for."""
    asked = trials["rated"] if "rated" in trials else trials["role"].notna()
    # A table does not say what was asked, but a phase in which nobody answered cannot have asked.
    asked = asked & trials[column].notna().groupby(trials["phase"]).transform("any")
    return trials[column].isna().astype(float).where(asked)


def _quality(trials: pd.DataFrame, measure: Measure, by: str) -> pd.DataFrame:
    shares = pd.DataFrame(index=trials.index)
    if measure.scale:
        ratings = trials[measure.name]
        shares[f"missed_{measure.name}"] = missed(trials, measure.name)
        shares["at_scale_ends"] = ratings.isin(measure.scale).astype(float).where(ratings.notna())
    if trials["perceived"].notna().any():
        shares["missed_size"] = missed(trials, "perceived")
    grouped = trials.groupby(by, sort=False)
    counts = {"trials": grouped.size(), "shocks": grouped["shock"].sum(min_count=1).astype("Int64")}
    return pd.DataFrame(counts).join((100 * shares.groupby(trials[by]).mean()).add_suffix("_percent"))
