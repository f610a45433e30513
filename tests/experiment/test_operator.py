"""What the operator is shown and asked, and what comes of it."""

import io
import os
import re
import threading
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from feargen.errors import FeargenError
from feargen.experiment.engine import SessionFault
from feargen.experiment.operator_view import OperatorView
from feargen.experiment.provenance import make_setup
from feargen.experiment.screen import Chosen, Fixation, Halt, Keyboard, OperatorPage, Rated, Showing, Typed
from feargen.experiment.summary import summarize_session
from feargen.experiment.terminal import Terminal
from feargen.protocols import load_protocol
from feargen.session_file import read_session
from feargen.study.sequence import carried_level_ma
from tests.experiment import bench as bench_module
from tests.experiment.bench import Bench, topic
from tests.experiment.test_engine import during, first_shocked
from tests.hardware.emulators import FakeRecorder, FakeSpeaker, make_rig
from tests.protocols.editing import SHORT, edited


@pytest.fixture
def make(monkeypatch, tmp_path):
    def make(protocol=None, script=None, **rig):
        settings = make_rig("serial-byte", tmp_path / "port", **rig)
        return Bench(monkeypatch, tmp_path, protocol, script=script, rig=settings)

    return make


def answering(otherwise=None, **answers):
    """A script with answers by topic: text is typed, a number is rated, and anything else is an input."""

    def script(view, shown_s):
        if not answers.get(topic(view)):
            return otherwise and otherwise(view, shown_s)
        answer, time_s = answers[topic(view)].pop(0), shown_s + 1
        if isinstance(answer, int):
            return [Rated(answer, time_s), Chosen("proceed", time_s)]
        return [Typed(answer, time_s) if isinstance(answer, str) else replace(answer, time_s=time_s)]

    return script


def pages(bench, name):
    return [view.text for _, view in bench.witness.views if topic(view) == name]


ESCAPE = Halt("stop", 0)
STOP_AT_3 = during(3, "size", (Halt, "stop", 0.1))


class Screenfuls(list):
    """A terminal that keeps all that it is given."""

    def show(self, sections):
        self.append("\n".join(sections))


def test_the_view_follows_the_session(make):
    def script(view, shown_s):
        if isinstance(view, Showing) and view.asks == "size":
            seen[view.trial] = shown[-1]
            return {2: [], 4: [Keyboard(False, shown_s)]}.get(view.trial)
        return None

    seen, shown = {}, Screenfuls()
    bench = make(edited(SHORT, {"generalization.break_s": 180}), answering(script, pain=[3, 8]))
    bench.operator = OperatorView(shown, "Participant P1")
    bench.run()
    for text in (
        "Participant P1",
        "2 of 7 completed; next acquisition; about 4 min left",
        "4 mA, rated 8",
        "box: cannot",
    ):
        assert text in seen[3]
    assert "0 of size" in seen[2] and "1 of size, 0 of expectancy; the last on trial 2" in seen[3]
    assert "KEYBOARD" not in seen[4] and "ANOTHER WINDOW HAS THE KEYBOARD" in seen[5]
    assert re.search(r"pulses in all +4 sent\n +Probes +2 of 2 sent.*output OFF", shown[-1], re.DOTALL)
    assert re.match(r"Participant P1\nTrials: 7 of 7.* Level: 4 mA", bench.witness.views[-1][1].status)
    assert any("Set the dial to 4 mA" in text for text in shown)


def test_a_blocked_terminal_keeps_nobody_waiting_and_then_catches_up():
    reading, writing = os.pipe()
    with os.fdopen(reading, encoding="utf-8") as pipe, os.fdopen(writing, "w", encoding="utf-8") as stream:
        terminal = Terminal(stream)
        terminal.show(["x" * 1_000_000])
        assert pipe.read(1) == "x"
        for trial in range(1000):
            terminal.show([f"trial {trial}"])
        assert [pipe.readline() for _ in range(3)][1:] == ["\n", "trial 999\n"]
        terminal.close()


def test_a_terminal_that_has_gone_raises_nothing(monkeypatch):
    failures, stream = [], io.StringIO()
    monkeypatch.setattr(threading, "excepthook", failures.append)
    terminal = Terminal(stream)
    stream.close()
    terminal.show(["trial 1"])
    terminal.close()
    assert failures == []


def test_no_key_or_word_passes_two_safety_pages(make):
    bench = make(script=answering(output_off=["on", "OFF"], output_on=["off", "off", ESCAPE]))
    assert bench.run().ending == "stopped"
    assert bench.witness.topics == [*["output_off"] * 2, *["output_on"] * 3, "output_off"]
    assert not any(view.choices for _, view in bench.witness.views if isinstance(view, OperatorPage))
    assert bench.box.rising() == []


