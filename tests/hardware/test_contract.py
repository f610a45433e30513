"""What every driver must do, judged by the line levels that an emulator of its box decodes."""

import math
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest
import serial

from feargen.errors import FeargenError
from feargen.hardware import ports
from feargen.hardware.clock import VirtualClock
from feargen.hardware.lines import Delivery
from feargen.hardware.ports import PortError, driver_names, find_driver
from feargen.hardware.rig import open_lines, open_rig
from tests.hardware.emulators import BOXES, ByteBox, Cable, make_rig

SERIAL = [name for name in driver_names() if find_driver(name).serial]
REAL = [name for name in driver_names() if not find_driver(name).mock]


def wire(monkeypatch, tmp_path, driver, box=None):
    clock = VirtualClock()
    cable = Cable(monkeypatch, box or BOXES[driver](), clock)
    return SimpleNamespace(clock=clock, cable=cable, box=cable.box, rig=make_rig(driver, tmp_path / "port"))


@pytest.fixture(params=driver_names())
def bench(request, monkeypatch, tmp_path):
    return wire(monkeypatch, tmp_path, request.param)


def shock(rig, clock, pulses=1, wait_until=None):
    delivery = Delivery()
    rig.stimulator.level_ma = 10
    wait_until = wait_until or clock.sleep_until
    rig.stimulator.shock(
        delivery, clock.now(), pulses=pulses, period_s=0.02, marker=24, wait_until=wait_until
    )
    return delivery


def test_opening_and_closing_raise_nothing_and_leave_the_lines_low(bench):
    with open_lines(bench.rig.port, bench.clock):
        assert bench.box.level_at(bench.clock.now()) == 0
    assert bench.box.rising() == []
    assert bench.box.level_at(math.inf) == 0
    assert not bench.cable.is_open


def test_every_code_is_one_pulse_of_exactly_its_lines(bench):
    codes = [*range(1, 256), *(1 << line for line in range(8, bench.rig.port.box.lines))]
    with open_lines(bench.rig.port, bench.clock) as lines:
        deliveries = [Delivery() for _ in codes]
        for code, delivery in zip(codes, deliveries, strict=True):
            lines.pulse(code, delivery)
    # Equal times mean that no byte waited in a box's queue.
    assert bench.box.rising() == [(d.time_s, code) for code, d in zip(codes, deliveries, strict=True)]
    assert all(
        bench.box.level_at(d.time_s + 0.007) == code for code, d in zip(codes, deliveries, strict=True)
    )


def test_a_train_has_one_edge_for_each_pulse_and_its_marker_once(bench):
    with open_rig(bench.rig, bench.clock, 0.05) as rig:
        start_s = shock(rig, bench.clock, pulses=3).time_s
    assert bench.box.edges(1) == pytest.approx([start_s, start_s + 0.02, start_s + 0.04])
    assert [bits for _, bits in bench.box.rising()] == [25, 1, 1]


def test_a_marker_during_a_pulse_does_not_shock_again(bench):
    with open_rig(bench.rig, bench.clock, 0.05) as rig:
        marker = threading.Thread(target=rig.mark, args=(8, "cs_plus", bench.clock.now()))

        def deliver_then_mark(data):
            bench.cable.trouble = None
            bench.cable.deliver(data)
            marker.start()
            marker.join(0.02)

        bench.cable.trouble = deliver_then_mark
        shock(rig, bench.clock)
        marker.join()
    assert [bits for _, bits in bench.box.rising()] == [25, 8]


def test_an_exception_inside_a_pulse_lowers_the_lines(bench, monkeypatch):
    def interrupt_once(time_s):
        if bench.box.level_at(bench.clock.now()):
            monkeypatch.setattr(bench.clock, "sleep_until", sleep_until)
            raise KeyboardInterrupt
        sleep_until(time_s)

    sleep_until = bench.clock.sleep_until
    with open_rig(bench.rig, bench.clock, 0.05) as rig:
        monkeypatch.setattr(bench.clock, "sleep_until", interrupt_once)
        with pytest.raises(KeyboardInterrupt):
            shock(rig, bench.clock)
        assert bench.box.level_at(bench.clock.now()) == 0
    assert len(bench.box.edges(1)) == 1


