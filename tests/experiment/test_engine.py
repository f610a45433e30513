import math
import signal

import numpy as np
import pytest

from feargen.errors import FeargenError
from feargen.experiment.engine import SessionFault
from feargen.experiment.headless import HeadlessScreen
from feargen.experiment.screen import Break, Chosen, Fixation, Halt, Rated, Showing, Typed
from feargen.experiment.summary import summarize_session
from feargen.hardware.ports import mock
from feargen.protocols import load_protocol
from feargen.session_file import SessionLog
from tests.experiment.bench import Bench, topic
from tests.hardware.emulators import FakeRecorder, make_rig, rising_edges
from tests.protocols.editing import SHORT, edited


@pytest.fixture
def make(monkeypatch, tmp_path):
    return lambda **options: Bench(monkeypatch, tmp_path, **options)


def during(trial, asks, *inputs):
    """A script that gives inputs, as (type, value, seconds after the scale appears), in one trial."""

    def script(view, shown_s):
        if isinstance(view, Showing) and (view.trial, view.asks) == (trial, asks):
            return [kind(value, shown_s + after_s) for kind, value, after_s in inputs]
        return None

    return script


def first_shocked(bench):
    return next(trial.number for trial in bench.schedule.trials if trial.shock)


@pytest.mark.parametrize(
    ("name", "pulses", "shocks", "probes"), [("simple", 1, 46, 89), ("differential", 3, 38, 92)]
)
def test_the_mock_port_has_one_rising_edge_for_each_intended_pulse(
    make, monkeypatch, name, pulses, shocks, probes
):
    set_lines, port = mock.MockPort.set_lines, mock.MockPort()
    bench = make(protocol=edited(name, {"shock.pulses": pulses}), driver="mock")
    monkeypatch.setattr(mock.MockPort, "set_lines", lambda _, bits: set_lines(port, bits))
    session = bench.run()
    assert rising_edges(port, 1) == pulses * (shocks + len(session.calibration))
    assert rising_edges(port, 2) == probes
    assert port.levels[-1] == 0


def test_events_come_when_planned_with_their_markers_and_are_recorded(make):
    bench = make()
    session = bench.run()
    trials = session.trials
    expected = []
    for planned, circle in zip(bench.schedule.trials, bench.witness.circles, strict=True):
        assert circle.off_s - circle.on_s == pytest.approx(2.0)
        expected += [(circle.on_s, {"CS+": 8, "CS-": 12, "TS": 16}[planned.role])]
        expected += [(circle.off_s, 24 + 1 if planned.shock else 20)]
        expected += [] if planned.probe_s is None else [(circle.on_s + planned.probe_s, 28 + 2)]
    rising = bench.box.rising()
    assert [bits for _, bits in rising[: -len(expected)]] == [4] + [25] * len(session.calibration)
    np.testing.assert_allclose(rising[-len(expected) :], sorted(expected))
    shocked = trials[trials["shock_planned"]]
    assert (shocked["shock_time_s"] == shocked["offset_s"]).all()
    assert (trials["level_ma"] == session.level_ma).all()
    assert trials["perceived"].tolist() == list(range(51, 58))
    assert session.events["kind"].tolist() == ["start", "range", "level", "break", "continue", "completed"]


def test_the_port_is_low_before_the_output_is_enabled_and_open_until_it_is_disabled(make):
    states = []

    def script(view, shown_s):
        if topic(view) in ("output_off", "output_on"):
            states.append((view.topic, bench.cable.is_open, bench.box.level_at(shown_s)))

    bench = make(script=script)
    bench.run()
    assert states == [("output_off", False, 0xFF), ("output_on", True, 0), ("output_off", True, 0)]
    assert not bench.cable.is_open


def test_slow_flips_and_disks_do_not_add_up_and_the_disk_rests_during_circles(make):
    bench = make(protocol=load_protocol("simple"))
    writes_s = []

    class Screen(HeadlessScreen):
        lead_s = 1 / 120

        def show(self, view):
            bench.clock.sleep_until(math.floor(bench.clock.now() * 59.94 + 1) / 59.94)
            return super().show(view)

    class Log(SessionLog):
        def _record(self, *arguments):
            writes_s.append(bench.clock.now())
            bench.clock.sleep_until(bench.clock.now() + 0.03)
            super()._record(*arguments)

    bench.make_screen, bench.log_type = lambda: Screen(bench.clock, bench.witness.respond), Log
    trials = bench.run().trials
    for block in (trials[trials["block"] == number] for number in np.unique(trials["block"])):
        ideal_s = block["planned_onset_s"][0] + np.cumsum([0, *(10 + block["interval_s"][:-1])])
        assert np.abs(block["onset_s"] - ideal_s).max() < 0.009
    assert len(writes_s) > 2 * len(trials)
    assert not any(c.on_s - 0.03 < time_s <= c.off_s for c in bench.witness.circles for time_s in writes_s)


