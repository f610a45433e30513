"""Where each stimulus lies: in whole steps from the CS+ of the person who saw it."""

import numpy as np
import pandas as pd

from feargen.analysis.gradients.moments import Array
from feargen.analysis.gradients.notes import name_people
from feargen.errors import note
from feargen.records import CS_MINUS, CS_PLUS
from feargen.stimuli.dimension import difference

# Values closer than this share of the range are one stimulus, rounded in two ways.
SAME_STIMULUS = 0.002
# How far a gap may be from a whole number of steps, in steps.
OFF_GRID = 0.15


def place_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """Each trial's signed `position` from the CS+, and a `design` shared by people with the same stimuli.

    The position is NaN without a stimulus, or without a single CS+ to count from. `cs_minus_side` is the
    sign of the position of that person's CS-, or 0.
    """
    person, pair = _codes(trials, "participant"), _codes(trials, "pair")
    own_pair = _crossed(person, pair)
    sitting = _crossed(own_pair, _codes(trials, "session"))
    period = trials.get("period", pd.Series(np.nan, trials.index))

    cs_plus = _cs_plus(trials, sitting)
    if cs_plus.hasnans:
        cs_plus = cs_plus.fillna(_cs_plus(trials, own_pair))
        _note_unplaced(trials, cs_plus.isna() & trials["physical"].notna())
    offset = pd.Series(difference(trials["physical"], cs_plus, period), trials.index)
    is_opposite = np.isclose(offset.abs(), period / 2)
    # On a circle every CS+ has the same neighbours.
    origin = cs_plus.mask(period.notna(), 0)
    alike = person.groupby([trials["protocol"], pair, origin], dropna=False).ngroup()
    in_class = _codes(trials, "stimulus_class")
    if has_classes := (in_class >= 0).any():
        offset = offset.mask(in_class >= 0, _class_means(offset, [alike, in_class, np.sign(offset)]))

    position = pd.Series(np.nan, trials.index)
    for _, own in offset.dropna().groupby(pair):
        ends = np.array([origin[own.index] + own, origin[own.index]])
        steps = _steps(ends.ravel(), has_classes).reshape(ends.shape)
        position[own.index] = steps[0] - steps[1]

    cs_minus = position.where((trials["role"] == CS_MINUS) & ~is_opposite).groupby(sitting).transform("mean")
    stimuli = position.groupby(alike)
    # Without a CS-, it is the side with all the stimuli, if there is one.
    side = np.sign(cs_minus.fillna(np.sign(stimuli.transform("min")) + np.sign(stimuli.transform("max"))))
    # Counterbalancing arms are mirror images.
    mirror = np.where((side < 0) & (side > 0).any(), -1, 1)
    places = {
        "position": position * np.where(is_opposite, 1, mirror) + 0.0,  # Adding 0 turns -0.0 into 0.
        "design": alike.groupby(person).transform("min"),
        "cs_minus_side": np.sign(cs_minus.fillna(0)) * mirror,
    }
    return pd.DataFrame(places)


def _codes(trials: pd.DataFrame, column: str) -> pd.Series:
    """Number the values of an optional column. Where there is none, the number is -1."""
    return pd.Series(
        pd.factorize(trials[column].replace("", None))[0] if column in trials else -1, trials.index
    )


def _crossed(first: pd.Series, second: pd.Series) -> pd.Series:
    """A number for each combination of two `_codes`."""
    return first * (second.max() + 2) + second


def _cs_plus(trials: pd.DataFrame, unit: pd.Series) -> pd.Series:
    values = trials["physical"].where(trials["role"] == CS_PLUS).groupby(unit)
    lowest, highest = values.transform("min"), values.transform("max")
    return lowest.where(
        highest - lowest <= SAME_STIMULUS * (trials["physical"].max() - trials["physical"].min())
    )


def _note_unplaced(trials: pd.DataFrame, unplaced: pd.Series) -> None:
    people = pd.Index(trials.loc[unplaced, "participant"].unique())
    has_cs_plus = people.isin(trials.loc[unplaced & (trials["role"] == CS_PLUS), "participant"])
    for who, why in (
        (people[~has_cs_plus], "no CS+ trial"),
        (people[has_cs_plus], "a CS+ at several places"),
    ):
        if len(who):
            note(f"The gradients leave out {name_people(who)}: with {why}, steps from the CS+ are unknown.")


def _class_means(offset: pd.Series, classes: list[pd.Series]) -> pd.Series:
    """The middle of each class, however often each member was shown."""
    members = offset.groupby(classes)
    return (members.transform("min") + members.transform("max")) / 2


def _steps(physical: Array, has_classes: bool) -> Array:
    """Count steps along the dimension. A stimulus that nobody saw still takes up its step."""
    values, which = np.unique(physical, return_inverse=True)
    gaps = np.diff(values)
    distinct = gaps > SAME_STIMULUS * gaps.sum()
    steps = gaps / gaps[distinct].min(initial=np.inf)
    if has_classes:
        steps = distinct.astype(float)
    elif (np.abs(steps - steps.round()) > OFF_GRID).any():
        note("The stimuli are unevenly spaced, so each next stimulus counts as one step.")
        steps = distinct.astype(float)
    return np.concatenate([[0], steps.round().cumsum()])[which]
