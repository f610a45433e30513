"""Other designs in the engine: trials without a stimulus, sounds, ratings after phases, and later days."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

from feargen.analysis.tables import read_trials
from feargen.errors import FeargenError
from feargen.experiment.screen import Chosen, Halt, Rated, Showing, Typed
from feargen.experiment.summary import summarize_session
from feargen.protocols import exposure, load_protocol, make_schedule
from feargen.session_file import read_session
from feargen.study import next_arm, rename_participant, study_flow, study_status, withdraw
from feargen.workflows.dry_run import dry_run
from feargen.workflows.run import rehearse
from tests.experiment.bench import Bench, going_round, topic
from tests.hardware.emulators import FakeSpeaker, make_rig
from tests.protocols.editing import GRATINGS, SHORT, edited
from tests.protocols.random_protocols import protocols

FIXTURES = Path(__file__).parents[1] / "fixtures"
TWO_DAYS = FIXTURES / "v2" / "protocol.toml"


def shocks_on_the_wire(bench):
    return len(bench.box.edges(1))


def answer_anything(view, shown_s):
    """The bench's own people know only the schedule that it was made with."""
    if isinstance(view, Showing):
        return [Rated(going_round(view.scale, view.trial), shown_s + 0.4)] if view.scale else []
    return None


@pytest.fixture
def days(lab):
    lab.witness.script = answer_anything
    lab.day = lambda participant="P1", protocol=TWO_DAYS, **options: lab.session(
        participant, protocol, **options
    )
    return lab


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(protocol=protocols())
def test_any_protocol_runs_and_the_wire_agrees_with_the_sheet(protocol, monkeypatch, tmp_path_factory):
    session = len(protocol.session_numbers)
    carried_ma = 6.0 if protocol.uses_stimulator(session) and not protocol.calibrates(session) else None
    folder = tmp_path_factory.mktemp("any")
    rig = make_rig("serial-byte", folder / "port", sound={"speaker": "fake"})
    bench = Bench(monkeypatch, folder, protocol, rig=rig, session=session, level_ma=carried_ma)
    speaker = FakeSpeaker(monkeypatch, bench.clock)
    recorded, totals = bench.run(), exposure(protocol, session)
    assert (recorded.finished, recorded.schedule) == (True, bench.schedule.trials)
    assert bool(len(recorded.calibration)) == protocol.calibrates(session)
    assert (
        shocks_on_the_wire(bench) == totals.shocks + len(recorded.calibration) == recorded.shock_pulses.sent
    )
    assert (len(speaker.heard), len(bench.box.edges(2))) == (totals.sounds, totals.probes)
    trials = recorded.trials
    shocked = trials[trials["shock_planned"]]
    np.testing.assert_allclose(shocked["shock_time_s"], shocked["onset_s"] + 8, atol=0.001)
    for scale, asked in recorded.asked.items():
        column = "perceived" if scale == "size" else scale
        assert (np.isfinite(trials[column]) == asked).all()
        delays_s = (trials[f"{column}_onset_s"] - trials["onset_s"])[asked]
        np.testing.assert_allclose(delays_s, protocol.scales[scale].during_s[0], atol=0.001)
    assert "Saved in" in summarize_session(recorded)


def test_a_study_with_a_sound_needs_no_stimulator_and_no_port(monkeypatch, tmp_path):
    protocol = edited(GRATINGS, {"phase.3.blocks": 1})
    bench = Bench(monkeypatch, tmp_path, protocol)
    bench.rig = make_rig(
        "none",
        stimulator=None,
        markers=None,
        startle={"source": "none", "line": None},
        sound={"speaker": "fake"},
    )
    speaker = FakeSpeaker(monkeypatch, bench.clock)
    session = bench.run()
    assert len(speaker.heard) == (session.trials["shock_outcome"] == "sent").sum() == 13
    assert not {"output_off", "output_on", "dial", "calibration"} & set(bench.witness.topics)
    assert session.header.file_hashes == protocol.file_hashes
    assert (session.mock_hardware, session.level_ma) == (False, None)
    summary = summarize_session(session)
    assert "13 of 13 sent" in summary
    assert "Level" not in summary and "Check" not in summary


def test_a_rating_after_a_phase_can_be_corrected_and_is_asked_again_after_a_pause_or_stop(
    monkeypatch, tmp_path
):
    interruptions = ["pause", "stop"]

    def script(view, shown_s):
        if not (isinstance(view, Showing) and view.after_phase and view.trial == last):
            return None
        answers = [Rated(9, shown_s + 0.1), Rated(2, shown_s + 5), Rated(3, shown_s + 6.5)]
        return [*answers, Halt(interruptions.pop(0), shown_s + 7)] if interruptions else answers

    bench = Bench(monkeypatch, tmp_path, load_protocol(TWO_DAYS), script=script, session=2, level_ma=6.0)
    last = len(bench.schedule.ratings) - 1
    stopped = bench.run()
    assert (set(stopped.trials["status"]), stopped.finished) == ({"completed"}, False)
    session = bench.run()
    assert session.finished
    assert session.ratings[last][["rating", "rt_s", "run"]].item() == pytest.approx((3, 6.5, 2))
    assert session.ratings[:last].tobytes() == stopped.ratings[:last].tobytes()
    assert shocks_on_the_wire(bench) == exposure(TWO_DAYS, 2).shocks


