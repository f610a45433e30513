"""Writing to the operator's terminal without ever waiting for it.

A terminal blocks its writer while text is selected in it, after Ctrl-S, or when its pipe is full.
"""

import os
import sys
import textwrap
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

_CLOSING_S = 1.0
_VIRTUAL_TERMINAL = 0x4  # The Windows console mode in which it obeys ANSI codes.


class Terminal:
    """Shows the latest sections that it was given, from a thread of its own. Those in between are dropped.

    A real terminal is redrawn in place. A pipe or file gets each section when it changes.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = _unshared(stream)
        self.redraws = _obeys_codes(self._stream)
        self._latest: Sequence[str] = ()
        self._closed = self._is_abandoned = False
        self._changed = threading.Event()
        self._written: Sequence[str] = ()
        self._height = 0
        self._thread = threading.Thread(target=self._keep_up, name="operator view", daemon=True)
        self._thread.start()

    def show(self, sections: Sequence[str]) -> None:
        if not self._closed:
            self._latest = sections
            self._changed.set()

    def close(self) -> None:
        """Erase the view, unless the terminal is blocked."""
        if not self._closed:
            self._closed = True
            self._changed.set()
            self._thread.join(_CLOSING_S)
            # Erasing it later would take away what has been printed since.
            self._is_abandoned = True

    def _keep_up(self) -> None:
        closed = False
        # A session goes on without its terminal.
        with suppress(OSError, ValueError):
            while not (closed or self._is_abandoned):
                self._changed.wait()
                self._changed.clear()
                closed, sections = self._closed, self._latest
                if self.redraws:
                    self._stream.write(self._in_place(() if closed else sections))
                else:
                    self._stream.write("".join(f"{new}\n\n" for new in sections if new not in self._written))
                self._stream.flush()
                self._written = sections

    def _in_place(self, sections: Sequence[str]) -> str:
        columns = os.get_terminal_size(self._stream.fileno()).columns or 80
        lines = [
            part
            for line in "\n\n".join(sections).splitlines()
            for part in ([line] if len(line) < columns else textwrap.wrap(line, columns - 1))
        ]
        erase = f"\x1b[{self._height}F\x1b[J" if self._height else ""
        self._height = len(lines)
        return erase + "".join(f"{line}\n" for line in lines)


def _unshared(stream: TextIO) -> TextIO:
    """The same terminal through a buffer of our own: Python aborts on exit if a thread holds its buffer."""
    try:
        return open(stream.fileno(), "w", encoding=stream.encoding, errors="replace", closefd=False)
    except (OSError, ValueError):
        return stream


def _obeys_codes(stream: TextIO) -> bool:
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        console, mode = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno())), ctypes.c_ulong()
        system = ctypes.windll.kernel32
        return bool(
            system.GetConsoleMode(console, ctypes.byref(mode))
            and system.SetConsoleMode(console, mode.value | _VIRTUAL_TERMINAL)
        )
    return True
