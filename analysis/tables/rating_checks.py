"""Whether the ratings fit their scale: its width, and its direction."""

from collections.abc import Sized

import numpy as np
import pandas as pd

from feargen.errors import name_some, note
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
    false_ceiling = highest - ratings.max() >= 0.3 * width and _is_heaped_on(rated, ratings.max())
    false_floor = ratings.min() - lowest >= 0.5 * width and _is_heaped_on(rated, ratings.min())
    if not used and len(tops) > 2:  # One or two people may really give one answer throughout.
        return (
            f"Every rating is {ratings.max():g}, so there is nothing to analyse. Check which column is read."
        )
    if false_ceiling or false_floor or 0 < used < 0.15 * width:
        return (
            f"The ratings run from {ratings.min():g} to {ratings.max():g}, which is only a part of the scale "
            f"of {lowest:g} to {highest:g}. {_SCALE_REMEDY}"
        )
    return _narrow_phase(rated, lowest, width) or _narrow_people(rated, tops - lowest, width)


def _is_heaped_on(rated: pd.DataFrame, end: float) -> bool:
    """When most people reach one and the same extreme, that is the end of the scale that they saw."""
    at_end = rated["expectancy"] == end
    people = at_end.groupby(rated["participant"]).any()
    return bool(len(people) >= 8 and people.mean() > 0.5 and at_end.mean() > 0.05)


def _narrow_phase(rated: pd.DataFrame, lowest: float, width: float) -> str | None:
    phases = rated.groupby("phase")["expectancy"].agg(["max", "size"])
    low = phases[(phases["max"] - lowest < 0.15 * width) & (phases["size"] >= 40)]
    low = low[low.index.isin([ACQUISITION, GENERALIZATION])]
    if low.empty or phases["max"].max() - lowest < 0.5 * width:
        return None
    return (
        f"The ratings in {low.index[0]} go up to {low['max'].iloc[0]:g}, and those in other phases to "
        f"{phases['max'].max():g}. That phase seems to have had another scale: convert its ratings."
    )


def _narrow_people(rated: pd.DataFrame, heights: pd.Series, width: float) -> str | None:
    """People who never went above a tenth of the scale, and yet told the stimuli apart."""
    low = heights.index[heights <= 0.1 * width]
    if low.empty or heights.max() < 0.5 * width:
        return None
    remedy = "They seem to have had another scale: convert their ratings."
    is_low = rated["participant"].isin(low)
    contrasts = _contrasts(rated[is_low])
    learners = contrasts.index[contrasts["z"] > _SURE]
    found = f"Participant {name_some(learners, 40)} told the stimuli apart within a tenth of the scale."
    if _are_several(learners, heights) or heights[learners].min() <= 0.015 * width:
        return f"{found} {remedy}"
    # With one rating a stimulus, only several people together can show that they told them apart.
    tiny = contrasts["difference"][contrasts.index.isin(heights.index[heights <= 0.015 * width])]
    if len(tiny) >= 4 and tiny.mean() > _SURE * tiny.sem():
        return (
            f"Participant {name_some(tiny.index, 40)} rated within a hundredth or so of the scale. {remedy}"
        )
    if len(odd := _with_finer_steps(rated, is_low)):
        return (
            f"Participant {name_some(odd, 40)} rated within a tenth of the scale, in finer steps than the "
            f"others. {remedy}"
        )
    if len(learners):
        note(f"{found} Check that they had the same scale as the others.")
    return None


def _with_finer_steps(rated: pd.DataFrame, is_low: pd.Series) -> pd.Index:
    """This can tell where each stimulus was rated only once."""
    others = np.unique(rated["expectancy"][~is_low].round(6))
    for step in (1, 0.5, 0.1):
        if not (np.round(others / step, 4) % 1).any():
            is_finer = np.round(rated["expectancy"] / step, 4) % 1 > 0
            counts = rated[is_finer].groupby("participant")["expectancy"].nunique()
            return counts.index[counts >= 3]
    return pd.Index([])


def _are_several(some: Sized, everyone: Sized) -> bool:
    """One odd person in a sample, or a few in a large one, is to be expected."""
    return len(some) >= max(2, len(everyone) / 20)


