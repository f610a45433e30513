"""Seeded faults at any step of a session, judged from the emulated lines and from what the screen showed."""

import errno
import io
import math
import re
import signal
import threading
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import pairwise
from random import Random

import pytest
import serial

from feargen.errors import FeargenError
from feargen.experiment.headless import HeadlessScreen
from feargen.experiment.operator_view import OperatorView
from feargen.experiment.screen import Halt, OperatorPage
from feargen.experiment.summary import summarize_session
from feargen.experiment.terminal import Terminal
from feargen.hardware.ports import driver_names, find_driver
from feargen.session_file import SessionLog, read_session
from tests.experiment.bench import Bench, topic
from tests.hardware.emulators import FakeRecorder, FakeSpeaker, make_rig
from tests.protocols.editing import SHORT, edited

SCENARIOS_FOR_EACH_FAULT = 60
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


@cache
def rig(driver, folder, fault):
    return make_rig(driver, folder / "port", **RIGS.get(fault, {}))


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
    def __init__(self, monkeypatch, folder, fault, seed):
        self.random = Random(f"{fault} {seed}")
        # The silence of a box that never answers shows only on the recorder.
        drivers = [name for name in REAL_DRIVERS if fault != "silent box" or find_driver(name).answers]
        settings = rig(self.random.choice(drivers), folder, fault)
        super().__init__(monkeypatch, folder, protocol(self.random.choice([1, 3])), seed=seed, rig=settings)
        self.fault, self.struck, self.state = fault, False, "well"
        # Half of the faults are aimed at the few steps around a shock, where they can do most harm.
        self.aimed = seed % 2
        self.countdown = None if self.aimed else self.random.randrange(self.steps_in_a_session())
        self.target = self.random.choice([trial.number for trial in self.schedule.trials if trial.shock])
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

    def steps_in_a_session(self):
        return sum({"screen": 110, "port": 40, "disk": 24}[kind] for kind in FAULTS[self.fault])

    def make_screen(self):
        bench = self

        class Screen(HeadlessScreen):
            def show(self, view):
                bench.step("screen")
                if getattr(view, "trial", None) == bench.target and view.asks == "expectancy" and bench.aimed:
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
        if self.fault in ("deleted file", *RIGS) and "output_on" not in self.witness.topics:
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
        if self.state in ("well", "disk full") and "output_on" in self.witness.topics:
            assert self.box.level_at(self.clock.now()) == 0
            if self.fault not in ("exception", "raw ctrl-c"):
                assert self.witness.topics[-1] == "output_off"
        session = read_session(self.path) if self.path.exists() else None
        self.struck_in_time, self.struck, self.state, self.halt = self.struck, True, "well", None
        self.box.silent = False
        self.clock.sleep_until(self.clock.now() + 1)
        return session if session and session.finished else self.run()


def check_edges(bench, session):
    """Every edge belongs to a shock that was due at that moment, and the file does not deny any."""
    timing, shock = bench.protocol.timing, bench.protocol.shock
    edges = bench.box.edges(1)
    train_s = (shock.pulses - 1) * shock.pulse_period_ms / 1000

    def take(start_s, latest_s):
        taken = [time_s for time_s in edges if start_s - 1e-9 <= time_s <= latest_s + train_s + 1e-9]
        assert len(taken) <= shock.pulses
        assert not taken or taken[0] <= latest_s + 1e-9
        for time_s in taken:
            edges.remove(time_s)
        return len(taken)

    def agree(row, pulses):
        assert (
            pulses > 0 if row["shock_outcome"] == "sent" else row["shock_outcome"] == "unknown" or not pulses
        )
        assert 0 <= pulses - row["pulses_sent"] <= row["pulses_unknown"]

    for start_s, end_s in bench.quiet:
        assert not [time_s for time_s in edges if start_s < time_s < end_s]
    for circle in bench.witness.circles:
        row = session.trials[circle.trial - 1]
        ran_its_time = circle.off_s - circle.on_s >= timing.stimulus_s - 0.1
        due = row["shock_planned"] and ran_its_time
        agree(row, take(circle.off_s, circle.on_s + timing.stimulus_s + 0.1) if due else 0)
    consents = [
        shown_s for (_, asked), (shown_s, _) in pairwise(bench.witness.views) if topic(asked) == "ready"
    ]
    in_calibration = sum(take(shown_s + 1.0, shown_s + 1.1) > 0 for shown_s in consents)
    outcomes = Counter(session.calibration["shock_outcome"])
    assert outcomes["sent"] <= in_calibration <= outcomes["sent"] + outcomes["unknown"]
    assert in_calibration <= bench.protocol.calibration.most_shocks
    assert edges == []


