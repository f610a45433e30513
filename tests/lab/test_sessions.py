"""Whole sessions: the command, a PsychoPy window, real mouse and key events, and pyserial on a pty."""

import subprocess
import sys
import time
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from feargen.session_file import read_session
from tests.lab.bench import MARKERS, PROBE_LINE, SHOCK_LINE, feargen, rig_text, trigger_box
from tests.lab.desktop import SPEAKER, until
from tests.protocols.editing import SHORT, edited

pytestmark = pytest.mark.lab

# Long enough to click in on a busy machine.
RATING_S = 1.5
FULL = edited(SHORT, {"timing.size_rating_s": RATING_S, "timing.expectancy_rating_s": RATING_S})
THREE_SHOCKS = edited(
    FULL,
    dict.fromkeys(["practice", "generalization", "reacquisition"])
    | {"acquisition": {"cs_plus": 3, "shocks": 3, "probes": 2}},
)
SHOCK = MARKERS["shock"] | 1 << (SHOCK_LINE - 1)
PROBE = MARKERS["probe"] | 1 << (PROBE_LINE - 1)
ONSETS = {"CS+": MARKERS["cs_plus"], "CS-": MARKERS["cs_minus"], "TS": MARKERS["test_stimulus"]}


class People:
    """The operator at the keyboard and the participant at the mouse."""

    def __init__(self, desktop, command):
        self.desktop, self.command = desktop, command

    def press(self, topic, *keys):
        self.command.page(topic)
        self.desktop.keys(*keys, "Return")

    def click(self, topic, place=0, of=1):
        self.command.page(topic)
        self.desktop.button(place, of)

    def switch_on(self):
        self.press("output_off", *"off")
        self.press("output_on", *"on")

    def calibrate(self, pains):
        """Go up a step after each rating but the last, which is the target."""
        self.click("welcome")
        self.click("calibration")
        for step, pain in enumerate(pains, start=1):
            self.press("dial", 2 * step)
            self.click("ready", 0, of=2)
            self.command.page("pain")
            self.desktop.rate_pain(FULL.pain_scale, pain)
            self.desktop.button()
            self.click("next_level", 0, of=4 if pain < 8 else 3)

    def rate(self, wire, number, sizes, expectancies):
        until(lambda: len(wire.onsets_s) >= number, f"circle {number}")
        time.sleep(0.3)
        for size in sizes:
            self.desktop.rate(FULL.scales["size"].line, size)
        time.sleep(max(wire.onsets_s[number - 1] + RATING_S + 0.4 - time.perf_counter(), 0))
        for expectancy in expectancies:
            self.desktop.rate(FULL.expectancy_scale, expectancy)

    def switch_off(self):
        self.press("output_off", *"off")
        return self.command.finish()


def run_arguments(folder, protocol, rig):
    (folder / "protocol.toml").write_text(protocol.text, encoding="utf-8")
    (folder / "rig.toml").write_text(rig, encoding="utf-8")
    return (
        "run",
        folder / "protocol.toml",
        "--rig",
        folder / "rig.toml",
        "--participant",
        "P1",
        "--out",
        folder / "data",
    )


def pulses(wire):
    """The bytes that raised lines, each of which must have come from low lines and returned to them."""
    assert wire.sent[0] == wire.sent[-1] == 0
    assert not any(first and second for first, second in pairwise(wire.sent))
    return [byte for byte in wire.sent if byte]


