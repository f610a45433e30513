"""How each of the participant's views looks, and what a click or a key means in it."""

import math
import typing
from collections.abc import Sequence
from dataclasses import replace

from feargen.experiment.screen import Break, Chosen, Input, Prompt, Rated
from feargen.experiment.text.places import BUTTON, HALF_PAGE, PAGE
from feargen.experiment.text.typesetting import Place
from feargen.experiment.window.layer import Box, Layer
from feargen.experiment.window.scale import ScaleLine
from feargen.experiment.window.surface import Surface
from feargen.hardware.clock import Clock

AMBER, BLACK = (240, 180, 60), (0, 0, 0)
_LEAST_READING_S = 1.0


class Drawable(typing.Protocol):
    def draw(self) -> None: ...


class Scene:
    """Things to draw, with a scale to answer if there is one. The player sets `shown_s`."""

    def __init__(
        self, parts: Sequence[Drawable], scale: ScaleLine | None = None, too_early_s: float = 0.0
    ) -> None:
        self._parts, self.scale, self._too_early_s = parts, scale, too_early_s
        self.shown_s = -math.inf
        self._dragging = False
        if scale:
            scale.value = None

    def draw(self) -> None:
        for part in self._parts:
            part.draw()
        if self.scale:
            self.scale.draw()

    def press(self, x: float, y: float, time_s: float) -> Input | None:
        value = self.scale.value_at(x) if self.scale and self.scale.holds(x, y) else None
        self._dragging = value is not None and self._is_in_time(time_s)
        return self._rate(value, time_s)

    def drag(self, x: float, time_s: float) -> Input | None:
        # A button still held from the previous scale must not answer this one.
        if not (self.scale and self._dragging) or (value := self.scale.value_at(x)) == self.scale.value:
            return None
        return self._rate(value, time_s)

    def key(self, name: str, time_s: float) -> Input | None:
        return self._rate(self.scale.value_after(name) if self.scale else None, time_s)

    def write(self, character: str, time_s: float) -> Input | None:
        return None

    def _rate(self, value: int | None, time_s: float) -> Rated | None:
        if self.scale is None or value is None:
            return None
        if self._is_in_time(time_s):
            self.scale.value = value
        return Rated(value, time_s)

    def _is_in_time(self, time_s: float) -> bool:
        return time_s >= self.shown_s + self._too_early_s


def _button_boxes(count: int, unit: float) -> list[Box]:
    return [
        Box((place - (count - 1) / 2) * 30 * unit, -32 * unit, 28 * unit, 8 * unit) for place in range(count)
    ]


class ParticipantPage(Scene):
    """Text above buttons. With a scale, the buttons appear once it is answered.

    If it `takes_keys`, the arrows choose a button or a rating, and Space confirms. Nothing is chosen at
    first, so no one key can answer a question. A page that only leads on takes Space alone after a moment,
    so that no habit forms which would answer a question unread. Enter stays the operator's.
    """

    def __init__(self, surface: Surface, prompt: Prompt, takes_keys: bool) -> None:
        unit = surface.unit
        page, self._buttons, self._frame = Layer(surface), Layer(surface), Layer(surface)
        if prompt.scale:
            page.write(prompt.scale.question, HALF_PAGE, 0, 20 * unit, surface.foreground)
        else:
            page.write(prompt.text, PAGE, 0, 9 * unit, surface.foreground)
        super().__init__([page], ScaleLine(surface, prompt.scale, -8 * unit) if prompt.scale else None)
        self._surface, self._prompt, self._takes_keys = surface, prompt, takes_keys
        self._chosen: int | None = None
        self._boxes = _button_boxes(len(prompt.choices), unit)
        for choice, box in zip(prompt.choices, self._boxes, strict=True):
            self._buttons.fill(box, surface.shade(0.2))
            self._buttons.write(choice.label, BUTTON, box.x, box.y, surface.foreground)
        if takes_keys:
            # Pictures of the keys, which need no translation.
            with_arrows = [("←", -21, 6), ("→", -14, 6), ("␣", 10, 28)]
            for sign, x, width in [("␣", 0, 28)] if self._only_leads_on else with_arrows:
                page.fill(Box(x * unit, -44 * unit, width * unit, 4.6 * unit), surface.shade(0.12))
                page.write(sign, Place(width, 4.6, 2.6), x * unit, -44 * unit, surface.faint)

    @property
    def _only_leads_on(self) -> bool:
        return len(self._prompt.choices) == 1 and not self._prompt.scale

    @property
    def _answerable(self) -> bool:
        return self.scale is None or self.scale.value is not None

    def draw(self) -> None:
        super().draw()
        if self._answerable:
            self._frame.draw()
            self._buttons.draw()

    def press(self, x: float, y: float, time_s: float) -> Input | None:
        for choice, box in zip(self._prompt.choices, self._boxes, strict=True):
            if self._answerable and box.holds(x, y):
                return Chosen(choice.name, time_s)
        return super().press(x, y, time_s)

    def key(self, name: str, time_s: float) -> Input | None:
        if not self._takes_keys:
            return None
        if self._only_leads_on and time_s >= self.shown_s + _LEAST_READING_S:
            self._chosen = 0
        if name == "space" and self._chosen is not None:
            return Chosen(self._prompt.choices[self._chosen].name, time_s)
        if self.scale and (scale := self._prompt.scale):
            value = replace(scale, keys=scale.keys or "arrows").value_after(name, self.scale.value)
            if value is not None:
                self._choose(0)
            return self._rate(value, time_s)
        last = len(self._boxes) - 1
        if name == "left":
            self._choose(0 if self._chosen is None else max(self._chosen - 1, 0))
        elif name == "right":
            self._choose(last if self._chosen is None else min(self._chosen + 1, last))
        return None

    def _choose(self, place: int) -> None:
        box, surface = self._boxes[place], self._surface
        self._chosen, self._frame = place, Layer(surface)
        around = replace(box, width=box.width + surface.unit, height=box.height + surface.unit)
        self._frame.fill(around, surface.foreground)


class Countdown(Scene):
    def __init__(self, surface: Surface, view: Break, clock: Clock) -> None:
        page, unit = Layer(surface), surface.unit
        page.write(view.text, HALF_PAGE, 0, 14 * unit, surface.foreground)
        super().__init__([page])
        self._surface, self._ends_s, self._clock = surface, view.ends_s, clock
        self._left_s, self._digits = -1, Layer(surface)

    def draw(self) -> None:
        surface = self._surface
        left_s = max(math.ceil(self._ends_s - self._clock.now()), 0)
        if left_s != self._left_s:
            self._left_s, self._digits = left_s, Layer(surface)
            left = f"{left_s // 60}:{left_s % 60:02}"
            self._digits.write(left, Place(40, 10, 6), 0, -12 * surface.unit, surface.faint)
        super().draw()
        self._digits.draw()
