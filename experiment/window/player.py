"""Shows one scene at a time, and turns the window's events into inputs."""

from collections import deque
from collections.abc import Sequence

from pyglet.event import EVENT_HANDLED
from pyglet.window import key, mouse

from feargen.errors import FeargenError
from feargen.experiment.screen import Halt, Input, Keyboard
from feargen.experiment.window.pacing import Pacer
from feargen.experiment.window.scenes import Drawable, Scene
from feargen.experiment.window.surface import Surface
from feargen.hardware.clock import Clock

# X11 names the keypad's keys by what they do without Num Lock.
_DIGITS = ("INSERT", "END", "DOWN", "PAGE_DOWN", "LEFT", "BEGIN", "RIGHT", "HOME", "UP", "PAGE_UP")
_KEY_NAMES = {getattr(key, f"NUM_{name}"): str(digit) for digit, name in enumerate(_DIGITS)}
_KEY_NAMES |= {key.RETURN: "return", key.NUM_ENTER: "return"}


class Player:
    """`overlay` is drawn on every scene. The `on_` methods are pyglet's handlers, so no event is missed."""

    def __init__(self, surface: Surface, clock: Clock, overlay: Sequence[Drawable] = ()) -> None:
        self._surface, self._clock, self._overlay = surface, clock, overlay
        self._drawn = self._answered = Scene([])
        self._inputs: deque[Input] = deque()
        self._focus_required = self._focus_lost = False
        self.pacer = Pacer(clock, self._render)
        surface.handle.push_handlers(self)

    def show(self, scene: Scene) -> float:
        self._require_window()
        # A flip also delivers events. Those came too late for the old scene, and too early for the new.
        self._drawn, self._answered = scene, Scene([])
        flipped_s = self.pacer.flip()
        self._answered, scene.shown_s = scene, flipped_s
        return flipped_s

    def wait(self, until_s: float) -> Input | None:
        self._surface.handle.dispatch_events()
        self._require_window()
        if not self._inputs and self._clock.now() < until_s:
            self.pacer.pass_time(until_s)
            self._surface.handle.dispatch_events()
        return self._inputs.popleft() if self._inputs else None

    def require_focus(self, required: bool) -> None:
        """While another window gets the stop key no shock may come, so losing the keyboard is a pause."""
        self._focus_required = required
        if required and self._focus_lost:
            self._inputs.append(Halt("pause", self._clock.now()))

    def _require_window(self) -> None:
        # A window loses the keyboard before it goes, so the system need not be asked in a trial.
        if self._focus_lost and not self._surface.exists():
            raise FeargenError("The participant's window was destroyed")

    def _render(self) -> None:
        for part in (self._drawn, *self._overlay):
            part.draw()
        self._surface.window.flip()

    def _take(self, answer: Input | None) -> bool:
        if answer is not None:
            self._inputs.append(answer)
        self.pacer.stale = True
        return EVENT_HANDLED

    def on_mouse_press(self, x: int, y: int, button: int, modifiers: int) -> bool:
        if button != mouse.LEFT:
            return EVENT_HANDLED
        centred = (x - self._surface.width / 2, y - self._surface.height / 2)
        return self._take(self._answered.press(*centred, self._clock.now()))

    def on_mouse_drag(self, x: int, y: int, dx: int, dy: int, buttons: int, modifiers: int) -> bool:
        if not buttons & mouse.LEFT:
            return EVENT_HANDLED
        return self._take(self._answered.drag(x - self._surface.width / 2, self._clock.now()))

    def on_key_press(self, symbol: int, modifiers: int) -> bool:
        now_s = self._clock.now()
        self.on_activate()
        if symbol == key.ESCAPE:
            return self._take(Halt("stop", now_s))
        if symbol == key.P:
            return self._take(Halt("pause", now_s))
        # pyglet calls the two keys for 1 "NUM_1" and "_1".
        name = key.symbol_string(symbol).lower().removeprefix("num_").removeprefix("_")
        name = _KEY_NAMES.get(symbol, name)
        return self._take(self._answered.key(name, now_s))

    def on_text(self, text: str) -> bool:
        for character in text:
            self._take(self._answered.write(character, self._clock.now()))
        return EVENT_HANDLED

    def on_close(self) -> bool:
        return self._take(Halt("stop", self._clock.now()))

    def on_activate(self) -> None:
        if self._focus_lost:
            self._inputs.append(Keyboard(True, self._clock.now()))
            self._surface.keep_pointer()
        self._focus_lost = False

    def on_hide(self) -> None:
        self.on_deactivate()

    def on_deactivate(self) -> None:
        self._focus_lost = True
        self._inputs.append(Keyboard(False, self._clock.now()))
        self.require_focus(self._focus_required)