def test_a_session_runs_from_calibration_to_the_trial_table(desktop, tmp_path):
    clicks = [([97], [1]), ([30, 55], [2, 9]), ([0], []), ([], [10]), ([200], [5]), ([51], [7]), ([82], [3])]
    pages = {1: "practice", 2: "acquisition", 6: "rest_over"}
    with (
        trigger_box() as wire,
        feargen(desktop.env, *run_arguments(tmp_path, FULL, rig_text(wire.address)), "--seed", 1) as command,
    ):
        people = People(desktop, command)
        command.page("output_off")
        desktop.xdotool("key", *"off", "keydown", "Return", "sleep", 1, "keyup", "Return", "key", "Return")
        command.page("output_on")
        assert not any(wire.sent)
        desktop.keys(*"on", "Return")
        people.calibrate([3, 8])
        for number, (sizes, expectancies) in enumerate(clicks, start=1):
            if number in pages:
                people.click(pages[number])
            people.rate(wire, number, sizes, expectancies)
        status, summary = people.switch_off()
    assert status == 0
    assert "2 of 2 sent" in summary

    session = read_session(tmp_path / "data" / "P1.h5")
    assert (session.ending, session.level_ma, session.mock_hardware) == ("completed", 4, False)
    assert session.calibration[["level_ma", "pain"]].tolist() == [(2, 3), (4, 8)]
    expected = [MARKERS["session_start"], SHOCK, SHOCK]
    for trial in session.schedule:
        events = {0: ONSETS[trial.role], 2 * RATING_S: SHOCK if trial.shock else MARKERS["circle_off"]}
        events |= {} if trial.probe_s is None else {trial.probe_s: PROBE}
        expected += [byte for _, byte in sorted(events.items())]
    assert pulses(wire) == expected

    table_path = tmp_path / "table" / "trials.csv"
    subprocess.run(
        [sys.executable, "-m", "feargen", "trials", tmp_path / "data", "--out", table_path], check=True
    )
    table = pd.read_csv(table_path)
    np.testing.assert_array_equal(table.perceived, [97, 55, 0, np.nan, 200, 51, 82])
    np.testing.assert_array_equal(table.expectancy, [1, 9, np.nan, 10, 5, 7, 3])
    assert table.shock.tolist() == [trial.shock for trial in session.schedule]


def test_escape_cancels_a_shock_and_resume_never_replays_its_trial(desktop, sound_env, tmp_path):
    env = sound_env | {"DISPLAY": desktop.display}
    with trigger_box() as wire:
        rig = rig_text(wire.address, f'source = "sound"\nspeaker = "{SPEAKER}"')
        arguments = run_arguments(tmp_path, THREE_SHOCKS, rig)
        with feargen(env, *arguments, "--seed", 1) as command:
            people = People(desktop, command)
            people.switch_on()
            people.calibrate([8])
            people.click("acquisition")
            people.rate(wire, 1, [60], [6])
            until(lambda: len(wire.onsets_s) == 2, "the second circle")
            desktop.keys("Escape")
            assert people.switch_off()[0] == 1
        assert pulses(wire).count(SHOCK) == 2
        with feargen(env, *arguments, "--resume") as command:
            people = People(desktop, command)
            people.press("resume", *"p1")
            people.switch_on()
            people.press("dial", 2)
            people.click("go_on", 0, of=2)
            people.rate(wire, 3, [70], [8])
            assert people.switch_off()[0] == 0
    session = read_session(tmp_path / "data" / "P1.h5")
    assert [run.ending for run in session.runs] == ["stopped", "completed"]
    assert session.trials["shock_outcome"].tolist() == ["sent", "not sent", "sent"]
    np.testing.assert_array_equal(session.trials["expectancy"], [6, np.nan, 8])
    assert (len(wire.onsets_s), pulses(wire).count(SHOCK)) == (3, 3)
    assert pulses(wire).count(MARKERS["probe"]) == (session.trials["probe_outcome"] == "sent").sum() > 0


def test_a_rehearsal_is_marked_on_the_screen_and_in_its_file(desktop, tmp_path):
    (tmp_path / "protocol.toml").write_text(THREE_SHOCKS.text, encoding="utf-8")
    with feargen(
        desktop.env,
        "dry-run",
        tmp_path / "protocol.toml",
        "--window",
        "--speed",
        4,
        "--out",
        tmp_path / "data",
    ) as command:
        people = People(desktop, command)
        people.switch_on()
        assert tuple(desktop.pixels()[5, 5]) == (240, 180, 60)
        people.calibrate([8])
        people.click("acquisition")
        assert people.switch_off()[0] == 0
    session = read_session(tmp_path / "data" / "rehearsal-1.h5")
    assert session.header.simulated and session.mock_hardware and session.finished