def test_the_second_day_keeps_arm_and_level_and_gives_no_shock_before_recall(days):
    first = days.day(arm="large", stratum="patient")
    (entry,) = study_status(days.out)
    assert (entry.state, entry.sessions, next_arm(days.out, stratum="patient")) == (
        "between sessions",
        "1/2",
        "small",
    )
    assert "come back for session 2" in summarize_session(first)
    before, pages = shocks_on_the_wire(days), len(days.witness.topics)
    second = days.day("p1")
    assert (second.path.name, second.header.participant, second.header.arm) == (
        "P1.session2.h5",
        "P1",
        "large",
    )
    assert days.witness.topics[pages:][:6] == [
        "next_session",
        "output_off",
        "output_on",
        "welcome",
        "dial",
        "go_on",
    ]
    assert (second.level_ma, len(second.calibration)) == (first.level_ma, 0)
    shocked = second.trials[second.trials["shock_outcome"] == "sent"]
    assert shocked[["phase", "role"]].tolist() == [("reinstatement", "")] * (
        shocks_on_the_wire(days) - before
    )
    assert len(shocked) == 2
    assert [(entry.state, entry.sessions) for entry in study_status(days.out)] == [("finished", "2/2")]
    with pytest.raises(FeargenError, match="already used"):
        days.day()
    table = read_trials(days.out)
    assert table.groupby(["participant", "session", "stratum"]).size().to_dict() == {
        ("P1", 1, "patient"): len(first.trials),
        ("P1", 2, "patient"): len(second.trials),
    }
    rename_participant(days.out, "P1", "P7")
    assert sorted(path.name for path in days.out.glob("*.h5")) == ["P7.h5", "P7.session2.h5"]
    withdraw(days.out, "P7")
    assert not list(days.out.glob("*.h5"))


def test_a_protocol_can_calibrate_anew_or_need_no_stimulator_on_the_second_day(days):
    anew = edited(TWO_DAYS, {"sessions.level": "calibrate"})
    days.day("P1", anew)
    assert len(days.day("P1", anew).calibration) > 0
    harmless = edited(TWO_DAYS, {"phase.6.unsignalled": 0})
    days.day("P2", harmless)
    before, pages = shocks_on_the_wire(days), len(days.witness.topics)
    assert days.day("P2", harmless).finished
    assert shocks_on_the_wire(days) == before
    assert days.witness.topics[pages:][:3] == ["next_session", "output_off", "start"]


def test_a_second_day_is_refused_where_it_would_be_a_slip(days):
    with pytest.raises(FeargenError, match=r"next session of P1 .* is 1, not 2"):
        days.day(session=2)
    with pytest.raises(FeargenError, match="has no session 3"):
        days.day(session=3)
    days.day(arm="small")
    for options, message in [
        ({"arm": "large"}, "keeps their arm"),
        ({"stratum": "patient"}, "is in no stratum"),
        ({"session": 1}, "already used"),
        ({"resume": True}, "no trial left"),
        ({"protocol": edited(TWO_DAYS, {"phase.6.unsignalled": 3})}, "began with other settings"),
    ]:
        with pytest.raises(FeargenError, match=message):
            days.day(**options)
    typed = ["P2"]
    days.witness.script = lambda view, shown_s: (
        [Typed(typed.pop(), shown_s + 1) if typed else Halt("stop", shown_s + 1)]
        if topic(view) == "next_session"
        else None
    )
    with pytest.raises(FeargenError, match="Nothing was written"):
        days.day()
    assert [path.name for path in days.out.glob("*.h5")] == ["P1.h5"]


@pytest.mark.parametrize("page", ["ready", "acquisition"])
def test_an_unfinished_first_day_is_left_only_on_purpose_and_with_a_level(days, page):
    days.witness.script = lambda view, shown_s: (
        [Halt("stop", shown_s + 1)] if topic(view) == page else answer_anything(view, shown_s)
    )
    days.day()
    with pytest.raises(FeargenError, match="Session 1 of P1 is unfinished"):
        days.day()
    if page == "ready":
        with pytest.raises(FeargenError, match="calibration never ended"):
            days.day(session=2)
        return
    assert days.day(session=2).finished
    with pytest.raises(FeargenError, match="session 2 has begun since"):
        days.day(session=1, resume=True)


def test_declining_the_second_day_gives_no_shock_and_keeps_the_first(days):
    first = days.day()
    before = shocks_on_the_wire(days)
    days.witness.script = lambda view, shown_s: (
        [Chosen("stop", shown_s + 1)] if topic(view) == "go_on" else None
    )
    assert (days.day().ending, shocks_on_the_wire(days)) == ("declined", before)
    assert len(read_trials(days.out)) == len(first.trials)


