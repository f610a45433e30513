import json
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import feargen
from feargen import FeargenError, Sampling
from feargen.analysis.mixture.bounds import on_bounds
from feargen.analysis.mixture.forward import draw_people
from feargen.analysis.mixture.responses import answer_trials
from feargen.analysis.mixture.spec import model_spec
from feargen.analysis.power.population import protocol_units, read_population
from feargen.cli import command_line

BRIEF = Sampling(max_sweeps=50)


def true_groups(table):
    return table.groupby("participant", sort=False)["true_group"].first()


def run(*arguments):
    return CliRunner().invoke(command_line(), [str(argument) for argument in arguments])


@pytest.mark.parametrize(("protocol", "model"), [("simple", "robust"), ("differential", "paper")])
def test_a_dry_run_is_recovered_from_its_files(tmp_path, protocol, model):
    feargen.dry_run(protocol, 24, tmp_path, seed=1)
    fit = feargen.fit_mixture(tmp_path, model=model)
    assert fit.converged
    assert (fit.allocate() == true_groups(feargen.read_trials(tmp_path))).mean() >= 0.9


def test_the_command_refits_our_own_table_and_arviz_reads_the_posterior(study, robust_fit, tmp_path):
    feargen.write_trials(study.sample(frac=1, random_state=0), tmp_path / "trials.csv")
    result = run("fit", tmp_path / "trials.csv", "--out", tmp_path / "fit", "--predictions")
    assert result.exit_code == 0, result.output
    written = pd.read_csv(tmp_path / "fit" / "participants.csv")
    pd.testing.assert_frame_equal(written, robust_fit.participants, check_dtype=False, rtol=1e-5)
    stored = az.from_netcdf(tmp_path / "fit" / "posterior.nc")
    assert stored.equals(robust_fit.posterior)
    assert str(tmp_path).encode() not in (tmp_path / "fit" / "posterior.nc").read_bytes()
    assert written["perceptual_weight_upper_95"].between(0, 1).all()
    summary = az.summary(stored, var_names="alpha_mu", round_to=4)
    ours = pd.read_csv(tmp_path / "fit" / "population.csv", index_col=0)
    columns = ["mean", "ess_bulk", "r_hat"]
    assert summary[columns].iloc[0].tolist() == pytest.approx(
        ours.loc["alpha_mu", columns].tolist(), rel=0.01
    )
    assert len(pd.read_csv(tmp_path / "fit" / "predictions.csv")) == 12 * 180


def test_an_unconverged_fit_gives_no_labels_and_fails(study, tmp_path):
    feargen.write_trials(study, tmp_path / "trials.csv")
    result = run("fit", tmp_path / "trials.csv", "--out", tmp_path, "--max-sweeps", 20)
    assert result.exit_code == 1
    assert "not converged" in str(result.exception)
    assert pd.read_csv(tmp_path / "participants.csv")["group"].isna().all()
    assert json.loads((tmp_path / "fit.json").read_text())["converged"] is False


def test_a_run_that_has_not_converged_goes_on_and_is_thinned(study):
    # So few draws cannot have an effective sample size of 400.
    fit = feargen.fit_mixture(study, model="paper", sampling=Sampling(draws=20, max_sweeps=160))
    assert fit.draws.sweeps == 160
    assert fit.draws.groups.shape == (4, 20, 12)


def test_results_come_in_the_users_units(study, paper_fit):
    rescaled = study.assign(expectancy=(study["expectancy"] - 1) * 10, scale_min=0, scale_max=90)
    rescaled[["physical", "perceived", "span"]] /= 4
    fit = feargen.fit_mixture(rescaled, model="paper")
    for column, factor in (("lambda_mean", 4), ("sigma_mean", 10), ("alpha_mean", 1)):
        expected = paper_fit.participants[column].to_numpy() * factor
        assert fit.participants[column].to_numpy() == pytest.approx(expected, rel=0.1, abs=0.005)


def test_people_with_too_little_data_are_named(study):
    table = study[(study["participant"] != "sim001") | (study["phase"] == "practice")].copy()
    blind = true_groups(table).loc[lambda groups: groups == "perceptual"].index[0]
    table.loc[(table["participant"] == blind) & (table["trial"] > 60), "perceived"] = np.nan
    table.loc[table["participant"] == "sim012", "expectancy"] = np.nan
    fit = feargen.fit_mixture(table, sampling=BRIEF)
    fit = replace(fit, draws=replace(fit.draws, diagnostics=replace(fit.diagnostics, slack=100)))
    people = fit.participants.set_index("participant")
    assert "sim001" not in people.index
    assert people.loc[blind, "p_perceptual"] == people.loc[blind, "perceptual_weight_mean"] == 0
    given = table[(table["participant"] == blind) & (table["phase"] != "practice")]["expectancy"].count()
    assert people.loc[blind, "n_ratings"] == given
    assert people.loc["sim012", "group"] == "unknown"
    assert any("no acquisition trials: sim001" in text for text in fit.notes)
    assert any(f"{blind}, who cannot be perceptual" in text for text in fit.notes)


