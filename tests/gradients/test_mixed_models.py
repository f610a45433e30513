import numpy as np
import pytest
from mixedlm import lmer
from mixedlm.inference.ddf import satterthwaite_df
from scipy import stats

from feargen.analysis.gradients import fit_gradients, fit_model, newton
from feargen.analysis.gradients.deviance import Profile
from feargen.analysis.gradients.moments import moments_of
from feargen.errors import FeargenError, TooLittleDataError
from tests.gradients.simulated import gradients, noted


@pytest.fixture(scope="module")
def table():
    return gradients(drop=0.15)


@pytest.fixture(scope="module")
def results(table):
    return fit_gradients(table, formula="y ~ d + (1 + d || participant)")


@pytest.mark.parametrize("method", ["ML", "REML"])
@pytest.mark.parametrize("model", range(1, 9))
def test_fits_match_an_independent_library(table, results, model, method):
    which = f"model == {model} and method == '{method}'"
    ours, coefficients = results.models.query(which).iloc[0], results.coefficients.query(which)
    theirs = lmer(ours["formula"].replace("^", "**"), table, REML=method == "REML")
    assert ours["minus_2_loglik"] == pytest.approx(theirs.deviance, abs=1e-3)
    assert ours["aic"] == pytest.approx(theirs.AIC(), abs=1e-3)
    assert list(coefficients["estimate"]) == pytest.approx(theirs.beta, rel=1e-3, abs=1e-4)
    assert list(coefficients["se"]) == pytest.approx(np.sqrt(np.diag(theirs.vcov())), rel=1e-3)
    assert list(results.predictions.query(which)["predicted"]) == pytest.approx(theirs.fitted(), abs=1e-3)
    if method == "REML":
        assert list(coefficients["satterthwaite_df"]) == pytest.approx(satterthwaite_df(theirs).df, rel=0.01)


def test_in_a_balanced_study_the_default_test_is_the_t_test_of_peoples_slopes():
    table = gradients()
    slopes = np.polyfit(range(6), table["y"].to_numpy().reshape(-1, 6).T, 1)[0]
    expected, ours = stats.ttest_1samp(slopes, 0), fit_model(table, model=2).loc["d"]
    assert ours["p_satterthwaite"] == pytest.approx(expected.pvalue, rel=1e-5, abs=0)
    assert (ours["ci_low"], ours["ci_high"]) == pytest.approx(expected.confidence_interval())
    assert ours["p_wald"] == pytest.approx(2 * stats.norm.sf(abs(expected.statistic)), rel=1e-5, abs=0)
    assert ours["default_test"]


@pytest.mark.parametrize(("origin", "unit"), [(1990, 1), (30_000, 9_000), (1.7e9, 86_400), (0, 1e-9)])
def test_the_scale_of_a_covariate_does_not_matter(table, origin, unit):
    plain, scaled = (fit_model(each, 6) for each in (table, table.assign(u=origin + unit * table["u"])))
    for term in ("u", "d:u", "I(d^2):u"):
        assert scaled.loc[term, "estimate"] * unit == pytest.approx(plain.loc[term, "estimate"], rel=1e-6)
        assert scaled.loc[term, "p_satterthwaite"] == pytest.approx(
            plain.loc[term, "p_satterthwaite"], rel=1e-6
        )


def test_the_order_of_rows_does_not_matter(table):
    shuffled = fit_model(table.sample(frac=1, random_state=0))
    assert list(shuffled["se"]) == pytest.approx(list(fit_model(table)["se"]))


def test_singular_fits_are_named():
    table = gradients()
    by_person = table["y"].to_numpy().reshape(-1, 6)
    own_slope = np.outer(np.polyfit(range(6), by_person.T, 1)[0], np.arange(6) - 2.5)
    results = fit_gradients(table.assign(y=(by_person - own_slope).ravel()), method="ml")
    assert list(results.models["singular"][:2]) == [False, True]
    assert noted(results, "Singular", "Model 2, ")
    assert not noted(results, "Singular", "Model 1")


def test_a_fit_that_does_not_converge_gives_no_numbers(table, monkeypatch):
    monkeypatch.setattr(newton, "MOST_STEPS", 1)
    with pytest.raises(TooLittleDataError, match="did not converge"):
        fit_model(table)


def test_reml_fits_are_compared_only_with_the_same_fixed_effects(results):
    pairs = {
        method: set(zip(rows["baseline"], rows["model"], strict=True))
        for method, rows in results.comparisons.groupby("method")
    }
    assert pairs["REML"] == {(1, 2), (4, 5), (1, 8), (8, 2)}
    assert pairs["ML"] == pairs["REML"] | {(2, 3), (2, 4), (3, 7), (4, 7), (7, 6)}


def test_deviance_test_and_variance_explained(results):
    deviance = results.models.query("method == 'ML'").set_index("model")["minus_2_loglik"]
    test = results.comparisons.query("baseline == 2 and model == 3").iloc[0]
    assert (test["df"], test["p"]) == pytest.approx((2, stats.chi2.sf(deviance[2] - deviance[3], 2)))
    slope = results.random_covariances.query("method == 'ML' and term == 'd' and with_term == 'd'")
    slope = slope.set_index("model")["covariance"]
    explained = results.variance_explained.query("method == 'ML' and model == 3 and term == 'd'")["explained"]
    assert explained.item() == pytest.approx(1 - slope[3] / slope[2])


def test_r_squared_of_the_random_intercept_model(results):
    which = "model == 1 and method == 'REML'"
    model = results.models.query(which).iloc[0]
    fixed = results.predictions.query(which)["population"].var()
    person = results.random_covariances.query(which)["covariance"].item()
    total = fixed + person + model["residual_var"]
    assert (model["r2_marginal"], model["r2_conditional"]) == pytest.approx(
        (fixed / total, (fixed + person) / total)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [({"model": 9}, "no Model 9"), ({"method": "ols"}, "ml or reml"), ({"model": 3}, "participant, d, y, u")],
)
def test_a_wrong_request_for_one_model_is_explained(table, options, message):
    with pytest.raises(FeargenError, match=message):
        fit_model(table.drop(columns="u"), **{"model": 2} | options)


@pytest.mark.parametrize("reml", [False, True])
def test_the_derivatives_are_those_of_the_deviance(reml):
    rng = np.random.default_rng(0)
    z, w = rng.normal(size=(6, 5, 2)), np.linalg.qr(rng.normal(size=(30, 3)))[0].reshape(1, 6, 5, 3)
    moments, basis = moments_of(30, z.mT @ z, z.mT @ w), np.eye(4)[[0, 2, 3]].reshape(3, 2, 2)
    theta, step = np.array([[0.8, -0.3, 0.5]]), 1e-6 * np.eye(3)
    exact = Profile(moments, basis, theta, reml).derivatives()
    up, down = (Profile(moments.of([0] * 3), basis, theta + each, reml) for each in (step, -step))
    assert exact.gradient[0] == pytest.approx((up.deviance - down.deviance) / 2e-6, rel=1e-5)
    slopes = up.derivatives().gradient - down.derivatives().gradient
    assert exact.hessian[0] == pytest.approx(slopes / 2e-6, rel=1e-5)
