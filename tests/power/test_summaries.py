import numpy as np
import pandas as pd
import pytest
from scipy import stats

from feargen.analysis.power import summaries


def estimates(intervals, truth, converged=True):
    table = pd.DataFrame(intervals, columns=["lower_95", "upper_95"])
    labels = {
        "participants": 10,
        "analysis": "mixture",
        "kind": "effect",
        "quantity": "lambda",
        "unit": "ratio",
    }
    numbers = {"estimate": table.mean(axis=1), "truth": truth, "truth_mc_error": 0.0, "no_effect": 1.0}
    return summaries.judged(table.assign(**labels, **numbers, converged=converged))


def test_only_a_converged_interval_on_the_right_side_detects_an_effect():
    intervals = [(1.5, 3), (1.5, 3), (0.5, 2.5), (0.2, 0.8), (np.nan, np.nan)]
    table = estimates(intervals, truth=2.0, converged=[True, False, True, True, False])
    power, recovery = summaries.power_table(table).iloc[0], summaries.recovery_table(table).iloc[0]
    assert power[["power", "studies", "not_converged", "null"]].tolist() == [0.2, 5, 2, False]
    assert power["power_mc_error"] == pytest.approx(stats.sem([1, 0, 0, 0, 0]))
    assert recovery["coverage"] == 0.6
    assert recovery["bias"] == pytest.approx((0.25 + 0.25 - 0.5 - 1.5) / 4)


def test_without_an_effect_either_side_is_a_false_positive():
    power = summaries.power_table(estimates([(1.5, 3), (0.2, 0.8), (0.5, 2), (0.5, 2)], truth=1.0)).iloc[0]
    assert power[["power", "null"]].tolist() == [0.5, True]


def test_the_error_of_a_share_of_people_matches_its_spread_over_runs():
    rng = np.random.default_rng(0)

    def run():
        people = rng.integers(5, 30, size=50)
        return summaries.rate("share", pd.Series(rng.binomial(people, rng.beta(4, 1, 50))), pd.Series(people))

    runs = pd.DataFrame(run() for _ in range(500))
    assert runs["share_mc_error"].mean() == pytest.approx(runs["share"].std(), rel=0.1)