def test_the_last_click_counts_zero_is_a_rating_and_no_click_is_missing(make):
    corrected, untouched = during(2, "size", (Rated, 90, 0.3), (Rated, 0, 0.9)), during(2, "expectancy")
    row = make(script=lambda *shown: corrected(*shown) or untouched(*shown)).run().trials[1]
    assert (row["perceived"], row["perceived_rt_s"]) == (0, pytest.approx(0.9))
    assert np.isnan([row["expectancy"], row["expectancy_rt_s"]]).all()


def test_a_stop_ends_the_trial_at_once_and_a_resume_does_not_replay_it(make):
    bench = make()
    number = first_shocked(bench)
    bench.witness.script = during(number, "expectancy", (Halt, "stop", 0.99))
    stopped = bench.run()
    circle, row = bench.witness.circles[-1], stopped.trials[number - 1]
    assert circle.off_s - circle.on_s == pytest.approx(1.99)
    assert (stopped.ending, row["status"], row["shock_outcome"]) == ("stopped", "aborted", "not sent")
    assert "--resume" in summarize_session(stopped)

    bench.witness.views.clear()
    resumed = bench.run()
    assert bench.witness.topics[:5] == ["resume", "output_off", "output_on", "dial", "go_on"]
    assert [circle.trial for circle in bench.witness.circles] == list(range(1, 8))
    assert len(bench.box.edges(1)) == len(resumed.calibration) + 1
    assert resumed.trials[:number].tobytes() == stopped.trials[:number].tobytes()
    assert [run.ending for run in resumed.runs] == ["stopped", "completed"]
    assert (np.diff(resumed.trials["onset_s"]) > 0).all()


def test_a_stop_during_the_last_flip_still_cancels_the_shock(make):
    def script(view, shown_s):
        ends_shocked_trial = isinstance(view, Fixation) and len(bench.witness.circles) == first_shocked(bench)
        return [Halt("stop", shown_s)] if ends_shocked_trial else None

    bench = make(script=script)
    session = bench.run()
    assert session.trials[first_shocked(bench) - 1][["status", "shock_outcome"]].item() == (
        "completed",
        "not sent",
    )
    assert len(bench.box.edges(1)) == len(session.calibration)


def test_in_a_pause_the_level_can_be_lowered_but_not_raised(make):
    pause, typed = during(2, "size", (Halt, "pause", 0.1)), iter(["39", "1,5", "1.5"])

    def script(view, shown_s):
        if topic(view) == "paused":
            return [Chosen("lower", shown_s + 1)]
        if topic(view) == "dial" and "paused" in bench.witness.topics:
            return [Typed(next(typed), shown_s + 1)]
        return pause(view, shown_s)

    bench = make(script=script)
    session = bench.run()
    assert session.trials["status"].tolist() == ["completed", "aborted", *["completed"] * 5]
    assert session.trials["level_ma"][2:].tolist() == [1.5] * 5
    assert session.level_ma == 1.5 < session.trials["level_ma"][0]


def test_a_pause_in_a_break_neither_shortens_nor_restarts_it(make):
    def script(view, shown_s):
        is_first = isinstance(view, Break) and "paused" not in bench.witness.topics
        return [Halt("pause", shown_s + 20)] if is_first else None

    bench = make(protocol=edited(SHORT, {"generalization.break_s": 180}), script=script)
    bench.run()
    began_s = next(shown_s for shown_s, view in bench.witness.views if isinstance(view, Break))
    ended_s = next(shown_s for shown_s, view in bench.witness.views if topic(view) == "rest_over")
    assert "paused" in bench.witness.topics
    assert ended_s - began_s == pytest.approx(180)


def test_enter_or_escape_cannot_skip_the_last_request(make):
    def script(view, shown_s):
        if topic(view) == "output_off" and bench.witness.circles:
            return [Chosen("done", shown_s + 1), Halt("stop", shown_s + 2), Typed("off", shown_s + 50)]
        return None

    bench = make(script=script)
    bench.run()
    assert bench.box.levels[-1][0] >= bench.witness.views[-1][0] + 50


