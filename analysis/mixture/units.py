"""The user's rating scale and stimulus span, against those of the model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from feargen.analysis.mixture.kernel.equations import SCALE_MAX, SCALE_MIN
from feargen.analysis.mixture.parameters import UNITS
from feargen.analysis.mixture.spec import SPAN_MM
from feargen.errors import TooLittleDataError, name_some


@dataclass(frozen=True)
class Units:
    scale_min: float
    scale_max: float
    span: float
    rating_step: float

    @property
    def per_rating_point(self) -> float:
        return (self.scale_max - self.scale_min) / (SCALE_MAX - SCALE_MIN)

    @property
    def mm_per_unit(self) -> float:
        return SPAN_MM / self.span

    @property
    def level_count(self) -> int:
        """How many points the scale has."""
        return round((self.scale_max - self.scale_min) / self.rating_step) + 1

    def to_model(self, ratings: np.ndarray) -> np.ndarray:
        return SCALE_MIN + (ratings - self.scale_min) / self.per_rating_point

    def from_model(self, ratings: np.ndarray) -> np.ndarray:
        return self.scale_min + (ratings - SCALE_MIN) * self.per_rating_point

    def to_levels(self, ratings: np.ndarray) -> np.ndarray:
        """The nearest points of the scale, counted from 0."""
        return np.round((ratings - self.scale_min) / self.rating_step).clip(0, self.level_count - 1)

    def from_levels(self, levels: np.ndarray) -> np.ndarray:
        return np.minimum(self.scale_min + levels * self.rating_step, self.scale_max)

    def factor(self, parameter: str) -> float:
        """What brings a parameter from the model's units to the user's."""
        factors = {"per distance": self.mm_per_unit, "rating points": self.per_rating_point, "": 1.0}
        return factors[UNITS[parameter]]


def table_units(table: pd.DataFrame) -> Units:
    if table[["scale_min", "scale_max"]].isna().all(axis=None):
        raise TooLittleDataError(
            "The mixture model takes only expectancy ratings on a scale with two ends, and these data have "
            "none. For another outcome, such as startle or skin conductance, use feargen gradients --outcome."
        )
    for column in ("scale_min", "scale_max", "span"):
        if table[column].nunique(dropna=False) != 1 or table[column].isna().any():
            found = name_some(table[column].unique())
            raise TooLittleDataError(
                f"The mixture model needs one value of {column} for everyone; found {found}."
            )
    low, high, span = (float(table[column].iloc[0]) for column in ("scale_min", "scale_max", "span"))
    if span <= 0:
        raise TooLittleDataError("All stimuli are alike, so there is no generalization to model.")
    return Units(low, high, span, _rating_step(table["expectancy"].dropna().unique() - low, high - low))


def _rating_step(heights: np.ndarray, width: float) -> float:
    """The widest grid through both ends of the scale and all ratings, given as heights above its low end."""
    points, unit = np.append(heights, width), 1.0
    while not np.allclose(points / unit, np.round(points / unit), rtol=0, atol=1e-6):
        if unit <= width / 500:
            return unit  # A continuous scale.
        unit /= 10
    # Ratings at the ends alone say nothing of the points between them.
    if not ((heights > 0) & (heights < width)).any():
        return unit
    return unit * int(np.gcd.reduce(np.round(points / unit).astype(int)))
