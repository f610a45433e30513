"""Sessions with a person at the screen: real ones, and rehearsals."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from feargen.errors import FeargenError
from feargen.experiment import window
from feargen.experiment.console import Console
from feargen.experiment.engine import run_engine
from feargen.experiment.preflight import check_window, enforce, find_problems, require_lab_extra
from feargen.experiment.provenance import make_header, make_setup
from feargen.experiment.signals import deferred_signals
from feargen.hardware.clock import RealClock
from feargen.hardware.rig import open_rig
from feargen.hardware.rig_file import RigSettings, load_rig, mock_rig
from feargen.locks import sole_owner
from feargen.protocols import Protocol, load_protocol, make_schedule, parse_protocol
from feargen.records import PlannedTrial
from feargen.session_file import (
    Header,
    Session,
    SessionLog,
    check_participant_id,
    make_session_folder,
    new_session_path,
    read_session,
    session_path,
)
from feargen.study import assign_arm

_FASTEST = 50


def run_session(
    protocol: Protocol | str | Path,
    rig: Path | str,
    participant: str,
    out: Path | str,
    *,
    resume: bool = False,
    arm: str | None = None,
    stratum: str | None = None,
    seed: int | None = None,
) -> Session:
    """Run one participant in the lab, from the preflight to the last trial.

    Parameters
    ----------
    protocol
        ``"simple"``, ``"differential"``, a TOML file or a loaded protocol.
    rig
        The rig file.
    participant
        An ID that `out` does not hold yet, in any letter case.
    out
        The study's folder. The session is saved there as ``ID.h5``.
    resume
        Continue this participant's unfinished session, on the schedule in its file. No trial that was begun
        is repeated.
    arm, stratum
        Without `arm`, the next one that balances the study within `stratum` is taken.
    seed
        Of the schedule. Without one, one is drawn; the file records it.

    Returns
    -------
    Session
        The file's contents, also after a stop or a signal: see its `ending`.

    Raises
    ------
    FeargenError
        If the preflight fails, or the equipment ends the session.
    """
    require_lab_extra()
    check_participant_id(participant)
    protocol, settings, out = load_protocol(protocol), load_rig(rig), Path(out)
    refusal = f"Another feargen is running {participant} in {out}. End that one first."
    with sole_owner(session_path(out, participant).resolve(), refusal):
        path = session_path(out, participant) if resume else new_session_path(out, participant)
        earlier = _resumable(path, protocol, settings, arm, seed) if resume else None
        if earlier:
            # The wording may have been mended since, and the file must hold what this person read.
            protocol = parse_protocol(earlier.header.protocol_text, str(path))
        enforce(find_problems(settings, protocol, out), rig)
        banner = "Mock hardware: no shock is delivered" if settings.port.box.mock else ""
        with open_console(settings, protocol, banner=banner) as console:
            if earlier:
                _conduct(protocol, earlier.schedule, console, settings, path, earlier)
            else:
                arm = assign_arm(make_session_folder(out), protocol, participant, stratum, arm=arm)
                schedule = make_schedule(protocol, _drawn(seed), arm)
                header = make_header(protocol, schedule, participant)
                _conduct(protocol, schedule.trials, console, settings, path, header)
        return read_session(path)


def rehearse(
    protocol: Protocol | str | Path,
    out: Path | str,
    *,
    rig: Path | str | None = None,
    speed: float = 1.0,
    seed: int | None = None,
    arm: str | None = None,
) -> Session:
    """Go through a session yourself, on the real screen with mock hardware.

    The file, ``rehearsal-N.h5`` in `out`, is marked as simulated.

    Parameters
    ----------
    rig
        A rig file whose screen and ceiling to use. Its port and speaker are never opened. Without one the
        rehearsal is in a window, and circles are not true to size.
    speed
        How many times faster than life, from 1 to 50.
    seed, arm
        Of the schedule. By default a seed is drawn and the arm is the protocol's first.
    """
    require_lab_extra()
    if not 1 <= speed <= _FASTEST:
        raise FeargenError(f"A rehearsal's speed is from 1 to {_FASTEST}, not {speed:g}.")
    protocol, settings = load_protocol(protocol), mock_rig()
    if rig is not None:
        lab = load_rig(rig)
        stimulator = settings.stimulator.model_copy(update={"ceiling_ma": lab.stimulator.ceiling_ma})
        settings = settings.model_copy(update={"screen": lab.screen, "stimulator": stimulator})
        enforce([problem for problem in find_problems(settings, protocol) if problem.blocking], rig)
    schedule = make_schedule(protocol, _drawn(seed), protocol.arms[0] if arm is None else arm)
    paths = (session_path(out, f"rehearsal-{number}") for number in count(1))
    path = next(path for path in paths if not path.exists())
    header = replace(make_header(protocol, schedule, path.stem), simulated=True)
    banner = "Rehearsal: no shock or noise is delivered" + (
        f", at {speed:g} times the speed" if speed > 1 else ""
    )
    with open_console(
        settings, protocol, banner=banner, speed=speed, true_to_size=rig is not None
    ) as console:
        make_session_folder(out)
        _conduct(protocol, schedule.trials, console, settings, path, header)
    return read_session(path)


@contextmanager
def open_console(
    rig: RigSettings, protocol: Protocol, *, banner: str = "", speed: float = 1.0, true_to_size: bool = True
) -> Iterator[Console]:
    """The rig's window, if it is still as it was calibrated."""
    if rig.screen is None:
        raise FeargenError("The screen is not calibrated. Measure it with: feargen rig screen FILE")
    clock = RealClock(speed)
    with (
        deferred_signals() as signals,
        closing(window.open_window(rig.screen, clock, protocol, banner=banner)) as screen,
    ):
        if true_to_size:
            check_window(screen.size_px, rig.screen)
        yield Console(screen, clock, signals)


def _conduct(
    protocol: Protocol,
    trials: Sequence[PlannedTrial],
    console: Console,
    settings: RigSettings,
    path: Path,
    start: Header | Session,
) -> None:
    clock = console.clock
    earlier = start if isinstance(start, Session) else None
    begin = (
        partial(SessionLog.resume, start)
        if isinstance(start, Session)
        else partial(SessionLog.create, path, start, trials)
    )
    rig = open_rig(settings, clock, protocol.probe.duration_s, earlier.shocks_possibly_sent if earlier else 0)
    run_engine(
        protocol, trials, console, rig, lambda: begin(make_setup(settings, clock), clock.now()), earlier
    )


def _resumable(
    path: Path, protocol: Protocol, rig: RigSettings, arm: str | None, seed: int | None
) -> Session:
    if not path.exists():
        raise FeargenError(
            f"There is no session {path} to resume. Check the ID and --out, or leave out --resume."
        )
    session = read_session(path)
    header = session.header
    if header.participant.lower() != path.stem.lower():
        problem = f"it is the session of {header.participant}. Give the file its name back"
    elif header.simulated:
        problem = "it is simulated. Start a new session under another ID"
    elif session.finished:
        problem = "it has no trial left. Nothing was changed"
    elif header.protocol_fingerprint != protocol.fingerprint:
        problem = f"it began with other settings. Give the protocol {header.protocol_name} as it was then"
    elif session.mock_hardware != rig.port.box.mock:
        problem = "mock and real hardware cannot share a session. Give the rig file that it began with"
    elif arm not in (None, header.arm) or seed not in (None, header.seed):
        problem = f"it has arm {header.arm} and seed {header.seed}. Leave out --arm and --seed"
    else:
        return session
    raise FeargenError(f"{path} cannot be resumed: {problem}.")


def _drawn(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else seed