def test_a_half_sent_shock_is_not_completed_while_the_output_is_on(make):
    def hang_in_the_shock(data):
        if not hung_s and not (bench.witness.circles and data == b"mh\x19\x00"):
            return bench.cable.deliver(data)
        if len(hung_s) == 2:
            return bench.cable.deliver(data)
        bench.cable.deliver(b"" if hung_s else data[:3])
        hung_s.append(bench.clock.now())
        bench.clock.sleep_until(bench.clock.now() + 0.06)
        raise OSError("Write timeout")

    bench, hung_s = make(driver="cedrus-xid"), []
    bench.cable.trouble = hang_in_the_shock
    with pytest.raises(SessionFault):
        bench.run()
    asked_s = bench.witness.views[-1][0]
    assert not [time_s for time_s in bench.box.edges(1) if hung_s[0] <= time_s <= asked_s]
    assert (bench.witness.topics[-1], bench.box.level_at(math.inf)) == ("output_off", 0)


def test_a_second_ctrl_c_leaves_the_request_in_the_terminal(make, capsys):
    def script(view, shown_s):
        if isinstance(view, Showing) or (topic(view) == "output_off" and bench.witness.circles):
            signal.raise_signal(signal.SIGINT)

    bench = make(script=script)
    bench.run()
    assert "output OFF" in capsys.readouterr().err


def test_after_sigterm_the_session_ends_without_an_operator(make, capsys):
    def script(view, shown_s):
        if isinstance(view, Showing):
            signal.raise_signal(signal.SIGTERM)
        return [] if bench.witness.circles else None

    bench = make(script=script)
    assert bench.run().runs[0].detail == "SIGTERM"
    assert bench.witness.topics[-1] == "output_off"
    assert "output OFF" in capsys.readouterr().err


def test_when_the_screen_dies_the_request_goes_to_the_terminal(make, capsys):
    def script(view, shown_s):
        if bench.witness.circles:
            raise RuntimeError("the graphics driver was reset")

    bench = make(script=script)
    with pytest.raises(RuntimeError, match="graphics"):
        bench.run()
    assert "output OFF" in capsys.readouterr().err


def test_a_limit_holds_across_a_resume(make, tmp_path):
    bench = make()
    bench.witness.script = during(first_shocked(bench) + 1, "size", (Halt, "stop", 0.1))
    so_far = bench.run().shocks_possibly_sent
    bench.rig = make_rig("serial-byte", tmp_path / "port", stimulator={"max_shocks": so_far})
    with pytest.raises(SessionFault, match="max_shocks"):
        bench.run()
    assert len(bench.box.edges(1)) == so_far


def test_escape_at_the_first_question_opens_and_writes_nothing(make):
    bench = make(script=lambda view, shown_s: [Halt("stop", shown_s + 1)])
    with pytest.raises(FeargenError, match="Nothing was written"):
        bench.run()
    assert (bench.path.exists(), bench.box.levels) == (False, [(-1.0, 0xFF)])


def test_lsl_markers_wait_for_a_recorder_and_name_every_event(make, monkeypatch, tmp_path):
    def script(view, shown_s):
        recorder.present |= topic(view) == "device_lost"

    pushed, recorder = [], FakeRecorder(monkeypatch)
    recorder.present = False
    monkeypatch.setattr("feargen.hardware.lsl.MarkerStream.push", lambda _, *marker: pushed.append(marker))
    bench = make(rig=make_rig("serial-byte", tmp_path / "port", lsl={"source_id": "lab"}), script=script)
    assert "lost" not in bench.run().events["kind"]
    assert bench.witness.topics[:3] == ["output_off", "output_on", "device_lost"]
    assert pushed[0][0] == "session_start"
    assert ("circle_on,1,CS+,S1", bench.witness.circles[0].on_s) in pushed
    assert [time_s for text, time_s in pushed if text == "shock"] == bench.box.edges(1)
    assert [time_s for text, time_s in pushed if text == "probe"] == bench.box.edges(2)


def test_the_summary_counts_what_went_wrong(make):
    def script(view, shown_s):
        if isinstance(view, Showing) and view.asks == "expectancy":
            if view.trial == first_shocked(bench):
                bench.clock.sleep_until(shown_s + 1.5)
            return [] if view.trial > 5 else None
        return None

    bench = make(script=script)
    summary = summarize_session(bench.run().path)
    for text in (
        "7 of 7 completed",
        "0 of size, 2 of expectancy",
        "1 of 2 sent, 1 not sent",
        "worst 500.00 ms",
    ):
        assert text in summary
    assert summary.count("Check:") == 3
