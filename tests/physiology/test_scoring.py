"""From session files and recordings to scores."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import feargen
import feargen.study
from feargen import FeargenError, score_study
from feargen.analysis.physiology.events import session_events
from feargen.analysis.physiology.methods import scoring_methods
from feargen.analysis.physiology.ownership import Study
from feargen.analysis.physiology.settings import ScoringSettings, load_settings
from feargen.analysis.tables import read_record
from feargen.cli import command_line
from feargen.study import withdraw
from feargen.study.physiology import forget_corrections, recordings_of
from tests.physiology.simulated import markers_at
from tests.physiology.writers import write_vhdr
from tests.report.looking import opened

HEADER = "participant,session,trial,measure,decision,onset_s,peak_s,note\n"


@pytest.fixture(scope="module")
def rehearsal(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rehearsal")
    feargen.write_recordings(feargen.dry_run("differential", 2, folder, seed=3), folder / "recordings")
    return folder


@pytest.fixture
def study(rehearsal, tmp_path):
    return shutil.copytree(rehearsal, tmp_path / "study")


def score_one(study, out=None):
    return score_study(study / "sim001.h5", study / "recordings", out)


def run(*words):
    return CliRunner().invoke(command_line(), [str(word) for word in words])


def record(path, session, start_s=0, end_s=np.inf):
    """A recording at 500 Hz in which each probe's blink is as many µV as its trial's number, plus 20."""
    rng, events = np.random.default_rng(1), session_events(session)
    events["time_s"] = events["time_s"] * 1.0001 + 5 - start_s
    events = events[events["time_s"].between(0, end_s - start_s)]
    emg = rng.normal(0, 1, round(events["time_s"].max() + 3) * 500)
    for trial, time_s in events.loc[events["kind"] == "probe", ["trial", "time_s"]].to_numpy():
        emg[round(time_s * 500) + 20 :][:40] += (trial + 20) * np.pi / 2 * np.sin(np.arange(40) * 1.3)
    markers = markers_at(events["time_s"], events["label"].str.split().str[0], rng, 500, missing=0)
    path.parent.mkdir(exist_ok=True)
    write_vhdr(path, {"Orbicularis": (emg / 1000, "mV")}, 500, markers)


def assert_each_blink_is_its_trials(scores):
    sizes = scores["startle_uv"].fillna(scores["startle_iti_uv"]).dropna()
    assert sizes.to_numpy() == pytest.approx(1.06 * (scores["trial"][sizes.index].to_numpy() + 20), rel=0.1)
    return len(sizes)


def test_the_command_writes_scores_quality_settings_and_methods(study, tmp_path):
    out = tmp_path / "scores"
    assert run("study", "scoring", study).exit_code == 0
    assert load_settings(study / "scoring.toml") == ScoringSettings()
    (study / "scoring.toml").write_text("format_version = 1\n[skin_conductance]\nonset_s = [1, 4.5]\n")
    assert "Scored 2 of 2" in run("score", study, "--recordings", study / "recordings", "--out", out).output
    scores, quality = pd.read_csv(out / "scores.csv"), pd.read_csv(out / "quality.csv")
    assert quality["startle_trials"].tolist() == [92, 92]
    assert quality["warnings"].isna().all()
    assert scores["startle"][scores["probe"] != "stimulus"].isna().all()
    assert scores["startle_iti"][scores["probe"] != "interval"].isna().all()
    t_scores = scores["startle"].fillna(scores["startle_iti"]).groupby(scores["participant"])
    assert t_scores.agg(["mean", "std"]).to_numpy() == pytest.approx(np.array([[50, 10]] * 2), abs=1e-3)
    assert scores["scr"].to_numpy() == pytest.approx(np.log1p(scores["scr_us"]), abs=1e-4, nan_ok=True)
    assert (scores["scr"].isna() == scores["scr_rejected"].notna()).all()
    assert 1 <= scores["scr_onset_s"].min() < 3.5 < scores["scr_onset_s"].max() <= 4.5
    assert "started 1–4.5 s" in (methods := scoring_methods(out / "scores.csv", ["sim002"]))
    assert "Of 92 probes from 1 person" in methods
    scores.to_csv(out / "scores.csv")
    assert "not on record" in scoring_methods(out / "scores.csv")
    assert "EMG   uV 1000" in run("recording", study / "recordings/sim001.edf").output


@pytest.mark.parametrize("gradient", [True, False])
def test_a_gradient_is_found_only_where_it_was_planted(gradient, tmp_path):
    sessions = feargen.dry_run("differential", 6, tmp_path, seed=1)
    feargen.write_recordings(sessions, tmp_path / "r", gradient=gradient)
    record = read_record(tmp_path, scores=score_study(tmp_path, tmp_path / "r").trials)
    slope = feargen.fit_gradients(record, outcome="startle", method="reml").coefficients.iloc[1]
    assert slope["term"] == "d"
    assert slope["t"] < -3 if gradient else abs(slope["t"]) < 2


def test_each_blink_goes_to_its_trial_across_two_files_and_a_late_start(study):
    session = feargen.read_session(study / "sim001.h5")
    record(study / "own/sub-SIM001_a.vhdr", session, 300, 900)
    record(study / "own/second try.vhdr", session, 1000, 1500)
    scores = score_study(study, study / "own")
    times_s = session.trials["probe_time_s"] * 1.0001 + 5
    expected = np.sum((times_s > 300) & (times_s < 900) | (times_s > 1000) & (times_s < 1500))
    assert assert_each_blink_is_its_trials(scores.trials) == expected
    assert scores.quality["startle_reasons"][0] == f"not recorded: {92 - expected}"
    assert "under 1000 Hz" in scores.quality["warnings"][0]
    assert scores.quality["warnings"][1] == "no recording"
    assert "scr" not in scores.trials


def test_a_session_of_format_1_is_scored(tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "fixtures/v1/session.h5", tmp_path)
    session = feargen.read_session(path)
    record(tmp_path / "recordings" / f"{session.header.participant}.vhdr", session)
    scores = score_study(tmp_path, tmp_path / "recordings").trials
    assert assert_each_blink_is_its_trials(scores) == np.sum(session.trials["probe_outcome"] == "sent") > 0


def test_probes_that_were_not_sent_are_not_scored(study, monkeypatch):
    def read_with_unsent_probes(paths):
        session = feargen.read_session(study / "sim001.h5")
        trials = session.trials.copy()
        trials["probe_outcome"][:2], trials["probe_time_s"][:2] = ["not sent", "unknown"], np.nan
        return [replace(session, trials=trials)], {}

    monkeypatch.setattr("feargen.analysis.physiology.scoring.try_sessions", read_with_unsent_probes)
    scores = score_one(study).trials
    assert scores["startle_rejected"][:3].tolist() == ["probe not sent", "probe not sent", ""]
    assert scores.loc[:1, ["startle", "startle_iti"]].isna().all(axis=None)


def test_someone_elses_recording_is_refused_by_name_and_the_rest_are_scored(study, tmp_path):
    shutil.copy(study / "recordings/sim001.edf", study / "recordings/sim002.edf")
    result = run("score", study, "--recordings", study / "recordings", "--out", tmp_path / "out")
    assert "sim002.edf is not sim002's: its markers follow the session of sim001" in str(result.exception)
    assert set(pd.read_csv(tmp_path / "out/scores.csv")["participant"]) == {"sim001"}
    page = (tmp_path / "out/scores.html").read_text("utf-8")
    assert "sim002.edf is not" in page
    assert tmp_path.name not in page
    (study / "sim001.h5").unlink()
    with pytest.raises(FeargenError, match=r"sim002\.edf does not fit sim002's session"):
        score_study(study, study / "recordings", tmp_path / "none")
    assert not (tmp_path / "none").exists()


def test_a_date_that_looks_like_an_id_gives_a_recording_to_nobody_else(study):
    for old, new in (("sim001", "01"), ("sim002", "07")):
        (study / f"recordings/{old}.edf").rename(study.parent / f"2031-01-17_{new}.edf")
        feargen.study.rename_participant(study, old, new)
    for path in study.parent.glob("*.edf"):
        path.rename(study / "recordings" / path.name)
    scores = score_study(study, study / "recordings")
    assert not scores.refused
    assert set(scores.trials["participant"]) == {"01", "07"}


def test_people_with_one_seed_are_told_apart_by_their_pauses(study):
    session = feargen.read_session(study / "sim001.h5")
    trials = session.trials.copy()
    for column in ("onset_s", "offset_s", "shock_time_s", "probe_time_s"):
        trials[column][40:] += 4
    slower = replace(session, header=replace(session.header, participant="twin"), trials=trials)
    recording = feargen.read_recording(study / "recordings/sim001.edf")
    both, sources = Study([slower, session]), [(recording.markers, 0.001)]
    assert (
        list(both.fits(recording, sources, None))
        == list(both.fits(recording, sources, "sim001"))
        == [session]
    )
    with pytest.raises(FeargenError, match="not twin's"):
        both.fits(recording, sources, "twin")
    with pytest.raises(FeargenError, match="equally well"):
        Study([session, replace(session)]).fits(recording, sources, "sim001")


def test_each_session_of_a_person_gets_its_own_recording(tmp_path):
    first, second = feargen.write_recordings(
        feargen.dry_run("extinction", 1, tmp_path, seed=1), tmp_path / "r"
    )
    first.rename(tmp_path / "r/sim001 z.edf")
    scores = score_study(tmp_path, tmp_path / "r")
    assert scores.quality[["session", "recording"]].to_numpy().tolist() == [
        [1, "sim001 z.edf"],
        [2, second.name],
    ]
    alone = scores.trials[(scores.trials["role"] == "") & (scores.trials["probe"] != "")]
    assert alone["startle_iti"].count() > 5
    assert alone[["startle", "scr"]].isna().all(axis=None)


@pytest.mark.parametrize("how", ["excluded", "withdrawn"])
def test_people_who_are_left_out_are_not_scored(study, how, tmp_path):
    recordings = shutil.copytree(study / "recordings", tmp_path / "backup")
    if how == "excluded":
        (study / "exclusions.toml").write_text('[participants]\nsim002 = "asleep"\n')
    else:
        withdraw(study, "sim002")
    scores = score_study(study, recordings, tmp_path / "out")
    assert scores.refused == []
    assert not any("sim002" in path.read_text("utf-8") for path in (tmp_path / "out").glob("[!.]*"))


@pytest.mark.linux
def test_corrections_made_on_the_page_survive_rescoring(study, tmp_path):
    (study / "corrections.csv").write_text(f"{HEADER}sim001,1,4,startle,none,,,</script> é\n", "utf-8")
    before = score_one(study, tmp_path / "out").trials
    trial = before[before["scr_us"] > 0.2].index[0]
    with opened(tmp_path / "out/scores.html") as (page, events):
        assert page.locator(".card").count() == 92
        assert page.locator(".card .peak").count() >= (before["startle_onset_ms"] > 0).sum() > 70
        page.locator(".card").first.click()
        page.click("[data-decision=reject]")
        page.fill("#note", '=1, "coughed"')
        page.click("#close")
        page.select_option("#measure", "scr")
        page.locator(".card").nth(trial).click()
        marks = [page.locator(f"#large .{name}").bounding_box() for name in ("onset", "peak")]
        for box in marks:
            page.mouse.click(box["x"] + box["width"] / 2, box["y"])
        page.click("#close")
        with page.expect_download() as download:
            page.click("#save")
        download.value.save_as(study / "corrections.csv")
        assert [event for event in events if "blob:" not in event] == []
    scores = score_one(study, tmp_path / "out")
    after = scores.trials
    assert after["startle_corrected"][[0, 3]].tolist() == ["reject", "none"]
    assert after["startle_rejected"][0] == "by hand"
    assert after.loc[3, ["startle_uv", "startle_iti_uv"]].dropna().tolist() == [0]
    assert after["scr_corrected"][trial] == "set"
    assert after["scr_us"][trial] == pytest.approx(before["scr_us"][trial], abs=0.03)
    assert [each.note for each in scores.corrections] == ["</script> é", '=1, "coughed"', ""]


def test_corrections_typed_in_a_spreadsheet(study):
    before = score_one(study).trials
    spoiled = before.index[before["scr_rejected"] != ""][0]
    rows = (
        f"Participant;Trial;Measure;Decision\n\nSIM001;{spoiled + 1};SCR;Accept\nsim001;All;startle;reject\n"
    )
    (study / "corrections.csv").write_text(rows)
    after = score_one(study).trials
    assert after["scr"].notna().sum() == before["scr"].notna().sum() + 1
    assert after[["startle", "startle_iti_uv"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("sim009,1,1,scr,reject,,,", "no such ID"),
        ("sim001,1,1,emg,reject,,,", "startle or scr"),
        ("sim001,1,all,scr,none,,,", "trial's number"),
        ("sim001,1,1,scr,none,,,\nsim001,1,1,scr,reject,,,", "row 2 and row 3"),
        ("sim001,1,999,scr,none,,,", "has no scr score"),
        ("sim001,1,1,startle,set,40,80,", "seconds"),
    ],
)
def test_a_wrong_correction_is_named(study, row, words):
    (study / "corrections.csv").write_text(HEADER + row)
    with pytest.raises(FeargenError, match=words):
        score_one(study)


def test_a_correction_without_its_header_is_not_ignored(study):
    (study / "corrections.csv").write_text("sim001,1,1,startle,reject,,,\n")
    with pytest.raises(FeargenError, match=r"corrections\.csv"):
        score_one(study)


def test_misplaced_corrections_are_not_ignored(study):
    (study / "recordings/corrections.csv").write_text(HEADER)
    with pytest.raises(FeargenError, match="Move it to"):
        score_one(study)


def test_a_persons_recordings_and_corrections_can_be_found(tmp_path):
    names = ["P1.acq", "sub-p1_day2.eeg", "P1/P2.vhdr", "P10.acq", "P1_b.acq", "P2/P1.acq", "XP1.acq"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert set(recordings_of(tmp_path, "P1", ["P10", "P1_b", "P2"])) == {
        tmp_path / name for name in names[:3]
    }
    path = tmp_path / "corrections.csv"
    path.write_text('trial;participant;decision;note\n7;P1;none;"a\nb"\n1;7;none;P1\n2;p1;reject;\n')
    forget_corrections(tmp_path, "P1")
    forget_corrections(tmp_path, "007", new_id="008")
    assert path.read_text("utf-8-sig") == "trial;participant;decision;note\n1;008;none;P1\n"
