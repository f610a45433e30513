"""The operator's pages in the window. They take keys, so that the participant's mouse cannot answer them."""

from collections.abc import Sequence

from feargen.experiment.screen import Choice, Chosen, Input, OperatorPage, Typed, Typing, key_name
from feargen.experiment.text.places import PAGE
from feargen.experiment.text.typesetting import Place
from feargen.experiment.window.layer import Box, Layer
from feargen.experiment.window.scenes import AMBER, BLACK, Drawable, Scene
from feargen.experiment.window.surface import Surface

_LONGEST_ENTRY = 40  # As long as an ID can be.


class KeyPage(Scene):
    def __init__(self, parts: Sequence[Drawable], choices: Sequence[Choice]) -> None:
        super().__init__(parts)
        self._names = {choice.key: choice.name for choice in choices}

    def key(self, name: str, time_s: float) -> Input | None:
        return Chosen(self._names[name], time_s) if name in self._names else None


class Entry(Scene):
    """A page with a field in which the operator types a number or a word."""

    def __init__(self, surface: Surface, page: Layer, unit_name: str = "") -> None:
        super().__init__([page])
        self._surface, self._unit_name = surface, unit_name
        self._show("")

    def draw(self) -> None:
        super().draw()
        self._field.draw()

    def key(self, name: str, time_s: float) -> Input | None:
        if name == "backspace":
            self._show(self._typed[:-1])
            return Typing(self._typed, time_s)
        return Typed(self._typed, time_s) if name == "return" and self._typed else None

    def write(self, character: str, time_s: float) -> Input | None:
        if not (character.isalnum() or character in ".,-_") or len(self._typed) == _LONGEST_ENTRY:
            return None
        self._show(self._typed + character)
        return Typing(self._typed, time_s)

    def _show(self, typed: str) -> None:
        surface = self._surface
        box = Box(0, -21 * surface.unit, 50 * surface.unit, 8 * surface.unit)
        self._typed, self._field = typed, Layer(surface)
        self._field.fill(box, surface.shade(0.15))
        self._field.write(f"{typed or '_'} {self._unit_name}", Place(48, 8, 4), 0, box.y, surface.foreground)


class OperatorScene(Scene):
    """The operator's page behind the participant's `aside`. Its keys work whether or not it `is_open`."""

    def __init__(
        self, surface: Surface, page: OperatorPage, aside: str, is_open: bool, opens_by_tab: bool
    ) -> None:
        unit, cover, layer = surface.unit, Layer(surface), Layer(surface)
        cover.write(aside, PAGE, 0, 9 * unit, surface.foreground)
        if opens_by_tab:
            cover.fill(Box(0, -44 * unit, 30 * unit, 4.6 * unit), AMBER)
            cover.write("Operator: press Tab", Place(30, 4.6, 2.2), 0, -44 * unit, BLACK)
        layer.write(aside, Place(120, 10, 2.6), 0, 40.5 * unit, surface.faint)
        layer.write("FOR THE OPERATOR", Place(100, 4, 2.2), 0, 32 * unit, AMBER)
        layer.fill(Box(0, 29.5 * unit, 100 * unit, unit / 4), AMBER)
        layer.write(page.status, Place(120, 11, 2), 0, 23 * unit, surface.faint)
        layer.write(page.text, Place(110, 33, 3.2), 0, 0.3 * unit, surface.foreground)
        key_hints(layer, surface, page.keys, -33 * unit)
        super().__init__([cover])
        self._page = KeyPage([layer], page.choices) if page.choices else Entry(surface, layer)
        self.is_open, self._opens_by_tab = is_open, opens_by_tab

    def draw(self) -> None:
        if self.is_open:
            self._page.draw()
        else:
            super().draw()

    def key(self, name: str, time_s: float) -> Input | None:
        if name == "tab" and self._opens_by_tab:
            self.is_open = not self.is_open
        return self._page.key(name, time_s)

    def write(self, character: str, time_s: float) -> Input | None:
        return self._page.write(character, time_s)


def key_hints(layer: Layer, surface: Surface, choices: Sequence[Choice], y: float) -> None:
    """A row of keys, each above what it does."""
    unit, width = surface.unit, min(44, 120 / len(choices))
    for place, choice in enumerate(choices):
        x = (place - (len(choices) - 1) / 2) * width * unit
        layer.fill(Box(x, y, 16 * unit, 4.6 * unit), AMBER)
        layer.write(key_name(choice.key), Place(16, 4.6, 2.4), x, y, BLACK)
        layer.write(choice.label, Place(width - 2, 7, 2.4), x, y - 6.5 * unit, surface.faint)
