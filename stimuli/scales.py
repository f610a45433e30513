"""Rating scales: which value a position on the line means."""

import math
from dataclasses import dataclass
from typing import Literal

# Arrow keys cross a long scale in this many steps.
_MOST_PRESSES = 20


@dataclass(frozen=True)
class RatingScale:
    """A line of whole numbers from `minimum` to `maximum`, with the words that the participant reads.

    It is answered with the mouse, unless `keys` names a key for each value or is "arrows".
    """

    minimum: int
    maximum: int
    question: str
    minimum_label: str
    maximum_label: str
    unit: str = ""
    middle_label: str = ""
    keys: tuple[str, ...] | Literal["arrows"] = ()

    def value_at(self, fraction: float) -> int:
        """The nearest value to a position, where 0 is the left end and 1 the right."""
        inside = min(max(fraction, 0.0), 1.0)
        return self.minimum + math.floor(inside * (self.maximum - self.minimum) + 0.5)

    def fraction_of(self, value: float) -> float:
        return (value - self.minimum) / (self.maximum - self.minimum)

    def value_after(self, key: str, marked: int | None) -> int | None:
        """The value that a key gives with the marker at `marked`, or None if the scale has no such key."""
        if self.keys != "arrows":
            return self.minimum + self.keys.index(key) if key in self.keys else None
        if key not in ("left", "right"):
            return None
        direction = 1 if key == "right" else -1
        if marked is None:
            # The marker appears in the middle, or beside it if the middle lies between two values.
            return self.value_at(0.5 + direction * 1e-6)
        step = math.ceil((self.maximum - self.minimum) / _MOST_PRESSES)
        return min(max(marked + direction * step, self.minimum), self.maximum)

    def ticks(self) -> list[int]:
        """The values to print: all of a short scale, and round numbers on a long one."""
        width = self.maximum - self.minimum
        if width <= 12:
            return list(range(self.minimum, self.maximum + 1))
        parts = next(parts for parts in (4, 5, 3, 2, 1) if width % parts == 0)
        return list(range(self.minimum, self.maximum + 1, width // parts))
