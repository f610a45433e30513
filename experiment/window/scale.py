"""A rating scale on the screen.

It acts on the press of the button: `visual.Slider` polls the mouse once a frame, and misses a quick click.
"""

from feargen.experiment.text.places import TICK, anchor_place, with_unit
from feargen.experiment.text.typesetting import Place
from feargen.experiment.window.layer import Box, Layer
from feargen.experiment.window.surface import Surface
from feargen.stimuli import RatingScale

# From the line up to the top of a one-line question, and down to the bottom of the labels.
UNITS_ABOVE, UNITS_BELOW = 11, 10
_READOUT = Place(16, 4, 2.5)


class ScaleLine:
    """The line at height `y`, its numbers and labels, and a marker once `value` is set."""

    def __init__(self, surface: Surface, scale: RatingScale, y: float) -> None:
        self._surface, self._scale, self._y = surface, scale, y
        unit = surface.unit
        self._length = 96 * unit
        self._target = Box(0, y, self._length + 12 * unit, 14 * unit)
        self.value: int | None = None
        self._marked: int | None = None
        self._marker = Layer(surface)
        self._line = Layer(surface)
        grey = surface.faint
        self._line.fill(Box(0, y, self._length, unit / 4), grey)
        numbers = {value: with_unit(value, scale) for value in scale.ticks()}
        place = surface.typesetter.shared(TICK, numbers.values())
        for value, number in numbers.items():
            self._line.fill(Box(self.x_of(value), y, unit / 4, 1.5 * unit), grey)
            self._line.write(number, place, self.x_of(value), y - 3.4 * unit, grey)
        anchors = {
            scale.minimum: scale.minimum_label,
            (scale.minimum + scale.maximum) / 2: scale.middle_label,
            scale.maximum: scale.maximum_label,
        }
        # An anchor in larger letters would draw the ratings to its end.
        place = surface.typesetter.shared(anchor_place(scale), anchors.values())
        for at, anchor in anchors.items():
            self._line.write(anchor, place, self.x_of(at), y - 7.3 * unit, grey)
        # Load the marker's font now, not at the first click.
        surface.typesetter.image(with_unit(scale.maximum, scale), _READOUT)

    def x_of(self, value: float) -> float:
        return (self._scale.fraction_of(value) - 0.5) * self._length

    def holds(self, x: float, y: float) -> bool:
        """Whether a click here is a rating. A scale that has keys takes none."""
        return not self._scale.keys and self._target.holds(x, y)

    def value_after(self, key: str) -> int | None:
        return self._scale.value_after(key, self.value)

    def value_at(self, x: float) -> int:
        return self._scale.value_at(x / self._length + 0.5)

    def draw(self) -> None:
        self._line.draw()
        if self.value is not None:
            self._marker_at(self.value).draw()

    def _marker_at(self, value: int) -> Layer:
        if value != self._marked:
            unit, colour = self._surface.unit, self._surface.foreground
            self._marker, self._marked = Layer(self._surface), value
            self._marker.fill(Box(self.x_of(value), self._y, unit, 3.2 * unit), colour)
            readout = with_unit(value, self._scale)
            self._marker.write(readout, _READOUT, self.x_of(value), self._y + 3.8 * unit, colour)
        return self._marker
