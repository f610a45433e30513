from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from feargen.analysis.gradients import fit_gradients
from feargen.analysis.reproduce.vanbrabant2015 import (
    RANDOM_COV,
    p_values,
    reproduce_vanbrabant2015,
    simulate_studies,
    simulate_worked_example,
)
from feargen.cli import command_line

EXAMPLE = Path(__file__).parents[2] / "examples/simulated_worked_example.csv"


def test_the_full_simulation_has_the_papers_pattern():
    table = reproduce_vanbrabant2015().table
    rates = table.pivot(index=["gamma11", "n"], columns="test", values="ours")
    null, effects = rates.loc[0.0], rates.drop(0.0)
    assert (null["anova"] > 0.07).all()
    assert null["reml_satterthwaite"].between(0.03, 0.07).all()
    assert (effects["reml_satterthwaite"] >= effects["anova_greenhouse_geisser"]).all()
    assert not table.query("gamma11 == 0 and test != 'ml_wald'")["differs"].any()


def test_studies_are_drawn_from_table_1():
    u, y = simulate_studies(50, 0.1, 400, np.random.default_rng(0))
    lines = np.polyfit(range(10), y.reshape(-1, 10).T, 1)[::-1]
    (per_u, at_zero) = np.polyfit(u.ravel(), lines.T, 1)
    assert list(at_zero) == pytest.approx([7.91871, -0.58322], rel=0.03)
    assert list(per_u) == pytest.approx([-0.37375, 0.1], rel=0.03)
    x = np.vander(range(10), 2, increasing=True)
    expected = RANDOM_COV + 2.4348 * np.linalg.inv(x.T @ x)
    assert np.cov(lines - np.outer(per_u, u.ravel())) == pytest.approx(expected, rel=0.03)


def test_studies_fitted_together_get_the_tests_of_the_gradients_command():
    u, y = simulate_studies(20, 0.05, 3, np.random.default_rng(0))
    together = p_values(u, y)
    person, d = np.indices((20, 10)).reshape(2, -1)
    for study in range(3):
        alone = fit_gradients(
            pd.DataFrame({"participant": person, "d": d, "y": y[study].ravel(), "u": u[study, person]})
        )
        ml, reml = alone.coefficients.query("model == 3 and term == 'd:u'").itertuples()
        anova = alone.anova.query("effect == 'group:stimulus'").iloc[0]
        expected = [*anova[["mauchly_p", "p", "p_greenhouse_geisser"]], ml.p_wald, reml.p_satterthwaite]
        assert [p[study] for p in together.values()] == pytest.approx(expected)


def test_the_command_records_its_seed_and_states_its_assumption(tmp_path):
    def run(seed):
        arguments = ["reproduce", "vanbrabant2015", "--studies", "20", "--seed", seed, "--out", str(tmp_path)]
        assert CliRunner().invoke(command_line(), arguments).exit_code == 0
        return pd.read_csv(tmp_path / "simulation.csv")

    first, other, again = run("4"), run("5"), run("4")
    assert first.equals(again)
    assert not first["ours"].equals(other["ours"])
    assert set(first["seed"]) == {4}
    assert "U(0, 10)" in (tmp_path / "simulation.txt").read_text(encoding="utf-8")


def test_the_shipped_look_alike_is_current_and_labelled():
    pd.testing.assert_frame_equal(pd.read_csv(EXAMPLE), simulate_worked_example())
    assert "52 simulated" in fit_gradients(EXAMPLE).summary()
