"""Time a session on a real PsychoPy window, with pyserial writing to a pty.

    python benchmarks/lab.py [--trials N] [--frames N]

Needs Linux, the lab extra, Xvfb and xdotool, and an idle machine. Xvfb draws in software and has no vertical
sync: this measures feargen's own delays, not a monitor's or a trigger box's. Exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from feargen.experiment.console import Console
from feargen.experiment.engine import run_engine
from feargen.experiment.headless import HeadlessScreen, SimulatedPeople
from feargen.experiment.provenance import make_header, make_setup
from feargen.experiment.screen import Fixation, Input, Screen, Showing, View
from feargen.experiment.window import open_window
from feargen.hardware.clock import RealClock
from feargen.hardware.rig import open_rig
from feargen.hardware.rig_file import parse_rig
from feargen.protocols import Protocol, load_protocol, make_schedule
from feargen.session_file import SessionLog, read_session
from tests.lab.bench import SHOCK_LINE, rig_text, trigger_box
from tests.lab.desktop import UNIT, Desktop, virtual_desktop
from tests.lab.remote import process_with
from tests.protocols.editing import edited


class WatchedScreen:
    """The real window with simulated answers, noting what is on disk as each circle comes and goes."""

    def __init__(self, window: Screen, answers: HeadlessScreen, path: Path) -> None:
        self._window, self._answers, self._path = window, answers, path
        self._process = psutil.Process()
        self.lead_s = window.lead_s
        self.disk: list[tuple[int, int]] = []

    @property
    def dropped_frames(self) -> int:
        return self._window.dropped_frames

    def show(self, view: View) -> float:
        circle_shown = len(self.disk) % 2
        if isinstance(view, Fixation if circle_shown else Showing):
            self.disk.append((self._process.io_counters().write_bytes, self._path.stat().st_mtime_ns))
        self._answers.show(view)
        return self._window.show(view)

    def wait(self, until_s: float) -> Input | None:
        return self._answers.wait(-np.inf) or self._window.wait(until_s)

    def close(self) -> None:
        self._window.close()


def brisk_protocol(trials: int) -> Protocol:
    """Every trial is shocked, and every other has a probe."""
    return edited(
        "simple",
        dict.fromkeys(["practice", "generalization", "reacquisition"])
        | {
            "acquisition": {"cs_plus": trials, "shocks": trials, "probes": trials // 2},
            "timing": {"size_rating_s": 0.25, "expectancy_rating_s": 0.25, "interval_s": [0.5, 0.6]},
            "probe.in_circle_s": [0.3, 0.4],
            "probe.in_interval_s": [0.1, 0.15],
            "calibration.most_shocks": 1,
        },
    )


def run_trials(address: str, trials: int, path: Path) -> tuple[float, np.ndarray]:
    """Run a session. Returns its time 0 on `perf_counter`, and the disk's state at each circle's ends."""
    protocol, settings, clock = brisk_protocol(trials), parse_rig(rig_text(address), "the rig"), RealClock()
    schedule = make_schedule(protocol, 1, protocol.arms[0])
    people = SimulatedPeople(protocol, {"size": [97] * trials, "expectancy": [5] * trials}, seed=1)
    header = make_header(protocol, schedule, "benchmark")
    window = open_window(settings.screen, clock, protocol)
    with closing(WatchedScreen(window, HeadlessScreen(clock, people.respond), path)) as screen:
        run_engine(
            protocol,
            schedule.trials,
            Console(screen, clock),
            open_rig(settings, clock, protocol.probe.duration_s),
            lambda: SessionLog.create(path, header, schedule.trials, make_setup(settings, clock), now_s=0),
        )
    return time.perf_counter() - clock.now(), np.array(screen.disk)


def frame_costs_ms(desktop: Desktop, frames: int) -> dict[str, tuple[float, float]]:
    """For each scale, the median cost of drawing and flipping our frame and one built on `visual.Slider`."""
    from psychopy import visual

    protocol, settings = load_protocol("simple"), parse_rig(rig_text("unused"), "the rig").screen
    costs = {}
    with closing(open_window(settings, RealClock(), protocol)) as screen:
        window = screen.surface.window
        for name, scale in (
            ("size", protocol.scales["size"].line),
            ("expectancy", protocol.expectancy_scale),
        ):
            screen.show(Showing("S7", scale, 1, name))
            desktop.rate(scale, 5)
            while screen.wait(np.inf) is None:
                pass
            slider = visual.Slider(
                window,
                ticks=scale.ticks(),
                labels=[f"{tick} {scale.unit}" for tick in scale.ticks()],
                startValue=5,
                granularity=1,
                pos=(0, -39 * UNIT),
                size=(96 * UNIT, 1.5 * UNIT),
                labelHeight=2.3 * UNIT,
            )
            parts = [
                visual.Circle(
                    window,
                    96.54 * settings.px_per_mm / 2,
                    128,
                    lineWidth=3,
                    lineColor="white",
                    fillColor=None,
                ),
                visual.TextStim(window, scale.question, pos=(0, -30 * UNIT), height=3 * UNIT),
                slider,
            ]
            # In turns, so that both meet the same machine.
            times_s = np.empty((frames, 3))
            for row in times_s:
                row[0] = time.perf_counter()
                screen.player.pacer.flip()
                row[1] = time.perf_counter()
                for part in parts:
                    part.draw()
                window.flip()
                row[2] = time.perf_counter()
            costs[name] = tuple(np.median(np.diff(times_s), axis=0) * 1000)
    return costs


def judge(met: bool, text: str) -> bool:
    print(f"{'met   ' if met else 'MISSED'}  {text}")
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--frames", type=int, default=300)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        virtual_desktop(folder) as desktop,
        process_with(desktop.env) as pool,
        trigger_box() as wire,
    ):
        path = Path(folder, "benchmark.h5")
        zero_s, disk = pool.submit(run_trials, wire.address, options.trials, path).result()
        rows = read_session(path).trials
        costs = pool.submit(frame_costs_ms, desktop, options.frames).result()

    # Arrival at the far end of the pty, stamped by this process and not by the session.
    arrivals_s = [time_s - zero_s for byte, time_s in wire.arrivals if byte >> (SHOCK_LINE - 1) & 1]
    sent = rows["shock_outcome"] == "sent"
    latency_ms = (np.array(arrivals_s[1:]) - rows["offset_s"][sent]) * 1000
    median_ms, tail_ms = np.percentile(latency_ms, [50, 99])
    # Against the schedule itself, so that re-planning after a stall counts as drift.
    due_s = np.cumsum(brisk_protocol(options.trials).timing.stimulus_s + rows["interval_s"])
    error_ms = (rows["onset_s"] - np.append(0, due_s[:-1])) * 1000
    quarter = max(len(rows) // 4, 1)
    drift_ms = np.median(error_ms[-quarter:]) - np.median(error_ms[:quarter])
    written = np.diff(disk, axis=0).any(axis=1)
    in_circles, in_intervals = written[::2], written[1::2]

    verdicts = [
        judge(sent.all(), f"shocks sent: {sent.sum()} of {len(rows)}"),
        judge(
            median_ms <= 1 and tail_ms <= 5,
            f"trigger after flip: median {median_ms:.2f} ms (at most 1), 99th percentile {tail_ms:.2f} ms "
            f"(at most 5), worst {latency_ms.max():.2f} ms",
        ),
        judge(
            abs(drift_ms) <= 1,
            f"drift from first to last quarter of {due_s[-1]:.0f} s: {drift_ms:+.2f} ms (at most 1)",
        ),
        judge(
            in_intervals.all() and not in_circles.any(),
            f"disk writes: during {in_circles.sum()} of {len(in_circles)} circles (none), "
            f"and in {in_intervals.sum()} of {len(in_intervals)} intervals (all)",
        ),
        *(
            judge(
                ours <= slider / 2,
                f"{name} frame: {ours:.1f} ms, on visual.Slider {slider:.1f} ms, "
                f"ratio {ours / slider:.2f} (at most 0.5)",
            )
            for name, (ours, slider) in costs.items()
        ),
    ]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