def test_a_resume_says_whose_session_it_is_and_takes_no_other_id(make):
    bench = make(script=STOP_AT_3)
    before = bench.run().path.read_bytes()
    bench.witness.script = answering(resume=["P2", ESCAPE])
    with pytest.raises(FeargenError, match="Nothing was written"):
        bench.run()
    for text in (
        "session of P1",
        f"{datetime.now():%b %Y}",
        "2 of 7 completed, 1 cut short",
        "the operator stopped it",
    ):
        assert text in pages(bench, "resume")[0]
    assert (bench.witness.topics[-1], bench.path.read_bytes()) == ("resume", before)


def test_a_choice_to_stop_is_asked_about_until_the_participant_takes_part_again(make):
    bench = make(script=answering(STOP_AT_3, ready=[Chosen("stop", 0)], output_on=["on", ESCAPE]))
    assert [bench.run().ending for _ in range(4)] == ["declined", "stopped", "stopped", "completed"]
    assert "THE PARTICIPANT CHOSE TO STOP" in pages(bench, "resume")[0]
    assert "STOP. On a later attempt, the operator stopped it" in pages(bench, "resume")[1]
    assert len(pages(bench, "declined")) == 2


def test_after_a_long_gap_no_earlier_level_is_offered_even_if_the_new_calibration_is_cut_short(
    make, monkeypatch
):
    yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
    bench = make(script=answering(STOP_AT_3, pain=[2, 4, 6, 8, 5, ESCAPE, 6, 8]))
    with monkeypatch.context() as past:
        past.setattr(
            "feargen.workflows.conducting.make_setup",
            lambda *a: replace(make_setup(*a), started_at=yesterday),
        )
        assert bench.run().level_ma == 8
    with pytest.raises(FeargenError, match="calibration never ended"):
        carried_level_ma(load_protocol("extinction"), [bench.run()])
    session = bench.run()
    assert "24 hours ago" in pages(bench, "resume")[0] and "calibrated anew" in pages(bench, "resume")[0]
    assert "calibrated anew" in pages(bench, "resume")[1]
    assert session.calibration["level_ma"].tolist() == [2, 4, 6, 8, 2, 4, 2, 4]
    assert session.trials["level_ma"].tolist() == [8] * 3 + [4] * 4
    assert (bench.witness.topics.count("go_on"), bench.witness.topics.count("welcome")) == (1, 1)


def test_a_click_just_after_the_scale_changes_is_counted_and_is_no_answer(make):
    late, corrected = (
        during(2, "expectancy", (Rated, 5, 0.08)),
        during(3, "expectancy", (Rated, 5, 0.08), (Rated, 7, 0.3)),
    )
    session = make(script=lambda *shown: late(*shown) or corrected(*shown)).run()
    np.testing.assert_array_equal(session.trials["expectancy"][1:3], [np.nan, 7])
    assert session.trials["early_clicks"].tolist() == [0, 1, 1, 0, 0, 0, 0]
    assert "2, not taken as answers" in summarize_session(session)


@pytest.mark.parametrize("switch", ["x10", None])
def test_at_times_ten_the_pages_give_the_dial_s_reading_and_refuse_the_current(make, switch):
    script = answering(range_switch=["ten"], dial=["2", "0,20", "0.4"], pain=[3, 8])
    bench = make(script=script, stimulator={"range_switch": switch})
    session = bench.run()
    first, refusal, _ = pages(bench, "dial")
    assert "switch is at ×10. Set the dial to 0.20 (which is 2 mA" in first
    assert "2.00 (which is 20 mA at ×10) is TOO HIGH" in refusal
    assert session.calibration["level_ma"].tolist() == [2, 4]
    assert len(pages(bench, "range_switch")) == (switch is None)
    assert ("range", "x10") in session.events[["kind", "detail"]].tolist()


def test_a_resume_questions_another_range_than_before(make):
    script = answering(STOP_AT_3, range_switch=["ten", "1", "one", "ten"], range_changed=["back"], pain=[8])
    bench = make(script=script, stimulator={"range_switch": None})
    bench.run()
    session = bench.run()
    (page,) = pages(bench, "range_changed")
    assert "was at ×10, and now it is said to be at ×1." in page
    assert session.events["detail"][session.events["kind"] == "range"].tolist() == ["x10", "x10"]


