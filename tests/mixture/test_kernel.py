import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import feargen
from feargen.analysis.mixture import equations as eq
from feargen.analysis.mixture import vector_math
from feargen.analysis.mixture.data import model_data
from feargen.analysis.mixture.spec import model_spec
from tests.mixture import oracle


def untidy_trials(protocol):
    """Two people of unequal length, with missing ratings, unknown shocks and shocks after the CS−."""
    table = feargen.simulate_trials(feargen.load_protocol(protocol), feargen.paper_people(2, 1), 1)
    table, rng = (
        table[table["phase"] != "practice"].iloc[:-17].reset_index(drop=True),
        np.random.default_rng(2),
    )
    table.loc[rng.random(len(table)) < 0.05, "shock"] = 1
    for column in ("perceived", "expectancy", "shock"):
        table.loc[rng.random(len(table)) < 0.1, column] = np.nan
    table.loc[:2, "perceived"] = np.nan
    return table


@pytest.mark.parametrize("protocol", ["simple", "differential"])
@pytest.mark.parametrize("similarity", ["exponential", "gaussian"])
@pytest.mark.parametrize("model", ["paper", "robust", "no-learning"])
def test_the_kernel_equals_a_literal_loop(protocol, similarity, model):
    table, rng = untidy_trials(protocol), np.random.default_rng(3)
    data = model_data(table, model_spec(model, similarity=similarity))
    learning, work = model != "no-learning", eq.new_workspace(data.trials)
    for person, (_, rows) in enumerate(table.groupby("participant")):
        for index, group in enumerate(data.spec.group_names):
            values = rng.uniform([0, 0, -3, 1, 0.2], [learning, 0.1, 1, 12, 3])
            misfit = eq.misfit(data.trials, person, index, values.reshape(-1, 1), 0, work)
            variant = {
                "intervals": model == "robust",
                "gaussian": similarity == "gaussian",
                "learning": learning,
            }
            literal = oracle.log_likelihood(rows, group, *values, **variant)
            assert eq.log_likelihood(data.trials, person, misfit, values[-1]) == pytest.approx(
                literal, rel=1e-7
            )


@given(st.floats(-300, 300))
def test_exp_and_log_match_numpy(x):
    assert vector_math.exp(x) == pytest.approx(np.exp(x), rel=1e-11)
    assert vector_math.log(np.exp(x)) == pytest.approx(x, abs=1e-11)


@pytest.mark.parametrize("low", [-1e4, -60, -8, -1, -0.3, 0, 0.5, 5, 30, 200])
@pytest.mark.parametrize("width", [0.01, 1, 1e5])
def test_interval_probabilities_hold_in_both_tails(low, width):
    near, far = max(low, -low - width), max(low + width, -low)
    tail = special.log_ndtr(-near)
    exact = tail + np.log1p(-np.exp(special.log_ndtr(-far) - tail))
    assert vector_math.log_normal_interval(float(low), float(low + width)) == pytest.approx(exact, abs=1e-5)


def test_the_cut_off_is_the_papers_and_follows_the_setting():
    assert model_spec().decay_cutoff == 0.0052
    for similarity in ("exponential", "gaussian"):
        cut = model_spec(similarity=similarity, similarity_cutoff=0.5).decay_cutoff
        assert eq.similarity(cut, 68.62, similarity == "gaussian") == pytest.approx(0.5, abs=0.003)
