"""Trigger boxes in software: each turns what is on the wire into line levels, as its maker describes."""

import sys
from datetime import date
from itertools import pairwise
from types import SimpleNamespace

import serial
import tomlkit

from feargen.errors import FeargenError
from feargen.hardware.ports import mock
from feargen.hardware.rig_file import parse_rig

_SET_MOCK_LINES = mock.MockPort.set_lines


def rising_edges(port, line):
    """Of a `MockPort`."""
    return sum((after & ~before) >> (line - 1) & 1 for before, after in pairwise(port.levels))


class ByteBox:
    """Holds each byte. Like real boxes, it may power up with its lines high.

    A `silent` box has hung, or is not there: the port still takes what is written.
    """

    power_up = 0xFF
    silent = False
    replies = b""

    def __init__(self):
        self.levels = [(-1.0, self.power_up)]

    def feed(self, data, time_s):
        self.levels += [(time_s, byte) for byte in data]

    def level_at(self, time_s):
        return next(bits for at_s, bits in reversed(self.levels) if at_s <= time_s)

    def rising(self):
        """(time, the bits that rose) for every change that raised a line."""
        changes = [(time_s, after & ~before) for (_, before), (time_s, after) in pairwise(self.levels)]
        return [change for change in changes if change[1]]

    def edges(self, line):
        return [time_s for time_s, bits in self.rising() if bits >> (line - 1) & 1]


class SelfClearingBox(ByteBox):
    """Shows each byte for 8 ms. Bytes that come faster wait their turn."""

    power_up = 0

    def feed(self, data, time_s):
        for byte in data:
            start_s = max(time_s, self.levels[-1][0])
            self.levels += [(start_s, byte), (start_s + 0.008, 0)]


class HexBox(ByteBox):
    pending = b""

    def feed(self, data, time_s):
        self.pending += data
        while len(self.pending) >= 2:
            pair, self.pending = self.pending[:2], self.pending[2:]
            if pair == b"RR":
                self.levels.append((time_s, 0))
            elif pair == b"##":
                self.replies += b"XX"
            elif all(character in b"0123456789ABCDEF" for character in pair):
                self.levels.append((time_s, int(pair, 16)))


class XidBox(ByteBox):
    pending = b""
    pulse_ms = 1
    mode, product, generation = b"1", b"4", b"2"

    def feed(self, data, time_s):
        self.pending += data
        while self.pending:
            size = {b"mh": 4, b"mp": 6}.get(self.pending[:2])
            size = size or {b"m": 2, b"_": 3, b"c": 3}.get(self.pending[:1], 1)
            if len(self.pending) < size:
                return
            command, self.pending = self.pending[:size], self.pending[size:]
            value = int.from_bytes(command[2:], "little")
            replies = {b"_c1": b"_xid" + self.mode, b"_d2": self.product, b"_d4": self.generation}
            self.replies += replies.get(command, b"")
            if command[:2] == b"c1":
                self.mode = command[2:]
            elif command[:2] == b"mp":
                self.pulse_ms = value
            elif command[:2] == b"mh":
                self.levels.append((time_s, value))
                if self.pulse_ms:
                    self.levels.append((time_s + self.pulse_ms / 1000, 0))


class MockBox(ByteBox):
    power_up = 0


BOXES = {
    "serial-byte": ByteBox,
    "serial-self-clearing": SelfClearingBox,
    "serial-hex": HexBox,
    "cedrus-xid": XidBox,
    "parallel": ByteBox,
    "mock": MockBox,
}


