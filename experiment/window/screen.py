"""The engine's `Screen` on a PsychoPy window."""

import gc
import sys

from feargen.experiment.screen import Break, Fixation, Input, OperatorPage, Prompt, Showing, View
from feargen.experiment.text.places import participant_texts
from feargen.experiment.text.typesetting import Place
from feargen.experiment.window import scenes
from feargen.experiment.window.keyboard_scenes import OperatorScene
from feargen.experiment.window.layer import Box, Layer
from feargen.experiment.window.player import Player
from feargen.experiment.window.stage import Stage
from feargen.experiment.window.surface import Surface
from feargen.hardware.clock import Clock
from feargen.protocols import Protocol

_BANNER_UNITS = 4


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
        self._pages_take_keys = any(scale.keys for scale in protocol.scales.values())
        self._shown = scenes.Scene([])
        # No page may fail, or be slow to come, once a person is connected.
        for text in participant_texts(protocol):
            surface.typesetter.image(text.words, text.place)
        top = surface.height / 2 - (_BANNER_UNITS * surface.unit if banner else 0)
        self._stage = Stage(surface, protocol, px_per_mm, top)
        self.player = Player(surface, clock, [self._banner(banner)] if banner else [])
        self._in_trial = False
        self.dropped_frames = 0
        # A full collection would walk all of PsychoPy, and stall a trial for several frames.
        gc.collect()
        gc.freeze()

    @property
    def lead_s(self) -> float:
        return self.player.pacer.lead_s

    def show(self, view: View) -> float:
        scene = self._shown = self._scene(view)
        if (pointing := _needs_pointer(view)) != self.surface.window.mouseVisible:
            self.surface.window.mouseVisible = pointing
        self.player.require_focus(isinstance(view, Showing | Fixation))
        # The flips that bring and remove a stimulus both count as its trial's.
        self._in_trial |= isinstance(view, Showing)
        flipped_s = self.player.show(scene)
        self._count_dropped_frames()
        self._in_trial = isinstance(view, Showing)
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
        if self._in_trial:
            self.dropped_frames += pacer.missed_frames
        pacer.missed_frames = 0

    def _scene(self, view: View) -> scenes.Scene:
        surface = self.surface
        match view:
            case Fixation():
                return self._stage.cross()
            case Showing():
                return self._stage.trial(view)
            case Prompt():
                return scenes.ParticipantPage(surface, view, self._pages_take_keys)
            case OperatorPage():
                is_open = self._is_shared or (isinstance(self._shown, OperatorScene) and self._shown.is_open)
                return OperatorScene(surface, view, view.aside or self._aside, is_open, self._opens_by_tab)
            case Break():
                return scenes.Countdown(surface, view, self._clock)

    def _banner(self, text: str) -> Layer:
        surface, layer = self.surface, Layer(self.surface)
        height = _BANNER_UNITS * surface.unit
        strip = Box(0, (surface.height - height) / 2, surface.width, height)
        layer.fill(strip, scenes.AMBER)
        layer.write(text, Place(120, _BANNER_UNITS, 2.2), 0, strip.y, scenes.BLACK)
        return layer


def _needs_pointer(view: View) -> bool:
    if isinstance(view, Showing):
        return view.scale is not None and not view.scale.keys
    return not isinstance(view, Fixation)
