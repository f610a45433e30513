"""A trigger box on a pty, and a feargen command that says which page it shows."""

import os
import queue
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from datetime import date

from feargen.experiment.console import DOUBLE_PRESS_S
from tests.hardware.emulators import MARKERS
from tests.lab.desktop import HEIGHT, PATIENCE_S, WIDTH, running

SHOCK_LINE, PROBE_LINE = 1, 2
_FEARGEN = """
import logging, feargen.cli
logging.getLogger("feargen.screen").setLevel("DEBUG")
feargen.cli.main()
"""


def rig_text(address, startle=f'source = "line"\nline = {PROBE_LINE}'):
    markers = "\n".join(f"{name} = {code}" for name, code in MARKERS.items())
    return f"""format_version = 1
port = {{ driver = "serial-byte", address = "{address}", baud = 115200 }}
screen = {{ width_px = {WIDTH}, height_px = {HEIGHT}, px_per_mm = 3.616 }}
[stimulator]
line = {SHOCK_LINE}
ceiling_ma = 30
range_switch = "none"
min_gap_s = 0
max_shocks = 10000
[startle]
{startle}
level_db = 105
measured_on = {date.today()}
[markers]
{markers}
"""


class Wire:
    """Every byte that reaches the box, with its time on `time.perf_counter`."""

    def __init__(self, master, address):
        self._master, self.address = master, address
        self.arrivals = []

    def listen(self):
        # Reading fails once the last user of the pty has closed it.
        with suppress(OSError):
            while chunk := os.read(self._master, 256):
                now_s = time.perf_counter()
                self.arrivals += [(byte, now_s) for byte in chunk]

    @property
    def sent(self):
        return [byte for byte, _ in self.arrivals]

    @property
    def onsets_s(self):
        circles = [MARKERS[role] for role in ("cs_plus", "cs_minus", "test_stimulus")]
        return [time_s for byte, time_s in self.arrivals if byte in circles]


@contextmanager
def trigger_box():
    master, slave = os.openpty()
    wire = Wire(master, os.ttyname(slave))
    listener = threading.Thread(target=wire.listen, daemon=True)
    listener.start()
    try:
        yield wire
    finally:
        os.close(slave)
        listener.join(PATIENCE_S)
        os.close(master)


class Command:
    def __init__(self, process):
        self._process, self._lines = process, queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        for line in self._process.stderr:
            self._lines.put(line.strip())
        self._lines.put(None)

    def page(self, topic):
        """Wait until this page is shown and takes an answer."""
        passed = []
        while (line := self._lines.get(timeout=PATIENCE_S)) != f"Note: {topic}":
            assert line is not None, f"feargen ended before {topic}: {passed}"
            passed.append(line)
        time.sleep(DOUBLE_PRESS_S + 0.05)

    def finish(self):
        """The exit status, and what was printed."""
        return self._process.wait(PATIENCE_S), self._process.stdout.read()


@contextmanager
def feargen(env, *arguments):
    command = [sys.executable, "-c", _FEARGEN, *map(str, arguments)]
    with running(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        yield Command(process)
