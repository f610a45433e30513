import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import feargen
from feargen import FeargenError, Sampling
from tests.mixture import oracle
from tests.mixture.test_fit import run


@pytest.fixture(scope="module")
def comparison(paper_fit, robust_fit):
    return feargen.compare_models([paper_fit, robust_fit])


def test_scores_are_probabilities_for_a_model_of_densities_too(comparison, paper_fit):
    scores = comparison.pointwise.query("model == 'paper' and participant == 'sim001'")
    rows = paper_fit.predictions.query("fitted and participant == 'sim001'")
    sigma = paper_fit.participants["sigma_mean"][0]
    plug_in = [oracle.log_probability(row.expectancy, row.expected, sigma) for row in rows.itertuples()]
    assert scores["elpd"].mean() == pytest.approx(np.mean(plug_in), abs=0.06)
    assert (comparison.pointwise["elpd"] <= 1e-6).all()
    assert comparison.table["elpd_diff"].tolist()[0] == 0 > comparison.table["elpd_diff"].tolist()[1]


def test_scores_agree_with_arviz_where_the_likelihood_is_a_probability(comparison, robust_fit):
    tree = robust_fit.posterior_with_ratings()
    assert tree["posterior_predictive"]["expectancy"].values.mean() == pytest.approx(
        tree["observed_data"]["expectancy"].values.mean(), abs=0.1
    )
    first = xr.DataTree.from_dict(
        {"log_likelihood": tree["log_likelihood"].to_dataset().isel(rating=slice(300))}
    )
    theirs, ours = (
        az.loo(first, reff=1.0, pointwise=True),
        comparison.pointwise.query("model == 'robust'")[:300],
    )
    smoothed = (ours["pareto_k"] < 0.7).to_numpy()
    assert smoothed.sum() > 200
    assert ours["elpd"][smoothed].tolist() == pytest.approx(theirs.elpd_i.values[smoothed], abs=1e-3)
    assert ours["pareto_k"][smoothed].tolist() == pytest.approx(theirs.pareto_k.values[smoothed], abs=0.01)


def test_refitting_one_person_and_k_fold_agree_with_importance_sampling(
    comparison, paper_fit, robust_fit, monkeypatch
):
    folded = feargen.compare_models([paper_fit, robust_fit], folds=3, sampling=Sampling(max_sweeps=50))
    assert folded.table["n_refitted"].tolist() == folded.table["n_ratings"].tolist()
    monkeypatch.setattr("feargen.analysis.mixture.comparison.MAX_PARETO_K", 0.15)
    refitted = feargen.compare_models([paper_fit, robust_fit])
    assert refitted.table["n_refitted"].min() > 100
    for other in (folded, refitted):
        assert other.table["elpd"].tolist() == pytest.approx(comparison.table["elpd"].tolist(), rel=0.04)
        assert other.pointwise["elpd"].corr(comparison.pointwise["elpd"]) > 0.95


def test_only_converged_fits_of_the_same_data_are_compared(study, paper_fit):
    with pytest.raises(FeargenError, match="has not converged"):
        feargen.compare_models([paper_fit, feargen.fit_mixture(study, sampling=Sampling(max_sweeps=10))])
    other = feargen.fit_mixture(study.assign(expectancy=study["expectancy"].clip(2, 10)), model="paper")
    with pytest.raises(FeargenError, match="different data"):
        feargen.compare_models([paper_fit, other])


def test_the_prior_check_follows_the_priors(study, tmp_path):
    feargen.write_trials(study, tmp_path / "trials.csv")
    assert run("prior-check", tmp_path / "trials.csv", "--out", tmp_path).exit_code == 0
    vague = pd.read_csv(tmp_path / "prior_check.csv")
    assert vague["observed"].between(vague["lower_95"], vague["upper_95"]).all()
    high = feargen.check_priors(
        study, model="robust", priors={name: {"mu": 30} for name in ("w0_mu", "w0_non_learner_mu")}
    )
    assert high.table["median"].min() > 9 > vague["median"].max()
    assert high.off_scale_share == 0
