import pandas as pd
import pytest

import feargen


def experiment(shared, number):
    return shared / "data" / "yu2023" / f"data_s{number}.csv"


@pytest.fixture(scope="module", params=[1, 2])
def number(request):
    return request.param


@pytest.fixture(scope="module")
def fit(shared, number):
    return feargen.fit_mixture(experiment(shared, number), model="paper")


def test_the_posterior_matches_an_independent_sampler(shared, number, fit):
    people = pd.read_csv(shared / "reference" / f"exp{number}_participants.csv")
    population = pd.read_csv(shared / "reference" / f"exp{number}_population.csv")
    assert fit.converged
    assert list(fit.participants.columns[: people.shape[1]]) == list(people.columns)
    assert fit.participants["n_ratings"].tolist() == people["n_ratings"].tolist()
    assert fit.probabilities.to_numpy() == pytest.approx(people.filter(regex="^p_").to_numpy(), abs=0.07)
    assert fit.population["parameter"].tolist() == population["parameter"].tolist()
    assert ((fit.population["mean"] - population["mean"]).abs() / population["sd"]).max() < 0.2


def test_the_default_model_predicts_far_better(shared, number, fit):
    robust = feargen.fit_mixture(experiment(shared, number))
    assert not robust.spec.levels_off
    _, worse = feargen.compare_models([fit, robust]).table.itertuples()
    assert worse.model == "paper"
    assert worse.elpd_diff < {1: -1900, 2: -2600}[number]
    residuals = robust.predictions.query("fitted").groupby("participant")["residual"]
    assert abs(residuals.apply(pd.Series.autocorr).median()) < 0.1


def test_trait_anxiety_is_fitted_on_another_labs_data(shared, request):
    folder = shared / "data" / "anxiety"
    fit = feargen.fit_mixture(
        folder / "ratings.csv",
        mapping=request.config.rootpath / "examples" / "anxiety.toml",
        covariates=folder / "participants.csv",
        formula="STAI",
    )
    assert fit.converged
    assert len(fit.participants) == 85  # Four have no STAI, and one no acquisition trials.
    assert fit.effects["outcome"].tolist() == [
        "p_non_learner",
        "p_overgeneralizer",
        "p_physical",
        "alpha",
        "lambda",
    ]
