"""The serial drivers through pyserial and the system's own terminal code."""

import math
import os
import subprocess
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest
import serial

from feargen.experiment.preflight import find_problems
from feargen.hardware.clock import VirtualClock
from feargen.hardware.lines import Delivery
from feargen.hardware.ports import PortError
from feargen.hardware.rig import open_lines
from feargen.protocols import load_protocol
from tests.hardware.emulators import BOXES, make_rig
from tests.hardware.test_contract import SERIAL

pytestmark = pytest.mark.linux
TIOCGEXCL = 0x80045440


@pytest.fixture
def pty():
    master, slave = os.openpty()
    ends = SimpleNamespace(master=master, slave=slave, address=os.ttyname(slave), open={master, slave})
    yield ends
    for end in ends.open:
        os.close(end)


def close(pty, end):
    pty.open.remove(end)
    os.close(end)


def serve(box, master):
    with suppress(OSError):
        while data := os.read(master, 4096):
            box.feed(data, 0.0)
            os.write(master, box.replies)
            box.replies = b""


@pytest.mark.parametrize("driver", SERIAL)
def test_real_pyserial_carries_every_code_and_the_box_s_answers(pty, driver):
    box = BOXES[driver]()
    server = threading.Thread(target=serve, args=(box, pty.master), daemon=True)
    server.start()
    with open_lines(make_rig(driver, pty.address).port, VirtualClock()) as lines:
        for code in range(1, 256):
            lines.pulse(code, Delivery())
        lines.ask()
    close(pty, pty.slave)
    server.join(60)
    assert [bits for _, bits in box.rising()] == list(range(1, 256))
    assert box.level_at(math.inf) == 0


@pytest.mark.parametrize("driver", ["serial-hex", "cedrus-xid"])
def test_a_port_with_no_box_behind_it_is_refused(pty, driver):
    with pytest.raises(PortError, match=r"No box answers.*port\.address"):
        open_lines(make_rig(driver, pty.address).port, VirtualClock()).__enter__()


@pytest.mark.parametrize("driver", SERIAL)
def test_unplugging_is_a_plain_error_and_the_shock_is_in_doubt(pty, driver):
    delivery = Delivery()
    with open_lines(make_rig(driver, pty.address, port={"handshake": False}).port, VirtualClock()) as lines:
        close(pty, pty.master)
        with pytest.raises(PortError, match=pty.address):
            lines.pulse(1, delivery)
    assert (delivery.in_doubt, delivery.pulses) == (True, 0)


def test_a_port_that_another_program_holds_is_refused_by_its_name(pty):
    rig = make_rig("serial-byte", pty.address)
    hold = "import serial, sys; port = serial.Serial(sys.argv[1]); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold, pty.address], **pipes) as other:
        other.stdout.readline()
        assert f"process {other.pid}" in str(find_problems(rig, load_protocol("simple"))[0])
        with pytest.raises(PortError, match=f"process {other.pid}"):
            open_lines(rig.port, VirtualClock()).__enter__()
        other.communicate(b"\n")


def test_the_system_keeps_later_programs_off_an_open_port(pty):
    import fcntl

    def is_exclusive():
        return any(fcntl.ioctl(pty.slave, TIOCGEXCL, bytes(4)))

    with open_lines(make_rig("serial-byte", pty.address).port, VirtualClock()):
        assert is_exclusive()
    assert not is_exclusive()
    serial.Serial(pty.address).close()
