import re

import numpy as np
import pytest
from typer.testing import CliRunner

from feargen.analysis.tables import read_record, read_trials
from feargen.cli import command_line
from feargen.errors import FeargenError
from feargen.study import study_flow, write_rules
from tests.study.sessions import write_session


@pytest.fixture
def study(tmp_path):
    write_session(tmp_path, "good")
    write_session(tmp_path, "late", trials=180, ending="stopped")
    write_session(tmp_path, "short", trials=60, ending="stopped")
    write_session(tmp_path, "unshocked", shock="not sent")
    write_session(tmp_path, "silent", expectancy=lambda trial: np.nan)
    write_session(tmp_path, "blind", perceived=lambda trial: np.nan)
    write_session(tmp_path, "flat", expectancy=lambda trial: 5)
    write_session(tmp_path, "guessing", expectancy=lambda trial: 5 + trial.number % 2 / 2)
    return tmp_path


def declare(folder, text, name="exclusions.toml"):
    (folder / name).write_text(text, encoding="utf-8-sig")


def test_nobody_is_left_out_by_default(study):
    write_rules(study)
    table = read_trials(study)
    assert table["participant"].nunique() == 8
    assert not read_record(table).flow
    with pytest.raises(FeargenError, match="not overwritten"):
        write_rules(study)


@pytest.mark.parametrize(
    ("rule", "left_out"),
    [
        ("unfinished = true", ["late", "short"]),
        ("min_trials_completed = 0.8", ["short"]),
        ("min_trials_completed = 0.3", []),  # Exactly 54 of 180.
        ("min_shocks_sent = 0.9", ["unshocked"]),
        ("max_missed_expectancy = 0", ["silent"]),
        ("max_missed_size = 0.5", ["blind"]),
        ("Constant_Ratings = true", ["flat"]),
        ("min_learning = 1", ["flat", "guessing"]),
        ('[participants]\nGOOD = "electrode came loose"', ["good"]),
    ],
)
def test_each_rule_leaves_out_its_own_people(study, rule, left_out, caplog):
    declare(study, rule)
    table = read_trials(study)
    step = read_record(table).flow[1]
    assert (step["left_out"], step["remaining"]) == (len(left_out), 8 - len(left_out))
    assert table["participant"].nunique() == step["remaining"]
    assert not table["participant"].isin(left_out).any()
    assert all(person in caplog.text for person in left_out)


def test_every_rule_of_the_template_works_and_people_count_once(study):
    template = write_rules(study).read_text(encoding="utf-8")
    declare(study, re.sub(r"(?m)^# (\w+ = )", r"\1", template).replace("P007", "short"))
    assert [step["left_out"] for step in study_flow(study)] == [0, 1, 1, 0, 1, 1, 1, 1, 1]
    assert list(read_trials(study)["participant"].unique()) == ["good"]


def test_rules_hold_for_files_named_one_by_one_and_saved_by_notepad(study):
    declare(study, "unfinished = true", "Exclusions.toml.txt")
    assert set(read_trials([study / "good.h5", study / "late.h5"])["participant"]) == {"good"}
    with pytest.raises(FeargenError, match=r"No trials are left.*Did not finish"):
        read_trials(study / "late.h5")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_missed_size = 50", "share from 0 to 1"),
        ("min_learning = false", "give a number"),
        ("unfinished = maybe", "not valid TOML"),
        ("[participants]\nunfinished = true", r"above \[participants\]"),
        ('[participants]\nA1 = "late"', "no such ID"),
    ],
)
def test_a_slip_in_the_rules_stops_the_analysis(tmp_path, text, message):
    write_session(tmp_path, "A01")
    declare(tmp_path, text)
    with pytest.raises(FeargenError, match=message):
        read_trials(tmp_path)


def test_the_status_shows_the_reason_as_text(study):
    declare(study, '[participants]\ngood = "=1+1"')
    result = CliRunner().invoke(
        command_line(), ["study", "status", str(study), "--out", str(study / "table.csv")]
    )
    assert "Listed by name: =1+1" in result.output
    assert "Listed by name: =1+1" in (study / "table.csv").read_text(encoding="utf-8")
