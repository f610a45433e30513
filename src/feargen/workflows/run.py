"""Sessions with a person at the screen: real ones, and rehearsals."""

import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path

from feargen.errors import FeargenError
from feargen.experiment import window
from feargen.experiment.admission import before_beginning, confirm_next_session, confirm_protocol
from feargen.experiment.console import Console
from feargen.experiment.operator_view import OperatorView
from feargen.experiment.preflight import check_window, enforce, find_problems, require_lab_extra
from feargen.experiment.provenance import make_header
from feargen.experiment.signals import deferred_signals
from feargen.experiment.terminal import Terminal
from feargen.hardware.clock import RealClock
from feargen.hardware.rig_file import NO_STIMULATOR, OperatorSettings, RigSettings, load_rig, mock_rig
from feargen.protocols import Protocol, load_protocol, make_schedule, parse_protocol
from feargen.protocols.schedule import check_session_number
from feargen.session_file import (
    Header,
    Session,
    check_participant_id,
    find_sessions,
    make_session_folder,
    named_participant,
    read_session,
    session_path,
)
from feargen.study.arms import reserved_arm
from feargen.study.ledger import read_ledger
from feargen.study.running import hold_participant
from feargen.study.screening import try_sessions
from feargen.study.sequence import Request, carried_level_ma
from feargen.workflows.conducting import carry_on, conduct

_FASTEST = 50


def run_session(
    protocol: Protocol | str | Path,
    rig: Path | str,
    participant: str,
    out: Path | str,
    *,
    resume: bool = False,
    session: int | None = None,
    arm: str | None = None,
    stratum: str | None = None,
    seed: int | None = None,
) -> Session:
    """Run one participant in the lab, from the preflight to the last trial.

    Parameters
    ----------
    protocol
        The name of a built-in protocol, a TOML file or a loaded protocol.
    rig
        The rig file.
    participant
        An ID, in any letter case, that has a session of the protocol still to come.
    out
        The study's folder. The session is saved there as ``ID.h5``, and a second as ``ID.session2.h5``.
    resume
        Continue this participant's unfinished session, on the schedule in its file. No trial that was begun
        is repeated.
    session
        Which of the protocol's sessions. By default the person's next, or with `resume` their latest.
    arm, stratum
        Without `arm`, the next one that balances the study within `stratum` is taken. A later session keeps
        both.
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
    if session is not None:
        check_session_number(protocol, session)
    read_ledger(out).refuse_withdrawn(participant)
    request = Request(out, protocol, participant, session, arm, stratum, seed, mock=settings.port.box.mock)
    if resume:
        request.path_to_resume()  # Without a folder, the person could not be held.
        with hold_participant(out, participant):
            return _resume(protocol, request.session_to_resume(), settings, rig)
    # Refuse before the folder is made. Once the person is held, the answer can no longer change.
    request.sessions_before()
    enforce(find_problems(settings, protocol, out), rig)
    with hold_participant(make_session_folder(out), participant), ExitStack() as reserved:
        if before := request.sessions_before():
            participant, arm = before[0].header.participant, before[0].header.arm
        else:
            arm = reserved.enter_context(reserved_arm(out, protocol, participant, stratum, arm))
        schedule = make_schedule(protocol, _drawn(seed), arm, len(before) + 1)
        header = make_header(protocol, schedule, participant, carried_level_ma(protocol, before))
        header = replace(header, earlier_range=before[-1].last_range if before else None)
        path = session_path(out, participant, schedule.session)
        others, _ = try_sessions(find_sessions(out))
        with open_console(settings, protocol, banner=_mock_banner(settings), header=header) as console:
            with before_beginning():
                confirm_protocol(console, protocol, others)
                if before:
                    confirm_next_session(console, before[-1])
            conduct(protocol, schedule, console, settings, path, header)
        return read_session(path)


def _resume(protocol: Protocol, earlier: Session, settings: RigSettings, rig: Path | str) -> Session:
    header, path = earlier.header, earlier.path
    # The wording may have been mended since, and the file must hold what this person read.
    protocol = parse_protocol(header.protocol_text, str(path), protocol.files)
    enforce(find_problems(settings, protocol, path.parent), rig)
    with open_console(settings, protocol, banner=_mock_banner(settings), header=header) as console:
        carry_on(protocol, earlier, console, settings)
    return read_session(path)


def rehearse(
    protocol: Protocol | str | Path,
    out: Path | str,
    *,
    rig: Path | str | None = None,
    speed: float = 1.0,
    seed: int | None = None,
    arm: str | None = None,
    session: int = 1,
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
    seed, arm, session
        Of the schedule. By default a seed is drawn and the arm is the protocol's first.
    """
    require_lab_extra()
    if not 1 <= speed <= _FASTEST:
        raise FeargenError(f"A rehearsal's speed is from 1 to {_FASTEST}, not {speed:g}.")
    protocol = load_protocol(protocol)
    settings = _rehearsal_rig(protocol, rig)
    blocking = [problem for problem in find_problems(settings, protocol) if problem.blocking]
    enforce(blocking, rig or "of a rehearsal")
    schedule = make_schedule(protocol, _drawn(seed), protocol.arms[0] if arm is None else arm, session)
    names = (f"rehearsal-{number}" for number in count(1))
    path = session_path(out, next(name for name in names if not any(Path(out).glob(f"{name}.*"))), session)
    # In place of the level that a real person would bring from an earlier session.
    carries = protocol.uses_stimulator(session) and not protocol.calibrates(session)
    level_ma = protocol.calibration.start_ma if carries else None
    header = replace(make_header(protocol, schedule, named_participant(path), level_ma), simulated=True)
    banner = "Rehearsal: no shock or noise is delivered"
    if speed > 1:
        banner += f", at {speed:g} times the speed"
    with open_console(
        settings, protocol, banner=banner, header=header, speed=speed, true_to_size=rig is not None
    ) as console:
        make_session_folder(out)
        conduct(protocol, schedule, console, settings, path, header)
    return read_session(path)


def _rehearsal_rig(protocol: Protocol, rig: Path | str | None) -> RigSettings:
    """The mock rig, with what people see of the room that `rig` describes."""
    mock = mock_rig()
    if rig is None:
        stimulator = mock.stimulator if protocol.outcome == "shock" else NO_STIMULATOR
        return mock.model_copy(update={"stimulator": stimulator, "operator": OperatorSettings(view="shared")})
    lab = load_rig(rig)
    panel = lab.stimulator.model_dump(include={"ceiling_ma", "range_switch"})
    stimulator = mock.stimulator.model_copy(update=panel) if lab.has_stimulator else NO_STIMULATOR
    room = {"screen": lab.screen, "operator": lab.operator, "lettering": lab.lettering}
    return mock.model_copy(update=room | {"stimulator": stimulator})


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
            title = f"Participant {header.label}: protocol {header.protocol_name}, arm {header.arm}"
            operator = OperatorView(Terminal(sys.stderr), f"{title}\n{banner}".strip())
            opened.callback(operator.close)
        yield Console(screen, clock, signals, operator)


def _mock_banner(rig: RigSettings) -> str:
    return "Mock hardware: no shock is delivered" if rig.port.box.mock else ""


def _drawn(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else seed
