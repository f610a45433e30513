"""A bench in which one fault strikes at a seeded step of a session."""

import errno
import io
import math
import signal
import threading
from contextlib import suppress
from functools import cache
from random import Random

import serial

from feargen.errors import FeargenError
from feargen.experiment.headless import HeadlessScreen
from feargen.experiment.operator_view import OperatorView
from feargen.experiment.screen import Halt, OperatorPage, Showing
from feargen.experiment.terminal import Terminal
from feargen.hardware.ports import driver_names, find_driver
from feargen.session_file import SessionLog, read_session
from tests.experiment import shortened
from tests.experiment.bench import Bench, topic
from tests.hardware.emulators import FakeRecorder, FakeSpeaker, make_rig
from tests.protocols.editing import SHORT, edited

# The kinds of step at which each fault can strike.
FAULTS = {
    "exception": ("screen", "port", "disk"),
    "escape": ("screen", "port", "disk"),
    "pause": ("screen", "port", "disk"),
    "ctrl-c": ("screen", "port", "disk"),
    "raw ctrl-c": ("screen", "port", "disk"),
    "sigterm": ("screen", "port", "disk"),
    "unplug": ("screen", "port"),
    "write timeout": ("port",),
    "stall": ("screen", "disk"),
    "full disk": ("disk",),
    "kill": ("screen", "port", "disk"),
    "silent box": ("screen", "port"),
    "lost sound": ("screen", "port", "disk"),
    "lost recorder": ("screen", "port", "disk"),
    "deleted file": ("screen", "disk"),
    "blocked view": ("screen", "port", "disk"),
}
# After these, the trial that is under way still has its shock.
UNNOTICED_AT_FIRST = ("stall", "full disk", "lost sound", "lost recorder", "blocked view")
RIGS = {
    "lost sound": {"startle": {"source": "sound", "speaker": "fake", "line": None}},
    "lost recorder": {"lsl": {"source_id": "lab"}},
}
REAL_DRIVERS = [name for name in driver_names() if not find_driver(name).mock]


class Killed(BaseException):
    """Unwinds the engine while the bench ignores all that it does, as if the process had gone."""


@cache
def protocol(pulses):
    changes = {"shock.pulses": pulses, "acquisition.shocks": 2, "calibration.most_shocks": 4}
    return edited(SHORT, changes | {"calibration.target_rating": 2})


# Each gives the bench's options, and about how many steps of each kind its session has.
DESIGNS = {
    "circles": (lambda: {"protocol": protocol(1)}, {"screen": 110, "port": 40, "disk": 24}),
    "pulse trains": (lambda: {"protocol": protocol(3)}, {"screen": 110, "port": 40, "disk": 24}),
    "rings": (lambda: {"protocol": shortened.rings()}, {"screen": 110, "port": 30, "disk": 24}),
    "second day": (
        lambda: {"protocol": shortened.extinction(), "session": 2, "level_ma": 6.0},
        {"screen": 60, "port": 16, "disk": 12},
    ),
    "images and a sound": (
        lambda: {"protocol": shortened.gratings()},
        {"screen": 60, "port": 14, "disk": 10},
    ),
}


@cache
def rig(driver, folder, fault):
    return make_rig(driver, folder / "port", sound={"speaker": "fake"}, **RIGS.get(fault, {}))


class BlockingStream(io.StringIO):
    def __init__(self):
        super().__init__()
        self.open = threading.Event()
        self.open.set()

    def write(self, text):
        assert threading.current_thread() is not threading.main_thread()
        self.open.wait()
        return super().write(text)


def asks_operator(view):
    return isinstance(view, OperatorPage)


