"""Seeded faults at any step of a session, judged from the emulated lines and from what the screen showed."""

import math
import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from feargen.experiment.summary import summarize_session
from feargen.records import rating_column
from tests.experiment.bench import going_round, topic
from tests.experiment.faulty_bench import DESIGNS, FAULTS, RIGS, FaultyBench

SCENARIOS_FOR_EACH_FAULT = 50


def check_edges(bench, session):
    """Every edge belongs to a shock that was due at that moment, and the file does not deny any."""
    timing, shock = bench.protocol.timing, bench.protocol.shock
    edges = bench.box.edges(1)
    train_s = (shock.pulses - 1) * shock.pulse_period_ms / 1000

    def take(start_s, latest_s):
        taken = [time_s for time_s in edges if start_s - 1e-9 <= time_s <= latest_s + train_s + 1e-9]
        assert len(taken) <= shock.pulses
        assert not taken or taken[0] <= latest_s + 1e-9
        for time_s in taken:
            edges.remove(time_s)
        return len(taken)

    def agree(row, pulses):
        assert (
            pulses > 0 if row["shock_outcome"] == "sent" else row["shock_outcome"] == "unknown" or not pulses
        )
        assert 0 <= pulses - row["pulses_sent"] <= row["pulses_unknown"]

    for start_s, end_s in bench.quiet:
        assert not [time_s for time_s in edges if start_s < time_s < end_s]
    for circle in bench.witness.circles:
        row = session.trials[circle.trial - 1]
        ran_its_time = circle.off_s - circle.on_s >= timing.stimulus_s - 0.1
        due = row["shock_planned"] and ran_its_time
        agree(row, take(circle.off_s, circle.on_s + timing.stimulus_s + 0.1) if due else 0)
    consents = [
        shown_s for (_, asked), (shown_s, _) in pairwise(bench.witness.views) if topic(asked) == "ready"
    ]
    in_calibration = sum(take(shown_s + 1.0, shown_s + 1.1) > 0 for shown_s in consents)
    outcomes = Counter(session.calibration["shock_outcome"])
    assert outcomes["sent"] <= in_calibration <= outcomes["sent"] + outcomes["unknown"]
    assert in_calibration <= bench.protocol.calibration.most_shocks
    assert edges == []


def check_sounds(bench, session):
    """No shock comes, and each sound that is heard was due then, was not stopped, and is not denied."""
    heard = list(bench.speaker.heard)
    for circle in bench.witness.circles:
        due_s = circle.on_s + bench.protocol.timing.stimulus_s
        played = [time_s for time_s in heard if abs(time_s - due_s) <= 0.1]
        allowed = {"sent": [1], "unknown": [0, 1]}.get(session.trials["shock_outcome"][circle.trial - 1], [0])
        assert len(played) in allowed
        heard = [time_s for time_s in heard if time_s not in played]
    assert heard == bench.box.edges(1) == []
    if bench.fault in ("escape", "pause", "ctrl-c", "sigterm"):
        assert not [
            s for s in bench.speaker.heard for start_s, end_s in bench.quiet if start_s + 1e-6 < s < end_s
        ]


def check_totals(bench, session):
    """The summary's counts are those on the wire, apart from what it calls unknown."""
    probes = bench.speaker.heard if bench.rig.startle.source == "sound" else bench.box.edges(2)
    counts = {"Shock pulses in all": len(bench.box.edges(1)), "Probes": len(probes)}
    if bench.protocol.outcome == "sound":
        counts = {"Sounds": len(bench.speaker.heard)}
    summary = summarize_session(session)
    for row, count in counts.items():
        sent, unknown = re.search(rf"{row} +(\d+) (?:.*, (\d+) unknown)?", summary).groups("0")
        assert int(sent) <= count <= int(sent) + int(unknown)


def check_losses(bench, session):
    """A lost device is in the file and the summary, and at most one more trial began without it."""
    device = bench.fault.removeprefix("lost ")
    ended_s = next(s for s, view in bench.witness.views[2:] if topic(view) in ("output_off", "end"))
    if bench.struck_in_time and bench.struck_s < ended_s:
        noticed_s = next((s for s, view in bench.witness.views if topic(view) == "device_lost"), math.inf)
        assert sum(bench.struck_s < circle.on_s < noticed_s for circle in bench.witness.circles) <= 1
        if bench.witness.topics[2] != "device_lost":
            assert ("lost", device) in session.events[["kind", "detail"]].tolist()
            assert f"{device} (1×)" in summarize_session(session)


def check_trials(bench, session):
    """No trial came twice, and only the trial that the fault struck can lack its ratings."""
    shown, scales = [circle.trial for circle in bench.witness.circles], bench.protocol.scales
    assert shown == sorted(set(shown))
    assert session.finished and session.schedule == bench.schedule.trials
    completed = session.trials[session.trials["status"] == "completed"]
    assert len(completed) >= len(session.trials) - (bench.fault != "stall")
    assert set(completed["number"]) <= set(shown)
    for row in completed:
        # A stall can take the time of a trial's last scale.
        for name in session.schedule[row["number"] - 1].ratings[: -1 if bench.fault == "stall" else None]:
            given = 50 + row["number"] if name == "size" else going_round(scales[name], row["number"])
            assert row[rating_column(name)] == given
    after = [going_round(scales[asked.scale], n) for n, asked in enumerate(bench.schedule.ratings)]
    np.testing.assert_array_equal(session.ratings["rating"], after)
    for circle, row in ((circle, session.trials[circle.trial - 1]) for circle in bench.witness.circles):
        if row["status"] != "completed":
            # It was cut short, or the fault came in the instant between its offset and its record.
            assert bench.struck_s <= circle.off_s + 0.1


# Windows lets nobody delete a file that is open.
@pytest.mark.parametrize(
    "fault", [pytest.param(name, marks=[pytest.mark.linux] * (name == "deleted file")) for name in FAULTS]
)
def test_no_fault_gives_a_stray_late_or_repeated_shock_or_loses_a_trial(tmp_path, fault):
    struck = seed = 0
    while struck < SCENARIOS_FOR_EACH_FAULT:
        seed += 1
        assert seed < 2 * SCENARIOS_FOR_EACH_FAULT, "too many faults came after the session's end"
        with pytest.MonkeyPatch.context() as monkeypatch:
            design = list(DESIGNS)[seed % len(DESIGNS)]
            bench = FaultyBench(monkeypatch, tmp_path, fault, design, seed)
            try:
                session = bench.play()
                (check_sounds if bench.protocol.outcome == "sound" else check_edges)(bench, session)
                check_trials(bench, session)
                check_totals(bench, session)
                if fault in RIGS:
                    check_losses(bench, session)
                if fault == "blocked view":
                    assert [run.ending for run in session.runs] == ["completed"]
            except AssertionError as error:
                error.add_note(f"{fault}, {design}, seed {seed}, driver {bench.rig.port.driver}")
                raise
            struck += bench.struck_in_time
