import numpy as np
import pandas as pd
import pytest

import feargen
from feargen import FeargenError
from feargen.analysis.mixture.covariates import covariate_design
from feargen.analysis.tables import read_record


@pytest.fixture
def scores(study):
    people = study["participant"].unique()
    return pd.DataFrame(
        {"participant": people, "stai": np.arange(12.0) + 30, "site": list("abc") * 4, "same": 1}
    )


def design_of(trials, covariates, formula):
    return covariate_design(trials, read_record(trials, covariates=covariates).variables, formula)


def test_an_effect_on_the_generalization_rate_is_found_as_a_ratio():
    rng, people = np.random.default_rng(1), feargen.paper_people(24, 1)
    patient = np.arange(24) % 2 == 1
    people = people.assign(group="physical", alpha=rng.beta(4, 6, 24), w0=-1.0, w1=5.0, sigma=1.0)
    people["lambda"] = rng.normal(0.12, 0.02, 24) * np.where(patient, 0.4, 1)
    table = feargen.simulate_trials(feargen.load_protocol("differential"), people, 1)
    covariates = pd.DataFrame(
        {"participant": people.index, "status": np.where(patient, "patient", "control")}
    )
    fit = feargen.fit_mixture(
        table, covariates=covariates, model="paper", sampling=feargen.Sampling(max_sweeps=500)
    )
    effects = fit.effects.set_index("outcome")
    assert set(effects["contrast"]) == {"patient vs control"}
    ratio = people["lambda"][patient].mean() / people["lambda"][~patient].mean()
    assert effects.loc["lambda", "mean"] == pytest.approx(ratio, abs=0.08)
    assert effects.loc["lambda", "upper_95"] < 0.6
    assert effects.loc["alpha", "lower_95"] < 0 < effects.loc["alpha", "upper_95"]
    assert effects.filter(like="p_", axis=0)["mean"].sum() == pytest.approx(0, abs=1e-9)
    assert fit.posterior["posterior"]["group_effect"].dims == ("chain", "draw", "term", "latent_group")


def test_contrasts_are_every_pair_of_levels_and_one_sd(study, scores):
    design = design_of(study, scores, "~ STAI * site")
    assert [(each.covariate, each.label) for each in design.contrasts] == [
        ("STAI", "37.3 vs 33.7 (one SD)"),
        ("site", "b vs a"),
        ("site", "c vs a"),
        ("site", "c vs b"),
    ]
    assert design.matrix.mean().to_numpy() == pytest.approx(0, abs=1e-12)
    assert (design.contrasts[0].high - design.contrasts[0].low)[:, 0] == pytest.approx(1)


def test_numbers_can_be_groups_and_the_table_can_supply_a_covariate(study, scores):
    coded = design_of(study, scores.assign(code=[1, 2, 3] * 4), "C(code)")
    assert [each.label for each in coded.contrasts] == ["2 vs 1", "3 vs 1", "3 vs 2"]
    assert [each.label for each in design_of(study, None, "arm").contrasts] == ["small vs large"]


def test_people_without_the_covariate_are_left_out_by_name(study, scores, caplog):
    scores.loc[2, "stai"] = np.nan
    assert "sim003" not in design_of(study, scores, "stai").matrix.index
    assert "missing covariate: sim003" in caplog.text


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (None, "Say which covariates"),
        ("age", "no person-level column 'age'"),
        ("alpha ~ stai", "takes covariates only"),
        ("same", "Everyone has the same"),
        ("stai + I(2 * stai)", "follows from the others"),
        ("stai +* site", "cannot be used"),
        ("block", "changes between the rows"),
        ("I(stai > 40)", "does not tell stai"),
        ("1", "names no covariate"),
    ],
)
def test_a_wrong_formula_is_explained(study, scores, formula, message):
    with pytest.raises(FeargenError, match=message):
        feargen.fit_mixture(study, covariates=scores, formula=formula)


@pytest.mark.parametrize("name", ["STAI-T", "Trait anxiety", "age (years)"])
@pytest.mark.parametrize("written", ["{} + site", "site + `{}`"])
def test_a_name_can_be_written_as_in_the_file(study, scores, name, written):
    scores[name] = scores["stai"] ** 2
    design = design_of(study, scores.assign(T=np.arange(12) % 5), written.format(name.lower()))
    assert np.corrcoef(design.matrix[name.lower()], scores[name])[0, 1] == pytest.approx(1)
