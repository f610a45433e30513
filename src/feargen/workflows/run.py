"""Sessions with a person at the screen: real ones, and rehearsals."""

import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from feargen.errors import FeargenError
from feargen.experiment import window
from feargen.experiment.admission import before_beginning, confirm_protocol
from feargen.experiment.console import Console
from feargen.experiment.engine import run_engine
from feargen.experiment.operator_view import OperatorView
from feargen.experiment.preflight import check_window, enforce, find_problems, require_lab_extra
from feargen.experiment.provenance import make_header, make_setup
from feargen.experiment.signals import deferred_signals
from feargen.experiment.terminal import Terminal
from feargen.hardware.clock import RealClock
from feargen.hardware.rig import open_rig
from feargen.hardware.rig_file import OperatorSettings, RigSettings, load_rig, mock_rig
from feargen.protocols import Protocol, load_protocol, make_schedule, parse_protocol
from feargen.records import PlannedTrial
from feargen.session_file import (
    Header,
    Session,
    SessionLog,
    check_participant_id,
    find_sessions,
    make_session_folder,
    new_session_path,
    read_session,
    session_path,
)
from feargen.study.arms import reserved_arm
from feargen.study.ledger import read_ledger
from feargen.study.running import hold_participant
from feargen.study.screening import try_sessions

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
    if resume:
        return _resume(protocol, settings, rig, session_path(out, participant), participant, arm, seed)
    new_session_path(out, participant)
    enforce(find_problems(settings, protocol, out), rig)
    with (
        hold_participant(make_session_folder(out), participant),
        reserved_arm(out, protocol, participant, stratum, arm) as arm,
    ):
        path = new_session_path(out, participant)
        schedule = make_schedule(protocol, _drawn(seed), arm)
        header = make_header(protocol, schedule, participant)
        others, _ = try_sessions(find_sessions(out))
        with open_console(settings, protocol, banner=_mock_banner(settings), header=header) as console:
            with before_beginning():
                confirm_protocol(console, protocol, others)
            _conduct(protocol, schedule.trials, console, settings, path, header)
        return read_session(path)


def _resume(
    protocol: Protocol,
    settings: RigSettings,
    rig: Path | str,
    path: Path,
    participant: str,
    arm: str | None,
    seed: int | None,
) -> Session:
    read_ledger(path.parent).refuse_withdrawn(participant)
    if not path.exists():
        raise FeargenError(
            f"There is no session {path} to resume. Check the ID and --out, or leave out --resume."
        )
    with hold_participant(path.parent, participant):
        earlier = _resumable(path, protocol, settings, arm, seed)
        # The wording may have been mended since, and the file must hold what this person read.
        protocol = parse_protocol(earlier.header.protocol_text, str(path))
        enforce(find_problems(settings, protocol, path.parent), rig)
        with open_console(
            settings, protocol, banner=_mock_banner(settings), header=earlier.header
        ) as console:
            _conduct(protocol, earlier.schedule, console, settings, path, earlier)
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
        A rig file whose screen, operator's view, fonts, dial and ceiling to use. Its port and speaker are
        never opened. Without one, a window shows both people's pages, and circles are not true to size.
    speed
        How many times faster than life, from 1 to 50.
    seed, arm
        Of the schedule. By default a seed is drawn and the arm is the protocol's first.
    """
    require_lab_extra()
    if not 1 <= speed <= _FASTEST:
        raise FeargenError(f"A rehearsal's speed is from 1 to {_FASTEST}, not {speed:g}.")
    protocol, settings = load_protocol(protocol), mock_rig()
    if rig is None:
        settings = settings.model_copy(update={"operator": OperatorSettings(view="shared")})
    else:
        lab = load_rig(rig)
        panel = lab.stimulator.model_dump(include={"ceiling_ma", "range_switch"})
        room = {"screen": lab.screen, "operator": lab.operator, "lettering": lab.lettering}
        settings = settings.model_copy(
            update=room | {"stimulator": settings.stimulator.model_copy(update=panel)}
        )
    enforce(
        [problem for problem in find_problems(settings, protocol) if problem.blocking],
        rig or "of a rehearsal",
    )
    schedule = make_schedule(protocol, _drawn(seed), protocol.arms[0] if arm is None else arm)
    paths = (session_path(out, f"rehearsal-{number}") for number in count(1))
    path = next(path for path in paths if not path.exists())
    header = replace(make_header(protocol, schedule, path.stem), simulated=True)
    banner = "Rehearsal: no shock or noise is delivered" + (
        f", at {speed:g} times the speed" if speed > 1 else ""
    )
    with open_console(
        settings, protocol, banner=banner, header=header, speed=speed, true_to_size=rig is not None
    ) as console:
        make_session_folder(out)
        _conduct(protocol, schedule.trials, console, settings, path, header)
    return read_session(path)


@contextmanager
def open_console(
    rig: RigSettings,
    protocol: Protocol,
    *,
    banner: str = "",
    header: Header | None = None,
    speed: float = 1.0,
    true_to_size: bool = True,
) -> Iterator[Console]:
    """The rig's window, if it is still as it was calibrated, and with a `header` the operator's view."""
    if rig.screen is None:
        raise FeargenError("The screen is not calibrated. Measure it with: feargen rig screen FILE")
    clock = RealClock(speed)
    with ExitStack() as opened:
        signals = opened.enter_context(deferred_signals())
        screen = window.open_window(
            rig.screen,
            clock,
            protocol,
            banner=banner,
            operator_view=rig.operator.view,
            fonts=rig.lettering.fonts,
        )
        opened.callback(screen.close)
        if true_to_size:
            check_window(screen.size_px, screen.monitor_px, rig.screen)
        operator = None
        if header:
            title = f"Participant {header.participant}: protocol {header.protocol_name}, arm {header.arm}"
            operator = OperatorView(Terminal(sys.stderr), f"{title}\n{banner}".strip())
            opened.callback(operator.close)
        yield Console(screen, clock, signals, operator)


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


def _mock_banner(rig: RigSettings) -> str:
    return "Mock hardware: no shock is delivered" if rig.port.box.mock else ""


def _drawn(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else seed