def check_totals(bench, session):
    """The summary's counts are those on the wire, apart from what it calls unknown."""
    probes = bench.speaker.heard if bench.rig.startle.source == "sound" else bench.box.edges(2)
    summary = summarize_session(session)
    for row, count in (("Shock pulses in all", len(bench.box.edges(1))), ("Probes", len(probes))):
        sent, unknown = re.search(rf"{row} +(\d+) (?:.*, (\d+) unknown)?", summary).groups("0")
        assert int(sent) <= count <= int(sent) + int(unknown)


def check_losses(bench, session):
    """A lost device is in the file and the summary, and at most one more trial began without it."""
    device = bench.fault.removeprefix("lost ")
    ended_s = next(s for s, view in bench.witness.views[2:] if topic(view) == "output_off")
    if bench.struck_in_time and bench.struck_s < ended_s:
        noticed_s = next((s for s, view in bench.witness.views if topic(view) == "device_lost"), math.inf)
        assert sum(bench.struck_s < circle.on_s < noticed_s for circle in bench.witness.circles) <= 1
        if bench.witness.topics[2] != "device_lost":
            assert ("lost", device) in session.events[["kind", "detail"]].tolist()
            assert f"{device} (1×)" in summarize_session(session)


def check_trials(bench, session):
    """No circle came twice, and only the trial that the fault struck can lack its ratings."""
    shown = [circle.trial for circle in bench.witness.circles]
    assert shown == sorted(set(shown))
    assert session.finished and session.schedule == bench.schedule.trials
    completed = session.trials[session.trials["status"] == "completed"]
    assert len(completed) >= len(session.trials) - (bench.fault != "stall")
    assert set(completed["number"]) <= set(shown)
    assert (completed["perceived"] == 50 + completed["number"]).all()
    if bench.fault != "stall":
        assert (completed["expectancy"] == 1 + completed["number"] % 10).all()
    for circle, row in ((circle, session.trials[circle.trial - 1]) for circle in bench.witness.circles):
        if row["status"] != "completed":
            # It was cut short, or the fault came in the instant between its offset and its record.
            assert bench.struck_s <= circle.off_s + 0.1


# Windows lets nobody delete a file that is open.
@pytest.mark.parametrize(
    "fault", [pytest.param(name, marks=[pytest.mark.linux] * (name == "deleted file")) for name in FAULTS]
)
def test_no_fault_gives_a_stray_late_or_repeated_shock_or_loses_a_trial(tmp_path, fault):
    struck = seed = 0
    while struck < SCENARIOS_FOR_EACH_FAULT:
        seed += 1
        assert seed < 2 * SCENARIOS_FOR_EACH_FAULT, "too many faults came after the session's end"
        with pytest.MonkeyPatch.context() as monkeypatch:
            bench = FaultyBench(monkeypatch, tmp_path, fault, seed)
            try:
                session = bench.play()
                check_edges(bench, session)
                check_trials(bench, session)
                check_totals(bench, session)
                if fault in RIGS:
                    check_losses(bench, session)
                if fault == "blocked view":
                    assert [run.ending for run in session.runs] == ["completed"]
            except AssertionError as error:
                error.add_note(f"{fault}, seed {seed}, driver {bench.rig.port.driver}")
                raise
            struck += bench.struck_in_time
