"""Ctrl-C and SIGTERM as requests that a session answers within a frame."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from feargen.experiment.windows_os import guarded_console

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@contextmanager
def deferred_signals() -> Iterator[list[str]]:
    """Yield a list that collects the names of signals, instead of letting them act.

    An exception from a handler could land between raising a line and lowering it, or inside the clean-up.
    """
    received: list[str] = []
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in _NAMES if in_main_thread and hasattr(signal, name)]
    previous = {
        number: signal.signal(number, lambda number, frame: received.append(signal.Signals(number).name))
        for number in numbers
    }
    try:
        with guarded_console(received):
            yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
