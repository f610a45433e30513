from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import feargen
from feargen.analysis.mixture.data import model_data
from feargen.analysis.mixture.kernel import families, vector_math
from feargen.analysis.mixture.predictions import similarity_curve
from feargen.analysis.mixture.responses import Responses
from feargen.analysis.mixture.spec import model_spec
from tests.mixture import oracle

# In the order of the table of parameters.
RANGES = {"alpha": (0, 1), "decay": (0, 0.1), "w0": (-3, 1), "w1": (1, 12), "sigma": (0.2, 3)}
RANGES |= {"weight": (0, 1), "safety": (0, 0.3), "end_use": (0.05, 1), "carry": (0, 0.4)}


def untidy(table):
    """With missing ratings, unknown shocks and shocks after any stimulus."""
    table, rng = table.iloc[:-17].reset_index(drop=True), np.random.default_rng(2)
    table.loc[rng.random(len(table)) < 0.05, "shock"] = 1
    for column in ("perceived", "expectancy", "shock"):
        table.loc[rng.random(len(table)) < 0.1, column] = np.nan
    table.loc[:2, "perceived"] = np.nan
    return table


def circles(protocol):
    table = feargen.simulate_trials(feargen.load_protocol(protocol), feargen.paper_people(2, 1), 1)
    return untidy(table[table["phase"] != "practice"].assign(session=1))


def two_days(continues):
    """Two CS pairs on a circle, through extinction, recall and unsignalled shocks, rated from 0 to 100."""
    rng, rows = np.random.default_rng(4), []
    columns = ["participant", "session", "trial", "phase", "pair", "role", "physical", "shock"]
    stimuli = [("a", "CS+", 350), ("a", "CS-", 80), ("a", "TS", 10), ("a", "TS", 45)]
    stimuli += [("b", "CS+", 170), ("b", "CS-", 260), ("b", "TS", 200)]
    later = ["habituation", "recall", "reinstatement"] if continues else ["habituation", "acquisition"]
    for person in "pq":
        for session, phases in enumerate([["habituation", "acquisition", "extinction"], later], 1):
            for phase in np.repeat(phases, 25):
                pair, role, value = stimuli[rng.integers(len(stimuli))]
                shock = role == "CS+" and phase == "acquisition"
                if phase == "reinstatement" and rng.random() < 0.3:
                    pair, role, value, shock = None, None, np.nan, True
                rows.append((person, session, len(rows), phase, pair, role, value, float(shock)))
    table = pd.DataFrame(rows, columns=columns)
    table["perceived"] = (table["physical"] + rng.normal(0, 15, len(table))) % 360
    table["expectancy"] = rng.integers(-20, 120, len(table)).clip(0, 100).astype(float)
    return untidy(
        table.assign(scale_min=0, scale_max=100, span=180, period=360, learning_continues=continues)
    )


def assert_equal_to_a_literal_loop(table, model, similarity="exponential", levels_off=False):
    spec = replace(model_spec(model, similarity=similarity), levels_off=levels_off)
    data, rng = model_data(table, spec), np.random.default_rng(3)
    variant = {"gaussian": similarity == "gaussian", "learning": model != "no-learning"}
    for index, (_, rows) in enumerate(table.groupby("participant")):
        person = {name: rng.uniform(*ends, 6) for name, ends in RANGES.items()}
        person["alpha"] *= variant["learning"]
        if model == "robust":
            literal = oracle.robust_log_likelihood(rows, person, levels_off, **variant)
        else:
            person["weight"] = np.arange(6) % 2
            on_ten = rows.assign(expectancy=data.units.to_model(rows["expectancy"]))
            literal = oracle.paper_log_likelihood(on_ten, person, **variant)
            literal -= data.rating_counts[index] * np.log(data.units.per_rating_point)
        ours = Responses(data, index, np.array(list(person.values()))).log_likelihoods
        fitted = data.table["fitted"].to_numpy()[data.rows_of(index)]
        assert ours[fitted].sum(axis=0) == pytest.approx(literal, rel=2e-5)


