"""Factors within people: in the ANOVA, the contrasts, the mixed models and users' formulas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from feargen.analysis.gradients import fit_gradients, moments
from feargen.errors import FeargenError
from tests.gradients.against_r import differences
from tests.gradients.simulated import gradients, noted, session, two_factors

TEST = [("generalization", [1, 2, 3, 4, 5] * 6)]


@pytest.fixture(scope="module")
def results():
    formulas = [
        "y ~ d * u * a * b + (1 + d | participant) + (1 | participant:position) + (1 + d | participant:a)"
        " + (1 + d | participant:b) + (1 | participant:a:b)",
        "y ~ d + a + (1 | participant/a)",
        "y ~ d + a + (1 | participant) + (1 | a:participant)",
    ]
    return fit_gradients(two_factors(), within=["A", "b"], method="reml", formula=formulas)


def test_anovas_contrasts_and_models_match_afex_emmeans_and_lmertest(results):
    """from_r holds what benchmarks/factors.R gives for these data and Models 1 and 3."""
    apart = differences(vars(results), Path(__file__).with_name("from_r"))
    assert apart == pytest.approx(dict.fromkeys(apart, 0), abs=1e-4)


def test_a_formula_in_rs_own_coding_has_the_same_type_3_tests(results):
    paper, own = (results.model_tests.query(f"model == {n}").sort_values("F") for n in (3, 8))
    assert own[["F", "df1", "df2"]].to_numpy() == pytest.approx(
        paper[["F", "df1", "df2"]].to_numpy(), rel=1e-4
    )
    nested, spelt_out = results.models.query("model >= 9")["minus_2_loglik"]
    assert nested == pytest.approx(spelt_out)


def test_effect_sizes_have_the_limits_that_define_them(results):
    effect = results.anova.query("default_test and effect == 'stimulus'").iloc[0]
    for limit, share in ((effect["eta_low_90"], 0.95), (effect["eta_high_90"], 0.05)):
        df1, df2 = effect["df1_corrected"], effect["df2_corrected"]
        assert stats.ncf.cdf(effect["F"], df1, df2, df2 * limit / (1 - limit)) == pytest.approx(
            share, abs=1e-4
        )
    assert ((results.anova["eta_low_90"] > 0) == (results.anova["p_greenhouse_geisser"] < 0.05)).all()
    contrast = results.contrasts.iloc[0]
    noncentrality = contrast["effect_size_low"] * np.sqrt(contrast["participants"])
    assert stats.nct.cdf(contrast["t"], contrast["df"], noncentrality) == pytest.approx(0.975)


def test_groups_are_compared_at_each_stimulus():
    table = session(TEST)
    results = fit_gradients(table, covariate="group")
    control, patient = (
        rows.query("role == 'CS+'").groupby("participant")["expectancy"].mean()
        for _, rows in table.groupby("group")
    )
    expected = stats.ttest_ind(patient, control)
    row = results.contrasts.query("family == 'group at each stimulus' and contrast == 'CS+'").iloc[0]
    assert row["between"] == "patient − control"
    assert list(row[["p", "ci_low", "ci_high"]]) == pytest.approx(
        [expected.pvalue, *expected.confidence_interval()]
    )
    assert row["effect_size"] == pytest.approx(expected.statistic * np.sqrt(1 / 4 + 1 / 8))
    mean = results.means.query("group == 'control' and stimulus == 'CS+'").iloc[0]
    assert [mean["ci_low"], mean["ci_high"]] == pytest.approx(
        stats.ttest_1samp(control, 0).confidence_interval()
    )


def test_thirds_are_equal_parts_of_each_stimulus_ratings():
    table = session([("acquisition", [1, 5] * 2), *TEST], rating=lambda t: t["trial"] / 4)
    results = fit_gradients(table, within="thirds", method="reml")
    ratings = table.query("participant == 'P1' and phase == 'generalization' and role == 'CS+'")["expectancy"]
    ours = results.cell_means.query("participant == 'P1' and position == 0")
    assert list(ours["y"]) == pytest.approx(ratings.to_numpy().reshape(3, 2).mean(axis=1))
    assert list(results.anova["effect"]) == ["stimulus", "third", "stimulus:third"]
    assert list(results.phase_anova["effect"]) == ["stimulus", "time", "stimulus:time"]


def test_a_table_of_means_can_have_a_factor():
    table = pd.concat(
        [gradients(seed=seed).drop(columns="u").assign(day=day) for seed, day in enumerate((10, 2))]
    )
    results = fit_gradients(table, within="day", method="reml")
    by_day = table.groupby("day")["y"].mean()
    assert results.contrasts.set_index("contrast").loc["day 10 − 2", "estimate"] == pytest.approx(
        by_day[10] - by_day[2]
    )
    assert not noted(results, "several rows")


def test_the_two_forms_of_the_sums_give_one_fit(monkeypatch):
    pooled = fit_gradients(gradients().drop(index=[0, 6]), method="reml").coefficients
    monkeypatch.setattr(moments, "MOST_PRODUCTS", 0)
    by_person = fit_gradients(gradients().drop(index=[0, 6]), method="reml").coefficients
    pd.testing.assert_frame_equal(by_person, pooled, rtol=1e-5)


def test_a_combination_that_nobody_has_is_named():
    table = session(TEST, half_seen=lambda t: (t["trial"] > 15) & (t["physical"] > 1))
    assert noted(fit_gradients(table, within="half_seen"), "ANOVA", "nobody has stimulus CS− with half_seen")


def test_levels_that_differ_between_people_are_named():
    table = session(TEST, face=lambda t: t["trial"] // 16 + 2 * (t["group"] == "control"))
    assert noted(
        fit_gradients(table, within="face", method="reml"), "ANOVA", "level of face", "0: 8, 1: 8, 2: 4, 3: 4"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"within": "blok"}, "no such factor.*third.*block"),
        ({"within": "group"}, "--covariate"),
        ({"within": "room"}, "-99"),
        ({"within": "role"}, "names the stimulus"),
        ({"within": "trial"}, "at most 24"),
        ({"formula": "y ~ d * block + (1 | participant)"}, "--within"),
        ({"formula": "y ~ d + (1 | participant:block)"}, "--within"),
    ],
)
def test_a_wrong_factor_is_explained(options, message):
    table = session(TEST, block=lambda t: t["trial"] // 16, room=["-99", *["hall", "lab"] * 179, "hall"])
    with pytest.raises(FeargenError, match=message):
        fit_gradients(table, **options)
