"""That the sampler draws from the right posterior."""

import subprocess
import sys
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from scipy import signal, special, stats

import feargen
from feargen import FitOptions, Sampling
from feargen.analysis.mixture import groups
from feargen.analysis.mixture.data import model_data
from feargen.analysis.mixture.diagnostics import diagnose
from feargen.analysis.mixture.fitting import fit_record
from feargen.analysis.mixture.forward import draw_populations
from feargen.analysis.mixture.kernel.sweeps import constrain
from feargen.analysis.mixture.model import full_model
from feargen.analysis.mixture.parameters import OF_NON_LEARNERS
from feargen.analysis.mixture.posterior import Posterior, by_name
from feargen.analysis.mixture.sampler import sample
from feargen.analysis.mixture.spec import model_spec
from feargen.analysis.tables import StudyRecord
from tests.mixture import oracle

LONG = Sampling(draws=4000, max_sweeps=4000)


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
    # Without ratings, chains would be slow to cross the vaguest priors.
    tame = {
        name: {"distribution": "LogNormal", "mu": 0, "sigma": 0.5}
        for name in ("w0_sigma", "w1_shape", "w1_rate")
    }
    spec = model_spec(model, priors=tame | {"w0_mu": {"mu": 0, "sigma": 1}})
    data = model_data(two_people().assign(expectancy=np.nan), spec)
    draws = sample(Posterior(data, np.zeros((2, 0))), LONG, 0)
    simulated = draw_populations(data.spec, 4000, np.random.default_rng(0))
    priors = oracle.population_priors(model == "robust") | {"pi": stats.beta(1, 3), "w0_mu": stats.norm()}
    priors |= dict.fromkeys(tame, stats.lognorm(0.5))
    assert priors.keys() == draws.population.keys()
    # Two people and heavy-tailed priors make a slow chain, so each bound follows its effective sample size.
    for (name, values), ess in zip(draws.population.items(), draws.diagnostics.ess_bulk, strict=False):
        assert ess > 20
        assert stats.kstest(values.ravel(), priors[name].cdf).statistic < 2.8 / np.sqrt(min(ess, 4000)), name
        assert stats.kstest(simulated[name].ravel(), priors[name].cdf).statistic < 0.035, name
    shares = (draws.groups[..., None] == np.arange(4)).mean(axis=(0, 1))
    assert (np.abs(shares - 0.25) < 4 * draws.diagnostics.group_error + 0.02).all()


@pytest.mark.parametrize("model", ["paper", "robust"])
def test_the_posterior_matches_brute_force_integration(model):
    table = two_people().assign(session=1)
    # A few heavy weights can put one integral 0.03 off, so three are averaged.
    integrals = [
        oracle.integrate(table, model == "robust", 200_000, np.random.default_rng(s)) for s in range(3)
    ]
    probabilities, means = (np.mean(each, axis=0) for each in zip(*integrals, strict=True))
    assert probabilities.max() < 0.8, "the case must leave the groups in doubt"
    # Two people hardly pin the population down, so some seeds need a much longer run than others.
    sampling = Sampling(draws=4000, max_sweeps=32_000)
    fit = fit_record(
        StudyRecord(table), FitOptions(model, priors={"w0_mu": {"mu": 0, "sigma": 1}}, sampling=sampling)
    )
    # Both sides have Monte Carlo error; that of the integral is about 0.01.
    assert (
        np.abs(fit.probabilities.to_numpy() - probabilities) < 3 * fit.diagnostics.group_error + 0.025
    ).all()
    assert fit.diagnostics.group_error.max() < 0.03
    assert fit.participants["alpha_mean"].to_numpy() == pytest.approx(means[:, 0], abs=0.04)
    # Under `paper` the weight's mean is a group's probability, and has that error.
    reach = 3 * fit.diagnostics.group_error.max() + 0.025
    assert fit.participants["perceptual_weight_mean"].to_numpy() == pytest.approx(means[:, 1], abs=reach)


