"""The other designs, shortened, in a real window with real clicks and keys."""

import time
from datetime import date

import numpy as np
import pytest

from feargen.session_file import read_session
from tests.experiment import shortened
from tests.lab.bench import feargen, rig_text, trigger_box
from tests.lab.desktop import HEIGHT, SPEAKER, UNIT, WIDTH, until
from tests.lab.test_sessions import PROBE, SHOCK, People, pulses, run_arguments

pytestmark = pytest.mark.lab

# Long enough to answer in on a busy machine.
STIMULUS_S = 2.5


def answer_each(desktop, answer, values):
    """Wait for a scale, answer it, and wait until it has gone."""

    def shows_scale():
        screen = desktop.screenshot()
        return screen.getpixel((WIDTH // 2 + 30, round(89 * UNIT))) != screen.getpixel((0, HEIGHT - 1))

    for value in values:
        until(shows_scale, "a scale", every_s=0.15)
        time.sleep(0.3)
        answer(value)
        until(lambda: not shows_scale(), "the scale to go", every_s=0.15)


def test_rings_need_no_mouse(desktop, tmp_path):
    def choose(command, topic, *arrows):
        command.page(topic)
        desktop.keys(*arrows, "space")

    with trigger_box() as wire:
        rig = rig_text(wire.address).replace("level_db = 105", "level_db = 102")
        arguments = run_arguments(tmp_path, shortened.rings(STIMULUS_S), rig)
        with feargen(desktop.env, *arguments, "--seed", 1) as command:
            people = People(desktop, command)
            people.switch_on()
            choose(command, "welcome", "Right")
            choose(command, "calibration", "Right")
            people.press("dial", 2)
            choose(command, "ready", "Left")
            choose(command, "pain", *["Right"] * 4)
            choose(command, "next_level", "Left")
            answer_each(desktop, desktop.keys, [1, 3, 2, 1])
            assert people.switch_off()[0] == 0
    trials = read_session(tmp_path / "data" / "P1.h5").trials
    np.testing.assert_array_equal(trials["expectancy"], [np.nan, 1, 3, np.nan, 2, 1])
    assert (pulses(wire).count(SHOCK), pulses(wire).count(PROBE), len(wire.onsets_s)) == (3, 2, 4)


def test_extinction_goes_on_at_the_same_level_on_the_second_day(desktop, tmp_path):
    protocol = shortened.extinction(STIMULUS_S)

    def expect(value):
        desktop.rate(protocol.expectancy_scale, value)

    with trigger_box() as wire:
        rig = rig_text(wire.address).replace("level_db = 105", "level_db = 100")
        arguments = run_arguments(tmp_path, protocol, rig)
        with feargen(desktop.env, *arguments) as command:
            people = People(desktop, command)
            people.switch_on()
            people.calibrate([8])
            answer_each(desktop, expect, [4, 9, 7])
            assert people.switch_off()[0] == 0
        with feargen(desktop.env, *arguments) as command:
            people = People(desktop, command)
            people.press("next_session", *"P1")
            people.switch_on()
            people.click("welcome")
            people.press("dial", 2)
            people.click("go_on", 0, of=2)
            answer_each(desktop, expect, [6, 2])
            answer_each(desktop, lambda value: desktop.rate(protocol.scales["fear"].line, value), [8])
            assert people.switch_off()[0] == 0
    first, second = (read_session(tmp_path / "data" / name) for name in ("P1.h5", "P1.session2.h5"))
    assert first.trials["expectancy"].tolist() == [4, 9, 7]
    np.testing.assert_array_equal(second.trials["expectancy"], [6, np.nan, np.nan, 2])
    assert (second.ratings["rating"].tolist(), second.level_ma, len(second.calibration)) == ([8], 2, 0)
    assert pulses(wire).count(SHOCK) == first.shock_pulses.sent + second.shock_pulses.sent == 4


def test_images_and_a_sound_need_no_stimulator(desktop, sound_env, tmp_path):
    protocol = shortened.gratings(STIMULUS_S)
    for name, content in protocol.files.items():
        (tmp_path / name).write_bytes(content)
    rig = f"""format_version = 1
port = {{ driver = "none" }}
startle = {{ source = "none" }}
screen = {{ width_px = {WIDTH}, height_px = {HEIGHT}, px_per_mm = 3.616 }}
sound = {{ speaker = "{SPEAKER}", level_db = 90, measured_on = {date.today()} }}
"""
    with feargen(
        sound_env | {"DISPLAY": desktop.display}, *run_arguments(tmp_path, protocol, rig)
    ) as command:
        people = People(desktop, command)
        people.press("start")
        people.click("welcome")
        answer_each(desktop, lambda value: desktop.rate(protocol.expectancy_scale, value), [0, 50, 100])
        answer_each(desktop, lambda value: desktop.rate(protocol.scales["valence"].line, value), [2, 9])
        people.press("end", *"end")
        assert command.finish()[0] == 0
    session = read_session(tmp_path / "data" / "P1.h5")
    assert (session.trials["expectancy"].tolist(), session.ratings["rating"].tolist()) == (
        [0, 50, 100],
        [2, 9],
    )
    assert "sent" in session.trials["shock_outcome"]
