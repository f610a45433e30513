"""That the sampler draws from the right posterior."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import feargen
from feargen.analysis.mixture import groups
from feargen.analysis.mixture.data import model_data
from feargen.analysis.mixture.diagnostics import diagnose
from feargen.analysis.mixture.sampler import Sampling, sample
from feargen.analysis.mixture.spec import model_spec
from tests.mixture import oracle

LONG = Sampling(draws=10_000, max_sweeps=40_000)


def two_people():
    design = {
        "trial": range(1, 7),
        "phase": ["acquisition"] * 3 + ["generalization"] * 3,
        "role": ["CS+", "CS-", "CS+", "TS", "CS+", "TS"],
        "physical": [50.8, 119.42, 50.8, 66.05, 50.8, 104.17],
        "shock": [1, 0, 1, 0, 1, 0],
    }
    first = design | {
        "participant": "a",
        "perceived": [50, 110, 55, 52, 60, 90],
        "expectancy": [4, 2, 9, 8, 6, 5],
    }
    second = design | {
        "participant": "b",
        "perceived": [40, 99, 45, 80, 41, 70],
        "expectancy": [3, 6, 5, 6, 8, 4],
    }
    table = pd.concat([pd.DataFrame(first), pd.DataFrame(second)])
    return feargen.read_trials(
        table.assign(scale_min=1, scale_max=10, span=68.62, protocol="p", simulated=True)
    )


@pytest.mark.parametrize("model", ["paper", "robust"])
def test_without_ratings_the_posterior_is_the_prior(model):
    data = model_data(two_people().assign(expectancy=np.nan), model_spec(model))
    draws = sample(data, np.zeros((2, 0)), LONG, 0, None)
    priors = oracle.population_priors() | {"pi": stats.beta(1, 3)}
    # Two people and heavy-tailed priors make a slow chain, so each bound follows its effective sample size.
    for (name, values), ess in zip(draws.population.items(), draws.diagnostics.ess_bulk, strict=False):
        assert ess > 50
        assert stats.kstest(values.ravel(), priors[name].cdf).statistic < 2.2 / np.sqrt(min(ess, 4000)), name
    shares = (draws.groups[..., None] == np.arange(4)).mean(axis=(0, 1))
    assert (np.abs(shares - 0.25) < 4 * draws.diagnostics.group_error).all()


@pytest.mark.parametrize("model", ["paper", "robust"])
def test_group_probabilities_match_brute_force_integration(model):
    table = two_people()
    integrated = oracle.integrate_group_probabilities(
        table, model == "robust", 400_000, np.random.default_rng(0)
    )
    assert integrated.max() < 0.8, "the case must leave the groups in doubt"
    fit = feargen.fit_mixture(table, model=model, sampling=LONG)
    # Both sides have Monte Carlo error; that of the integral is about 0.01.
    assert (np.abs(fit.probabilities.to_numpy() - integrated) < 3 * fit.diagnostics.group_error + 0.025).all()
    assert fit.diagnostics.group_error.max() < 0.03


def test_the_pymc_model_has_the_papers_density():
    table, model = two_people(), feargen.pymc_model(two_people())
    population = {"alpha_mu": 0.3, "alpha_kappa": 4, "lambda_mu": 0.05, "lambda_sigma": 0.1, "w0_mu": -1}
    population |= {
        "w0_sigma": 1.5,
        "w1_shape": 2,
        "w1_rate": 0.4,
        "sigma_learner": 1.2,
        "sigma_non_learner": 2,
    }
    people = {"alpha_free": [0.2, 0.6], "lambda_flat": [0.001, 0.004], "lambda_steep": [0.05, 0.2]}
    people |= {"w0_free": [-0.5, 0.3], "w1_free": [3.0, 1.5]}
    shares, gamma = np.array([0.1, 0.2, 0.3, 0.4]), stats.gamma(2, scale=1 / 0.4)
    literal = sum(oracle.population_priors()[name].logpdf(value) for name, value in population.items())
    literal += stats.dirichlet(np.ones(4)).logpdf(shares) + np.log(shares[[3, 1]]).sum()
    literal += stats.beta(1.2, 2.8).logpdf(people["alpha_free"]).sum()
    literal += oracle.decay_prior(population, "overgeneralizer").logpdf(people["lambda_flat"]).sum()
    literal += oracle.decay_prior(population, "physical").logpdf(people["lambda_steep"]).sum()
    literal += stats.norm(-1, 1.5).logpdf(people["w0_free"]).sum()
    literal += (gamma.logpdf(people["w1_free"]) - gamma.logsf(1)).sum()
    literal += oracle.log_likelihood(table[:6], "perceptual", 0.2, 0.05, -0.5, 3.0, 1.2)
    literal += oracle.log_likelihood(table[6:], "overgeneralizer", 0.6, 0.004, 0.3, 1.5, 1.2)

    from pymc.model.transform.conditioning import remove_value_transforms

    logp = remove_value_transforms(model).compile_logp(mode="FAST_COMPILE")
    point = {name: np.array(value, float) for name, value in (population | people).items()}
    assert logp(point | {"pi": shares, "group": np.array([3, 1])}) == pytest.approx(literal)


def test_unrounded_ratings_whose_mean_is_off_the_scale_can_be_fitted(study):
    table = study.assign(expectancy=study["expectancy"].mask(study["participant"] == "sim001", 0.9))
    draws = sample(model_data(table, model_spec()), np.zeros((12, 0)), Sampling(max_sweeps=100), 0, None)
    assert draws.values[:, :, 2, 0].std(axis=1).min() > 0


def test_the_seed_decides_the_result_and_the_cores_do_not(study):
    def draws(seed, cores):
        return feargen.fit_mixture(
            study, seed=seed, sampling=Sampling(max_sweeps=200, cores=cores)
        ).draws.values

    assert np.array_equal(draws(1, 1), draws(1, 2))
    assert not np.array_equal(draws(1, 2), draws(2, 2))


def test_chains_that_disagree_on_a_person_have_not_converged():
    rng = np.random.default_rng(0)
    population, members = rng.normal(size=(4, 1000, 3)), rng.integers(2, size=(4, 1000, 5))
    assert diagnose(population, members, 2).converged
    assert not diagnose(population + np.arange(4)[:, None, None] / 5, members, 2).converged
    members[..., 0] = np.array([0, 0, 0, 1])[:, None]
    assert not diagnose(population, members, 2).converged


def test_a_fifth_group_is_one_row(monkeypatch):
    row = groups.LatentGroup("noisy_physical", groups.STEEP, "physical", "sigma_non_learner")
    monkeypatch.setattr(groups, "GROUPS", (*groups.GROUPS, row))
    people = feargen.paper_people(15, 3).assign(alpha=0.4, w0=-1.0, w1=5.0)
    people.loc[people["group"] == row.name, "sigma"] = 2.5
    fit = feargen.fit_mixture(feargen.simulate_trials(feargen.load_protocol("differential"), people, 3))
    assert fit.participants["p_noisy_physical"].round().tolist() == (people["group"] == row.name).tolist()
    assert "pi_noisy_physical" in fit.population["parameter"].tolist()


def test_a_warm_fit_does_not_import_pymc(paper_fit, study, tmp_path):
    feargen.write_trials(study, tmp_path / "trials.csv")
    script = (
        "import sys, feargen; feargen.fit_mixture(sys.argv[1], sampling=feargen.Sampling(max_sweeps=8));"
        "print([name for name in ('pymc', 'pytensor', 'psychopy', 'numba') if name in sys.modules])"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "trials.csv"], capture_output=True, text=True
    )
    assert run.stdout.strip() == "['numba']", run.stderr