@pytest.mark.parametrize("model", ["paper", "robust"])
def test_the_compiled_density_is_that_of_the_pymc_model(model):
    """Point by point, with covariates and a prior that only PyMC knows."""
    from pymc.model.transform.conditioning import remove_value_transforms

    rng, priors = np.random.default_rng(1), {"w0_sigma": {"distribution": "Weibull", "alpha": 2, "beta": 1}}
    spec = model_spec(model, priors=priors).with_covariates(2, FitOptions.effects_on)
    posterior = Posterior(model_data(two_people(), spec), rng.normal(0, 0.5, (2, 2)))
    pymc_model = remove_value_transforms(full_model(posterior.data, posterior.covariates))
    variables = [*pymc_model.free_RVs, *pymc_model.potentials]
    logps = pymc_model.compile_fn(
        pymc_model.logp(variables, sum=False),
        inputs=pymc_model.value_vars,
        mode="FAST_COMPILE",
        on_unused_input="ignore",
    )
    candidates, hierarchy = posterior.new_candidates(np.arange(2), 1), posterior.hierarchy
    candidates.kinds[:] = rng.integers(len(hierarchy.members), size=candidates.kinds.shape)
    candidates.coordinates[:] = rng.normal(0, 0.7, candidates.coordinates.shape)
    candidates.coordinates[:, 1] = rng.uniform(-7, -2, (2, 64))
    posterior.evaluate(candidates)
    tried = set()
    for lane in np.flatnonzero(np.isfinite(candidates.log_bases).all(axis=0))[:20]:
        values = np.array(
            [spec.prior_table(name).values_at(rng.uniform(0.1, 0.9)) for name in spec.value_names]
        )
        posterior.choose(candidates, values, rng)
        members = [spec.groups[index] for index in candidates.groups[:, lane]]
        tried |= set(members)
        point, applies, log_slope = (
            by_name(spec, values) | {"group": candidates.groups[:, lane].astype(int)},
            {},
            0,
        )
        for term, parameter in enumerate(spec.person_parameters()):
            coordinate = candidates.coordinates[:, term, lane].astype(float)
            value, slope = AT_COORDINATE[parameter.name](coordinate)
            has = np.array([parameter in spec.person_parameters(member) for member in members])
            log_slope += has * np.log(slope)
            for suffix, (lower, upper, anywhere) in RANGES[parameter.name].items():
                is_its_own = (suffix == "non_learner") == (parameter in OF_NON_LEARNERS.values())
                if is_its_own and (name := f"{parameter.name}_{suffix}") in pymc_model.named_vars:
                    applies[name] = has & (lower < value) & (value < upper)
                    if parameter.name == "perceptual_weight":
                        applies[name] &= np.array([member.decay == groups.FLAT for member in members]) == (
                            suffix == "free"
                        )
                    point[name] = np.where(applies[name], value, anywhere)
        by_variable = dict(zip((each.name for each in variables), logps(point), strict=True))
        theirs = by_variable["group"] + by_variable["ratings"] + log_slope
        theirs += sum(np.where(own, by_variable[name], 0) for name, own in applies.items())
        assert candidates.log_weights[:, lane] == pytest.approx(theirs, rel=1e-5, abs=1e-3)
    assert tried == set(spec.groups)


def _logistic(coordinate):
    value = special.expit(np.sinh(coordinate))
    return value, value * (1 - value) * np.cosh(coordinate)


# Each parameter's free variable in PyMC at one of the sampler's coordinates, and its slope there.
AT_COORDINATE = defaultdict(lambda: lambda coordinate: (coordinate, 1.0))
AT_COORDINATE |= dict.fromkeys(
    ["lambda", "sigma", "carry_over"], lambda coordinate: (np.exp(coordinate),) * 2
)
AT_COORDINATE |= {"alpha": _logistic, "w1": lambda coordinate: (1 + np.exp(coordinate), np.exp(coordinate))}
# The variables of a parameter: their ranges, and a value inside for people to whom they do not apply.
RANGES = defaultdict(lambda: {"free": (-np.inf, np.inf, 0.5)})
RANGES["w0"] |= {"non_learner": (-np.inf, np.inf, 0.5)}
RANGES["sigma"] = RANGES["w0"]
RANGES["w1"] = {"free": (1, np.inf, 2)}
RANGES["lambda"] = {"flat": (0, 0.0052, 0.001), "steep": (0.0052, np.inf, 0.1)}
RANGES["perceptual_weight"] |= {"physical": (-np.inf, 0, -1), "perceptual": (0, np.inf, 1)}


@pytest.mark.parametrize("model", ["paper", "robust"])
def test_the_tables_of_the_priors_are_pymcs_densities(model):
    import pymc as pm

    spec = model_spec(model, priors={"w0_mu": {"distribution": "StudentT", "nu": 3, "mu": 2, "sigma": 0.01}})
    for name in [name for name, shape in spec.shapes.items() if not shape]:
        table, prior = spec.prior_table(name), spec.prior(name)
        coordinates = table.centre + table.scale * np.sinh(np.linspace(-7, 7, len(table.logs))[1500:2500:50])
        below, values, above = (
            constrain(coordinates + step, table.lower, table.upper) for step in (-1e-4, 0, 1e-4)
        )
        variable = getattr(pm, prior.distribution).dist(**dict(prior.arguments))
        theirs = pm.logp(variable, values).eval(mode="FAST_COMPILE") + np.log(above - below)
        assert np.ptp(table.logs[1500:2500:50] - theirs) < 1e-5, name