@pytest.mark.parametrize("driver", SERIAL)
@pytest.mark.parametrize("written", range(5))
@pytest.mark.parametrize("code", [1, 8, 0x18, 0xF0])
def test_a_write_that_times_out_part_way_raises_no_other_line(monkeypatch, tmp_path, driver, written, code):
    bench = wire(monkeypatch, tmp_path, driver)

    def time_out(data):
        bench.cable.trouble = None
        bench.cable.deliver(data[:written])
        bench.cable.queued = data[written:]
        raise serial.SerialTimeoutException("Write timeout")

    delivery = Delivery()
    with open_lines(bench.rig.port, bench.clock) as lines:
        bench.cable.trouble = time_out
        with pytest.raises(PortError, match="plug it in again"):
            lines.pulse(code, delivery)
        assert bench.box.level_at(bench.clock.now()) == 0
        with pytest.raises(PortError, match="nothing more is sent"):
            lines.pulse(code, Delivery())
    assert delivery.in_doubt
    assert len(bench.box.rising()) <= min(written, 1)
    assert all(bits & ~code == 0 for _, bits in bench.box.rising())


@pytest.mark.parametrize("driver", SERIAL)
def test_a_shock_queued_for_a_box_that_hangs_is_not_sent_when_it_recovers(monkeypatch, tmp_path, driver):
    bench = wire(monkeypatch, tmp_path, driver)
    with open_lines(bench.rig.port, bench.clock) as lines:
        bench.cable.trouble = lambda data: setattr(bench.cable, "queued", bench.cable.queued + data)
        with pytest.raises(PortError, match="takes no data"):
            lines.pulse(1, Delivery())
        bench.cable.trouble = None
    assert bench.box.rising() == []


@pytest.mark.parametrize("line", range(1, 9))
def test_a_hex_box_out_of_step_triggers_nothing_with_any_wiring_that_loads(monkeypatch, tmp_path, line):
    def loads(code):
        with suppress(FeargenError):
            wiring = {"stimulator": {"line": line}, "startle": {"source": "none", "line": None}}
            make_rig("serial-hex", markers=dict.fromkeys(bench.rig.markers.codes, code), **wiring)
            return True
        return False

    bench = wire(monkeypatch, tmp_path, "serial-hex")
    codes = list(filter(loads, range(1, 256)))
    with open_lines(bench.rig.port, bench.clock) as lines:
        bench.box.pending = b"0"
        for code in codes:
            lines.pulse(code, Delivery())
    assert len(codes) == (63 if line <= 4 else 0)
    assert bench.box.pending and bench.box.edges(line) == []


@pytest.mark.parametrize("driver", REAL)
def test_a_port_has_one_owner(monkeypatch, tmp_path, driver):
    bench = wire(monkeypatch, tmp_path, driver)
    with open_lines(bench.rig.port, bench.clock), pytest.raises(FeargenError, match="in use by another"):
        open_lines(bench.rig.port, bench.clock).__enter__()
    with open_lines(bench.rig.port, bench.clock):
        assert bench.cable.is_open


@pytest.mark.parametrize(("platform", "remedy"), [("darwin", "no parallel port"), ("win32", "inpout")])
def test_a_missing_parallel_driver_never_becomes_a_dummy(monkeypatch, tmp_path, platform, remedy):
    bench = wire(monkeypatch, tmp_path, "parallel")
    monkeypatch.setattr("feargen.hardware.ports.parallel.sys", SimpleNamespace(platform=platform))
    sys.modules["psychopy"].parallel.ParallelPort = None
    with pytest.raises(PortError, match=remedy):
        open_lines(bench.rig.port, bench.clock).__enter__()


def test_a_new_trigger_box_is_one_file(monkeypatch, tmp_path):
    class DecimalBox(ByteBox):
        def feed(self, data, time_s):
            self.levels += [(time_s, int(number)) for number in data.split()]

    (tmp_path / "acme_box.py").write_text(
        "from feargen.hardware.ports import Driver\n"
        "from feargen.hardware.serial_box import SerialBox\n"
        'DRIVER = Driver("Acme", SerialBox(encode=lambda bits: b"%d\\n" % bits).open, baud=9600)\n',
        encoding="utf-8",
    )
    monkeypatch.setattr(ports, "__path__", [*ports.__path__, str(tmp_path)])
    bench = wire(monkeypatch, tmp_path, "acme-box", DecimalBox())
    with open_rig(bench.rig, bench.clock, 0.05) as rig:
        shock(rig, bench.clock, pulses=2)
    assert [bits for _, bits in bench.box.rising()] == [25, 1]
