"""`dry-run`, `run` and `rig`, with a headless screen in the window's place."""

import shutil
import sys
from datetime import date
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from feargen.analysis.simulation import simulate_people
from feargen.cli import command_line
from feargen.errors import FeargenError
from feargen.experiment import window
from feargen.experiment.preflight import find_problems
from feargen.experiment.screen import Halt, Showing
from feargen.hardware.rig_editing import update_rig
from feargen.hardware.rig_file import load_rig
from feargen.locks import sole_owner
from feargen.protocols import load_protocol
from feargen.session_file import read_session
from feargen.study import study_status, withdraw
from feargen.study.running import hold_participant
from feargen.workflows import dry_run as dry_runs
from feargen.workflows.dry_run import dry_run
from feargen.workflows.run import rehearse, run_session
from tests.experiment.bench import short_protocol, topic
from tests.hardware.emulators import make_rig, rig_text
from tests.protocols.editing import GRATINGS, SHORT, edited


def feargen(*arguments, typed=""):
    return CliRunner().invoke(command_line(), list(map(str, arguments)), input=typed, catch_exceptions=False)


def stop_at_trial_3(view, shown_s):
    return [Halt("stop", shown_s + 0.1)] if isinstance(view, Showing) and view.trial == 3 else None


def test_a_dry_run_stores_each_person_s_answers_and_truth(tmp_path):
    paths = dry_run("differential", 4, tmp_path, seed=5)
    for path, person in zip(paths, simulate_people(load_protocol("differential"), 4, 5), strict=True):
        session = read_session(path)
        header = session.header
        assert (header.simulated, session.mock_hardware, header.simulation_seed) == (True, True, 5)
        assert (header.truth, session.schedule) == (person.truth, person.sessions[0].schedule.trials)
        np.testing.assert_array_equal(session.trials["perceived"], person.sessions[0].on_trials["size"])
        np.testing.assert_array_equal(
            session.trials["expectancy"], person.sessions[0].on_trials["expectancy"]
        )
    with pytest.raises(FeargenError, match="nothing was overwritten"):
        dry_run("simple", 1, tmp_path)
    assert sorted(tmp_path.iterdir()) == paths


def test_an_interrupted_dry_run_leaves_no_file(tmp_path, monkeypatch):
    def play_then_interrupt(*arguments):
        play(*arguments)
        if len(list(tmp_path.iterdir())) == 2:
            raise KeyboardInterrupt

    play = dry_runs._play
    monkeypatch.setattr(dry_runs, "_play", play_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        dry_run(SHORT, 3, tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_dry_run_says_the_seed_that_it_drew(tmp_path):
    output = feargen("dry-run", SHORT, "--participants", 1, "--out", tmp_path).output
    assert f"(seed {read_session(next(tmp_path.iterdir())).header.simulation_seed})" in output


def test_participants_get_their_own_seed_and_alternate_arms(lab):
    first, second = lab.session("P1").header, lab.session("P2").header
    assert first.seed != second.seed
    assert (first.arm, second.arm, first.simulated) == ("small", "large", False)
    chosen = lab.session("P3", arm="large", seed=7).header
    assert (chosen.arm, chosen.seed) == ("large", 7)


def test_run_prints_a_summary_and_resumes_with_the_same_command(lab):
    command = (
        "run",
        SHORT,
        "--rig",
        lab.rig_path,
        "--participant",
        "P1",
        "--out",
        lab.out,
        "--stratum",
        "control",
    )
    lab.witness.script = stop_at_trial_3
    stopped = feargen(*command)
    assert (stopped.exit_code, "2 of 7 completed, 1 cut short" in stopped.output) == (1, True)
    resumed = feargen(*command, "--resume")
    assert (resumed.exit_code, "6 of 7 completed" in resumed.output, "Resumed after" in resumed.output) == (
        0,
        True,
        True,
    )


def test_an_existing_session_is_never_overwritten_or_wrongly_resumed(lab):
    lab.witness.script = stop_at_trial_3
    path = lab.session("Pa1", seed=1).path
    before = path.read_bytes()
    for options, message in [
        ({"participant": "pA1"}, "already used"),
        ({"participant": "P2", "resume": True}, "no session"),
        ({"resume": True, "protocol": edited(SHORT, {"shock.pulses": 2})}, "other settings .shock.pulses"),
        ({"resume": True, "seed": 2}, "seed 1"),
        ({"resume": True, "arm": "large"}, "arm small"),
    ]:
        with pytest.raises(FeargenError, match=message):
            lab.session(**{"participant": "Pa1"} | options)
    with hold_participant(lab.out, "pa1"), pytest.raises(FeargenError, match="is running"):
        lab.session("Pa1", resume=True)
    lab.rig_path.write_text(rig_text("mock"), encoding="utf-8")
    with pytest.raises(FeargenError, match="mock and real"):
        lab.session("Pa1", resume=True)
    assert path.read_bytes() == before


def test_a_session_resumes_after_a_typo_was_mended_with_the_words_that_it_began_with(lab):
    lab.witness.script = stop_at_trial_3
    lab.session()
    assert lab.session(protocol=edited(SHORT, {"texts.goodbye": "Mended."}), resume=True).finished
    assert lab.witness.views[-1][1].aside == short_protocol().texts.goodbye


def test_a_finished_session_is_not_resumed(lab):
    lab.session()
    with pytest.raises(FeargenError, match="no trial left"):
        lab.session(resume=True)


def test_a_failed_preflight_opens_no_port_and_uses_up_no_id(lab, monkeypatch):
    with sole_owner(lab.rig.port.address, ""), pytest.raises(FeargenError, match="in use by another"):
        lab.session()
    lab.size_px = (1024, 640)
    with pytest.raises(FeargenError, match=r"screen changed.*feargen rig screen"):
        lab.session()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1_000_000))
    with pytest.raises(FeargenError, match=r"is full.*Free at least"):
        lab.session()
    assert (len(lab.box.levels), study_status(lab.out)) == (1, [])


