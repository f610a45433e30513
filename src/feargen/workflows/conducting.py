"""Handing the engine its rig and its file. Real sessions, rehearsals and dry runs all come through here."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from feargen.experiment.console import Console
from feargen.experiment.engine import run_engine
from feargen.experiment.provenance import make_setup
from feargen.hardware.rig import open_rig
from feargen.hardware.rig_file import RigSettings
from feargen.protocols import Protocol, Schedule
from feargen.records import PlannedTrial
from feargen.session_file import DeferredLog, Header, Session, SessionLog, Setup


def conduct(
    protocol: Protocol,
    schedule: Schedule,
    console: Console,
    rig: RigSettings,
    path: Path,
    header: Header,
    *,
    durable: bool = True,
    deferred: bool = False,
) -> None:
    """Run a new session into `path`, which if `deferred` is written only at the end."""
    log_type = DeferredLog if deferred else SessionLog
    begin = partial(log_type.create, path, header, schedule.trials, ratings=schedule.ratings, durable=durable)
    _run(protocol, schedule.trials, console, rig, begin, schedule.session, None)


def carry_on(
    protocol: Protocol, earlier: Session, console: Console, rig: RigSettings, *, durable: bool = True
) -> None:
    """Run what is left of a session."""
    begin = partial(SessionLog.resume, earlier, durable=durable)
    _run(protocol, earlier.schedule, console, rig, begin, earlier.header.session, earlier)


def _run(
    protocol: Protocol,
    trials: Sequence[PlannedTrial],
    console: Console,
    settings: RigSettings,
    begin: Callable[[Setup, float], SessionLog],
    session: int,
    earlier: Session | None,
) -> None:
    clock, shocks = console.clock, protocol.uses_stimulator(session)
    shocks_before = earlier.shocks_possibly_sent if earlier and shocks else 0
    rig = open_rig(settings, clock, protocol.probe_s, shocks_before, shocks=shocks, sound=protocol.sound_file)

    def open_log() -> SessionLog:
        return begin(make_setup(settings, clock), clock.now())

    run_engine(protocol, trials, console, rig, open_log, earlier, has_stimulator=settings.has_stimulator)
