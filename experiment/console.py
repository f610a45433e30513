"""Waiting and asking, on top of a screen. Every wait can end in a stop, a pause or a signal."""

from __future__ import annotations

import logging
import math
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from feargen.experiment.screen import (
    Choice,
    Chosen,
    Halt,
    Input,
    Keyboard,
    OperatorPage,
    Prompt,
    Rated,
    Screen,
    Typed,
    Typing,
    View,
)
from feargen.hardware.clock import Clock
from feargen.session_file import Ending

if TYPE_CHECKING:
    from feargen.experiment.operator_view import OperatorView

# The second half of a double click or key press must not answer the next question.
DOUBLE_PRESS_S = 0.3
# After SIGTERM nobody may be there to answer, and the system will not wait long.
_UNATTENDED_S = 3.0

_log = logging.getLogger("feargen.screen")


class Paused(Exception):
    """The operator pressed the pause key, or the keyboard or a device was lost."""


class Stopped(Exception):
    """The session is to end early."""

    def __init__(self, ending: Ending, detail: str) -> None:
        super().__init__(detail)
        self.ending, self.detail = ending, detail


class Console:
    """`signals` is a list that grows when the process is signalled. A dry run has no `operator` to inform."""

    def __init__(
        self, screen: Screen, clock: Clock, signals: Sequence[str] = (), operator: OperatorView | None = None
    ) -> None:
        self.screen, self.clock, self._signals, self.operator = screen, clock, signals, operator

    def show(self, view: View) -> float:
        """Show a view and tell the operator of it. Trials go to the screen directly, to lose no time."""
        if self.operator and isinstance(view, OperatorPage):
            view = replace(view, status=self.operator.in_brief)
        shown_s = self.screen.show(view)
        if self.operator:
            self.operator.show_page(view)
        if isinstance(view, Prompt | OperatorPage):
            _log.debug(view.topic)
        return shown_s

    def wait_until(self, time_s: float, hear: Callable[[Input], None] | None = None) -> None:
        """Pass the time, and collect all input up to its end. Raises `Paused` or `Stopped`."""
        while (event := self.next_input(time_s)) is not None:
            if hear:
                hear(event)

    def ask(self, page: Prompt | OperatorPage) -> str:
        """The name of the choice that is made."""
        return self._answer(page, Chosen)[0].name

    def rate(self, prompt: Prompt) -> float:
        """The rating on the prompt's scale when its button is clicked."""
        return self._answer(prompt, Chosen)[1]

    def enter(self, page: OperatorPage) -> str:
        return self._answer(page, Typed)[0].text

    def confirm(self, page: OperatorPage, *others: str) -> str:
        """Wait until the operator types the page's word, or one of `others`. No held key can do that."""
        words, shown = [word.lower() for word in (page.expected, *others)], page
        while (typed := self.enter(shown)).lower() not in words:
            shown = _again(page, typed)
        return typed.lower()

    def tell(self, topic: str, text: str, button: str) -> None:
        """Show the participant a page, unless the protocol leaves it empty."""
        if text:
            self.ask(Prompt(topic, text, (Choice("proceed", button),)))

    def hold(self) -> None:
        """Pause outside the trials."""
        self.ask(OperatorPage("held", "Paused.", (Choice("continue", "Go on"),)))

    def insist(self, page: OperatorPage) -> None:
        """Wait for a last confirmation that Escape cannot skip. Without one, the terminal repeats it."""
        unattended = any(name != "SIGINT" for name in self._signals)
        screen_failed = False
        try:
            if self._is_confirmed(replace(page, can_stop=False), _UNATTENDED_S if unattended else math.inf):
                return
        except Exception:
            screen_failed = True
        if self.operator:
            self.operator.close()
        with suppress(OSError, EOFError):
            print(page.text, file=sys.stderr)
            if screen_failed and not unattended and sys.stdin.isatty():
                while input("Type it here: ").strip().lower() != page.expected:
                    pass

    def _is_confirmed(self, page: OperatorPage, patience_s: float) -> bool:
        """False after `patience_s`, or after a further signal."""
        seen = len(self._signals)
        until_s = self.show(page) + patience_s * self.clock.speed
        while len(self._signals) == seen and self.clock.now() < until_s:
            if isinstance(event := self._wait(until_s), Typed):
                if event.text.lower() == page.expected:
                    return True
                self.show(_again(page, event.text))
        return False

    def _wait(self, until_s: float) -> Input | None:
        event = self.screen.wait(until_s)
        if self.operator and isinstance(event, Typing):
            self.operator.show_typing(event.text)
        if self.operator and isinstance(event, Keyboard):
            self.operator.show_keyboard(event.is_ours)
        return event

    def next_input(self, until_s: float) -> Input | None:
        """The next input, or None once the time has come. Raises `Paused` or `Stopped`."""
        while True:
            event = self._wait(until_s)
            if self._signals:
                raise Stopped(Ending.INTERRUPTED, self._signals[0])
            if isinstance(event, Halt):
                raise Paused if event.kind == "pause" else Stopped(Ending.STOPPED, "the stop key")
            if event is not None or self.clock.now() >= until_s:
                return event

    def _answer[Answer: (Chosen, Typed)](
        self, page: Prompt | OperatorPage, kind: type[Answer]
    ) -> tuple[Answer, float]:
        shown_s = self.show(page)
        rating = math.nan
        while True:
            try:
                event = self.next_input(math.inf)
            except Paused:
                # An operator's own question waits for them anyway.
                if isinstance(page, Prompt):
                    self.hold()
                    shown_s, rating = self.show(page), math.nan
                continue
            if isinstance(event, Rated) and event.time_s >= shown_s:
                rating = event.value
            elif isinstance(event, kind) and self._is_meant(event, shown_s):
                return event, rating

    def _is_meant(self, event: Input, shown_s: float) -> bool:
        guard_s = 0 if isinstance(event, Typed) else DOUBLE_PRESS_S * self.clock.speed
        return event.time_s - shown_s >= guard_s


def _again(page: OperatorPage, typed: str) -> OperatorPage:
    return replace(page, text=f"{page.text}\n\nYou typed {typed}, which is not what this page asks for.")
