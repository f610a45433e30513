import json
import shutil

import pytest
from typer.testing import CliRunner

from feargen.analysis.tables import read_trials, write_trials
from feargen.cli import command_line
from feargen.errors import FeargenError
from feargen.files import MANIFEST, result_folder
from feargen.study import assign_arm, study_flow, withdraw
from feargen.study.running import hold_participant
from tests.study.sessions import write_session


@pytest.fixture
def data(tmp_path, monkeypatch):
    folder = tmp_path / "study" / "data"
    for person, stratum in (("P1", "patient"), ("P10", "control")):
        write_session(folder, person, arm=assign_arm(folder, "differential", person, stratum))
    monkeypatch.chdir(folder)
    return folder


def test_nothing_but_the_id_is_left(data):
    shutil.copy(data / "P1.h5", data / "copy.h5")
    shutil.copy(data / "P1.h5", data / ".P1.h5.partial")
    (data / "exclusions.toml").write_text('# Ours\n[participants]\nP1 = "fainted"\n', encoding="utf-8")
    assert len(withdraw(data, "p1").files) == 3
    assert [path.name for path in data.glob("*.h5*")] == ["P10.h5"]
    assert (data / "exclusions.toml").read_text(encoding="utf-8") == "# Ours\n[participants]\n"
    assert "patient" not in (data / "study.json").read_text(encoding="utf-8")
    assert study_flow(data)[1] == {"step": "Withdrew", "left_out": 1, "remaining": 1, "participants": []}
    with pytest.raises(FeargenError, match="withdrew"):
        assign_arm(data, "differential", "P1")


def test_results_that_hold_the_person_are_named_until_made_again(data, tmp_path):
    results, elsewhere = data.parent / "results", tmp_path / "drive"
    write_trials(data, results / "all.csv")
    write_trials(data / "P10.h5", results / "other.csv")
    write_trials(data, elsewhere / "all.csv")
    assert withdraw(data, "P1", search=[elsewhere]).outputs == {elsewhere: ["all.csv"], results: ["all.csv"]}
    write_trials(data, results / "all.csv")
    assert withdraw(data, "P1").outputs == {}


def test_a_restored_backup_stays_out_of_analyses(data):
    backup = (data / "P1.h5").read_bytes()
    withdraw(data, "P1")
    (data / "P1.h5").write_bytes(backup)
    table = read_trials(data)
    assert set(table["participant"]) == {"P10"}
    assert "withdrawn" in table.attrs["notes"][0]


@pytest.mark.parametrize(("answer", "erased"), [("", False), ("\n", False), ("y\n", False), ("P1\n", True)])
def test_the_command_erases_only_when_the_id_is_typed(data, answer, erased):
    result = CliRunner().invoke(command_line(), ["study", "withdraw", str(data), "P1"], input=answer)
    assert (result.exit_code == 0, not (data / "P1.h5").exists()) == (erased, erased)


@pytest.mark.parametrize("person", ["P2", "../P1", "P*"])
def test_an_unknown_id_erases_nothing(data, person):
    with pytest.raises(FeargenError):
        withdraw(data, person)
    assert len(list(data.glob("*.h5"))) == 2


def test_copies_are_erased_or_named(data):
    (data / "backup").mkdir()
    for name in ("P1.h5.bak", "backup/P1.h5", "backup/first.old"):
        shutil.copy(data / "P1.h5", data / name)
    shutil.copy(data / "P10.h5", data / "backup" / "P10.h5")
    for name in ("p1_day2.acq", "P10.acq"):
        (data / name).write_text("a recording")
    shutil.make_archive(data / "all", "zip", data / "backup")
    done = withdraw(data, "P1")
    assert [path.name for path in done.files] == ["P1.h5", "P1.h5.bak"]
    assert set(done.copies) == {
        data / name for name in ("backup/P1.h5", "backup/first.old", "p1_day2.acq", "all.zip")
    }
    assert all(path.exists() for path in done.copies)


def test_a_killed_commands_folder_is_erased_and_a_working_one_named(data):
    killed = data.parent / "killed" / ".feargen-partial-0a1b2c3d"
    killed.mkdir(parents=True)
    (killed / "labels.csv").write_text("P1,physical")
    with result_folder(data.parent / "busy", "report") as scratch:
        done = withdraw(data, "P1")
        assert scratch.exists()
    assert (done.leftovers, killed.exists()) == ([killed], False)
    assert done.outputs == {scratch.parent: [scratch.name]}


@pytest.mark.parametrize(("note", "named"), [("Left out: P1 (fainted).", True), ("Left out: P10.", False)])
def test_a_result_of_the_first_release_is_found_by_its_notes(data, note, named):
    out = data.parent / "fit"
    out.mkdir()
    (out / "fit.json").write_text(json.dumps({"notes": [note]}))
    (out / MANIFEST).write_text(json.dumps({"fit": {"files": {"fit.json": ""}, "participants": ["P10"]}}))
    assert (out in withdraw(data, "P1").outputs) == named


def test_a_running_session_is_never_erased(data):
    with hold_participant(data, "P1"), pytest.raises(FeargenError, match="is running"):
        withdraw(data, "p1")
    assert (data / "P1.h5").exists()
    assert study_flow(data)[-1]["remaining"] == 2


def test_damaged_and_half_written_files_of_a_later_session_are_erased_too(data):
    names = ["P1.session2.h5", ".P1.session3.h5.partial", "._p1.session2.h5"]
    for name in (*names, "P10.session2.h5"):
        (data / name).write_bytes(b"cut short")
    assert {path.name for path in withdraw(data, "P1").files} == {"P1.h5", *names}


def test_a_recording_that_may_be_another_person_s_is_named_and_not_erased(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = tmp_path / "data"
    for person in ("01", "07"):
        write_session(data, person)
    (data / "recordings").mkdir()
    own, doubtful = data / "recordings" / "01.edf", data / "recordings" / "2031-01-17_07.edf"
    own.touch()
    doubtful.touch()
    assert withdraw(data, "01").copies == [doubtful]
    assert (own.exists(), doubtful.exists()) == (False, True)
