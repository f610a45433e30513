"""Time sessions on a real PsychoPy window, with pyserial writing to a pty and the operator's view on.

    python benchmarks/lab.py [--trials N] [--frames N]

The view's terminal is stopped, as by Ctrl-S, for the second half of each session. Needs Linux, the lab extra,
Xvfb, xdotool, PulseAudio and an idle machine. Xvfb draws in software and has no vertical sync: this measures
feargen's own delays, not a monitor's or a trigger box's. Exits 1 if a target is missed.
"""

import argparse
import io
import os
import sys
import tempfile
import termios
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from feargen.experiment.console import Console
from feargen.experiment.headless import HeadlessScreen, SimulatedPeople
from feargen.experiment.operator_view import OperatorView
from feargen.experiment.provenance import make_header
from feargen.experiment.screen import Fixation, Input, Screen, Showing, View
from feargen.experiment.terminal import Terminal
from feargen.experiment.window import open_window
from feargen.hardware.clock import RealClock
from feargen.hardware.rig_file import parse_rig
from feargen.protocols import Protocol, load_protocol, make_schedule, parse_protocol
from feargen.session_file import read_session
from feargen.workflows.conducting import conduct
from tests.lab.bench import SHOCK_LINE, rig_text, trigger_box
from tests.lab.desktop import HEIGHT, SPEAKER, UNIT, WIDTH, Desktop, null_sink, virtual_desktop
from tests.lab.remote import process_with
from tests.protocols.editing import GRATINGS, edited

STIMULUS_S = 0.4
BRISK = {"timing.stimulus_s": STIMULUS_S, "scales.expectancy.during_s": [0.1, STIMULUS_S]}


