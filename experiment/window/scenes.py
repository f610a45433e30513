"""How each of the participant's views looks, and what a click or a key means in it."""

import math
import typing
from collections.abc import Sequence

from feargen.experiment.screen import Break, Chosen, Input, Prompt, Rated
from feargen.experiment.text.places import BUTTON, HALF_PAGE, PAGE
from feargen.experiment.text.typesetting import Place
from feargen.experiment.window.layer import Box, Layer
from feargen.experiment.window.scale import ScaleLine
from feargen.experiment.window.surface import Surface
from feargen.hardware.clock import Clock

AMBER, BLACK = (240, 180, 60), (0, 0, 0)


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


def button_boxes(count: int, unit: float) -> list[Box]:
    return [
        Box((place - (count - 1) / 2) * 30 * unit, -32 * unit, 28 * unit, 8 * unit) for place in range(count)
    ]


class ParticipantPage(Scene):
    """Text above buttons. With a scale, the buttons appear once it is answered."""

    def __init__(self, surface: Surface, prompt: Prompt) -> None:
        unit = surface.unit
        page, self._buttons = Layer(surface), Layer(surface)
        if prompt.scale:
            text = "\n\n".join(dict.fromkeys(filter(None, [prompt.text, prompt.scale.question])))
            page.write(text, HALF_PAGE, 0, 20 * unit, surface.foreground)
        else:
            page.write(prompt.text, PAGE, 0, 9 * unit, surface.foreground)
        super().__init__([page], ScaleLine(surface, prompt.scale, -8 * unit) if prompt.scale else None)
        self._choices = list(zip(prompt.choices, button_boxes(len(prompt.choices), unit), strict=True))
        for choice, box in self._choices:
            self._buttons.fill(box, surface.shade(0.2))
            self._buttons.write(choice.label, BUTTON, box.x, box.y, surface.foreground)

    @property
    def _answerable(self) -> bool:
        return self.scale is None or self.scale.value is not None

    def draw(self) -> None:
        super().draw()
        if self._answerable:
            self._buttons.draw()

    def press(self, x: float, y: float, time_s: float) -> Input | None:
        for choice, box in self._choices:
            if self._answerable and box.holds(x, y):
                return Chosen(choice.name, time_s)
        return super().press(x, y, time_s)


class Countdown(Scene):
    def __init__(self, surface: Surface, view: Break, clock: Clock) -> None:
        page, unit = Layer(surface), surface.unit
        page.write(view.text, HALF_PAGE, 0, 14 * unit, surface.foreground)
        super().__init__([page])
        self._surface, self._ends_s, self._clock = surface, view.ends_s, clock
        self._shown_s, self._digits = -1, Layer(surface)

    def draw(self) -> None:
        surface = self._surface
        left_s = max(math.ceil(self._ends_s - self._clock.now()), 0)
        if left_s != self._shown_s:
            self._shown_s, self._digits = left_s, Layer(surface)
            left = f"{left_s // 60}:{left_s % 60:02}"
            self._digits.write(left, Place(40, 10, 6), 0, -12 * surface.unit, surface.faint)
        super().draw()
        self._digits.draw()
