"""How punctual a rig is, from short trials with nobody connected."""

import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from feargen.errors import FeargenError
from feargen.experiment.console import Paused, Stopped
from feargen.experiment.preflight import require_lab_extra
from feargen.experiment.provenance import make_header, make_setup
from feargen.experiment.screen import Fixation
from feargen.experiment.station import Station
from feargen.experiment.summary import aligned, timing_rows
from feargen.experiment.trial import Trial
from feargen.hardware.rig import open_rig
from feargen.hardware.rig_file import load_rig
from feargen.protocols import Schedule, load_protocol, make_schedule, parse_protocol
from feargen.session_file import SessionLog, read_session
from feargen.workflows.rig_checks import NOBODY
from feargen.workflows.run import open_console

_MOST_TRIALS = 1000


def measure_timing(rig: Path | str, confirm: Callable[[str], None], trials: int = 30) -> str:
    """Run short trials, each with a shock trigger and a probe, and describe how punctual they were."""
    require_lab_extra()
    settings, protocol = load_rig(rig), load_protocol("simple")
    shocks = settings.has_stimulator
    most = settings.stimulator.max_shocks if shocks else _MOST_TRIALS
    if not 1 <= trials <= most:
        reason = ", the rig's stimulator.max_shocks" if shocks else ""
        raise FeargenError(f"Give 1 to {most} trials{reason}.")
    # One second in place of ten.
    protocol = parse_protocol(
        protocol.text.replace("_rating_s = 5.0", "_rating_s = 0.5").replace("[6.0, 9.0]", "[0.75, 0.75]"),
        "simple",
    )
    shocked = next(trial for trial in make_schedule(protocol, 0, protocol.arms[0]).trials if trial.shock)
    interval_s = max(0.5, settings.stimulator.min_gap_s)
    planned = tuple(
        replace(shocked, number=number, shock=shocks, probe_s=0.75, interval_s=interval_s)
        for number in range(1, trials + 1)
    )
    header = make_header(protocol, Schedule(0, protocol.arms[0], planned), "timing")
    confirm(f"{NOBODY} {trials} {'shock triggers and probes' if shocks else 'trials'} follow.")
    with (
        tempfile.TemporaryDirectory() as folder,
        open_console(settings, protocol, banner="Timing test: nobody may be connected") as console,
        open_rig(settings, console.clock, protocol.probe.duration_s) as devices,
    ):
        path, clock = Path(folder) / "timing.h5", console.clock
        with closing(
            SessionLog.create(path, header, planned, make_setup(settings, clock), clock.now())
        ) as log:
            station = Station(protocol, console, devices, log)
            devices.stimulator.level_ma = 0.0
            with suppress(Paused, Stopped):
                onset_s = console.screen.show(Fixation()) + 1
                for trial in planned:
                    onset_s = Trial(station, trial).run(onset_s)
        session = read_session(path)
    sent = {"Shock triggers": f"{(session.trials['pulses_sent'] > 0).sum()} of {trials} sent"}
    return aligned((sent if shocks else {}) | timing_rows(session))
