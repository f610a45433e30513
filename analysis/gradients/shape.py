"""How gradients differ in shape: in level, width and tilt.

Each aspect is a set of weights on the stimuli, which gives every person a score.
"""

import numpy as np
import pandas as pd

from feargen.analysis.gradients.cells import Analysis
from feargen.analysis.gradients.contrasts import as_text
from feargen.analysis.gradients.group_tests import Row, joint_test, several_scores
from feargen.analysis.gradients.moments import Array
from feargen.analysis.gradients.notes import name_people
from feargen.errors import if_supported, note


def shape_rows(test: Analysis, u: pd.Series, sides: tuple[str, str]) -> tuple[list[Row], list[Row]]:
    """A row for each aspect and one for all together, and the rows of any pairs of groups."""
    gradients = _whole_gradients(test, u)
    if gradients.empty:
        return [], []
    weights = shape_weights(gradients.columns.to_numpy(float), gradients.mean().to_numpy())
    scores = gradients @ pd.DataFrame(weights, index=gradients.columns)
    meanings = {
        "level": ("a higher gradient", "a lower gradient"),
        "width": ("a wider gradient", "a narrower gradient"),
        "tilt": (f"a gradient that leans more {sides[1]}", f"a gradient that leans more {sides[0]}"),
    }
    rows, pairs = several_scores("shape", {name: (scores[name], meanings[name]) for name in weights}, u)
    rows = [row | {"aspect": row["measure"], "weights": as_text(weights[row["measure"]])} for row in rows]
    if tested := [row["aspect"] for row in rows]:
        with if_supported("The overall test of shape"):
            overall = joint_test(scores[tested], u[scores.index])
            rows.append(overall | {"aspect": "any", "p_holm": overall["p"]})
    return rows, pairs


def shape_weights(positions: Array, mean_gradient: Array) -> dict[str, Array]:
    """The weights of the aspects that these stimuli can show."""
    weights = {"level": np.full(len(positions), 1 / len(positions))}
    # Only stimuli with a mirror image, or else a symmetric gradient would have a tilt.
    side = np.sign(positions) * np.isin(-positions, positions)
    others = np.column_stack([np.ones(len(positions)), *([positions] if side.any() else [])])
    if len(set(np.abs(positions))) > 1 and len(positions) > 2:
        weights["width"] = _as_difference(_widening(np.abs(positions), mean_gradient, others))
    if side.any():
        weights["tilt"] = _as_difference(side)
    return weights


def _widening(distance: Array, mean_gradient: Array, others: Array) -> Array:
    """How each stimulus would change if the mean gradient were stretched, apart from its level and tilt.

    A straight slope will not do: widening a narrow gradient raises the near stimuli and not the far ones,
    which makes the slope steeper. The mean is of everyone, so the weights favour no group.
    """

    def without_others(values: Array) -> Array:
        return values - values @ np.linalg.pinv(others).T @ others.T

    # Exponential and Gaussian curves, from much narrower than one step to nearly straight.
    widths = np.geomspace(distance[distance > 0].min() / 2, 4 * distance.max(), 60)[:, None]
    reach = np.concatenate([distance / widths, (distance / widths) ** 2])
    curves = without_others(np.exp(-reach))
    fit = curves @ mean_gradient / np.maximum(np.linalg.norm(curves, axis=1), 1e-12)
    # With few stimuli several curves fit alike. Then take the widest, whatever the rounding.
    best = np.flatnonzero(np.abs(fit) >= np.abs(fit).max() * (1 - 1e-9))[-1]
    # A measure such as pleasantness dips at the CS+, and falls when its gradient widens.
    return np.copysign(1, fit[best]) * without_others(reach[best] * np.exp(-reach[best]))


def _as_difference(weights: Array) -> Array:
    """Scaled to one mean minus another, so that a score has the outcome's unit."""
    return weights / weights[weights > 0].sum()


def _whole_gradients(test: Analysis, u: pd.Series) -> pd.DataFrame:
    """People by position. A gap is bridged from the person's next stimuli, along the mean gradient."""
    cells = test.cells([])
    means = pd.DataFrame(cells.y, cells.people, test.positions)[cells.people.isin(u.index)]
    means = means.loc[:, means.count() >= len(means) / 2]
    enough = means.count(axis=1) >= means.shape[1] / 2
    if not enough.all():
        note(f"The tests of shape leave out {name_people(means.index[~enough])}: too few stimuli.")
    means = means[enough]
    if not means.isna().any(axis=None):
        return means
    note("The tests of shape fill in a stimulus that a person lacks from their neighbouring stimuli.")
    mean = means.mean()
    return (means - mean).T.interpolate("index", limit_direction="both").T + mean