class FaultyBench(Bench):
    def __init__(self, monkeypatch, folder, fault, design, seed):
        self.random = Random(f"{fault} {seed}")
        # The silence of a box that never answers shows only on the recorder.
        drivers = [name for name in REAL_DRIVERS if fault != "silent box" or find_driver(name).answers]
        settings = rig(self.random.choice(drivers), folder, fault)
        options, steps = DESIGNS[design]
        super().__init__(monkeypatch, folder, seed=seed, rig=settings, **options())
        self.fault, self.struck, self.state = fault, False, "well"
        # Half of the faults are aimed at the few steps around a shock, where they can do most harm.
        self.aimed = seed % 2
        self.countdown = (
            None if self.aimed else self.random.randrange(sum(steps[kind] for kind in FAULTS[fault]))
        )
        self.target = self.random.choice([trial for trial in self.schedule.trials if trial.shock])
        self.halt, self.quiet = None, []
        self.cable.trouble = self.write
        self.speaker, self.recorder = FakeSpeaker(monkeypatch, self.clock), FakeRecorder(monkeypatch)
        self.stream = BlockingStream()
        if fault == "blocked view":
            self.operator = OperatorView(Terminal(self.stream), "P1")
        bench = self

        class Log(SessionLog):
            def _record(self, *arguments):
                bench.step("disk")
                if bench.state == "disk full":
                    raise OSError(errno.ENOSPC, "No space left on device")
                assert not bench.witness.circle_is_up or bench.fault in ("exception", "raw ctrl-c")
                super()._record(*arguments)

        self.log_type = Log

    @property
    def has_begun(self):
        return bool({"output_on", "start"} & set(self.witness.topics))

    def is_last_before_target(self, view):
        asks = self.target.ratings[-1] if self.target.ratings else ""
        is_trial = isinstance(view, Showing) and not view.after_phase
        return is_trial and (view.trial, view.asks) == (self.target.number, asks)

    def make_screen(self):
        bench = self

        class Screen(HeadlessScreen):
            def show(self, view):
                bench.step("screen")
                if bench.aimed and bench.is_last_before_target(view):
                    bench.countdown = bench.random.randrange(2 + 3 * len(FAULTS[bench.fault]))
                if asks_operator(view) and bench.quiet and bench.quiet[-1][1] == math.inf:
                    bench.quiet[-1][1] = bench.clock.now()
                if "plug it in again, to reset it" in getattr(view, "text", ""):
                    bench.box.pending = b""
                if topic(view) == "device_lost":
                    bench.speaker.present = bench.recorder.present = True
                return super().show(view)

            def wait(self, until_s):
                bench.step("screen")
                halt, bench.halt = bench.halt, None
                return halt or super().wait(until_s)

        return Screen(self.clock, self.witness.respond)

    def write(self, data):
        if self.step("port") and self.fault == "write timeout":
            written = self.random.randint(0, len(data))
            self.cable.deliver(data[:written])
            self.cable.queued = data[written:] if self.rig.port.box.serial else b""
            self.clock.sleep_until(self.clock.now() + 0.05)
            raise serial.SerialTimeoutException("Write timeout")
        if self.state == "unplugged":
            raise serial.SerialException("write failed: [Errno 5] Input/output error")
        self.cable.deliver(data)

    def step(self, kind):
        if self.state == "killed":
            raise Killed
        if self.struck or self.countdown is None or kind not in FAULTS[self.fault]:
            return False
        # Before the session has begun, these have nothing to take away.
        if self.fault in ("deleted file", *RIGS) and not self.has_begun:
            return False
        self.countdown -= 1
        if self.countdown >= 0:
            return False
        self.struck = True
        self.strike(kind)
        return True

    def strike(self, kind):
        now_s = self.struck_s = self.clock.now()
        in_question = self.witness.views and asks_operator(self.witness.views[-1][1])
        if self.fault not in UNNOTICED_AT_FIRST and not (self.fault == "pause" and in_question):
            # A write that is under way when the fault strikes cannot be called back.
            under_way_s = 0.05 if self.fault == "write timeout" else 0.0
            self.quiet.append([now_s + (under_way_s + 1e-9 if kind == "port" else -1e-9), math.inf])
        match self.fault:
            case "exception":
                raise ZeroDivisionError
            case "raw ctrl-c":
                raise KeyboardInterrupt
            case "escape" | "pause":
                self.halt = Halt("stop" if self.fault == "escape" else "pause", now_s)
            case "ctrl-c" | "sigterm":
                signal.raise_signal(signal.SIGINT if self.fault == "ctrl-c" else signal.SIGTERM)
            case "stall":
                self.clock.sleep_until(now_s + self.random.choice([0.05, 0.11, 0.3, 2, 60]))
            case "unplug" | "full disk":
                self.state = "unplugged" if self.fault == "unplug" else "disk full"
            case "silent box":
                self.state, self.box.silent = "unplugged but unseen", True
            case "lost sound":
                self.speaker.present = False
            case "lost recorder":
                self.recorder.present = False
            case "deleted file":
                self.path.unlink()
            case "blocked view":
                self.stream.open.clear()
            case "kill":
                self.state = "killed"
                raise Killed

    def play(self):
        """Run into the fault, check the state that it leaves, mend it and resume."""
        with suppress(FeargenError, ZeroDivisionError, KeyboardInterrupt, Killed):
            self.run()
        if self.witness.circle_is_up:
            self.witness.circles[-1].off_s = self.clock.now()
        if self.operator:
            self.stream.open.set()
            self.operator.close()
        if self.state in ("well", "disk full") and self.has_begun:
            assert self.box.level_at(self.clock.now()) == 0
            if self.fault not in ("exception", "raw ctrl-c"):
                assert self.witness.topics[-1] in ("output_off", "end")
        session = read_session(self.path) if self.path.exists() else None
        self.struck_in_time, self.struck, self.state, self.halt = self.struck, True, "well", None
        self.box.silent = False
        if session is None:
            # The error of a box that did not open asks for it to be plugged in anew.
            self.box.pending = b""
        self.clock.sleep_until(self.clock.now() + 1)
        return session if session and session.finished else self.run()