def test_the_pymc_model_has_the_papers_density():
    table, model = two_people().assign(session=1), feargen.pymc_model(two_people(), model="paper")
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
    literal = sum(oracle.population_priors(False)[name].logpdf(value) for name, value in population.items())
    literal += stats.dirichlet(np.ones(4)).logpdf(shares) + np.log(shares[[3, 1]]).sum()
    literal += stats.beta(1.2, 2.8).logpdf(people["alpha_free"]).sum()
    literal += oracle.decay_prior(population, "overgeneralizer").logpdf(people["lambda_flat"]).sum()
    literal += oracle.decay_prior(population, "physical").logpdf(people["lambda_steep"]).sum()
    literal += stats.norm(-1, 1.5).logpdf(people["w0_free"]).sum()
    literal += (gamma.logpdf(people["w1_free"]) - gamma.logsf(1)).sum()
    names = ("alpha", "decay", "w0", "w1", "sigma", "weight")
    for rows, values in (
        (table[:6], (0.2, 0.05, -0.5, 3, 1.2, 1)),
        (table[6:], (0.6, 0.004, 0.3, 1.5, 1.2, 0)),
    ):
        literal += oracle.paper_log_likelihood(rows, dict(zip(names, values, strict=True)))

    from pymc.model.transform.conditioning import remove_value_transforms

    logp = remove_value_transforms(model).compile_logp(mode="FAST_COMPILE")
    point = {name: np.array(value, float) for name, value in (population | people).items()}
    assert logp(point | {"pi": shares, "group": np.array([3, 1])}) == pytest.approx(literal, abs=1e-4)


def test_unrounded_ratings_whose_mean_is_off_the_scale_can_be_fitted(study):
    table = study.assign(expectancy=study["expectancy"].mask(study["participant"] == "sim001", 0.9))
    draws = sample(
        Posterior(model_data(table, model_spec("paper")), np.zeros((12, 0))), Sampling(max_sweeps=100), 0
    )
    assert draws.values[:, :, 2, 0].std(axis=1).min() > 0


def test_the_seed_decides_the_result_and_the_cores_do_not(study):
    def draws(seed, cores):
        return feargen.fit_mixture(
            study, model="paper", seed=seed, sampling=Sampling(max_sweeps=20, cores=cores)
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


def test_the_diagnostics_are_arvizs():
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(0)
    population = signal.lfilter([1], [1, -0.8], rng.standard_t(3, (3, 4, 1000))).round(1)
    ours = diagnose(np.moveaxis(population, 0, 2), np.moveaxis(population > 1, 0, 2).astype(int), 2)
    assert ours.r_hat == pytest.approx(array_stats.rhat(population), abs=1e-6)
    assert ours.ess_bulk == pytest.approx(array_stats.ess(population), rel=0.01)
    assert ours.group_error[:, 1] == pytest.approx(array_stats.mcse((population > 1) * 1.0), rel=0.01)


def test_a_fifth_group_is_one_row(monkeypatch):
    row = groups.LatentGroup("noisy_physical", "noisy ones", groups.STEEP, "physical", "sigma_non_learner")
    monkeypatch.setattr(groups, "GROUPS", (*groups.GROUPS, row))
    people = feargen.paper_people(15, 3).assign(alpha=0.4, w0=-1.0, w1=5.0)
    people.loc[people["group"] == row.name, "sigma"] = 2.5
    fit = feargen.fit_mixture(
        feargen.simulate_trials(feargen.load_protocol("differential"), people, 3), model="paper"
    )
    assert fit.participants["p_noisy_physical"].round().tolist() == (people["group"] == row.name).tolist()
    assert "pi_noisy_physical" in fit.population["parameter"].tolist()


def test_a_warm_fit_imports_no_slow_library(paper_fit, study, tmp_path):
    feargen.write_trials(study, tmp_path / "trials.csv")
    script = (
        "import sys, feargen; feargen.fit_mixture(sys.argv[1], sampling=feargen.Sampling(max_sweeps=8))"
        ".save(sys.argv[2]);"
        "print(list({'pymc', 'arviz_stats', 'xarray', 'scipy.stats', 'numba'} & sys.modules.keys()))"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, tmp_path / "trials.csv", tmp_path / "fit"],
        capture_output=True,
        text=True,
    )
    assert run.stdout.strip() == "['numba']", run.stderr
