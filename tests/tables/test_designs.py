"""Sessions, pairs, rows without a stimulus and other outcomes, in other labs' tables."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from feargen.analysis.tables import Measure, read_record, read_trials, write_trials
from feargen.errors import FeargenError
from tests.tables.samples import study

STUDY = study(4)
RECALL = STUDY[STUDY["trial"] <= 16].assign(phase="recall", shock=0)
SCORES = STUDY[["participant", "trial", "role"]].assign(SCR=np.linspace(0, 2, len(STUDY)))


def assert_reads_back(read, folder):
    assert_frame_equal(write_trials(read, folder / "trials.csv"), read_trials(folder / "trials.csv"))


def test_a_second_day_is_the_same_person(record, tmp_path):
    unsignalled = pd.DataFrame({"participant": ["P01"], "trial": 17, "phase": "reinstatement", "shock": 1})
    files = {"post.csv": pd.concat([RECALL, unsignalled]), "pre.csv": STUDY}
    read = record(files, 'file_name = "{session}"\n[sessions]\npre = 1\npost = 2')
    first = read.trials.query("participant == 'P01'")
    assert first["session"].tolist() == [1] * 40 + [2] * 17
    assert first.iloc[-1][["role", "physical"]].isna().all()
    assert first["learning_continues"].all()
    assert_reads_back(read, tmp_path)


@pytest.mark.parametrize(("lines", "continues"), [("", False), ("learning_continues = true", True)])
def test_a_second_acquisition_is_a_retest_unless_stated(record, lines, continues):
    read = record(pd.concat([STUDY.assign(session=1), STUDY.assign(session=2)]), lines)
    assert set(read.trials.query("session == 2")["learning_continues"]) == {continues}
    assert any("retest" in text for text in read.notes) != continues


def test_a_labs_own_session_or_period_is_only_carried_along(record):
    trials = record(STUDY.assign(session="2026-01-31", period=2)).trials
    assert set(trials["session"]) == {1}
    assert list(trials)[-2:] == ["original_session", "original_period"]


def test_a_circular_dimension_and_pairs(record, tmp_path):
    circular = record(STUDY, 'period = 180\ndimension = "orientation"')
    assert circular.trials.loc[0, ["span", "period", "dimension"]].tolist() == [90, 180, "orientation"]
    assert_reads_back(circular, tmp_path)
    second = STUDY.assign(pair="b", trial=STUDY["trial"] + 40, physical=STUDY["physical"] + 100)
    assert set(
        record(pd.concat([STUDY.assign(pair="a"), second]).drop(columns="perceived")).trials["span"]
    ) == {70}


def test_outcomes_have_their_own_scale_or_none(record, tmp_path):
    table = STUDY.rename(columns={"expectancy": "Angst"}).assign(eda=SCORES["SCR"])
    lines = '[outcomes]\nfear = { column = "Angst", scale = [0, 10] }\nscr = { column = "eda", unit = "µS" }'
    read = record(table, lines, scale="")
    assert read.measures == {"fear": Measure("fear", None, (0, 10)), "scr": Measure("scr", "µS")}
    assert read.trials[["expectancy", "scale_min"]].isna().all(axis=None)
    with pytest.raises(FeargenError, match=r"no expectancy. Name one of fear, scr"):
        read.outcome()
    assert_reads_back(read, tmp_path)
    assert read_record(tmp_path / "trials.csv").outcome("FEAR") == read.measures["fear"]
    with pytest.raises(FeargenError, match=r"'Angst'.*off the scale of 0 to 5"):
        record(table, lines.replace("10]", "5]"), scale="")


def test_scores_are_joined_by_trial_and_those_of_others_drop_out(record):
    stranger = SCORES.head(2).assign(participant="P99")
    read = record(STUDY, scores=[pd.concat([stranger, SCORES[:39:-1]]), SCORES[:39]])
    assert read.trials["SCR"].equals(SCORES["SCR"].mask(SCORES.index == 39))
    assert list(read_record(read_trials(read)).measures) == ["expectancy", "SCR"]
    assert "P99" not in str(read.notes)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (SCORES.assign(trial=SCORES["trial"] + 1), "that trial had another role"),
        (SCORES.assign(trial=SCORES["trial"] - 1), "counts its trials from 0"),
        (SCORES.query("trial <= 24").drop(columns="role"), "as many trials as the phase generalization"),
        (pd.concat([SCORES, SCORES.head(1)]), "that trial twice"),
        (SCORES.assign(participant="x" + SCORES["participant"]), "none of the trials"),
        (SCORES.drop(columns="trial"), "no column 'trial'"),
        (SCORES.assign(SCR=SCORES["SCR"].mask(SCORES.index == 7, -1)), "row 8 .*-1 lies apart"),
        (
            SCORES.assign(SCR=SCORES["SCR"].astype(object).mask(SCORES.index == 7, "artefact")),
            "row 8 .*artefact",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_scores_that_do_not_fit_are_refused(record, scores, message):
    with pytest.raises(FeargenError, match=message):
        record(STUDY, scores=scores).outcome("scr")