def reversed_ratings(trials: pd.DataFrame) -> str | None:
    rated = trials.dropna(subset="expectancy")
    people = _contrasts(rated)
    if len(people) < 2:
        return None
    used = np.ptp(rated["expectancy"])
    if _all_backwards(people, used):
        return (
            f"The ratings run backwards: {_compared(people)}. If a high rating meant safety, put "
            "reverse = true at the top of a mapping file. Otherwise check which stimulus is the CS+."
        )
    for phase in (ACQUISITION, GENERALIZATION):
        own = rated[rated["phase"] == phase]
        plus = own["role"] == CS_PLUS
        is_lower = own["expectancy"][plus].mean() < own["expectancy"][~plus].mean()
        if is_lower and _all_backwards(within := _contrasts(own), used):
            return (
                f"The ratings in {phase} run backwards: {_compared(within)}. If that phase had the scale "
                "the other way round, convert its ratings. Otherwise check its roles."
            )
    backwards, wholly = _backwards(people, 0.15 * used), _backwards(people, 0.45 * used)
    found = "rated the CS+ far below the safe stimuli, unlike the others."
    if len(backwards) >= max(2, len(people) / 6) or _are_several(wholly, people):
        return (
            f"Participant {name_some(backwards, 40)} {found} If they had the other CS+, give it by arm under "
            "[roles] in a mapping file. If they had the scale the other way round, convert their ratings."
        )
    if len(wholly):
        note(f"Participant {name_some(wholly, 40)} {found} Check their CS+, and their use of the scale.")
    return None


def _backwards(people: pd.DataFrame, by: float) -> pd.Index:
    return people.index[(people["z"] < -_SURE) & (people["difference"] < -by)]


def _all_backwards(people: pd.DataFrame, used: float) -> bool:
    if len(people) < 2:
        return False
    backwards, forwards = len(_backwards(people, 0.15 * used)), (people["z"] > _SURE).sum()
    # With a rating or two of each stimulus, only the whole sample can tell.
    needed_t = _SURE + 12 / (len(people) - 1) + 600 / (len(people) - 1) ** 4
    difference = people["difference"]
    on_the_whole = difference.mean() < -max(0.05 * used, needed_t * difference.sem())
    return bool(on_the_whole or (backwards >= max(2, len(people) / 6) and forwards <= backwards / 4))


def _compared(people: pd.DataFrame) -> str:
    plus, safe = people["plus"].mean(), people["safe"].mean()
    return f"the CS+ was rated {plus:.3g} on average, and the safe stimuli {safe:.3g}"


def _contrasts(rated: pd.DataFrame) -> pd.DataFrame:
    """By person, the mean rating of the CS+ and of safe stimuli, their `difference`, and that as a `z`."""
    rated = rated[rated["phase"].isin([ACQUISITION, GENERALIZATION])]
    ratings, person, plus = rated["expectancy"], rated["participant"], rated["role"] == CS_PLUS
    safe = rated["role"] == CS_MINUS
    if not safe.any():
        safe = _far_stimuli(rated)
    high, low = (ratings[rows].groupby(person[rows]).agg(["mean", "var", "size"]) for rows in (plus, safe))
    error = np.sqrt(high["var"] / high["size"] + low["var"] / low["size"])
    people = pd.DataFrame({"plus": high["mean"], "safe": low["mean"]}).dropna()
    people["difference"] = people["plus"] - people["safe"]
    enough = (high["size"].reindex(people.index) >= 4) & (low["size"].reindex(people.index) >= 4)
    return people.assign(z=(people["difference"] / error).where(enough))


def _far_stimuli(rated: pd.DataFrame) -> pd.Series:
    """Without a CS-, the safe stimuli are the farther ones on the side of the CS+ that tells most."""
    ratings, person, plus = rated["expectancy"], rated["participant"], rated["role"] == CS_PLUS
    offset = rated["physical"] - rated["physical"].where(plus).groupby(person).transform("first")
    sides = [side & ~plus for side in (offset < 0, offset > 0) if (side & ~plus).any()] or [~plus]
    sides.sort(key=lambda side: ratings[side].mean())
    fall = ratings[plus].mean() - ratings[sides[0]].mean()
    rise = ratings[sides[-1]].mean() - ratings[plus].mean()
    # A gradient may rise on one side, so a side that falls by a quarter as much settles it.
    side = sides[0] if fall > max(0, rise / 4) else sides[-1]
    return side & (offset.abs() > offset.abs().groupby(person).transform("median") / 2)