class Cable:
    """Stands in for pyserial and PsychoPy's parallel port, reads the mock's memory, and leads to one box.

    `trouble`, if set, is called with each message and decides what happens in its place.
    """

    def __init__(self, monkeypatch, box, clock):
        self.box, self.clock = box, clock
        self.is_open = False
        self.queued = b""
        self.trouble = None
        cable = self

        class Parallel:
            def __init__(self, address):
                cable.open()

            def setData(self, bits):
                cable.write(bytes([bits]))

            def readData(self):
                # An address with no port behind it reads as all lines high.
                return 0xFF if cable.box.silent else cable.box.levels[-1][1]

            def __del__(self):
                cable.close()

        monkeypatch.setattr(serial, "Serial", self.open)
        parallel = SimpleNamespace(ParallelPort=Parallel)
        monkeypatch.setitem(sys.modules, "psychopy", SimpleNamespace(parallel=parallel, __spec__=object()))
        monkeypatch.setattr("feargen.hardware.ports.parallel.sys", SimpleNamespace(platform="linux"))
        monkeypatch.setattr("feargen.hardware.serial_box.set_exclusive", lambda port, exclusive: None)
        monkeypatch.setattr("feargen.hardware.serial_box.other_holder", lambda address: None)

        def set_mock_lines(port, bits):
            _SET_MOCK_LINES(port, bits)
            self.write(bytes(port.levels[-1:]))

        monkeypatch.setattr(mock.MockPort, "set_lines", set_mock_lines)

    def open(self, *address, **options):
        self.is_open = True
        return self

    def write(self, data):
        (self.trouble or self.deliver)(data)
        return len(data)

    def deliver(self, data):
        if not self.box.silent:
            self.box.feed(self.queued + data, self.clock.now())
        self.queued = b""

    @property
    def in_waiting(self):
        return len(self.box.replies)

    def read(self, size):
        data, self.box.replies = self.box.replies[:size], self.box.replies[size:]
        return data

    def read_until(self, expected):
        before, found, _ = self.box.replies.partition(expected)
        return self.read(len(before + found))

    @property
    def out_waiting(self):
        return len(self.queued)

    def reset_output_buffer(self):
        self.queued = b""

    def close(self):
        self.is_open = False


class FakeSpeaker:
    """Stands in for the sound card. `heard` has the onset of each sound that it played or is about to."""

    def __init__(self, monkeypatch, clock, late_s=0.0):
        self.clock, self.late_s = clock, late_s
        self._present, self._running = True, False
        self._onset_s, self.heard = None, []
        monkeypatch.setattr("feargen.hardware.sound.open_speaker", self.open)

    @property
    def present(self):
        return self._present

    @present.setter
    def present(self, present):
        """A device that comes back stays silent until it is opened again."""
        self._present = present
        if not present:
            self.close()

    def open(self, name, sounds):
        if not self._present:
            raise FeargenError("There is no speaker named 'fake'.")
        self._running, self.sounds = True, sounds
        return self

    def is_running(self):
        return self._running

    def play(self, sound, in_s):
        self._onset_s = self.clock.now() + in_s + self.late_s if self._running else None
        self.heard += [self._onset_s] if self._running else []

    def loop(self, sound):
        self.looped = sound

    def onset_in_s(self):
        taken = self._onset_s is not None and self._onset_s - self.clock.now() < 0.01
        return self._onset_s - self.clock.now() if taken else None

    def stop(self):
        if self._onset_s is not None and self._onset_s > self.clock.now():
            self.heard.remove(self._onset_s)
            self._onset_s = None

    def close(self):
        self.stop()
        self._running = False


class FakeRecorder:
    """Stands in for pylsl. `markers` has the text of each marker that it got."""

    def __init__(self, monkeypatch):
        self.present, self.markers = True, []
        pylsl = SimpleNamespace(
            StreamInfo=lambda *info: None, StreamOutlet=lambda info: self, IRREGULAR_RATE=0, local_clock=float
        )
        monkeypatch.setitem(sys.modules, "pylsl", pylsl)

    def have_consumers(self):
        return self.present

    def wait_for_consumers(self, timeout):
        return self.present

    def push_sample(self, sample, stamp):
        self.markers += sample if self.present else []


MARKERS = {
    "session_start": 4,
    "cs_plus": 8,
    "cs_minus": 12,
    "test_stimulus": 16,
    "circle_off": 20,
    "shock": 24,
    "probe": 28,
}
HEX_MARKERS = {"test_stimulus": 64, "circle_off": 68, "shock": 72, "probe": 76}


def rig_text(driver="serial-byte", address="box", **sections):
    """A complete rig file, with shocks on line 1 and probes on line 2. A value of None drops its key."""
    settings = {
        "port": {"driver": driver, "address": str(address), "baud": 115200},
        "stimulator": {"line": 1, "ceiling_ma": 40, "range_switch": "none"},
        "startle": {"source": "line", "line": 2, "level_db": 105, "measured_on": date.today()},
        "markers": MARKERS | (HEX_MARKERS if driver == "serial-hex" else {}),
        "screen": {"width_px": 1280, "height_px": 800, "px_per_mm": 3.6},
    }
    for name, values in sections.items():
        if values is None:
            del settings[name]
        else:
            settings[name] = {k: v for k, v in (settings.get(name, {}) | values).items() if v is not None}
    return tomlkit.dumps({"format_version": 1, **settings})


def make_rig(*arguments, **sections):
    return parse_rig(rig_text(*arguments, **sections), "rig.toml")