def test_a_window_that_does_not_fill_its_monitor_notices_a_new_resolution(lab):
    monitor = {"fullscreen": False, "monitor_width_px": 2560, "monitor_height_px": 1440}
    update_rig(lab.rig_path, "screen", monitor)
    lab.monitor_px = (1920, 1080)
    with pytest.raises(FeargenError, match="it has 1920 × 1080 pixels, and was calibrated with 2560 × 1440"):
        lab.session()


def test_escape_on_the_first_page_frees_the_slot(lab):
    lab.witness.script = lambda view, shown_s: [Halt("stop", shown_s + 1)]
    with pytest.raises(FeargenError, match="Nothing was written"):
        lab.session()
    assert study_status(lab.out) == []


def test_another_protocol_in_the_folder_draws_one_question(lab):
    other = edited(SHORT, {"shock.pulses": 2})
    for person, protocol in [("P1", SHORT), ("P2", SHORT), ("P3", other), ("P4", other)]:
        lab.session(person, protocol)
    (page,) = (view for _, view in lab.witness.views if topic(view) == "other_protocol")
    assert "short with other settings (shock.pulses)" in page.text


def test_a_running_session_cannot_be_withdrawn(lab):
    def script(view, shown_s):
        if isinstance(view, Showing) and view.trial == 2 and view.asks == "size":
            assert study_status(lab.out)[0].state == "running"
            with pytest.raises(FeargenError, match="is running"):
                withdraw(lab.out, "p1")

    lab.witness.script = script
    assert lab.session().ending == "completed"
    withdraw(lab.out, "p1")
    with pytest.raises(FeargenError, match="withdrew"):
        lab.session(resume=True)


def test_without_the_lab_extra_run_says_what_to_install(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "psychopy", None)
    with pytest.raises(FeargenError, match=r"Install feargen\[lab\]"):
        run_session("simple", "absent.toml", "P1", lab.out)


@pytest.mark.parametrize(
    ("sections", "changes", "fault", "blocking"),
    [
        ({"port": {"address": "/dev/absent-box"}}, {}, "no port", True),
        ({"port": {"address": "COM987"}}, {}, "no port", True),
        ({"port": {"driver": "mock"}}, {}, "mock", False),
        ({"screen": None}, {}, "not calibrated", True),
        ({"stimulator": {"ceiling_ma": 1}}, {}, "ceiling_ma", True),
        ({"stimulator": {"max_shocks": 31}}, {}, "32 shocks", True),
        ({"stimulator": {"min_gap_s": 3}}, {}, "min_gap_s", True),
        ({"stimulator": {"max_pulses": 1}}, {"shock.pulses": 2}, "max_pulses", True),
        ({}, {"shock.pulses": 2, "shock.pulse_period_ms": 11}, "needs 12 ms", True),
        ({"startle": {"level_db": None}}, {}, "not recorded", True),
        ({"startle": {"level_db": 109}}, {}, "109 dB", True),
        ({"startle": {"level_db": 95}}, {}, "95 dB", False),
        ({"startle": {"measured_on": date(2020, 1, 1)}}, {}, "a year ago", False),
        (
            {"startle": {"source": "sound", "speaker": "x", "measured_volume": 0.05}},
            {},
            "volume changed",
            True,
        ),
        ({"startle": {"source": "none"}}, {}, "has startle probes", False),
        ({"markers": {"stimuli": {"S11": 32}}}, {}, "S11", False),
    ],
)
def test_the_preflight_finds_each_problem(sections, changes, fault, blocking):
    (problem,) = find_problems(make_rig(**sections), edited(SHORT, changes) if changes else short_protocol())
    assert (fault in problem.fault, problem.blocking) == (True, blocking)