@pytest.mark.parametrize("protocol", ["simple", "differential"])
@pytest.mark.parametrize("similarity", ["exponential", "gaussian"])
@pytest.mark.parametrize("model", ["paper", "robust", "no-learning"])
def test_the_kernel_equals_a_literal_loop(protocol, similarity, model):
    assert_equal_to_a_literal_loop(circles(protocol), model, similarity)


def test_it_does_with_ratings_that_level_off():
    assert_equal_to_a_literal_loop(circles("differential"), "robust", levels_off=True)


@pytest.mark.parametrize("continues", [True, False])
@pytest.mark.parametrize("model", ["paper", "robust"])
def test_it_does_over_two_days_with_two_pairs_on_a_circle(model, continues):
    assert_equal_to_a_literal_loop(two_days(continues), model)


@pytest.mark.parametrize("points", [3, 10, 101])
def test_simulated_ratings_have_the_probabilities_of_the_likelihood(points):
    """Two ratings in a row, so that the carry-over counts."""
    design = {"participant": "a", "trial": [1, 2], "phase": "acquisition", "role": "CS+", "physical": 1.0}
    design |= {"shock": 1.0, "perceived": np.nan, "scale_min": 1, "scale_max": points, "span": 1}
    values = np.array([[0.3, 0.1, -0.5, 3, 2.5, 0, 0, 0.3, 0.4]]).T

    def responses(ratings, values):
        return Responses(
            model_data(pd.DataFrame(design | {"expectancy": ratings}), model_spec("robust")), 0, values
        )

    first, second = responses([2, 2], values.repeat(400_000, axis=1)).new_ratings(np.random.default_rng(0))
    for pair in ([1, 1], [1, points], [points, points]):
        share = ((first == pair[0]) & (second == pair[1])).mean()
        # A rating inside the scale shows its steps.
        table = pd.DataFrame(design | {"expectancy": pair})
        data = model_data(
            pd.concat([table, table.assign(participant="b", expectancy=2)]), model_spec("robust")
        )
        assert share == pytest.approx(Responses(data, 0, values).probabilities.prod(), rel=0.02, abs=1e-4)
    assert (first == 2).mean() == pytest.approx(responses([2, 2], values).probabilities[0, 0], rel=0.06)


@given(st.floats(-40, 40, width=32))
def test_exp_and_log_match_numpy(x):
    assert vector_math.exp(np.float32(x)) == pytest.approx(np.exp(x), rel=3e-6)
    assert vector_math.log(np.float32(np.exp(x))) == pytest.approx(x, abs=5e-6)


@pytest.mark.parametrize("shape", [0.01, 0.7, 3, 80, 5000])
@pytest.mark.parametrize("rate", [1e-4, 0.3, 4, 90, 600])
def test_the_cut_gamma_is_normalised(shape, rate):
    first, second, constant = families.coefficients.py_func(
        families.CUT_GAMMA, float(shape), float(rate), 0.0
    )
    gamma = stats.gamma(shape, scale=1 / rate)
    assert first * np.log(2) + second * 2 + constant == pytest.approx(
        gamma.logpdf(2) - gamma.logsf(1), rel=1e-8
    )


@pytest.mark.parametrize("low", [-60, -8, -1, 0, 0.5, 5, 29, 200])
@pytest.mark.parametrize("width", [0.01, 1, np.inf])
def test_a_normals_mass_holds_in_both_tails(low, width):
    near, far = max(low, -low - width), max(low + width, -low)
    tail = special.log_ndtr(-near)
    exact = tail + np.log1p(-np.exp(special.log_ndtr(-far) - tail))
    assert families.log_normal_mass.py_func(0.0, -0.5, float(low), float(low + width)) == pytest.approx(
        exact, abs=1e-5
    )


def test_the_cut_off_is_the_papers_and_follows_the_setting():
    assert model_spec("paper").decay_cutoff == 0.0052
    for similarity in ("exponential", "gaussian"):
        cut = model_spec("paper", similarity=similarity, similarity_cutoff=0.5).decay_cutoff
        assert similarity_curve(cut, 68.62, similarity == "gaussian") == pytest.approx(0.5, abs=0.003)
