"""The real window in a process of its own: pyglet binds to one display for the life of a process."""

import math
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

from feargen.experiment.window import open_window
from feargen.hardware.clock import RealClock
from tests.lab.desktop import HEIGHT, PATIENCE_S, WIDTH

PX_PER_MM = 3.616
_CLOCK = RealClock()
_open = []


def _set_environment(env):
    os.environ.update(env)


@contextmanager
def process_with(env):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _set_environment, (env,)) as pool:
        yield pool


def _close():
    while _open:
        _open.pop().close()


def _reopen(protocol, options, changes):
    _close()
    settings = {
        "index": 0,
        "fullscreen": True,
        "width_px": WIDTH,
        "height_px": HEIGHT,
        "px_per_mm": PX_PER_MM,
    }
    _open.append(open_window(SimpleNamespace(**settings | changes), _CLOCK, protocol, **options))
    return _open[0].size_px


def _show(view):
    _open[0].show(view)


def _collect():
    inputs, until_s = [], _CLOCK.now() + 0.05
    while (answer := _open[0].wait(until_s)) or _CLOCK.now() < until_s:
        inputs += [answer] if answer else []
    # With time to spare, a pending change is drawn.
    _open[0].wait(math.inf)
    return inputs


class RemoteWindow:
    def __init__(self, pool):
        self.pool = pool

    def open(self, protocol, banner="", operator_view="shared", **settings):
        options = {"banner": banner, "operator_view": operator_view}
        return self.pool.submit(_reopen, protocol, options, settings).result(PATIENCE_S)

    def close(self):
        self.pool.submit(_close).result(PATIENCE_S)

    def show(self, view):
        self.pool.submit(_show, view).result(PATIENCE_S)

    def collect(self):
        """The inputs since the last call, after the window has had time to draw them."""
        return self.pool.submit(_collect).result(PATIENCE_S)
