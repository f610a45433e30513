"""Habits of Windows that would spoil a session. On other systems these functions do nothing."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_PER_MONITOR_DPI = 2
_EVERY_THREAD = -1
_STANDARD_INPUT = -10
_QUICK_EDIT, _EXTENDED_FLAGS = 0x40, 0x80
_ENDINGS = {2: "the console was closed", 5: "the user logged off", 6: "the computer shut down"}
# Windows ends the process five seconds after its console was closed, whatever it is doing.
_GRACE_S = 4.8


def prepare_process() -> None:
    """Call this before the first window opens, since neither setting reaches one that is open."""
    if sys.platform == "win32":
        # Otherwise a scaled display stretches the window, and blurs the circles.
        ctypes.WinDLL("shcore").SetProcessDpiAwareness(_PER_MONITOR_DPI)
        # A Chinese, Japanese or Korean input method would swallow P, and the Escape after it.
        ctypes.WinDLL("imm32").ImmDisableIME(_EVERY_THREAD)


def has_com_port(name: str) -> bool:
    """Whether there is such a port. Asking the file system would open it, which can move its lines."""
    if sys.platform == "win32":
        target = ctypes.create_unicode_buffer(1024)
        return bool(ctypes.WinDLL("kernel32").QueryDosDeviceW(name, target, len(target)))
    return False


def confine_pointer(window: Any | None) -> None:
    """Keep the pointer in this pyglet window, or free it. Windows frees it when another window is activated.

    On the operator's monitor, a participant's click would take the keyboard, and with it the stop key.
    """
    if sys.platform == "win32":
        from ctypes import wintypes

        limits = None
        if window is not None:
            (left, top), (width, height) = window.get_location(), window.get_size()
            limits = ctypes.byref(wintypes.RECT(left, top, left + width, top + height))
        ctypes.WinDLL("user32").ClipCursor(limits)


@contextmanager
def guarded_console(signals: list[str]) -> Iterator[None]:
    """Make closing the console a signal, with time to record it. Keep a click from freezing the console."""
    with ExitStack() as undo:
        if sys.platform == "win32":
            from ctypes import wintypes

            kernel = ctypes.WinDLL("kernel32")
            finished = threading.Event()

            @ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)
            def on_event(event: int) -> bool:
                if event in _ENDINGS:
                    signals.append(_ENDINGS[event])
                    # This has a thread of its own, and the process ends when it returns.
                    finished.wait(_GRACE_S)
                return event in _ENDINGS

            kernel.SetConsoleCtrlHandler(on_event, True)
            undo.callback(kernel.SetConsoleCtrlHandler, on_event, False)
            undo.callback(finished.set)

            # In quick-edit mode a click starts a selection, which blocks whoever writes to the console.
            kernel.GetStdHandle.restype = wintypes.HANDLE
            console, mode = wintypes.HANDLE(kernel.GetStdHandle(_STANDARD_INPUT)), wintypes.DWORD()
            if kernel.GetConsoleMode(console, ctypes.byref(mode)):
                kernel.SetConsoleMode(console, mode.value & ~_QUICK_EDIT | _EXTENDED_FLAGS)
                undo.callback(kernel.SetConsoleMode, console, mode.value | _EXTENDED_FLAGS)
        yield