def circles(trials: int) -> Protocol:
    """Every trial has two scales and a shock, and every other has a probe."""
    half_s = STIMULUS_S / 2
    return edited(
        "simple",
        dict.fromkeys(["practice", "generalization", "reacquisition"])
        | {
            "acquisition": {"cs_plus": trials, "shocks": trials, "probes": trials // 2},
            "timing": {"size_rating_s": half_s, "expectancy_rating_s": half_s, "interval_s": [0.4, 0.5]},
            "probe.in_circle_s": [0.25, 0.3],
            "probe.in_interval_s": [0.1, 0.15],
            "calibration.most_shocks": 1,
        },
    )


def images(trials: int) -> Protocol:
    """Images of 1920 × 1080 with a rating by key, the cross alone, probes alone and unsignalled shocks."""
    few = max(trials // 10, 1)
    shocked = {"cs_plus": 6 * few, "reinforced": 6 * few, "blank": few, "probes": few, "rated": "unprobed"}
    phases = [
        {"kind": "habituation", "probes_alone": few},
        {"kind": "acquisition", **shocked},
        {"kind": "reinstatement", "unsignalled": 2 * few},
    ]
    changes = {"phase": phases, "arm": {"one": {"cs_plus": "R1"}}, "order.most_in_a_row": trials}
    changes |= {
        "timing.interval_s": [0.4, 0.5],
        "probe.in_stimulus_s": [0.2, 0.3],
        "calibration.most_shocks": 1,
    }
    text = edited("rings", BRISK | changes).text
    text = text.replace("R1 = 50.8\n", 'R1 = { image = "noise.bmp", value = 50.8 }\n')
    noise, stored = np.random.default_rng(1).integers(0, 256, (1080, 1920, 3), dtype=np.uint8), io.BytesIO()
    Image.fromarray(noise).save(stored, "BMP")
    dimension = '\n[dimension]\nname = "size"\nunit = "mm"\n'
    protocol = parse_protocol(text + dimension, "images.toml", {"noise.bmp": stored.getvalue()})
    assert protocol.files
    return protocol


def sounds(trials: int) -> Protocol:
    """A sound file in place of the shock, and a rating after the phase."""
    few = max(trials // 10, 2)
    phase = {"kind": "acquisition", "cs_plus": few, "reinforced": few, "rate_after": ["valence"]}
    unused = {"scales.arousal": None, "scales.contingency": None}
    return edited(GRATINGS, BRISK | unused | {"timing.interval_s": [1.5, 1.6], "phase": [phase]})


class WatchedScreen:
    """The real window with simulated answers, noting what is on disk as each trial comes and goes."""

    def __init__(
        self, window: Screen, answers: HeadlessScreen, path: Path, on_trial: Callable[[int], None]
    ) -> None:
        self._window, self._answers, self._path, self._on_trial = window, answers, path, on_trial
        self._process = psutil.Process()
        self.lead_s = window.lead_s
        self.disk: list[tuple[int, int]] = []

    @property
    def dropped_frames(self) -> int:
        return self._window.dropped_frames

    def show(self, view: View) -> float:
        in_trial = len(self.disk) % 2
        begins = not in_trial and isinstance(view, Showing) and not view.after_phase
        if begins:
            self._on_trial(view.trial)
        if begins or (in_trial and isinstance(view, Fixation)):
            self.disk.append((self._process.io_counters().write_bytes, self._path.stat().st_mtime_ns))
        self._answers.show(view)
        flip_s = self._window.show(view)
        if begins and view.trial == 1:
            self.first_flip_s = flip_s
        return flip_s

    def wait(self, until_s: float) -> Input | None:
        return self._answers.wait(-np.inf) or self._window.wait(until_s)

    def close(self) -> None:
        self._window.close()


def run_trials(protocol: Protocol, rig: str, terminal: str, path: Path) -> tuple[float, np.ndarray]:
    """Run a session. Returns its first onset on `perf_counter`, and the disk at each trial's ends."""
    settings, clock = parse_rig(rig, "the rig"), RealClock()
    schedule = make_schedule(protocol, 1, protocol.arms[0])
    answers = {name: [scale.maximum] * len(schedule.trials) for name, scale in protocol.scales.items()}
    people = SimulatedPeople(protocol, answers, seed=1, after=[5] * len(schedule.ratings))
    with os.fdopen(os.open(terminal, os.O_WRONLY | os.O_NOCTTY), "w", encoding="utf-8") as stream:

        def on_trial(number: int) -> None:
            if number == len(schedule.trials) // 2 + 1:
                termios.tcflow(stream, termios.TCOOFF)

        window = open_window(settings.screen, clock, protocol)
        screen = WatchedScreen(window, HeadlessScreen(clock, people.respond), path, on_trial)
        with closing(screen), closing(OperatorView(Terminal(stream), "benchmark")) as operator:
            header = make_header(protocol, schedule, "benchmark")
            conduct(protocol, schedule, Console(screen, clock, (), operator), settings, path, header)
            termios.tcflow(stream, termios.TCOON)
    return time.perf_counter() - clock.now() + screen.first_flip_s, np.array(screen.disk)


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


def time_session(protocol: Protocol, size_px: tuple[int, int], folder: Path) -> list[bool]:
    folder.mkdir()
    with (
        virtual_desktop(folder, *size_px) as desktop,
        null_sink(folder) as env,
        process_with(env | {"DISPLAY": desktop.display}) as pool,
        trigger_box() as wire,
        trigger_box() as terminal,
    ):
        rig = f'{rig_text(wire.address)}\n[sound]\nspeaker = "{SPEAKER}"\n'
        path = folder / "benchmark.h5"
        first_s, disk = pool.submit(run_trials, protocol, rig, terminal.address, path).result()
    rows = read_session(path).trials
    zero_s = first_s - rows["onset_s"][0]
    planned, sent = rows["shock_planned"].sum(), rows["shock_outcome"] == "sent"
    # Against the schedule itself, so that re-planning after a stall counts as drift.
    due_s = np.cumsum(STIMULUS_S + rows["interval_s"])
    # At the offset, since every kind of trial draws the same cross there.
    error_ms = (rows["offset_s"] - np.append(0, due_s[:-1])) * 1000
    quarter = max(len(rows) // 4, 1)
    drift_ms = np.median(error_ms[-quarter:]) - np.median(error_ms[:quarter])
    late_ms = (rows["onset_s"] - rows["planned_onset_s"])[rows["stimulus"] != ""] * 1000
    written = np.diff(disk, axis=0).any(axis=1)
    in_trials, in_intervals = written[::2], written[1::2]
    halves_s = rows["onset_s"][[0, len(rows) // 2, -1]]
    (live, stopped), _ = np.histogram([time_s - zero_s for _, time_s in terminal.arrivals], halves_s + 0.1)
    verdicts = [
        judge(sent.sum() == planned, f"{protocol.outcome}s sent: {sent.sum()} of {planned}"),
        judge(live > 0 == stopped, f"the view wrote {live} bytes, and {stopped} while it was blocked"),
        judge(
            in_intervals.all() and not in_trials.any(),
            f"disk writes: during {in_trials.sum()} of {len(in_trials)} trials (none), "
            f"and in {in_intervals.sum()} of {len(in_intervals)} intervals (all)",
        ),
    ]
    print(
        f"        onset after its due time: median {np.median(late_ms):.1f} ms, worst {late_ms.max():.1f} ms"
    )
    if protocol.outcome == "sound":
        error_ms = np.abs(rows["shock_time_s"] - rows["planned_offset_s"])[sent] * 1000
        print(f"        reported sound onset from its due time: worst {error_ms.max():.2f} ms")
        return verdicts
    # Arrival at the far end of the pty, stamped by this process and not by the session.
    arrivals_s = [time_s - zero_s for byte, time_s in wire.arrivals if byte >> (SHOCK_LINE - 1) & 1]
    latency_ms = (np.array(arrivals_s[1:]) - rows["offset_s"][sent]) * 1000
    median_ms, tail_ms = np.percentile(latency_ms, [50, 99])
    latency = f"median {median_ms:.2f} ms (at most 1), 99th percentile {tail_ms:.2f} ms (at most 5)"
    verdicts.append(judge(median_ms <= 1 and tail_ms <= 5, f"trigger after flip: {latency}"))
    drift = f"drift from first to last quarter of {due_s[-1]:.0f} s: {drift_ms:+.2f} ms"
    if size_px != (WIDTH, HEIGHT):
        # Drawn in software, a flip of so large a screen varies by more than the drift that is allowed.
        print(f"        {drift}")
        return verdicts
    return [*verdicts, judge(abs(drift_ms) <= 1, f"{drift} (at most 1)")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=100, help="in each session with shocks")
    parser.add_argument("--frames", type=int, default=300)
    options = parser.parse_args()
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        # The images need a screen that shows them unreduced above their scale.
        for design, size_px in (
            (circles, (WIDTH, HEIGHT)),
            (images, (2560, 1440)),
            (sounds, (WIDTH, HEIGHT)),
        ):
            print(design.__doc__)
            verdicts += time_session(design(options.trials), size_px, Path(folder, design.__name__))
        with virtual_desktop(folder) as desktop, process_with(desktop.env) as pool:
            costs = pool.submit(frame_costs_ms, desktop, options.frames).result()
    print("The cost of a frame.")
    for name, (ours, slider) in costs.items():
        text = f"{name}: {ours:.1f} ms, on visual.Slider {slider:.1f} ms, ratio {ours / slider:.2f}"
        verdicts.append(judge(ours <= slider / 2, f"{text} (at most 0.5)"))
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
