"""Where each stimulus lies: in whole steps from the CS+ of the person who saw it."""

import numpy as np
import pandas as pd

from feargen.analysis.gradients.deviance import Array
from feargen.errors import name_some, note

# Values closer than this share of the range are one stimulus, rounded in two ways.
SAME_STIMULUS = 0.002
# How far a gap may be from a whole number of steps, in steps.
OFF_GRID = 0.15


def place_trials(trials: pd.DataFrame) -> pd.DataFrame:
    """Each trial's signed `position` from the CS+, and a `design` shared by people with the same stimuli.

    The position is NaN for people who have no single CS+.
    """
    person = trials["participant"]
    step = pd.Series(_steps(trials["physical"].to_numpy()), index=trials.index)
    cs_plus = step.where(trials["role"] == "CS+").groupby(person, sort=False)
    counts = cs_plus.nunique()
    for unplaced, why in ((counts == 0, "no CS+ trial"), (counts > 1, "a CS+ at several places")):
        if unplaced.any():
            note(
                f"Participant {name_some(counts.index[unplaced])} is left out of the gradient analyses: "
                f"with {why}, steps from the CS+ are unknown.",
            )
    origin = cs_plus.transform("first").where(person.map(counts) == 1)
    position = step - origin
    design = origin.groupby([trials["protocol"], origin], dropna=False).ngroup()
    side = _side_of_cs_minus(position, trials["role"], person, design)
    if (side > 0).any() and (side < 0).any():
        # Counterbalancing arms are mirror images. Adding 0 turns -0.0 into 0.
        position = position.where(side >= 0, -position) + 0.0
    return pd.DataFrame({"position": position, "design": design})


def _steps(physical: Array) -> Array:
    """Count steps along the dimension. A stimulus that nobody saw still takes up its step."""
    values, which = np.unique(physical, return_inverse=True)
    gaps = np.diff(values)
    distinct = gaps > SAME_STIMULUS * gaps.sum()
    steps = gaps / gaps[distinct].min(initial=np.inf)
    if (np.abs(steps - steps.round()) > OFF_GRID).any():
        note("The stimuli are unevenly spaced, so each next stimulus counts as one step of d.")
        steps = distinct.astype(float)
    return np.concatenate([[0], steps.round().cumsum()])[which]


def _side_of_cs_minus(
    position: pd.Series, role: pd.Series, person: pd.Series, design: pd.Series
) -> pd.Series:
    """The sign of the CS-'s position, or without a CS- that of the side with all the stimuli, or else 0."""
    cs_minus = position.where(role == "CS-").groupby(person).transform("mean")
    stimuli = position.groupby(design)
    one_sided = np.sign(stimuli.transform("min")) + np.sign(stimuli.transform("max"))
    return np.sign(cs_minus.fillna(one_sided))
