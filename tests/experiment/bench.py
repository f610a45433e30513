"""A lab in software: the real engine, drivers and session file with an emulated box and people."""

from dataclasses import dataclass, field
from functools import cache
from unittest.mock import patch

from feargen.experiment.console import Console
from feargen.experiment.headless import HeadlessScreen, SimulatedPeople
from feargen.experiment.provenance import make_header
from feargen.experiment.screen import Showing
from feargen.experiment.signals import deferred_signals
from feargen.hardware.clock import VirtualClock
from feargen.protocols import load_protocol, make_schedule
from feargen.session_file import SessionLog, read_session
from feargen.workflows import conducting
from tests.hardware.emulators import BOXES, Cable, make_rig
from tests.protocols.editing import SHORT


@cache
def short_protocol():
    return load_protocol(SHORT)


def going_round(scale, number):
    return scale.minimum + number % (scale.maximum - scale.minimum + 1)


def topic(view):
    return getattr(view, "topic", None)


@dataclass
class Sighting:
    """One trial's stimulus or cross, as the participant saw it."""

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
        if isinstance(view, Showing):
            if not view.after_phase and not (self.circle_is_up and self.circles[-1].trial == view.trial):
                self.circles.append(Sighting(view.trial, shown_s))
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
    """The participant rates trial n as 50 + n mm, and goes round the values of any other scale."""

    log_type = SessionLog
    operator = None

    def __init__(
        self,
        monkeypatch,
        folder,
        protocol=None,
        driver="serial-byte",
        seed=1,
        script=None,
        rig=None,
        session=1,
        level_ma=None,
    ):
        self.protocol = protocol or short_protocol()
        self.schedule = make_schedule(self.protocol, seed, self.protocol.arms[0], session)
        self.level_ma = level_ma
        self.path, self.clock = folder / f"P{seed}.h5", VirtualClock()
        self.rig = rig or make_rig(driver, folder / "port")
        self.cable = Cable(monkeypatch, BOXES[self.rig.port.driver](), self.clock)
        self.box = self.cable.box
        numbers = [trial.number for trial in self.schedule.trials]
        scales = self.protocol.scales
        on_trials = {name: [going_round(scale, n) for n in numbers] for name, scale in scales.items()}
        after = [going_round(scales[asked.scale], n) for n, asked in enumerate(self.schedule.ratings)]
        people = SimulatedPeople(self.protocol, on_trials | {"size": [50 + n for n in numbers]}, seed, after)
        self.witness = Witness(people, script)

    def make_screen(self):
        return HeadlessScreen(self.clock, self.witness.respond)

    def run(self):
        """Start the session or, if it has a file, resume it."""
        with deferred_signals() as signals, patch.object(conducting, "SessionLog", self.log_type):
            console = Console(self.make_screen(), self.clock, signals, self.operator)
            if self.path.exists():
                conducting.carry_on(self.protocol, read_session(self.path), console, self.rig, durable=False)
            else:
                header = make_header(self.protocol, self.schedule, self.path.stem, self.level_ma)
                conducting.conduct(
                    self.protocol, self.schedule, console, self.rig, self.path, header, durable=False
                )
        return read_session(self.path)