def test_a_later_day_questions_another_range_than_the_first(make, monkeypatch):
    made = bench_module.make_header
    monkeypatch.setattr(bench_module, "make_header", lambda *a: replace(made(*a), earlier_range="x10"))
    script = answering(range_switch=["one", "ten"], range_changed=["back"], pain=[8])
    bench = make(script=script, stimulator={"range_switch": None})
    assert bench.run().last_range == "x10"
    assert len(pages(bench, "range_changed")) == 1


def test_a_train_that_is_cut_short_is_pointed_out(make):
    def script(view, shown_s):
        ends_shocked_trial = isinstance(view, Fixation) and len(bench.witness.circles) == first_shocked(bench)
        return [Halt("stop", shown_s + 0.015)] if ends_shocked_trial else None

    bench = make(edited(SHORT, {"shock.pulses": 3}), script)
    assert f"pulses are known to have gone out in trial {first_shocked(bench)}." in summarize_session(
        bench.run()
    )


def test_at_times_one_the_level_ends_with_the_dial(make):
    bench = make(script=answering(pain=[1] * 5), stimulator={"range_switch": "x1"})
    assert bench.run().calibration["level_ma"].tolist() == [2, 4, 6, 8, 9.99]


def test_the_summary_has_every_pulse_and_every_level_and_points_out_a_weak_one(make):
    pause = during(3, "size", (Halt, "pause", 0.1))
    script = answering(pause, pain=[1, 8], paused=[Chosen("lower", 0)], dial=["2", "4", "2", "2"])
    bench = make(edited(SHORT, {"shock.pulses": 3}), script)
    summary = summarize_session(bench.run())
    assert re.search(rf"Shock pulses in all +{len(bench.box.edges(1))} sent\n", summary)
    assert (
        "4 mA (operator-entered, rated 8) from trial 1; then 2 mA (operator-entered, rated 1) from trial 4"
        in summary
    )
    assert re.findall(r"level is weak: (\d) mA", summary) == ["2"]


@pytest.mark.parametrize("device", ["sound", "recorder"])
def test_a_lost_device_pauses_with_its_remedy_until_it_is_back(make, monkeypatch, device):
    def script(view, shown_s):
        if isinstance(view, Showing) and view.trial == 2:
            fake.present = False
        if topic(view) == "device_lost":
            fake.present = len(pages(bench, "device_lost")) == 2

    bench = make(script=script, startle={"source": "sound", "speaker": "fake"}, lsl={"source_id": "lab"})
    fake = {"sound": FakeSpeaker(monkeypatch, bench.clock), "recorder": FakeRecorder(monkeypatch)}[device]
    session = bench.run()
    start = bench.witness.topics.index("device_lost")
    assert bench.witness.topics[start : start + 4] == ["device_lost", "device_lost", "paused", "go_on"]
    assert session.events["kind"][3:7].tolist() == ["lost", "pause", "back", "continue"]
    assert session.trials["offset_s"][1] < session.events["time_s"][3] < session.trials["onset_s"][2]
    assert f"Check: the {device}" in summarize_session(session)


def test_a_recorder_that_is_not_yet_started_is_not_lost(make, monkeypatch):
    bench, recorder = make(script=STOP_AT_3, lsl={"source_id": "lab"}), FakeRecorder(monkeypatch)
    bench.run()
    recorder.present, bench.witness.script = False, answering(output_on=[ESCAPE])
    assert "lost" not in bench.run().events["kind"]


def test_a_probe_error_is_shown_only_if_it_was_measured(make, monkeypatch):
    bench = make(startle={"source": "sound", "speaker": "fake"})
    FakeSpeaker(monkeypatch, bench.clock, late_s=0.004)
    session = bench.run()
    assert re.search("Probe error +median 4.00 ms", summarize_session(session))
    session.trials["probe_time_s"] = session.trials["planned_probe_time_s"]
    assert "Probe error" not in summarize_session(session)


@pytest.mark.linux  # Windows lets nobody delete a file that is open.
def test_a_session_that_loses_its_file_gives_no_further_shock_and_loses_no_record(make):
    def script(view, shown_s):
        if isinstance(view, Showing) and (view.trial, view.asks) == (first_shocked(bench), "expectancy"):
            bench.path.unlink()

    bench = make(script=script)
    with pytest.raises(SessionFault, match=r"was deleted.*written again"):
        bench.run()
    session = read_session(bench.path)
    assert len(bench.box.edges(1)) == len(session.calibration)
    assert (session.ending, session.trials["shock_outcome"][first_shocked(bench) - 1]) == (
        "fault",
        "not sent",
    )
