"""What only Windows needs, as far as Wine can show it."""

import subprocess
import threading

import pytest

from tests.hardware.emulators import XidBox, rig_text
from tests.hardware.test_real_serial import pty, serve  # noqa: F401
from tests.wine.conftest import COM_PORT

pytestmark = pytest.mark.wine

HABITS = """
import ctypes, threading, time
from ctypes import wintypes
from feargen.experiment.windows_os import confine_pointer, guarded_console, prepare_process

def pointer_limits():
    limits = wintypes.RECT()
    ctypes.windll.user32.GetClipCursor(ctypes.byref(limits))
    return limits.left, limits.top, limits.right, limits.bottom

prepare_process()
import pyglet
window = pyglet.window.Window(300, 200)
window.set_location(10, 20)
window.activate()
while ctypes.windll.user32.GetForegroundWindow() != window._hwnd:
    window.dispatch_events()
awareness = ctypes.c_int()
ctypes.windll.shcore.GetProcessDpiAwareness(None, ctypes.byref(awareness))
print(awareness.value)
confine_pointer(window)
print(pointer_limits())
confine_pointer(None)
print(pointer_limits())

signals = []
with guarded_console(signals):
    # Windows announces that the console is closing by calling this on a new thread.
    threading.Thread(target=ctypes.windll.kernel32.CtrlRoutine, args=[2], daemon=True).start()
    while not signals:
        time.sleep(0.01)
    print(signals, flush=True)
"""

# A port at 0xD010, whose driver runs from the second time that it is asked.
INPOUT = """
static short data; static int asked;
__declspec(dllexport) int IsInpOutDriverOpen(void) { return asked++ > 0; }
__declspec(dllexport) void Out32(unsigned short at, short value) { if (at == 0xD010) data = value; }
__declspec(dllexport) int Inp32(unsigned short at) { return at == 0xD010 ? data : 0xFF; }
"""
PARALLEL = """
import os, sys
from feargen.hardware.clock import VirtualClock
from feargen.hardware.lines import Delivery
from feargen.hardware.ports import PortError
from feargen.hardware.rig import open_lines
from feargen.hardware.rig_file import PortSettings

os.add_dll_directory(sys.argv[1])
for address in ("D010", "0378", "D010"):
    try:
        with open_lines(PortSettings(driver="parallel", address=address), VirtualClock()) as lines:
            print("Result:", lines.pulse(25, Delivery()))
    except PortError as error:
        print("Result:", error)
"""

LOCKED = """
import sys, h5py
from feargen.experiment.provenance import make_header, make_setup
from feargen.hardware.clock import VirtualClock
from feargen.hardware.rig_file import mock_rig
from feargen.protocols import load_protocol, make_schedule
from feargen.session_file import SessionLog, read_session
from pathlib import Path

path, protocol = Path(sys.argv[1]), load_protocol("simple")
schedule = make_schedule(protocol, 1, protocol.arms[0])
header, setup = make_header(protocol, schedule, "P1"), make_setup(mock_rig(), VirtualClock())
log = SessionLog.create(path, header, schedule.trials, setup, 0.0)
try:
    h5py.File(path)
except OSError:
    print("refused", read_session(path).header.participant)
"""


def test_scaling_the_pointer_and_a_closing_console_are_taken_in_hand(windows):
    assert windows.python(HABITS).splitlines() == [
        "2",
        "(10, 20, 310, 220)",
        "(0, 0, 1280, 800)",
        "['the console was closed']",
    ]


def test_a_parallel_port_needs_its_driver_and_its_address(windows, tmp_path):
    compiler = ["x86_64-w64-mingw32-gcc", "-shared", "-x", "c", "-", "-o", tmp_path / "inpoutx64.dll"]
    subprocess.run(compiler, input=INPOUT, text=True, check=True)
    no_driver, wrong_address, right = windows.python(PARALLEL, tmp_path).split("Result: ")[1:]
    assert "driver is not running" in no_driver
    assert "set to 0 and reads 255" in wrong_address
    assert right.startswith("True")


def test_a_box_answers_over_a_com_port(windows, pty, tmp_path):  # noqa: F811
    box, rig = XidBox(), tmp_path / "rig.toml"
    threading.Thread(target=serve, args=(box, pty.master), daemon=True).start()
    windows.plug_in(pty.address)
    rig.write_text(rig_text("cedrus-xid", COM_PORT, markers=None), encoding="utf-8")
    windows.feargen("rig", "lines", rig, typed="y\n" * 18)
    assert [bits for _, bits in box.rising()] == [1 << line for line in range(16)]
    box.feed = lambda data, time_s: None
    assert "No box answers on COM7" in windows.feargen("rig", "lines", rig, typed="y\n", status=1)


def test_h5py_cannot_lock_a_running_session_against_its_writer(windows, tmp_path):
    assert windows.python(LOCKED, tmp_path / "P1.h5") == "refused P1\n"
