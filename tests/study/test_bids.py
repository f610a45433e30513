import json
import os
import subprocess
import tomllib
from importlib.resources import files

import pandas as pd
import pytest
from typer.testing import CliRunner

from feargen.analysis.bids import export_bids
from feargen.analysis.tables import read_trials
from feargen.cli import command_line
from feargen.errors import FeargenError
from feargen.study import assign_arm, withdraw
from feargen.workflows.dry_run import dry_run
from tests.protocols.editing import GRATINGS, edited
from tests.study.sessions import TRIAL_S, resume_session, write_session


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_session(folder, "P1", arm=assign_arm(folder, "differential", "P1", "patient"))
    write_session(folder, "P_1", trials=30, ending=None, shock="unknown")
    resume_session(write_session(folder, "P2", trials=50, ending="stopped"))
    write_session(folder, "P3", trials=0, ending="declined")
    return folder


@pytest.fixture(scope="module")
def bids(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("bids")
    assert CliRunner().invoke(command_line(), ["export", "bids", str(data), "--out", str(out)]).exit_code == 0
    return out


def table(bids, subject, ending):
    return pd.read_csv(bids / subject / "beh" / f"{subject}_task-generalization_{ending}.tsv", sep="\t")


def validator_errors(folder, cache):
    deno = pytest.importorskip("deno").find_deno_bin()
    permissions = ["--allow-read", "--allow-env", "--allow-write", "--allow-sys", "--deny-net", "--deny-run"]
    result = subprocess.run(
        [deno, *permissions, str(files("bids_validator_deno") / "bids-validator.js"), "--json", folder],
        capture_output=True,
        env=os.environ | {"DENO_NO_UPDATE_CHECK": "1", "DENO_DIR": str(cache)},
        check=False,
    )
    return [
        issue["code"]
        for issue in json.loads(result.stdout)["issues"]["issues"]
        if issue["severity"] == "error"
    ]


@pytest.mark.linux
def test_the_official_validator_finds_no_error(bids, tmp_path):
    assert validator_errors(bids, tmp_path) == []


@pytest.mark.linux
def test_a_table_gives_valid_ratings_without_its_text(data, tmp_path):
    trials = read_trials(data).assign(remark="Mrs Peeters", stimulus="peeters.jpg")
    trials["participant"] = trials["participant"].replace({"P1": "../x", "P2": "<é>"})
    out = tmp_path / "bids"
    assert sorted(export_bids(trials, out)) == ["sub-P1", "sub-x", "sub-x2"]
    assert not any(b"eeters" in path.read_bytes() for path in out.rglob("*.*"))
    assert validator_errors(out, tmp_path / "cache") == []
    (out / "dataset_description.json").write_text("{}", encoding="utf-8")
    assert "JSON_KEY_REQUIRED" in validator_errors(out, tmp_path / "cache")


def test_events_are_the_recorded_ones_from_the_start_marker(bids):
    events = table(bids, "sub-P1", "events")
    counts = events["trial_type"].value_counts()
    assert counts[["shock", "probe", "expectancy_scale", "calibration_shock"]].tolist() == [38, 92, 186, 1]
    assert events["onset"].is_monotonic_increasing
    circles = events[events["trial_type"].isin(["CSplus", "CSminus", "TS"])]
    assert list(circles["onset"]) == [TRIAL_S * number for number in range(1, 187)]
    shocks = events[events["trial_type"] == "shock"]
    assert list(shocks["onset"]) == pytest.approx(list(shocks["trial"] * TRIAL_S + 10.001))


def test_each_sitting_counts_from_its_own_marker(bids):
    assert table(bids, "sub-P2", "run-2_events").loc[0, ["onset", "trial"]].tolist() == [TRIAL_S, 51]
    assert len(table(bids, "sub-P2", "beh")) == 186


def test_ids_that_bids_would_confuse_stay_apart(bids):
    assert len(table(bids, "sub-P1", "beh")) == 186
    assert table(bids, "sub-P1x2", "events").query("trial_type == 'shock'")["shock"].isna().sum() == 10


def test_the_sidecars_describe_every_column_and_level(bids):
    for ending in ("beh", "events"):
        sidecar = json.loads((bids / f"task-generalization_{ending}.json").read_bytes())
        for column, values in table(bids, "sub-P1", ending).items():
            assert sidecar[column]["Description"]
            if "Levels" in sidecar[column] and column != "shock":
                assert set(values.dropna()) <= sidecar[column]["Levels"].keys()


def test_no_date_name_or_free_text_leaves_the_lab(bids, data):
    everything = b"".join(path.read_bytes() for path in bids.rglob("*") if path.is_file())
    for private in ("2031-", "Operator", "Peeters", "labpc", "patient", data.name):
        assert private.encode() not in everything


def test_exporting_again_keeps_the_authors_edits_and_removes_someone_who_withdrew(tmp_path):
    data, out = tmp_path / "data", tmp_path / "bids"
    for person in ("A_1", "B_2"):
        write_session(data, person)
    export_bids(data, out)
    assert not any(b"A_1" in path.read_bytes() for path in out.rglob("*") if path.is_file())
    description = json.loads((out / "dataset_description.json").read_bytes())
    description |= {"Authors": ["Zoë"], "Name": "Ours"}
    (out / "dataset_description.json").write_text(json.dumps(description))
    people = pd.read_csv(out / "participants.tsv", sep="\t").assign(age=[31, 42])
    people.to_csv(out / "participants.tsv", sep="\t", index=False)
    assert out in withdraw(data, "A_1").outputs
    export_bids(data, out)
    assert [path.name for path in out.glob("sub-*")] == ["sub-B2"]
    assert json.loads((out / "dataset_description.json").read_bytes()) == description
    assert pd.read_csv(out / "participants.tsv", sep="\t")["age"].tolist() == [42]
    assert withdraw(data, "A_1").outputs == {}


@pytest.mark.parametrize("out", ["data", "."])
def test_an_export_never_shares_a_folder_with_the_sessions(tmp_path, out):
    write_session(tmp_path / "data", "A")
    with pytest.raises(FeargenError, match="would be published"):
        export_bids(tmp_path / "data", tmp_path / out)
    assert [path.name for path in tmp_path.rglob("*")] == ["data", "A.h5"]


@pytest.mark.linux
def test_sessions_get_folders_and_other_designs_their_own_events_and_columns(tmp_path):
    changes = {
        "phase.1.session": [1, 2],
        "phase.1.blank": 1,
        "phase.3.session": 2,
        "sessions.learning": "continues",
    }
    changes |= {"scales.expectancy.during_s": [0.5, 3], "scales.arousal.during_s": [3, 6]}
    changes["arm"] = {"one": {"pair": {"stripes": tomllib.loads(GRATINGS.read_text("utf-8"))["arm"]["left"]}}}
    dry_run(edited(GRATINGS, changes), 2, tmp_path / "data", seed=1)
    out = tmp_path / "bids"
    export_bids(tmp_path / "data", out)
    assert validator_errors(out, tmp_path / "cache") == []
    for ending in ("beh", "events"):
        found = pd.read_csv(
            out / f"sub-sim001/ses-2/beh/sub-sim001_ses-2_task-generalization_{ending}.tsv", sep="\t"
        )
        sidecar = json.loads((out / f"task-generalization_{ending}.json").read_bytes())
        assert set(found["pair"].dropna()) == {"stripes"}
        assert set(found) <= sidecar.keys()
        assert sidecar["physical"]["Units"] == "degrees"
        assert ending == "events" or found["valence_after"].count() == 10 < found["arousal"].count()
    assert set(found["trial_type"]) <= sidecar["trial_type"]["Levels"].keys()
    kinds = found.groupby("trial_type")["duration"].agg(["size", "max"])
    assert kinds.loc[["sound", "no_stimulus", "expectancy_scale"]].to_numpy().tolist() == [
        [8, 1],
        [1, 6],
        [56, 2.5],
    ]
    assert kinds.loc["rating_after", "size"] == found["rating"].count() == 20
