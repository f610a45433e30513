"""Everything that a trial can show, built and drawn once before the session."""

from feargen.experiment.screen import Showing
from feargen.experiment.text.places import QUESTION, scales_below_stimuli
from feargen.experiment.window.layer import Box, Layer
from feargen.experiment.window.scale import UNITS_ABOVE, UNITS_BELOW, ScaleLine
from feargen.experiment.window.scenes import Scene
from feargen.experiment.window.surface import Surface
from feargen.protocols import Protocol
from feargen.stimuli import RatingScale
from feargen.stimuli.kinds import Canvas
from feargen.stimuli.pictures import fitted_pictures

_CROSS_MM = 8


class Stage:
    """Stimuli and the cross share one centre: that of the room between the scale and `top`."""

    def __init__(self, surface: Surface, protocol: Protocol, px_per_mm: float, top: float) -> None:
        self._surface = surface
        unit = surface.unit
        self._line_y = round(-surface.height / 2 + (UNITS_BELOW + 1) * unit)
        scales = [protocol.scales[name].line for name in scales_below_stimuli(protocol)]
        self._scales = {scale: self._scale(scale) for scale in scales}
        bottom = self._line_y + UNITS_ABOVE * unit if scales else -surface.height / 2
        centre_y = round((bottom + top) / 2)

        shown = {name: protocol.stimuli[name] for arm in protocol.arm.values() for name in arm.stimuli}
        canvas = Canvas(px_per_mm, surface.foreground, protocol.display.outline_mm, protocol.files)
        self._pictures = {name: Layer(surface) for name in ("", *shown)}
        for name, picture in fitted_pictures(shown, canvas, surface.width, top - bottom).items():
            self._pictures[name].paste(picture, 0, centre_y)
        arms_px = (_CROSS_MM * px_per_mm, canvas.outline_mm * px_per_mm)
        for size in (arms_px, arms_px[::-1]):
            self._pictures[""].fill(Box(0, centre_y, *size), surface.foreground)

        # The first drawing of anything is slow, so do it where nobody sees.
        for part in (*self._pictures.values(), *(part for pair in self._scales.values() for part in pair)):
            part.draw()
        surface.window.clearBuffer()

    def cross(self) -> Scene:
        return Scene([self._pictures[""]])

    def trial(self, view: Showing) -> Scene:
        picture = self._pictures[view.stimulus]
        if view.scale is None:
            return Scene([picture])
        question, line = self._scales[view.scale]
        return Scene([picture, question], line, view.too_early_s)

    def _scale(self, scale: RatingScale) -> tuple[Layer, ScaleLine]:
        surface, question = self._surface, Layer(self._surface)
        question_y = self._line_y + (UNITS_ABOVE - QUESTION.height / 2) * surface.unit
        question.write(scale.question, QUESTION, 0, question_y, surface.foreground)
        return question, ScaleLine(surface, scale, self._line_y)
