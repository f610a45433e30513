"""The stimulator's dial, whose reading need not be the current."""

import math
from dataclasses import dataclass

from feargen.experiment.console import Console
from feargen.experiment.screen import OperatorPage

_HIGHEST_READING = 9.99
# Not "1", which is "10" with a key missed.
_ANSWERS = {"one": "x1", "ten": "x10", "10": "x10", "none": "none"}
_POSITIONS = {"x1": "at ×1", "x10": "at ×10", "none": "absent"}


@dataclass(frozen=True)
class Dial:
    """`switch` is the position of the range switch, "x1" or "x10", or "none" where the dial reads in mA."""

    switch: str

    @classmethod
    def establish(cls, console: Console, by_rig: str | None, before: str | None) -> "Dial":
        """Take the rig file's word or else ask, and question any change from how it stood `before`."""
        while True:
            switch = by_rig or _ask_switch(console)
            if before is None or cls(before)._factor == cls(switch)._factor:
                return cls(switch)
            otherwise = "press Escape, and correct the rig file" if by_rig else "type “back”"
            text = (
                f"Last time the range switch was {_POSITIONS[before]}, and now it is said to "
                f"be {_POSITIONS[switch]}. If that is wrong, every level will be TENFOLD off.\n\n"
                f"Look at it. Type “changed” if it really was changed. Otherwise {otherwise}."
            )
            page = OperatorPage("range_changed", text, expected="changed")
            typed = console.confirm(page) if by_rig else console.confirm(page, "back")
            if typed == "changed":
                return cls(switch)

    @property
    def check(self) -> str:
        return "" if self.switch == "none" else f"Check that the range switch is at ×{self._factor}. "

    def settable(self, level_ma: float) -> float:
        """The highest current up to this one that the dial can show."""
        if self.switch == "none":
            return level_ma
        reading = min(math.floor(level_ma / self._factor * 100 + 1e-6) / 100, _HIGHEST_READING)
        return round(reading * self._factor, 6) or level_ma

    def describe(self, level_ma: float) -> str:
        if self.switch == "none":
            return f"{level_ma:g} mA"
        return f"{self._reading(level_ma)} (which is {level_ma:g} mA at ×{self._factor})"

    def enter(self, console: Console, most_ma: float, reason: str = "") -> float:
        """Have the operator set the dial and type what it shows. A lower value counts once typed twice."""
        expected_ma = most_ma = self.settable(most_ma)
        request = f"{self.check}Set the dial to {self.describe(most_ma)}{' or lower' if reason else ''}."
        text = f"{reason} {request} Type what the dial shows.".strip()
        while True:
            typed = console.enter(OperatorPage("dial", text, expected=self._reading(expected_ma)))
            level_ma = round(_number(typed) * self._factor, 6)
            if level_ma == round(expected_ma, 6):
                return level_ma
            if 0 < level_ma <= most_ma:
                text = f"You typed {self.describe(level_ma)}. Look at the dial, and type it again to confirm."
                expected_ma = level_ma
            else:
                problem = f"{self.describe(level_ma)} is TOO HIGH" if level_ma > 0 else f"{typed} is no level"
                text, expected_ma = f"{problem}. {request} Type what the dial shows.", most_ma

    @property
    def _factor(self) -> int:
        return 10 if self.switch == "x10" else 1

    def _reading(self, level_ma: float) -> str:
        reading = round(level_ma / self._factor, 7)
        shows_it = self.switch != "none" and reading == round(reading, 2)
        return f"{reading:.2f}" if shows_it else f"{reading:.10g}"


def _ask_switch(console: Console) -> str:
    text = (
        "Look at the stimulator's range switch, which multiplies what the dial shows.\n\n"
        "Type “ten” if it is at ×10, or “one” if it is at ×1, where the dial ends at 9.99 mA. Type “none” if "
        "there is no such switch and the dial shows mA. Do not move the switch during the session.\n\n"
        "(stimulator.range_switch in the rig file saves this question.)"
    )
    return _ANSWERS[console.confirm(OperatorPage("range_switch", text, expected="none"), *_ANSWERS)]


def _number(text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return 0.0
