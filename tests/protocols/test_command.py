import pandas as pd
from typer.testing import CliRunner

from feargen.cli import command_line
from feargen.protocols import exposure, load_protocol, make_schedule


def run(*arguments):
    return CliRunner().invoke(command_line(), ["protocol", *map(str, arguments)])


def test_the_sheet_counts_practice_and_calibration():
    totals = exposure("simple")
    assert (totals.trials, totals.shocks, totals.most_shocks, totals.probes) == (194, 46, 76, 89)
    assert (totals.mean_s, totals.longest_s) == (194 * 18.5 + 540, 194 * 20 + 540)
    sheet = run("simple").stdout
    for figure in ("at most 76", "46, only after the CS+", "at most 73 min 40 s", "105 dB", "3 of 3 min"):
        assert figure in sheet


def test_a_copy_is_the_same_protocol_and_overwrites_nothing(tmp_path):
    path = tmp_path / "mine.toml"
    assert run("differential", "--copy", path).exit_code == 0
    assert "not overwritten" in str(run("simple", "--copy", path).exception)
    assert load_protocol(path) == load_protocol("differential")


def test_the_drawn_schedule_is_the_one_that_would_run(tmp_path):
    assert run("differential", "--out", tmp_path, "--seed", 7, "--arm", "large").exit_code == 0
    table = pd.read_csv(tmp_path / "schedule.csv")
    trials = make_schedule(load_protocol("differential"), 7, "large").trials
    assert list(zip(table.stimulus, table.shock, strict=True)) == [(t.stimulus, t.shock) for t in trials]
    assert set(table.seed) == {7}
    assert (tmp_path / "schedule.png").read_bytes().startswith(b"\x89PNG")
