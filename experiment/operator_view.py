"""What the operator reads in the terminal: whose session this is, how it goes, and their own pages."""

import re

from feargen.experiment.screen import Break, OperatorPage, Prompt, View, key_name
from feargen.experiment.terminal import Terminal

_KEYS = "P pauses. Escape stops."
_NO_KEYBOARD = "!! ANOTHER WINDOW HAS THE KEYBOARD. Click the participant's window, or Alt+Tab to feargen."
_DOING = {
    "ready": "is asked whether they are ready for a shock",
    "pain": "rates the shock",
    "next_level": "chooses the next level",
    "go_on": "is asked whether to go on",
}


class OperatorView:
    """Each change hands a whole new text to the terminal, and returns at once."""

    def __init__(self, terminal: Terminal, title: str) -> None:
        self._terminal, self._title = terminal, title
        self._status = ""
        self._view: View | None = None
        self._typed = ""
        self._has_keyboard = True

    @property
    def in_brief(self) -> str:
        """The title and the status as running text."""
        rows = (re.sub(" {2,}", ": ", row.strip(), count=1) for row in self._status.splitlines())
        return f"{self._title.splitlines()[0]}\n{'.  '.join(rows)}".strip()

    def show_status(self, rows: str) -> None:
        self._status = rows
        self._redraw()

    def show_page(self, view: View | None) -> None:
        """Follow the screen. None is for trials and whatever else needs no comment."""
        self._view, self._typed = view, ""
        self._redraw()

    def show_typing(self, typed: str) -> None:
        self._typed = typed
        self._redraw()

    def show_keyboard(self, is_ours: bool) -> None:
        self._has_keyboard = is_ours
        self._redraw()

    def close(self) -> None:
        self._terminal.close()

    def _redraw(self) -> None:
        warning = "" if self._has_keyboard else _NO_KEYBOARD
        self._terminal.show(list(filter(None, [self._title, self._status, *self._page(), warning])))

    def _page(self) -> list[str]:
        match view := self._view:
            case OperatorPage():
                keys = "   ".join(f"[{key_name(choice.key)}] {choice.label}" for choice in view.keys)
                return [
                    f"{'=' * 20} FOR YOU {'=' * 20}\n{view.text}\n\n{keys}",
                    "" if view.choices else f"> {self._typed}_",
                ]
            case Prompt():
                return [f"The participant {_DOING.get(view.topic, 'reads a page')}. {_KEYS}"]
            case Break():
                return [f"The participant has a break. {_KEYS}"]
            case _:
                return [_KEYS]
