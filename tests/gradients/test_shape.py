"""Level, width and tilt, and the group tests of the indices."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from feargen.analysis.gradients import fit_gradients
from feargen.analysis.gradients.group_tests import joint_test
from feargen.analysis.tables import StudyRecord
from tests.gradients.simulated import gradients, noted


def bell(d, width):
    return 60 * np.exp(-((d / width) ** 2) / 2)


def two_groups(change, steps=range(-5, 6), width=2.0):
    """The same 20 people twice, with the `change` to the curve in group b, so that nothing else differs."""
    d = np.array(steps, float)
    own = np.random.default_rng(0).normal(0, 4, (20, len(d)))
    curves = {"a": bell(d, width), "b": change(d, width)}
    return pd.concat(
        pd.DataFrame({"participant": f"{name}{person}", "d": d, "y": curve + noise, "u": name})
        for name, curve in curves.items()
        for person, noise in enumerate(own)
    )


def shape(table):
    return fit_gradients(
        StudyRecord(pd.DataFrame(), means=table.reset_index(drop=True)), method="reml"
    ).shape.set_index("aspect")


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (bell, set()),
        (lambda d, width: bell(d, width) + 5, {"level", "any"}),
        (lambda d, width: bell(d, width) + 2 * d, {"tilt", "any"}),
        (
            lambda d, width: bell(d, 1.3 * width) - (bell(d, 1.3 * width) - bell(d, width)).mean(),
            {"width", "any"},
        ),
    ],
)
def test_each_aspect_finds_its_own_difference_only(change, found):
    tests = shape(two_groups(change))
    assert set(tests.index[tests["p"] < 0.05]) == found
    assert (tests["estimate"].dropna() > -1e-9).all()


@pytest.mark.parametrize("sign", [1, -1], ids=["peak", "dip"])
@pytest.mark.parametrize(
    ("steps", "width"), [(range(-5, 6), 0.8), (range(10), 1), (range(10), 6), (range(-2, 8), 2)]
)
def test_a_wider_gradient_is_called_wider_and_has_no_tilt(steps, width, sign):
    table = two_groups(lambda d, width: bell(d, 1.6 * width), steps, width)
    tests = shape(table.assign(y=sign * table["y"]))
    assert tests.loc["width", "p"] < 0.001
    assert tests.loc["width", "meaning"] == "u b has a wider gradient than u a"
    assert list(tests.filter(["tilt"], axis=0)["p"]) == pytest.approx([1] if min(steps) else [])


def test_gaps_keep_their_people_and_nearly_the_estimate():
    table = two_groups(lambda d, width: bell(d, width) + 2 * d)
    whole, gappy = shape(table), shape(table.sample(frac=0.85, random_state=0))
    assert set(gappy["participants"]) == {40}
    assert gappy.loc["tilt", "estimate"] == pytest.approx(whole.loc["tilt", "estimate"], rel=0.1)


@pytest.mark.parametrize("groups", [2, 3])
def test_groups_get_welchs_tests(groups):
    table = gradients()
    results = fit_gradients(table.assign(u=table["u"] % groups), factor=True, method="reml")
    levels = [rows.groupby("participant")["y"].mean() for _, rows in table.groupby(table["u"] % groups)]
    expected = stats.f_oneway(*levels, equal_var=False).pvalue
    assert [results.shape["p"][0], results.index_tests["p"][0]] == pytest.approx([expected] * 2)
    pair = (results.shape if groups == 2 else results.group_pairs).iloc[0]
    welch = stats.ttest_ind(levels[1], levels[0], equal_var=False)
    assert [pair["p"], pair["ci_low"], pair["ci_high"]] == pytest.approx(
        [welch.pvalue, *welch.confidence_interval()]
    )


def test_a_number_gets_a_regression():
    table = gradients()
    people = table.groupby("participant")[["u", "y"]].mean()
    expected, level = stats.linregress(people["u"], people["y"]), shape(table).loc["level"]
    assert list(level[["estimate", "se", "p"]]) == pytest.approx(
        [expected.slope, expected.stderr, expected.pvalue]
    )
    r = stats.pearsonr(people["u"], people["y"])
    assert list(level[["effect_size_low", "effect_size_high"]]) == pytest.approx(r.confidence_interval())


def test_with_equal_groups_and_covariances_the_joint_test_is_hotellings():
    first = np.random.default_rng(0).normal(size=(15, 3))
    difference = np.array([0.5, -0.2, 0.3])
    test = joint_test(pd.DataFrame(np.r_[first, first + difference]), pd.Series(np.repeat(["a", "b"], 15)))
    t_squared = 7.5 * difference @ np.linalg.solve(np.cov(first.T), difference)
    assert [test["F"], test["df1"], test["df2"]] == pytest.approx([t_squared * 26 / (3 * 28), 3, 26])


def test_a_group_of_one_has_no_test_of_shape():
    table = gradients()
    results = fit_gradients(table.assign(u=np.where(table["participant"] == "P1", "a", "b")), method="reml")
    assert results.shape.empty
    assert noted(results, "of level, width", "one has 1")
