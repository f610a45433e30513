"""Whether the ratings fit their scale: its width, and its direction."""

import numpy as np
import pandas as pd

from feargen.errors import name_some
from feargen.records import ACQUISITION, CS_MINUS, CS_PLUS, GENERALIZATION

# A person's difference between stimuli is beyond doubt at this many standard errors.
_SURE = 3.5
_SCALE_REMEDY = "Correct `scale` in the mapping file. Excel stores a cell that it shows as 35% as 0.35."


def narrow_ratings(trials: pd.DataFrame) -> str | None:
    rated = trials.dropna(subset="expectancy")
    if len(rated) < 20 or np.isnan(rated["scale_min"].iloc[0]):
        return None
    ratings, lowest, highest = rated["expectancy"], rated["scale_min"].iloc[0], rated["scale_max"].iloc[0]
    tops = ratings.groupby(rated["participant"]).max()
    used, width = np.ptp(ratings), highest - lowest
    # When most people reach one and the same ceiling, that is the end of the scale that they saw.
    at_ceiling = (tops == ratings.max()).mean() > 0.5 and (ratings == ratings.max()).mean() > 0.05
    false_ceiling = len(tops) >= 8 and at_ceiling and ratings.max() - lowest <= 0.7 * width
    if not used and len(tops) > 2:  # One or two people may really give one answer throughout.
        return (
            f"Every rating is {ratings.max():g}, so there is nothing to analyse. Check which column is read."
        )
    if false_ceiling or 0 < used < 0.15 * width:
        return (
            f"The ratings run from {ratings.min():g} to {ratings.max():g}, which is only a part of the scale "
            f"of {lowest:g} to {highest:g}. {_SCALE_REMEDY}"
        )
    low = tops.index[tops - lowest <= 0.1 * width]
    if len(low) >= max(2, len(tops) / 10):
        contrasts = _contrasts(rated[rated["participant"].isin(low)])
        if len(learners := contrasts.index[contrasts["z"] > _SURE]) >= max(2, len(tops) / 10):
            return (
                f"Participant {name_some(learners, 40)} told the stimuli apart with ratings of at most "
                f"{tops[learners].max():g}, while others went up to {ratings.max():g}. They seem to have had "
                "another scale: convert their ratings."
            )
    return None


def reversed_ratings(trials: pd.DataFrame) -> str | None:
    rated = trials.dropna(subset="expectancy")
    people = _contrasts(rated)
    if len(people) < 2:
        return None
    difference, used = people["difference"], np.ptp(rated["expectancy"])
    backwards = people.index[(people["z"] < -_SURE) & (difference < -0.15 * used)]
    forwards = (people["z"] > _SURE).sum()
    # With a rating or two of each stimulus, only the whole sample can tell. This is p < .0005, roughly.
    needed_t = 3.3 + 12 / (len(people) - 1) + 60 / (len(people) - 1) ** 3 + 600 * (len(people) < 4)
    on_the_whole = difference.mean() < -max(0.05 * used, needed_t * difference.sem())
    several = len(backwards) >= max(2, len(people) / 6)
    if on_the_whole or (several and forwards <= len(backwards) / 4):
        return (
            f"The ratings run backwards: the CS+ was rated {people['plus'].mean():.3g} on average, and the "
            f"safe stimuli {people['safe'].mean():.3g}. If a high rating meant safety, put reverse = true at "
            "the top of a mapping file. Otherwise check which stimulus is the CS+."
        )
    if several:
        return (
            f"Participant {name_some(backwards, 40)} rated the CS+ far below the safe stimuli, unlike the "
            "others. If they had the other CS+, give it by arm under [roles] in a mapping file. If they had "
            "the scale the other way round, convert their ratings."
        )
    return None


def _contrasts(rated: pd.DataFrame) -> pd.DataFrame:
    """By person, the mean rating of the CS+ and of safe stimuli, their `difference`, and that as a `z`."""
    rated = rated[rated["phase"].isin([ACQUISITION, GENERALIZATION])]
    ratings, person, plus = rated["expectancy"], rated["participant"], rated["role"] == CS_PLUS
    safe = rated["role"] == CS_MINUS
    if not safe.any():
        offset = rated["physical"] - rated["physical"].where(plus).groupby(person).transform("first")
        sides = [side & ~plus for side in (offset < 0, offset > 0) if (side & ~plus).any()]
        # A gradient may rise on one side of the CS+, so a side that is rated lower settles it.
        lower = [side for side in sides if ratings[side].mean() < ratings[plus].mean()]
        safe = (lower[0] if lower else ~plus) & (
            offset.abs() > offset.abs().groupby(person).transform("median") / 2
        )
    high, low = (ratings[rows].groupby(person[rows]).agg(["mean", "var", "size"]) for rows in (plus, safe))
    error = np.sqrt(high["var"] / high["size"] + low["var"] / low["size"])
    people = pd.DataFrame({"plus": high["mean"], "safe": low["mean"]}).dropna()
    people["difference"] = people["plus"] - people["safe"]
    enough = (high["size"].reindex(people.index) >= 4) & (low["size"].reindex(people.index) >= 4)
    return people.assign(z=(people["difference"] / error).where(enough))