def test_without_perception_there_are_three_groups_as_in_physical_only(study):
    fit = feargen.fit_mixture(study.assign(perceived=np.nan), model="paper", sampling=BRIEF)
    assert fit.spec.group_names == ["non_learner", "overgeneralizer", "physical"]
    assert any("no perceptual group" in text for text in fit.notes)
    simplified = feargen.fit_mixture(study, model="physical-only", sampling=BRIEF)
    assert np.array_equal(fit.draws.values, simplified.draws.values)


def test_no_learning_fits_the_test_blocks_without_non_learners(study):
    fit = feargen.fit_mixture(study, model="no-learning", sampling=BRIEF)
    assert "non_learner" not in fit.spec.group_names
    assert "alpha_mu" not in fit.draws.population
    assert set(fit.predictions.query("fitted")["phase"]) == {"generalization", "reacquisition"}


def test_the_robust_model_takes_people_who_give_one_rating_throughout(study):
    constant = {"sim001": 1, "sim002": 5, "sim003": 10}
    table = study.assign(expectancy=study["participant"].map(constant).fillna(study["expectancy"]))
    fit = feargen.fit_mixture(table, sampling=BRIEF)
    assert (fit.probabilities.idxmax(axis=1)[list(constant)] == "non_learner").all()
    predicted = fit.predictions.groupby("participant")["predicted"].mean()
    assert predicted[list(constant)].tolist() == pytest.approx(list(constant.values()), abs=0.1)


def test_the_robust_model_recovers_noisy_learners():
    people = feargen.paper_people(16, 2).assign(sigma=np.linspace(0.6, 2.4, 16), w0=np.linspace(0, -2, 16))
    people["alpha"] = 0.2 + 0.6 * people["alpha"]  # A learner with α near 0 is a non-learner.
    fit = feargen.fit_mixture(
        feargen.simulate_trials(feargen.load_protocol("differential"), people, 2), model="robust"
    )
    assert ((fit.allocate() == "non_learner") != (people["group"] == "non_learner")).sum() <= 1
    assert np.corrcoef(fit.participants["sigma_mean"], people["sigma"])[0, 1] > 0.7


def test_prediction_intervals_hold_most_ratings(robust_fit):
    rows = robust_fit.predictions.query("fitted")
    assert rows["expectancy"].between(rows["predicted_lower_95"], rows["predicted_upper_95"]).mean() > 0.94
    assert abs(rows["residual"].mean()) < 0.05
    inside = rows.query("2 < expected < 9")
    assert (inside["expected_lower_95"] < inside["expected"]).all()
    assert (inside["expected"] < inside["expected_upper_95"]).all()
    assert inside["expected"].to_numpy() == pytest.approx(inside["predicted"].to_numpy(), abs=1.5)
    assert (rows["predicted_upper_95"] - rows["predicted_lower_95"]).mean() < 4


def test_a_prediction_follows_earlier_ratings_and_never_its_own_or_later_ones(robust_fit):
    data = robust_fit.data
    row = np.flatnonzero(data.table["fitted"])[30]
    levels = data.trials.levels.copy()
    levels[row] = 9 * (levels[row] < 5)
    other = replace(robust_fit.predictor, data=replace(data, trials=data.trials._replace(levels=levels)))
    changes = (other.table()["predicted"] - robust_fit.predictions["predicted"]).fillna(0)
    assert not changes[: row + 1].any()
    assert changes[row + 1 : row + 10].any()


def test_a_parameter_on_the_bound_of_its_prior_is_explained(paper_fit):
    people = feargen.paper_people(8, 1).assign(sigma=2.2, w0=0.0, w1=2.0, alpha=0.5)
    fit = feargen.fit_mixture(
        feargen.simulate_trials(feargen.load_protocol("differential"), people, 1), model="paper"
    )
    assert "sigma_learner" in fit.record["on_prior_bounds"]
    assert any("noise of learners sits on the upper bound of its prior, 1.5" in text for text in fit.notes)
    assert set(fit.bound_notes) <= set(fit.notes)
    without_non_learners = replace(fit.data, spec=model_spec("no-learning"))
    assert "learners" not in on_bounds(without_non_learners, fit.draws)["sigma_learner"]
    assert "sigma_learner" not in paper_fit.record["on_prior_bounds"]


def test_halves_agree_on_people_who_follow_the_model(paper_fit):
    agreement = feargen.split_half_agreement(paper_fit)
    assert agreement.converged
    assert agreement.agreeing == agreement.labelled >= agreement.sure >= 9
    assert agreement.contradicting == 0
    assert agreement.correlations["lambda"] > 0.8


