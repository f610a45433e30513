import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from feargen.analysis.tables import COLUMNS, read_record, read_trials, write_trials
from feargen.cli import command_line
from feargen.errors import FeargenError
from feargen.protocols import load_protocol, parse_protocol
from tests.study.sessions import write_session

TRUTH = {"group": "physical", "alpha": 0.1, "lambda": 1 / 30, "w0": -2.0, "w1": 9.0, "sigma": 0.7}


def test_sessions_become_the_trial_table(tmp_path):
    for person, arm in (("10", "small"), ("2", "large")):
        write_session(tmp_path, person, arm=arm, truth=TRUTH, mock=True)
    table = read_trials(tmp_path)
    assert list(table)[:17] == [*COLUMNS, "block", "stimulus", "arm"]
    assert list(table["participant"].unique()) == ["2", "10"]
    assert list(table["trial"]) == [*range(1, 187)] * 2
    assert list(table.groupby("participant")["shock"].sum()) == [38, 38]
    assert list(table.query("role == 'CS+'")["physical"].unique()) == [119.42, 50.8]
    first = table.iloc[0]
    assert first[["span", "simulated", "true_group", "true_lambda"]].tolist() == [
        68.62,
        True,
        "physical",
        1 / 30,
    ]
    assert [source.name for source in read_record(table).sources] == ["10.h5", "2.h5"]


def test_the_written_table_equals_its_sessions(tmp_path):
    write_session(tmp_path, "007", truth=TRUTH, shock="unknown", perceived=lambda trial: np.nan)
    write_session(tmp_path, "7", truth=TRUTH, trials=40)
    result = CliRunner().invoke(
        command_line(), ["trials", str(tmp_path), "--out", str(tmp_path / "trials.csv")]
    )
    assert "People: 2. Trials: 226." in result.output
    table = read_trials(tmp_path)
    assert table["shock"].isna().sum() == 38
    assert_frame_equal(read_trials(tmp_path / "trials.csv"), table, check_exact=True)
    again = read_trials(table)
    assert_frame_equal(again, table, check_exact=True)
    assert again.attrs == table.attrs


def test_a_users_file_is_not_overwritten(read, tmp_path):
    with pytest.raises(FeargenError, match="Nothing was overwritten"):
        write_trials(read(), tmp_path / "lab.csv")


def test_unfinished_sessions_are_read_and_named(tmp_path):
    write_session(tmp_path, "A", trials=20, ending=None)
    write_session(tmp_path, "B", trials=0, ending="declined")
    table = read_trials(tmp_path)
    assert len(table) == 20
    assert table.attrs["notes"] == [
        "Left out, no trials were run: 1.",
        "Unfinished, and read as far as they got: A (crashed, 20 of 186 trials).",
    ]


def test_every_bad_file_among_good_ones_is_named(tmp_path):
    good = write_session(tmp_path, "good")
    (tmp_path / "cut.h5").write_bytes(good.read_bytes()[:5000])
    h5py.File(tmp_path / "foreign.h5", "w").close()
    with h5py.File(write_session(tmp_path, "newer"), "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(FeargenError, match=r"(?s)cut.h5 is truncated.*foreign.h5 is an.*newer.h5 has format"):
        read_trials(tmp_path)


def slower():
    text = load_protocol("differential").text
    assert "break_s = 180" in text
    return parse_protocol(text.replace("break_s = 180", "break_s = 240"), "slower")


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"truth": TRUTH, "mock": True}, r"real \(A\), simulated \(B\)"),
        ({}, {"mock": True}, r"real \(A\), rehearsal on mock hardware \(B\)"),
        ({"truth": TRUTH, "mock": True}, {"simulated": True, "mock": True}, r"rehearsal .*\(B\), simulated"),
        ({}, {"protocol": "simple"}, r"protocols: differential.*\(A\), simple.*\(B\)"),
        ({}, {"protocol": slower()}, "protocols: differential, version"),
    ],
)
def test_unlike_sessions_are_pooled_only_on_request(tmp_path, first, second, message):
    write_session(tmp_path, "A", **first)
    write_session(tmp_path, "B", **second)
    with pytest.raises(FeargenError, match=f"{message}.*--pool"):
        read_trials(tmp_path)
    table = write_trials(tmp_path, tmp_path / "both.csv", pool=True)
    assert "pooled, as asked" in table.attrs["notes"][-1]
    assert read_trials(table).attrs == table.attrs
    with pytest.raises(FeargenError, match=message):
        read_trials(tmp_path / "both.csv")


def test_a_second_session_never_runs_on_from_the_first(tmp_path):
    folders = [write_session(tmp_path / day, person).parent for day, person in (("mon", "P1"), ("tue", "p1"))]
    with pytest.raises(FeargenError, match=r"mon.P1.h5 and in .*tue.p1.h5"):
        read_trials(folders)
    assert list(read_trials(folders, pool=True)["participant"].unique()) == ["P1", "p1 (2)"]


def test_a_copied_file_or_a_table_beside_its_source_is_not_counted_twice(tmp_path):
    path = write_session(tmp_path, "P1")
    assert len(read_trials([tmp_path, path])) == 186
    write_trials(tmp_path, tmp_path / "trials.csv")
    with pytest.raises(FeargenError, match="one ID in two sources"):
        read_trials([tmp_path, tmp_path / "trials.csv"])
    shutil.copy(path, tmp_path / "P1 - Copy.h5")
    with pytest.raises(FeargenError, match="one ID in two sources"):
        read_trials(tmp_path)


def test_different_scales_are_never_pooled(read):
    table = read()
    table.loc[table["participant"] == "10", "scale_max"] = 100
    with pytest.raises(FeargenError, match=r"rating scales: 1 to 10 \(007\), 1 to 100 \(10\)"):
        read_trials(table, pool=True)


def test_a_folder_without_sessions_says_what_it_holds(read, tmp_path):
    read()
    with pytest.raises(FeargenError, match=r"no session files.*lab.csv"):
        read_trials(tmp_path)


def test_reading_our_table_imports_no_other_format(read, tmp_path):
    write_trials(read(), tmp_path / "trials.csv")
    code = (
        "import sys; from feargen.analysis.tables import read_trials; read_trials(sys.argv[1]);"
        "print({'h5py', 'pydantic', 'openpyxl', 'rdata'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "trials.csv"]).strip() == b"set()"
