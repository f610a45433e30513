"""The one session engine. A dry run, a rehearsal and a real session differ only in what it is handed."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from pathlib import Path

from feargen.errors import FeargenError
from feargen.experiment.admission import before_beginning, confirm_person
from feargen.experiment.console import Console, Stopped
from feargen.experiment.dial import Dial
from feargen.experiment.procedure import Procedure
from feargen.experiment.screen import Choice, OperatorPage
from feargen.experiment.station import Station
from feargen.hardware.rig import Rig
from feargen.protocols import Protocol
from feargen.records import PlannedTrial
from feargen.session_file import Ending, FileLost, Session, SessionLog


class SessionFault(FeargenError):
    """The port, the disk, the window or a limit ended a session. The file at `path` is whole."""

    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message)
        self.path = path


def run_engine(
    protocol: Protocol,
    trials: Sequence[PlannedTrial],
    console: Console,
    rig: AbstractContextManager[Rig],
    open_log: Callable[[], SessionLog],
    earlier: Session | None,
    *,
    has_stimulator: bool,
) -> None:
    """Run a session, or what an `earlier` run left of it. Its file says how it ended.

    The rig is entered only after the operator has confirmed that the stimulator's output is off, and left
    only after they were asked to turn it off again. The log is opened once the rig is, so a busy port uses up
    no ID. A rig that `has_stimulator` gets the first of these questions even in a session without shocks.

    Raises
    ------
    SessionFault
        If the equipment ended the session.
    FeargenError
        If it did not begin.
    """
    with before_beginning():
        if earlier:
            confirm_person(console, earlier)
        if has_stimulator:
            _confirm_output_off(console, earlier)
    with ExitStack() as opened:
        station = Station(
            protocol, console, opened.enter_context(rig), opened.enter_context(closing(open_log()))
        )
        ending, detail = Ending.FAULT, ""
        try:
            _start(station)
            Procedure(station, trials, earlier).run()
            ending = Ending.COMPLETED
        except Stopped as stop:
            ending, detail = stop.ending, stop.detail
        except KeyboardInterrupt:
            ending, detail = Ending.INTERRUPTED, "SIGINT"
            raise
        except (FeargenError, OSError) as error:
            detail = str(error)
            message = f"The session ended early: {detail.rstrip('.')}."
            if isinstance(error, FileLost):
                message += (
                    " It was written again. If it or its folder was moved, put this newer file in place of "
                    "the moved one, and resume there. To erase a person's data, use: feargen study withdraw"
                )
            raise SessionFault(message, station.log.path) from error
        except Exception as error:
            detail = repr(error)
            raise
        finally:
            _wind_down(station, ending, detail)


def _confirm_output_off(console: Console, earlier: Session | None) -> None:
    text = "Check that the stimulator's output is OFF. "
    # A box that got half a message may put later triggers on unused lines, until it has lost its power.
    if earlier and earlier.ending in (Ending.FAULT, Ending.CRASHED):
        text += "Then unplug a USB trigger box and plug it in again, to reset it. "
    console.confirm(OperatorPage("output_off", f"{text}Then type “off”.", expected="off"))


def _start(station: Station) -> None:
    rig, console = station.rig, station.console
    station.show_progress()
    if station.uses_stimulator:
        _enable_output(station)
    else:
        text = "This session has no shocks. Leave any stimulator OFF, and start the recorder if there is one."
        console.ask(OperatorPage("start", text, (Choice("start", "Begin"),)))
    station.wait_for_devices(at_start=True)
    start_s = console.clock.now()
    rig.mark(rig.settings.markers.session_start, "session_start", start_s)
    station.log.add_event("start", start_s)
    station.has_started = True
    if station.uses_stimulator:
        station.note("range", detail=station.dial.switch)


def _enable_output(station: Station) -> None:
    rig, console = station.rig, station.console
    before = station.log.so_far().last_range
    station.dial = Dial.establish(console, rig.settings.stimulator.range_switch, before)
    request = (
        f"The trigger lines are low. {station.dial.check}Turn the dial to zero, set the pulse width to "
        f"{station.protocol.shock.pulse_width_ms:g} ms, and start the recorder.\n\n"
        "Then turn the stimulator's output ON, and type “on”."
    )
    console.confirm(OperatorPage("output_on", request, expected="on"))


def _wind_down(station: Station, ending: Ending, detail: str) -> None:
    """Record the ending, then ask the operator whatever came of that. Each pulse lowered its own lines."""
    texts = station.protocol.texts
    if ending == Ending.COMPLETED:
        farewell, news = texts.goodbye, "The session is complete"
    else:
        farewell, news = texts.stopped, f"The session has ended: {detail[:400].rstrip('.') or ending}"
    try:
        with suppress(OSError, FeargenError):
            station.rig.sound.stop()
            # A device may have gone during the last trial. Before the start, no recorder is expected yet.
            if ending != Ending.FAULT and station.has_started:
                station.has_lost_a_device()
        # With the disk gone the run reads as crashed, and its trials are safe either way.
        with suppress(OSError, FileLost):
            station.note(ending, detail=detail)
    finally:
        if station.uses_stimulator:
            topic, word = "output_off", "off"
            request = "Turn the stimulator's output OFF before you unplug or switch off anything. "
            request += "Then type “off”."
        else:
            topic, word, request = "end", "end", "Type “end” to close the window."
        station.console.insist(OperatorPage(topic, f"{news}.\n\n{request}", expected=word, aside=farewell))