def test_a_rehearsal_without_shocks_has_no_page_about_a_stimulator(lab):
    lab.witness.script = lambda view, shown_s: (
        [Halt("stop", shown_s + 1)] if topic(view) == "welcome" else None
    )
    rehearse(GRATINGS, lab.out)
    assert lab.witness.topics == ["start", "welcome", "end"]


def test_a_rehearsal_with_shocks_says_that_the_room_has_no_stimulator(lab):
    lab.rig_path.write_text(rig_text(stimulator=None), encoding="utf-8")
    with pytest.raises(FeargenError, match=r"has no \[stimulator\]"):
        rehearse(SHORT, lab.out, rig=lab.rig_path)


def test_a_rehearsal_is_marked_and_never_opens_the_rig_s_port(lab):
    sessions = [rehearse(SHORT, lab.out, rig=lab.rig_path), rehearse(SHORT, lab.out, speed=5)]
    assert [session.path.name for session in sessions] == ["rehearsal-1.h5", "rehearsal-2.h5"]
    assert all(session.header.simulated and session.mock_hardware for session in sessions)
    assert [banner.split(":")[0] for banner in lab.banners] == ["Rehearsal"] * 2


def test_rig_lines_pulses_only_what_the_operator_agrees_to(lab):
    assert feargen("rig", "lines", lab.rig_path, typed="\n").exit_code == 1
    assert len(lab.box.levels) == 1
    assert "line 1 (SHOCK)" in feargen("rig", "lines", lab.rig_path, typed="y\n" * 17).output
    assert [bits for _, bits in lab.box.rising()] == [1, 2, 4, 8, 16, 32, 64, 128, 4, 8, 12, 16, 20, 24, 28]
    assert lab.box.level_at(lab.clock.now()) == 0


def test_rig_noise_triggers_only_the_generator_and_records_the_reading(lab):
    feargen("rig", "noise", lab.rig_path, typed="y\ny\nloud\n104,5\n")
    assert {bits for _, bits in lab.box.rising()} == {2}
    assert load_rig(lab.rig_path).startle.level_db == 104.5


def test_a_generator_s_loudness_does_not_vouch_for_a_speaker(lab):
    feargen("rig", "noise", lab.rig_path, typed="y\ny\n105\n")
    assert "is ready" in feargen("rig", "check", lab.rig_path).output
    update_rig(lab.rig_path, "startle", {"source": "sound", "speaker": "Headphones", "volume": 1.0})
    with pytest.raises(FeargenError, match="measured on another device, the noise generator"):
        lab.session()


def test_a_folder_that_takes_no_file_is_refused_and_a_good_one_is_left_clean(lab, tmp_path):
    (problem,) = find_problems(lab.rig, lab.protocol, lab.rig_path / "data")
    assert problem.fault.startswith("Nothing can be saved")
    before = sorted(tmp_path.iterdir())
    assert (find_problems(lab.rig, lab.protocol, lab.out), sorted(tmp_path.iterdir())) == ([], before)


def test_rig_screen_records_the_measurement(lab, monkeypatch):
    measured = {"width_px": 1920, "height_px": 1080, "px_per_mm": 3.25}
    monkeypatch.setattr(window, "calibrate_screen", lambda index, fullscreen: measured)
    feargen("rig", "screen", lab.rig_path, "--index", 1)
    screen = load_rig(lab.rig_path).screen
    assert (screen.index, screen.width_px, screen.px_per_mm, screen.calibrated_on) == (
        1,
        1920,
        3.25,
        date.today(),
    )


def test_rig_timing_runs_real_trials(lab):
    output = feargen("rig", "timing", lab.rig_path, "--trials", 4, typed="y\n").output
    assert ("4 of 4 sent" in output, "Shock after flip" in output) == (True, True)
    assert len(lab.box.edges(1)) == 4


def test_rig_list_names_the_drivers_on_a_computer_without_sound(lab, monkeypatch):
    def get_devices(interface):
        raise Exception("PTB-ERROR: PortAudio can't detect any supported sound device on this system.")

    psychtoolbox = SimpleNamespace(audio=SimpleNamespace(get_devices=get_devices))
    monkeypatch.setattr("feargen.hardware.sound._psychtoolbox", lambda: psychtoolbox)
    output = feargen("rig", "list").output
    assert ("serial-hex" in output, "No speaker was found" in output) == (True, True)