def test_halves_contradict_each_other_where_a_person_changes_between_runs(study, paper_fit):
    groups = true_groups(study)
    first, second = (groups.index[groups == name][0] for name in ("physical", "perceptual"))
    # The first person gets the second one's trials, and rates them physically and perceptually in turns.
    people = feargen.paper_people(12, 5).loc[[second]]
    own = study[(study["participant"] == second) & (study["phase"] != "practice")]
    answers = [
        answer_trials(own, people.assign(group=name), paper_fit.spec, np.random.default_rng(0))
        for name in ("physical", "perceptual")
    ]
    mixed = answers[0].mask(pd.Series(np.arange(len(own)) // 15 % 2 == 1), answers[1], axis=0)
    table = pd.concat([study[study["participant"] != first], mixed.assign(participant=first)])
    agreement = feargen.split_half_agreement(feargen.fit_mixture(table, model="paper"))
    assert agreement.people.query("contradicts")["participant"].tolist() == [first]


def test_ratings_level_off_only_where_the_data_say_so(robust_fit):
    assert robust_fit.record["levels_off"]  # These people follow the published model.
    protocol = feargen.load_protocol("differential")
    population = read_population(None, "robust", protocol_units(protocol))
    people = draw_people(population.spec, population.values, pd.DataFrame(index=list("abcdefgh")), 0)
    trials = feargen.simulate_trials(protocol, people, 0, population.spec)
    assert not feargen.fit_mixture(trials, sampling=BRIEF).record["levels_off"]


def test_five_non_learners_alone_converge():
    people = feargen.paper_people(20, 5).query("group == 'non_learner'")
    fit = feargen.fit_mixture(feargen.simulate_trials(feargen.load_protocol("differential"), people, 5))
    assert set(fit.allocate()) == {"non_learner"}


def test_every_row_has_a_plain_label(robust_fit):
    assert robust_fit.population["parameter"].map(robust_fit.labels).notna().all()
    assert robust_fit.labels["pi_non_learner"] == "Share of non-learners"


def test_the_threshold_decides_who_is_unknown(paper_fit):
    members = paper_fit.draws.groups.copy()
    members[:, :800, 0], members[:, 800:, 0] = 2, 3
    fit = replace(paper_fit, draws=replace(paper_fit.draws, groups=members))
    assert [fit.allocate(threshold).iloc[0] for threshold in (None, 0.8, 0.81)] == [
        "physical",
        "physical",
        "unknown",
    ]


def test_changed_priors_and_gaussian_similarity_reach_the_sampler(study, tmp_path):
    (tmp_path / "priors.toml").write_text(
        'alpha_kappa = { lower = 20, upper = 30 }\nw0_mu = { distribution = "Laplace", mu = 3, b = 0.01 }\n'
    )
    fit = feargen.fit_mixture(study, priors=tmp_path / "priors.toml", similarity="gaussian", sampling=BRIEF)
    means = fit.population.set_index("parameter")["mean"]
    assert 20 < means["alpha_kappa"] < 30
    assert means["w0_mu"] == pytest.approx(3, abs=0.1)
    flat = fit.person_draws("lambda")[fit.draws.groups == 1]
    assert flat.max() < fit.record["lambda_cutoff"] == 0.0087


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "best"}, "no model called best"),
        ({"similarity_cutoff": 70}, "such as 0.7"),
        ({"effects_on": ["w0"]}, "not on w0"),
        ({"allocation_threshold": 75}, "from 0.5 to 1"),
        ({"priors": {"alpha": {"upper": 1}}}, "no prior is called alpha"),
        ({"priors": {"w0_mu": "Normal(0, 1)"}}, "needs a distribution and numbers"),
        ({"priors": {"w0_mu": {"distribution": "Norml"}}}, "no distribution called Norml"),
        ({"priors": {"w0_mu": {"mean": 1}}}, "takes mu, sigma, tau, not mean"),
        ({"priors": {"w0_mu": {"sigma": -1}}}, "not a valid distribution"),
        ({"priors": {"alpha_kappa": {"lower": 12}}}, "not a valid distribution"),
        ({"priors": {"w0_sigma": {"distribution": "Normal", "mu": 9, "sigma": 1}}}, "lie between 0 and inf"),
        ({"priors": {"w0_mu": {"distribution": "Poisson", "mu": 1}}}, "continuous"),
    ],
)
def test_a_wrong_setting_is_named(study, settings, message):
    with pytest.raises(FeargenError, match=message):
        feargen.fit_mixture(study, **settings)


def test_data_that_the_model_cannot_take_is_refused(study):
    with pytest.raises(FeargenError, match="needs acquisition trials"):
        feargen.fit_mixture(study[study["phase"] == "generalization"])
    with pytest.raises(FeargenError, match="which CS trials were shocked"):
        feargen.fit_mixture(study.assign(shock=np.nan))
    with pytest.raises(FeargenError, match="no expectancy ratings"):
        feargen.fit_mixture(study.assign(expectancy=np.nan))
