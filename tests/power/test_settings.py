"""Populations, effects and the people drawn from them. Nothing here fits a model."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from feargen.analysis.mixture.covariates import covariate_design
from feargen.analysis.mixture.effects import effects_table
from feargen.analysis.mixture.options import EFFECT_TARGETS
from feargen.analysis.mixture.spec import MODELS
from feargen.analysis.mixture.units import Units
from feargen.analysis.power.effects import choose_effects, population_at, true_effects, with_effects
from feargen.analysis.power.plan import Plan, StudyKey, recruit
from feargen.analysis.power.population import read_population
from feargen.analysis.tables.person_variables import PersonVariables
from feargen.cli import command_line
from feargen.errors import FeargenError
from feargen.protocols import load_protocol

UNITS = Units(1, 10, 68.62, 1)
OTHER_UNITS = Units(0, 90, 6.862, 1)
EFFECTS = {"overgeneralizer": 25, "alpha": 0.2, "lambda": 0.5}


def plan(effects=EFFECTS, kind="groups", model="paper", dropout=0.0):
    covariate, stated = choose_effects(effects, kind, None, None)
    population = with_effects(read_population(None, model, UNITS), covariate, stated, EFFECT_TARGETS)
    return Plan(load_protocol("simple"), population, covariate, dropout, True, 100, seed=1)


def test_simulated_groups_differ_by_the_stated_effects():
    people = recruit(plan(), StudyKey(40_000, 1)).people
    first, second = (people[people["u"] == value] for value in (0, 1))
    assert len(first) == len(second)
    shares = [(each["group"] == "overgeneralizer").mean() for each in (first, second)]
    assert shares == pytest.approx([0.10, 0.35], abs=0.01)
    first, second = (each[each["group"].isin(["physical", "perceptual"])] for each in (first, second))
    assert [first["alpha"].mean(), second["alpha"].mean()] == pytest.approx([0.25, 0.45], abs=0.01)
    assert second["lambda"].mean() / first["lambda"].mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("kind", ["groups", "continuous"])
def test_the_truth_is_what_a_fit_would_report_at_the_true_values(kind):
    settings = plan(kind=kind)
    u = settings.covariate.draw(11, np.random.default_rng(0))
    people = pd.DataFrame({"participant": list("abcdefghijk"), "u": u})
    design = covariate_design(people, PersonVariables(people.set_index("participant"), people), None)
    centred = population_at(settings.population, u.mean())
    reported = effects_table(centred.spec, design, {k: np.array(v)[None] for k, v in centred.values.items()})
    truth = true_effects(settings.population, settings.covariate)["truth"]
    assert reported["mean"].tolist() == pytest.approx(truth.tolist())
    assert truth[["p_overgeneralizer", "alpha", "lambda"]].tolist() == pytest.approx([25, 0.2, 0.5])


@pytest.mark.parametrize("model", MODELS)
def test_people_depend_only_on_the_seed_size_and_number(model):
    settings = plan({"lambda": 2}, model=model, dropout=0.2)
    other = recruit(settings, StudyKey(20, 1)).people
    people = recruit(settings, StudyKey(20, 2)).people
    pd.testing.assert_frame_equal(people, recruit(settings, StudyKey(20, 2)).people)
    assert len(people) == 16
    assert not people.equals(other)


def test_simulated_groups_differ_by_the_stated_perceptual_weight():
    people = recruit(plan({"weight": 0.1, "perceptual": 10}, model="robust"), StudyKey(40_000, 1)).people
    steep = people[people["group"].isin(["physical", "perceptual"])]
    assert ((steep["perceptual_weight"] > 0.5) == (steep["group"] == "perceptual")).all()
    assert steep.groupby("u")["perceptual_weight"].mean().diff().iloc[1] == pytest.approx(0.1, abs=0.01)


def test_a_protocol_without_size_ratings_has_physical_people_for_perceptual_ones():
    population = read_population(None, None, UNITS).for_protocol(load_protocol("rings"))
    assert population.values["pi"].tolist() == pytest.approx([0.11, 0.10, 0.79])
    assert "perceptual_weight_median" not in population.in_units(UNITS)


def test_a_file_is_in_the_protocols_units_and_may_be_partial(tmp_path):
    path = tmp_path / "people.toml"
    path.write_bytes(b"\xef\xbb\xbfPi_Physical = 1\r\nsigma_learner = 10\r\nlambda_mu = 0.5\r\n")
    values = read_population(path, "paper", OTHER_UNITS).values
    assert values["pi"].tolist() == [0, 0, 1, 0]
    assert [values[name] for name in ("sigma_learner", "lambda_mu", "alpha_mu")] == pytest.approx(
        [1, 0.05, 0.25]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("alpha_mu = 25", "alpha_mu: it must be above 0 and below 1"),
        ("alpha_mu = '0.2'", "give a number"),
        ("w0_mu = nan", "give a number"),
        ("pi_physical = 0.5", "add up to 0.5"),
        ("alpha_mean = 0.2", "no such key"),
        ("sigma_learner = 1", "no such key"),
    ],
)
def test_a_wrong_population_is_explained(tmp_path, text, message):
    (tmp_path / "people.toml").write_text(text, encoding="utf-8")
    with pytest.raises(FeargenError, match=message):
        read_population(tmp_path / "people.toml", None, UNITS)


def write_fit(folder, population, **changes):
    record = {"model": "robust", "similarity": "gaussian", "similarity_cutoff": 0.7, "converged": True}
    record |= {"scale": [0, 90], "span": 6.862, "groups": population.spec.group_names}
    (folder / "fit.json").write_text(json.dumps(record | changes), encoding="utf-8")
    means = pd.Series(population.in_units(OTHER_UNITS), name="mean")
    means.to_csv(folder / "population.csv", index_label="parameter")


def test_a_fit_is_read_in_its_own_units_with_its_own_model(tmp_path):
    population = read_population(None, "robust", UNITS)
    write_fit(tmp_path, population)
    again = read_population(tmp_path, None, UNITS)
    assert (again.spec.name, again.spec.similarity) == ("robust", "gaussian")
    assert again.in_units(UNITS) == pytest.approx(population.in_units(UNITS))
    with pytest.raises(FeargenError, match="does not suit paper"):
        read_population(tmp_path, "paper", UNITS)
    write_fit(tmp_path, population, converged=False)
    with pytest.raises(FeargenError, match="has not converged"):
        read_population(tmp_path, None, UNITS)


def test_effects_come_from_a_fit(tmp_path):
    wanted = {
        "p_non_learner": -15,
        "p_overgeneralizer": 30,
        "p_physical": 5,
        "p_perceptual": -20,
        "alpha": 0.1,
    }
    table = pd.Series(wanted, name="mean").reset_index().rename(columns={"index": "outcome"})
    table.assign(covariate="STAI", contrast="45 vs 35 (one SD)").to_csv(tmp_path / "effects.csv", index=False)
    covariate, stated = choose_effects({}, None, "stai", tmp_path)
    population = with_effects(read_population(None, "paper", UNITS), covariate, stated, EFFECT_TARGETS)
    assert covariate.kind == "continuous"
    assert true_effects(population, covariate)["truth"].to_dict() == pytest.approx(
        wanted | {"lambda": 1}, abs=1e-3
    )
    with pytest.raises(FeargenError, match="only of STAI"):
        choose_effects({}, None, "age", tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--effect overgeneralizer=95", "cannot have the effect"),
        ("--effect alpha=-0.3", "the nearest is -0.15"),
        ("--effect lambda=0", "ratio above 0"),
        ("--effect lambda=nan", "with a number"),
        ("--effect lambda", "needs a name and a number"),
        ("--effect alpha=0.1 --effect alpha=0.2", "given twice"),
        ("--effect alpha=0.1 lambda=2", "not a sample size"),
        ("--effect alpha=0.1 --model no-learning", "no effect on alpha"),
        ("--effect alpha=0.1 --effects-on group", "no effect on alpha"),
        ("--covariate three", "groups or continuous"),
        ("--effects-of stai", "needs --population"),
        ("--dropout 10", "a share such as 0.1"),
        ("--participants 40 5 --dropout 0.5", "one has 2"),
        ("--participants 20,5000", "at most 2000"),
        ("--studies 0", "Simulate 1 to"),
        ("--unrounded", "Leave out --unrounded"),
        ("--population missing.toml", "does not exist"),
    ],
)
def test_a_mistake_is_explained_before_anything_is_written(tmp_path, options, message):
    arguments = ["power", "simple", "--out", str(tmp_path / "out"), *options.split()]
    with pytest.raises(FeargenError, match=message):
        CliRunner().invoke(command_line(), arguments, catch_exceptions=False)
    assert not (tmp_path / "out").exists()
