"""The engine's `Screen` on a PsychoPy window."""

import gc
import sys

from feargen.errors import FeargenError
from feargen.experiment.screen import Break, Fixation, Input, OperatorPage, Prompt, Showing, View
from feargen.experiment.text.places import QUESTION, participant_texts
from feargen.experiment.text.typesetting import Place
from feargen.experiment.window import scenes
from feargen.experiment.window.keyboard_scenes import OperatorScene
from feargen.experiment.window.layer import Box, Layer
from feargen.experiment.window.player import Player
from feargen.experiment.window.scale import UNITS_ABOVE, UNITS_BELOW, ScaleLine
from feargen.experiment.window.surface import Surface
from feargen.hardware.clock import Clock
from feargen.protocols import Protocol

_BANNER_UNITS = 4
_CROSS_MM = 8


class WindowScreen:
    """Get one from `open_window`."""

    def __init__(
        self,
        surface: Surface,
        clock: Clock,
        protocol: Protocol,
        px_per_mm: float,
        banner: str,
        operator_view: str,
    ) -> None:
        self.surface, self._clock, self._aside = surface, clock, protocol.texts.wait
        self.size_px, self.monitor_px = (surface.width, surface.height), surface.monitor_px
        self._is_shared = operator_view == "shared"
        # The terminal may be behind this window, or its output may go to a file.
        self._opens_by_tab = operator_view == "auto" and (
            surface.is_on_only_monitor or not sys.stderr.isatty()
        )
        self._shown = scenes.Scene([])
        unit = surface.unit
        line_y = round(-surface.height / 2 + (UNITS_BELOW + 1) * unit)
        outline_px = protocol.display.outline_mm * px_per_mm
        diameters_mm = {
            protocol.stimuli[name].diameter_mm for arm in protocol.arm.values() for name in arm.stimuli
        }
        room = (line_y + UNITS_ABOVE * unit, surface.height / 2 - _BANNER_UNITS * unit * bool(banner))
        centre_y = self._centre_y(max(diameters_mm) + protocol.display.outline_mm, px_per_mm, *room)

        self._rings = {mm: surface.ring(mm * px_per_mm, outline_px, centre_y) for mm in diameters_mm}
        self._scales, self._stimuli = {}, protocol.stimuli
        for scale in (protocol.scales["size"].line, protocol.expectancy_scale):
            question = Layer(surface)
            question_y = line_y + (UNITS_ABOVE - QUESTION.height / 2) * unit
            question.write(scale.question, QUESTION, 0, question_y, surface.foreground)
            self._scales[scale] = (question, ScaleLine(surface, scale, line_y))
        self._cross = Layer(surface)
        for size in ((_CROSS_MM * px_per_mm, outline_px), (outline_px, _CROSS_MM * px_per_mm)):
            self._cross.fill(Box(0, centre_y, *size), surface.foreground)

        # No page may fail, or be slow to come, once a person is connected.
        for text in participant_texts(protocol):
            surface.typesetter.image(text.words, text.place)
        # The first drawing of anything is slow, so do it where nobody sees.
        for part in (*self._rings.values(), *(part for pair in self._scales.values() for part in pair)):
            part.draw()
        surface.window.clearBuffer()
        self.player = Player(surface, clock, [self._banner(banner)] if banner else [])
        self._circle_shown = False
        self.dropped_frames = 0
        # A full collection would walk all of PsychoPy, and stall a trial for several frames.
        gc.collect()
        gc.freeze()

    @property
    def lead_s(self) -> float:
        return self.player.pacer.lead_s

    def show(self, view: View) -> float:
        scene = self._shown = self._scene(view)
        if (pointing := not isinstance(view, Fixation)) != self.surface.window.mouseVisible:
            self.surface.window.mouseVisible = pointing
        self.player.require_focus(isinstance(view, Showing | Fixation))
        self._circle_shown |= isinstance(view, Showing)
        flipped_s = self.player.show(scene)
        self._count_dropped_frames()
        self._circle_shown = isinstance(view, Showing)
        return flipped_s

    def wait(self, until_s: float) -> Input | None:
        answer = self.player.wait(until_s)
        self._count_dropped_frames()
        return answer

    def close(self) -> None:
        gc.unfreeze()
        self.surface.close()

    def _count_dropped_frames(self) -> None:
        pacer = self.player.pacer
        self.dropped_frames += pacer.missed_frames * self._circle_shown
        pacer.missed_frames = 0

    def _scene(self, view: View) -> scenes.Scene:
        surface = self.surface
        match view:
            case Fixation():
                return scenes.Scene([self._cross])
            case Showing():
                assert view.scale
                question, line = self._scales[view.scale]
                return scenes.Scene(
                    [self._rings[self._stimuli[view.stimulus].diameter_mm], question], line, view.too_early_s
                )
            case Prompt():
                return scenes.ParticipantPage(surface, view)
            case OperatorPage():
                is_open = self._is_shared or (isinstance(self._shown, OperatorScene) and self._shown.is_open)
                return OperatorScene(surface, view, view.aside or self._aside, is_open, self._opens_by_tab)
            case Break():
                return scenes.Countdown(surface, view, self._clock)

    def _centre_y(self, largest_mm: float, px_per_mm: float, bottom: float, top: float) -> int:
        """The middle of the room above the scale, if the largest circle fits there."""
        room_mm = (min(top - bottom, self.surface.width) - self.surface.unit) / px_per_mm
        if largest_mm > room_mm:
            raise FeargenError(
                f"The largest circle needs {largest_mm:.0f} mm, and this screen has {room_mm:.0f} mm above "
                "the scale. Use a larger screen or smaller circles, or calibrate again if that is wrong."
            )
        return round((bottom + top) / 2)

    def _banner(self, text: str) -> Layer:
        surface, layer = self.surface, Layer(self.surface)
        height = _BANNER_UNITS * surface.unit
        strip = Box(0, (surface.height - height) / 2, surface.width, height)
        layer.fill(strip, scenes.AMBER)
        layer.write(text, Place(120, _BANNER_UNITS, 2.2), 0, strip.y, scenes.BLACK)
        return layer
