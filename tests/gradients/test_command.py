"""The command's files, also when the data supports little."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from feargen.analysis.gradients.results import TABLES
from feargen.cli import command_line
from feargen.errors import FeargenError, TooLittleDataError
from tests.gradients.simulated import gradients, session, study

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def run(table, folder, *options):
    table.to_csv(folder / "in.csv", index=False)
    arguments = ["gradients", str(folder / "in.csv"), "--out", str(folder / "out"), *options]
    done = CliRunner().invoke(command_line(), arguments, catch_exceptions=False)
    assert done.exit_code == 0
    tables = {name: pd.read_csv(folder / "out" / f"{name}.csv") for name in TABLES}
    return tables, (folder / "out/gradient_notes.txt").read_text(encoding="utf-8"), done.output


def test_both_methods_are_written_and_reml_is_the_default_test(tmp_path):
    tables, _, printed = run(gradients(), tmp_path)
    assert list(tables["models"])[:5] == ["model", "method", "minus_2_loglik", "aic", "bic"]
    assert list(tables["models"]["method"]) == ["ML", "REML"] * 7
    assert set(tables["coefficients"].query("default_test")["method"]) == {"REML"}
    assert "Model 7 (REML, 24 people)" in printed


def test_one_method_can_be_chosen(tmp_path):
    tables, notes, _ = run(gradients(), tmp_path, "--method", "REML")
    assert set(tables["models"]["method"]) == set(tables["comparisons"]["method"]) == {"REML"}
    assert "cannot be compared" in notes


def test_a_users_own_file_is_not_overwritten(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/anova.csv").write_text("mine", encoding="utf-8")
    with pytest.raises(FeargenError, match="Nothing was overwritten"):
        run(gradients(), tmp_path)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["anova.csv"]


def flat_at_own_level():
    table = gradients()
    return table.assign(y=table.groupby("participant")["y"].transform("first"))


@pytest.mark.parametrize(
    ("make", "models", "anova", "people", "reason"),
    [
        (lambda: gradients(people=3), {1, 2, 4}, True, 3, "at least 4 people"),
        (lambda: study(2), {1}, True, 2, "Mauchly's test is left out"),
        (lambda: study(1), set(), False, 1, "at least 2 people"),
        (lambda: study(8, rating=lambda *_: 5), set(), False, 8, "fits the ratings exactly"),
        (lambda: gradients().assign(y=0), set(), False, 24, "fits the ratings exactly"),
        (flat_at_own_level, set(), False, 24, "same shape"),
        (
            lambda: study(8, repeats=0).assign(physical=lambda t: t.index // 2),
            set(),
            False,
            0,
            "generalization phase",
        ),
        (lambda: gradients().assign(u=3), {1, 2, 4, 5}, True, 24, "does not differ"),
        (lambda: gradients(stimuli=2), {1}, True, 24, "too few"),
        (lambda: gradients(stimuli=1), set(), False, 24, "at least 2 stimuli"),
        (
            lambda: gradients(people=6).drop(index=range(0, 36, 7)),
            {*range(1, 8)},
            False,
            6,
            "rated every stimulus",
        ),
    ],
)
def test_what_cannot_be_done_is_left_out_with_its_reason(tmp_path, make, models, anova, people, reason):
    tables, notes, _ = run(make(), tmp_path)
    assert set(tables["models"]["model"]) == models
    assert tables["coefficients"].notna().all(axis=None)
    assert tables["anova"].empty != anova
    assert len(tables["indices"]) == people
    assert reason in notes


def test_several_outcomes_each_get_a_folder_under_their_own_name_and_unit(tmp_path):
    table = session([("generalization", [1, 2, 3, 4, 5] * 2)])
    scores = table[["participant", "trial"]].assign(
        scr=np.random.default_rng(1).gamma(1, size=120), scr_unit="µS"
    )
    scores.to_csv(tmp_path / "scores.csv", index=False)
    table.to_csv(tmp_path / "in.csv", index=False)
    options = ["--scores", tmp_path / "scores.csv", "--outcome", "expectancy", "--outcome", "SCR"]
    arguments = ["gradients", tmp_path / "in.csv", *options, "--out", tmp_path / "out"]
    done = CliRunner().invoke(command_line(), list(map(str, arguments)), catch_exceptions=False)
    rating, scr = (
        pd.read_csv(tmp_path / "out" / name / "anova.csv")["p"].item() for name in ("expectancy", "scr")
    )
    assert rating < 0.05 < scr
    assert "SCR (µS) of 12" in done.output


@pytest.mark.parametrize("change", [{"expectancy": np.nan}, {"phase": "practice"}])
def test_nothing_to_analyse_is_a_failure(tmp_path, change):
    with pytest.raises(TooLittleDataError):
        run(study(8).assign(**change), tmp_path)
    assert not (tmp_path / "out").exists()
