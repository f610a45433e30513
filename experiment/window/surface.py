"""The PsychoPy window. Positions are in pixels from its centre, with y upward."""

import ctypes
import sys

import numpy as np
import pyglet
from PIL import ImageColor
from psychopy import logging, visual

from feargen.errors import FeargenError
from feargen.experiment.text.fonts import Fonts
from feargen.experiment.text.typesetting import Typesetter, screen_unit
from feargen.experiment.windows_os import confine_pointer

type Colour = tuple[int, ...]

_AMPLE_CONTRAST = 200  # Of 255.


class Surface:
    """A window with its palette. `unit` is a hundredth of its height, and sizes everything but stimuli."""

    def __init__(
        self, index: int, fullscreen: bool, size_px: tuple[int, int], colours: tuple[str, str], fonts: Fonts
    ) -> None:
        monitors = pyglet.canvas.get_display().get_screens()
        if index >= len(monitors):
            # PsychoPy would quietly take the first.
            raise FeargenError(
                f"There is no screen with index {index}: this computer has {len(monitors)}, counted from 0. "
                "Connect the participant's screen, or change the index under [screen] in the rig file."
            )
        whole_px = (monitors[index].width, monitors[index].height)
        self.monitor_px, self.is_on_only_monitor = whole_px, len(monitors) == 1
        self.background: Colour = ImageColor.getrgb(colours[0])
        self.foreground: Colour = ImageColor.getrgb(colours[1])
        logging.console.setLevel(logging.ERROR)
        self.window = visual.Window(
            whole_px if fullscreen else np.minimum(size_px, whole_px),
            screen=index,
            fullscr=fullscreen,
            color=self.background,
            colorSpace="rgb255",
            units="pix",
            winType="pyglet",
            title="feargen",
            allowGUI=not fullscreen,
            checkTiming=False,
            autoLog=False,
        )
        self.handle = self.window.winHandle
        self.handle.activate()
        self.handle.dispatch_events()
        self._fullscreen = fullscreen
        self.keep_pointer()
        self.width, self.height = self.handle.get_size()
        self.unit = screen_unit(self.width, self.height)
        self.typesetter = Typesetter(fonts, self.unit)

    @property
    def faint(self) -> Colour:
        """For lesser text. A palette such as black on grey has no contrast to spare."""
        contrast = min(abs(fore - back) for back, fore in zip(self.background, self.foreground, strict=True))
        return self.shade(0.7) if contrast > _AMPLE_CONTRAST else self.foreground

    def shade(self, strength: float) -> Colour:
        """A colour between the background (0) and the foreground (1)."""
        pairs = zip(self.background, self.foreground, strict=True)
        return tuple(round(back + strength * (fore - back)) for back, fore in pairs)

    def keep_pointer(self) -> None:
        if self._fullscreen:
            confine_pointer(self.handle)

    def exists(self) -> bool:
        """False once another program has destroyed the window, of which pyglet says nothing."""
        if sys.platform == "win32":
            return bool(ctypes.WinDLL("user32").IsWindow(ctypes.c_void_p(self.handle._hwnd)))
        if sys.platform == "linux":
            from pyglet.libs.x11 import xlib

            found = ctypes.byref(xlib.XWindowAttributes())
            return bool(xlib.XGetWindowAttributes(self.handle._x_display, self.handle._window, found))
        return True

    def close(self) -> None:
        confine_pointer(None)
        self.window.close()
