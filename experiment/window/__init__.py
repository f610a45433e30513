"""The real screen, a PsychoPy window. It needs the `lab` extra, which is imported when a window opens."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from feargen.errors import FeargenError
from feargen.experiment.preflight import require_lab_extra
from feargen.experiment.text.checking import fonts_for
from feargen.experiment.text.fonts import Fonts
from feargen.experiment.windows_os import prepare_process

if TYPE_CHECKING:
    from feargen.experiment.window.screen import WindowScreen
    from feargen.experiment.window.surface import Surface
    from feargen.hardware.clock import Clock
    from feargen.hardware.rig_file import ScreenSettings
    from feargen.protocols import Protocol

_WINDOWED_SIZE_PX = (1280, 800)


def open_window(
    settings: ScreenSettings,
    clock: Clock,
    protocol: Protocol,
    *,
    banner: str = "",
    operator_view: str = "auto",
    fonts: Sequence[str] = (),
) -> WindowScreen:
    """Open the participant's screen, with everything that a trial shows already built.

    Parameters
    ----------
    settings
        The rig's screen and its calibration.
    clock
        Stamps every flip and input.
    banner
        A warning to draw on every view, such as that this is a rehearsal.
    operator_view, fonts
        The rig's `operator.view` and `text.fonts`.

    Raises
    ------
    FeargenError
        If no window can open, or the largest stimulus does not fit above its scale.
    """
    size_px = (settings.width_px, settings.height_px)
    colours = (protocol.display.background, protocol.display.foreground)
    with ExitStack() as on_failure:
        surface = on_failure.enter_context(
            closing(
                _open_surface(
                    settings.index, settings.fullscreen, size_px, colours, fonts_for(protocol, fonts)
                )
            )
        )
        from feargen.experiment.window.screen import WindowScreen

        screen = WindowScreen(surface, clock, protocol, settings.px_per_mm, banner, operator_view)
        on_failure.pop_all()
    return screen


def calibrate_screen(index: int, fullscreen: bool) -> dict[str, float] | None:
    """Have the operator measure a line and check a circle.

    Returns what was measured, by its keys under [screen] in a rig file, or None after Escape.
    """
    with closing(
        _open_surface(index, fullscreen, _WINDOWED_SIZE_PX, ("#000000", "#ffffff"), Fonts())
    ) as surface:
        from feargen.experiment.window.ruler import measure_px_per_mm

        px_per_mm = measure_px_per_mm(surface)
    if px_per_mm is None:
        return None
    return {
        "width_px": surface.width,
        "height_px": surface.height,
        "monitor_width_px": surface.monitor_px[0],
        "monitor_height_px": surface.monitor_px[1],
        "px_per_mm": round(px_per_mm, 4),
    }


def _open_surface(
    index: int, fullscreen: bool, size_px: tuple[int, int], colours: tuple[str, str], fonts: Fonts
) -> Surface:
    prepare_process()
    require_lab_extra()
    try:
        # Without a display, pyglet fails on import.
        from feargen.experiment.window.surface import Surface

        return Surface(index, fullscreen, size_px, colours, fonts)
    except FeargenError:
        raise
    except Exception as error:
        raise FeargenError(
            f"No window could open ({type(error).__name__}: {error}). "
            "Run this at the lab computer's own desktop, with a graphics driver for OpenGL 2 or later."
        ) from error
