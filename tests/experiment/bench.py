"""A lab in software: the real engine, drivers and session file with an emulated box and people."""

from dataclasses import dataclass, field
from functools import cache

from feargen.experiment.console import Console
from feargen.experiment.engine import run_engine
from feargen.experiment.headless import HeadlessScreen, SimulatedPeople
from feargen.experiment.provenance import make_header, make_setup
from feargen.experiment.screen import Circle
from feargen.experiment.signals import deferred_signals
from feargen.hardware.clock import VirtualClock
from feargen.hardware.rig import open_rig
from feargen.protocols import load_protocol, make_schedule
from feargen.session_file import SessionLog, read_session
from tests.hardware.emulators import BOXES, Cable, make_rig
from tests.protocols.editing import SHORT


@cache
def short_protocol():
    return load_protocol(SHORT)


def topic(view):
    return getattr(view, "topic", None)


@dataclass
class Showing:
    """One circle, as the participant saw it."""

    trial: int
    on_s: float
    off_s: float | None = None


@dataclass
class Witness:
    """Passes views to simulated people, and keeps its own record of them.

    `script` may answer a view in their place, by returning a list of inputs.
    """

    people: SimulatedPeople
    script: object = None
    views: list = field(default_factory=list)
    circles: list = field(default_factory=list)

    def respond(self, view, shown_s):
        self.views.append((shown_s, view))
        if isinstance(view, Circle):
            if view.asks == "size":
                self.circles.append(Showing(view.trial, shown_s))
        elif self.circle_is_up:
            self.circles[-1].off_s = shown_s
        scripted = self.script(view, shown_s) if self.script else None
        return self.people.respond(view, shown_s) if scripted is None else scripted

    @property
    def circle_is_up(self):
        return bool(self.circles) and self.circles[-1].off_s is None

    @property
    def topics(self):
        return [topic(view) for _, view in self.views if topic(view)]


class Bench:
    """The participant rates trial n as 50 + n mm, with an expectancy of 1 + n % 10."""

    log_type = SessionLog
    operator = None

    def __init__(
        self, monkeypatch, folder, protocol=None, driver="serial-byte", seed=1, script=None, rig=None
    ):
        self.protocol = protocol or short_protocol()
        self.schedule = make_schedule(self.protocol, seed, self.protocol.arms[0])
        self.path, self.clock = folder / f"P{seed}.h5", VirtualClock()
        self.rig = rig or make_rig(driver, folder / "port")
        self.cable = Cable(monkeypatch, BOXES[self.rig.port.driver](), self.clock)
        self.box = self.cable.box
        numbers = [trial.number for trial in self.schedule.trials]
        people = SimulatedPeople(
            self.protocol, [50 + n for n in numbers], [1 + n % 10 for n in numbers], seed
        )
        self.witness = Witness(people, script)

    def make_screen(self):
        return HeadlessScreen(self.clock, self.witness.respond)

    def run(self):
        """Start the session or, if it has a file, resume it."""
        earlier = read_session(self.path) if self.path.exists() else None
        trials = earlier.schedule if earlier else self.schedule.trials

        def open_log():
            setup = make_setup(self.rig, self.clock)
            if earlier:
                return self.log_type.resume(earlier, setup, self.clock.now(), durable=False)
            header = make_header(self.protocol, self.schedule, self.path.stem)
            return self.log_type.create(self.path, header, trials, setup, self.clock.now(), durable=False)

        rig = open_rig(self.rig, self.clock, 0.05, earlier.shocks_possibly_sent if earlier else 0)
        with deferred_signals() as signals:
            console = Console(self.make_screen(), self.clock, signals, self.operator)
            run_engine(self.protocol, trials, console, rig, open_log, earlier)
        return read_session(self.path)
