import numpy as np
import pandas as pd
import pytest
from scipy import stats

from feargen.analysis.gradients import fit_gradients
from tests.gradients.simulated import gradients, noted


def sum_coded(values):
    dummies = pd.get_dummies(values).to_numpy(float)
    return dummies[:, 1:] - dummies[:, :1]


def test_within_effects_are_type_3_with_unequal_groups():
    table = gradients()
    table["u"] = pd.cut(table["u"], [-1, 1, 4, 10], labels=list("abc")).astype(str)
    stimulus, group = sum_coded(table["d"]), sum_coded(table["u"])
    parts = {
        "people": pd.get_dummies(table["participant"]).to_numpy(float),
        "stimulus": stimulus,
        "group:stimulus": (stimulus[:, :, None] * group[:, None, :]).reshape(len(table), -1),
    }

    def error(without=None):
        return np.linalg.lstsq(np.hstack([x for name, x in parts.items() if name != without]), table["y"])[1][
            0
        ]

    anova = fit_gradients(table).anova.set_index("effect")
    for effect in ("stimulus", "group:stimulus"):
        expected = (error(effect) - error()) / parts[effect].shape[1] / (error() / (21 * 5))
        assert anova.loc[effect, "F"] == pytest.approx(expected)
    levels = [rows.groupby("participant")["y"].mean() for _, rows in table.groupby("u")]
    assert anova.loc["group", "p"] == pytest.approx(stats.f_oneway(*levels).pvalue)


def test_sphericity_and_its_corrections_follow_the_textbook():
    table = gradients().drop(columns="u")
    centring = np.eye(6) - 1 / 6
    cov = centring @ np.cov(table["y"].to_numpy().reshape(-1, 6).T) @ centring
    gg = np.trace(cov) ** 2 / (5 * (cov**2).sum())
    hf = (24 * 5 * gg - 2) / (5 * (23 - 5 * gg))
    w = np.linalg.eigvalsh(cov)[1:].prod() / (np.trace(cov) / 5) ** 5
    (row,) = fit_gradients(table).anova.itertuples()
    assert (row.grouping, row.effect) == ("none", "stimulus")
    assert (row.epsilon_gg, row.epsilon_hf, row.mauchly_w) == pytest.approx((gg, hf, w))
    assert row.p_huynh_feldt == pytest.approx(stats.f.sf(row.F, 5 * hf, 115 * hf), abs=0, rel=1e-6)


@pytest.mark.parametrize(
    ("u", "sizes"),
    [
        (
            [1, 2, 3, 3, 3, 3, 3, 5],
            {"median_goes_high": "low: 2, high: 6", "median_goes_low": "low: 7, high: 1"},
        ),
        ([1, 2, 3, 3, 3, 3, 3, 3], {"median_goes_high": "low: 2, high: 6"}),
        ([5, 5, 5, 5, 5, 5, 0, 0], {"groups": "0: 2, 5: 6"}),
    ],
)
def test_ties_go_both_ways_and_two_values_are_the_groups(u, sizes):
    anova = fit_gradients(gradients(people=8).assign(u=np.repeat(u, 6))).anova.query(
        "grouping != 'continuous'"
    )
    assert dict(zip(anova["grouping"], anova["group_sizes"], strict=True)) == sizes


def test_only_complete_cases_count_and_the_note_says_how_many():
    results = fit_gradients(gradients().drop(index=[0, 7]))
    assert set(results.anova["participants"]) == {22}
    assert set(results.models["participants"]) == {24}
    assert noted(results, "22 of 24", "P1, P2")