def test_a_later_session_can_be_rehearsed(days):
    session = rehearse(TWO_DAYS, days.out, session=2)
    assert (session.path.name, session.finished) == ("rehearsal-1.session2.h5", True)


def test_rules_judge_a_person_s_sessions_together_and_only_ratings_that_were_asked(tmp_path):
    paths = dry_run(TWO_DAYS, 3, tmp_path, seed=3)
    assert [path.name for path in paths[:2]] == ["sim001.h5", "sim001.session2.h5"]
    paths[3].unlink()
    with h5py.File(paths[5], "r+") as file:
        rows = file["trials"][:]
        rows["expectancy"] = np.nan
        file["trials"][:] = rows
    (tmp_path / "exclusions.toml").write_text(
        "unfinished = true\nmax_missed_expectancy = 0.25\nmax_missed_size = 0\n"
    )
    flow = study_flow(tmp_path)
    assert [(step["participants"], step["remaining"]) for step in flow] == [
        ([], 3),
        (["sim002"], 2),
        (["sim003"], 1),
        ([], 1),
    ]
    assert set(read_trials([paths[0], paths[2], paths[4]])["participant"]) == {"sim001"}


def test_the_trial_table_has_what_the_design_adds():
    folder = FIXTURES / "v2"
    table, second = read_trials(folder), read_session(folder / "sim001.session2.h5")
    assert (second.header.session, second.finished, second.header.carried_level_ma) == (
        2,
        True,
        second.level_ma,
    )
    protocol = load_protocol(TWO_DAYS)
    assert second.header.protocol_fingerprint == protocol.fingerprint
    assert second.schedule == make_schedule(protocol, second.header.seed, second.header.arm, 2).trials
    assert table["learning_continues"].all()
    assert table.loc[table["role"].isna() & (table["shock"] == 1), "phase"].tolist() == ["reinstatement"] * 2
    assert set(table["stimulus_class"].dropna()) == {"middle"}
    assert table.loc[~table["rated"], ["expectancy", "fear"]].isna().all(axis=None)
    day_2 = table[table["session"] == 2].set_index("trial")
    assert day_2["valence_after"].dropna().to_dict() == dict(second.ratings[["trial", "rating"]].tolist())
    assert (day_2["valence_after_scale_max"] == 9).all()


def test_an_unfinished_version_1_session_resumes_beside_a_new_one(days):
    days.out.mkdir()
    path = Path(shutil.copy(FIXTURES / "v1" / "session.h5", days.out / "P1.h5"))
    with h5py.File(path, "r+") as file:
        rows = file["trials"][:]
        rows["status"][4:], rows["run"][4:], rows["shock_outcome"][5] = b"pending", 0, b"pending"
        file["trials"][:] = rows
        file.attrs["simulated"] = False
        for run in file["runs"].values():
            run.attrs["mock_hardware"] = False
    old = read_session(path)
    assert old.schedule == make_schedule(load_protocol(SHORT), 1, "small").trials
    resumed = days.session("P1", resume=True)
    assert (resumed.finished, resumed.trials[:4].tobytes()) == (True, old.trials[:4].tobytes())
    assert resumed.trials["shock_outcome"][5] == "sent"
    shutil.copy(FIXTURES / "v1" / "session.h5", path)
    with h5py.File(path, "r+") as file:
        file.attrs["simulated"] = False
        for run in file["runs"].values():
            run.attrs["mock_hardware"] = False
    days.session("P2")
    assert read_trials(days.out).groupby("participant").size().to_dict() == {"P1": 7, "P2": 7}


def test_a_session_that_is_lacking_counts_as_not_completed(tmp_path):
    paths = dry_run(TWO_DAYS, 3, tmp_path, seed=3)
    paths[1].unlink()
    paths[2].unlink()
    assert [(entry.state, entry.sessions) for entry in study_status(tmp_path)] == [
        ("between sessions", "1/2"),
        ("unfinished", "1/2"),
        ("finished", "2/2"),
    ]
    (tmp_path / "exclusions.toml").write_text("min_trials_completed = 0.8", encoding="utf-8")
    assert study_flow(tmp_path)[-1]["participants"] == ["sim001", "sim002"]


def test_a_second_calibration_stays_within_the_sheet(monkeypatch, tmp_path):
    def stop_at_trial_2(view, shown_s):
        return [Halt("stop", shown_s + 0.1)] if isinstance(view, Showing) and view.trial == 2 else None

    protocol = edited(SHORT, {"calibration.most_shocks": 8, "calibration.target_rating": 10})
    bench = Bench(monkeypatch, tmp_path, protocol, script=stop_at_trial_2)
    monkeypatch.setattr("feargen.experiment.admission.LONG_GAP_S", -1)
    first = len(bench.run().calibration)
    assert 4 < first == shocks_on_the_wire(bench)
    assert len(bench.run().calibration) == 8
