import errno
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feargen import FeargenError
from feargen.files import (
    MANIFEST,
    check_replaceable,
    guard_text,
    read_manifest,
    result_folder,
    unguard_text,
    write_table,
)


def publish(out, result="fit", **files):
    with result_folder(out, result, participants=["007"]) as scratch:
        for name, text in files.items():
            (scratch / name).write_text(text)


def test_a_rerun_replaces_its_own_files_and_removes_stale_ones(tmp_path):
    publish(tmp_path, a="1", b="2")
    publish(tmp_path, "gradients", c="3")
    publish(tmp_path, a="4")
    assert {p.name: p.read_text() for p in tmp_path.glob("[a-z]*")} == {"a": "4", "c": "3"}
    assert read_manifest(tmp_path)["fit"]["participants"] == ["007"]


@pytest.mark.parametrize("written_by_us_first", [False, True])
def test_a_users_file_is_never_replaced(tmp_path, written_by_us_first):
    if written_by_us_first:
        publish(tmp_path, a="ours")
    (tmp_path / "a").write_text("mine")
    with pytest.raises(FeargenError, match="already holds a"):
        publish(tmp_path, a="new", b="new")
    assert (tmp_path / "a").read_text() == "mine"
    assert not (tmp_path / "b").exists()


def test_an_interrupt_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), result_folder(tmp_path / "out", "fit") as scratch:
        (scratch / "a").write_text("half")
        raise KeyboardInterrupt
    assert not any(tmp_path.iterdir())


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_table(pd.DataFrame({"id": ["=1+1", "CS-"], "x": [-1.5, 2]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "id,x\n'=1+1,-1.5\nCS-,2.0\n"


@given(st.text("'=-a1", max_size=4))
def test_guarding_is_reversible(text):
    assert unguard_text(guard_text(text)) == text


@pytest.mark.parametrize("out", ["table.csv", "table.csv/fit"])
def test_a_file_in_place_of_the_folder_is_refused_before_the_work(tmp_path, out):
    (tmp_path / "table.csv").write_text("mine")
    with pytest.raises(FeargenError, match=r"table\.csv is a file"):
        check_replaceable(tmp_path / out, ["a"], "fit")


def test_ctrl_c_gets_one_line():
    script = "from feargen.analysis import tables; from feargen.cli import main; import signal\n"
    script += "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += "tables.write_trials = lambda *_, **__: signal.raise_signal(signal.SIGINT); main()"
    command = [sys.executable, "-c", script, "trials", "in.csv", "--out", "out.csv"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr.strip()) == (130, "Stopped by Ctrl-C.")


def test_one_command_never_replaces_the_file_of_another(tmp_path):
    publish(tmp_path, "fit", predictions="of the fit")
    with pytest.raises(FeargenError, match=r"predictions of another command \(fit\)"):
        publish(tmp_path, "gradients", predictions="of the gradients")
    assert (tmp_path / "predictions").read_text() == "of the fit"


def test_an_edited_file_of_an_earlier_run_stays_and_stays_listed(tmp_path):
    publish(tmp_path, a="1", b="2")
    (tmp_path / "b").write_text("mine")
    publish(tmp_path, a="3")
    assert (tmp_path / "b").read_text() == "mine"
    assert sorted(list(entry["files"]) for entry in read_manifest(tmp_path).values()) == [["a"], ["b"]]


def test_a_full_disk_gets_one_line_and_changes_nothing(tmp_path):
    publish(tmp_path, a="1")
    with pytest.raises(FeargenError, match="no room"), result_folder(tmp_path, "fit") as scratch:
        (scratch / "a").write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert {path.name for path in tmp_path.iterdir()} == {"a", MANIFEST}
    assert (tmp_path / "a").read_text() == "1"


@pytest.mark.parametrize("float_format", [None, "%.6g"])
def test_a_table_is_spelt_as_pandas_spells_it(tmp_path, float_format):
    numbers = [0.1, None, 1 / 3, 1e22, -float("inf"), 2.0, 0.1]
    texts = ["a,b", None, 'say "é"', "two\nlines", "", " 007", "a,b"]
    flags = [True, None, False, True, True, False, True]
    table = pd.DataFrame(
        {kind: pd.Series(numbers, dtype=kind) for kind in ("float64", "float32", "Float64")}
        | {kind: pd.Series(texts, dtype=kind) for kind in ("str", "category")}
        | {"boolean": pd.Series(flags, dtype="boolean"), "bool": map(bool, flags), "int": range(7)}
        | {"Int64": pd.Series(flags, dtype="Int64"), "mixed": [1, True, "a", None, 2.5, 0, False]}
    )
    write_table(table, tmp_path / "t.csv", float_format)
    expected = table.to_csv(index=False, lineterminator="\n", float_format=float_format)
    assert (tmp_path / "t.csv").read_bytes().decode() == expected
