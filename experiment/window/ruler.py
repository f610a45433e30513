"""Calibrating a screen with a ruler."""

import math

from feargen.experiment.screen import Choice, Chosen, Halt, Input, Typed
from feargen.experiment.text.typesetting import Place
from feargen.experiment.window import scenes
from feargen.experiment.window.keyboard_scenes import Entry, KeyPage, key_hints
from feargen.experiment.window.layer import Box, Layer
from feargen.experiment.window.player import Player
from feargen.experiment.window.surface import Surface
from feargen.hardware.clock import RealClock
from feargen.stimuli.kinds import Canvas
from feargen.stimuli.kinds.circle import Circle

CHECK_CIRCLE_MM = 100
_CANCEL = Choice("cancel", "Cancel", "escape")


def line_px(window_width_px: int) -> int:
    """Long, for precision, yet within a 30 cm ruler on a 27-inch screen."""
    return round(window_width_px * 0.45)


def measure_px_per_mm(surface: Surface) -> float | None:
    """Ask for the length of a line until the circle drawn from it is right. None after Escape."""
    player = Player(surface, RealClock())
    complaint = ""
    while isinstance(answer := _ask(player, _line_page(surface, complaint)), Typed):
        px_per_mm = _px_per_mm(answer.text, surface)
        if px_per_mm is None:
            complaint = (
                f"{answer.text} mm cannot be right. Give millimetres, on a screen at least 150 mm high."
            )
            continue
        verdict = _ask(player, _circle_page(surface, px_per_mm))
        if not isinstance(verdict, Chosen):
            break
        if verdict.name == "right":
            return px_per_mm
        complaint = "If width and height differed, set the screen to its native resolution and start again."
    return None


def _px_per_mm(typed: str, surface: Surface) -> float | None:
    try:
        px_per_mm = line_px(surface.width) / float(typed.replace(",", "."))
    except (ValueError, ZeroDivisionError):
        return None
    return px_per_mm if px_per_mm >= 1 and CHECK_CIRCLE_MM * px_per_mm <= 72 * surface.unit else None


def _ask(player: Player, scene: scenes.Scene) -> Input:
    player.show(scene)
    while True:
        answer = player.wait(math.inf)
        if isinstance(answer, Typed | Chosen) or (isinstance(answer, Halt) and answer.kind == "stop"):
            return answer


def _line_page(surface: Surface, complaint: str) -> scenes.Scene:
    unit, page = surface.unit, Layer(surface)
    task = "Measure the white line with a ruler, from end to end.\nType its length in millimetres."
    page.write(task, Place(110, 14, 3.2), 0, 28 * unit, surface.foreground)
    page.fill(Box(0, 6 * unit, line_px(surface.width), unit), surface.foreground)
    page.write(complaint, Place(110, 8, 2.4), 0, -10 * unit, scenes.AMBER)
    key_hints(page, surface, [Choice("", "Confirm"), _CANCEL], -37 * unit)
    return Entry(surface, page, "mm")


def _circle_page(surface: Surface, px_per_mm: float) -> scenes.Scene:
    unit, page = surface.unit, Layer(surface)
    task = f"Check with the ruler: is this circle {CHECK_CIRCLE_MM} mm wide, and {CHECK_CIRCLE_MM} mm high?"
    page.write(task, Place(120, 6, 3.2), 0, 45 * unit, surface.foreground)
    choices = [Choice("right", "Yes, save", "y"), Choice("wrong", "No, measure again", "n")]
    key_hints(page, surface, [*choices, _CANCEL], -37 * unit)
    circle = Circle(circle=CHECK_CIRCLE_MM, value=CHECK_CIRCLE_MM)
    page.paste(circle.picture(Canvas(px_per_mm, surface.foreground, 2 / px_per_mm, {})), 0, 4 * unit)
    return KeyPage([page], choices)
