"""What the study record keeps, and what it must not."""

import pickle

import pandas as pd
import pytest

from feargen.analysis.tables import read_record, read_trials
from feargen.errors import collect_notes, note
from tests.study.sessions import write_session

AGES = pd.DataFrame({"participant": ["A", "B", "Gone"], "age": [20, 30, 40]})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dr-smith")
    for person in AGES["participant"]:
        write_session(folder, person)
    (folder / "exclusions.toml").write_text('[participants]\nGone = "panic attack"', encoding="utf-8")
    AGES.to_csv(folder / "ages.csv", index=False)
    return folder


def test_the_record_holds_counts_and_no_reason_id_or_path(folder, caplog):
    record = read_record(folder, covariates=folder / "ages.csv")
    assert record.flow[-1] == {"step": "Listed by name", "left_out": 1, "remaining": 2}
    assert [text for text in (b"panic", b"Gone", b"dr-smith") if text in pickle.dumps(record)] == []
    assert "Gone" in caplog.text


@pytest.mark.parametrize(
    "change",
    [
        lambda trials: trials.merge(AGES),
        lambda trials: pd.merge(trials, AGES, how="left").sort_values("physical"),
        lambda trials: trials.join(AGES.set_index("participant"), on="participant").copy(),
        lambda trials: pd.concat([rows.assign(age=1) for _, rows in trials.groupby("participant")]),
    ],
)
def test_a_script_that_adds_columns_keeps_the_record(folder, change):
    before, after = read_record(folder), read_record(change(read_trials(folder)))
    assert (after.flow, after.notes, after.sources) == (before.flow, before.notes, before.sources)
    assert list(after.sessions) == [("A", 1), ("B", 1)]
    assert not after.lost and not after.edited


def test_what_a_script_removes_or_changes_is_recorded(folder):
    trials = read_trials(folder)
    fewer = read_record(trials[trials["participant"] == "A"])
    assert fewer.flow[-1] == {"step": "Removed in a script", "left_out": 1, "remaining": 1}
    assert list(fewer.sessions) == [("A", 1)] and not fewer.edited
    assert read_record(trials[trials["trial"] > 10]).edited
    assert read_record(pd.DataFrame(trials)).lost
    assert read_record(trials.replace({"participant": {"A": "C"}})).lost


def test_a_note_is_said_once_and_kept_by_every_collector(caplog):
    with collect_notes() as outer:
        for _ in range(2):
            with collect_notes() as inner:
                note("Said.", private="Aside.")
        with collect_notes(quiet=True):
            note("Unsaid.")
    assert outer == inner == ["Said."]
    assert caplog.messages == ["Said. Aside."]
