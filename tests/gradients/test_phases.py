"""The CSs over time, the return of fear, and retests."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from feargen.analysis.gradients import fit_gradients, methods_text
from feargen.analysis.gradients.retest import agreement
from feargen.analysis.tables import StudyRecord
from tests.gradients.simulated import noted, session

BOTH = [1, 5]


def analysed(*sessions, **options):
    table = pd.concat([each.assign(session=number) for number, each in enumerate(sessions, 1)])
    table = table.sort_values(["participant", "session", "trial"], ignore_index=True)
    return table, fit_gradients(StudyRecord(table), method="reml", **options)


def test_fear_returns_from_the_end_of_one_phase_to_the_start_of_the_next():
    first = session([("acquisition", BOTH * 4), ("extinction", BOTH * 3)])
    second = session([("recall", BOTH * 2), ("reinstatement", [np.nan]), ("recall", BOTH * 2)], seed=1)
    table, results = analysed(first, second, covariate="group")
    assert list(results.phase_anova["analysis"].unique()) == [
        "acquisition",
        "extinction",
        "recall",
        "recall after reinstatement",
        "return of fear: extinction to recall",
        "return of fear: recall to recall after reinstatement",
    ]
    y = table.pivot(index=["group", "participant"], columns=["session", "trial"], values="expectancy")
    returned = (y[2, 2] - y[2, 1]) - (y[1, 14] - y[1, 13])
    tests = results.phase_anova.query("analysis == 'return of fear: extinction to recall'").set_index(
        "effect"
    )
    expected = stats.ttest_ind(returned["patient"], returned["control"])
    assert tests.loc["group:stimulus:time", "p"] == pytest.approx(expected.pvalue)
    contrasts = results.contrasts.set_index(["contrast", "between"])["estimate"].sort_index()
    ours = contrasts["start of recall − end of extinction, CS+ − CS−", "patient"]
    assert ours.item() == pytest.approx(returned["patient"].mean())
    assert "Return of fear" in methods_text(results)
    assert "mixed models" not in methods_text(results)


def test_fear_does_not_return_across_a_new_acquisition():
    day = [("acquisition", BOTH * 2), ("extinction", BOTH * 2)]
    _, results = analysed(session(day), session(day, seed=1))
    names = [f"{phase}, session {number}" for number in (1, 2) for phase, _ in day]
    assert list(results.means["analysis"].unique()) == names


def test_ratings_on_some_trials_are_pooled_in_blocks_that_everyone_has():
    table = session([("acquisition", BOTH * 6)])
    asked = ((table["trial"] - 1) // 2 + table.index // 12) % 2 == 0
    _, results = analysed(table.assign(expectancy=table["expectancy"].where(asked)))
    assert list(results.means["time_label"][:3]) == ["trials 1–2", "trials 3–4", "trials 5–6"]
    assert set(results.phase_anova["participants"]) == {12}


def test_ratings_after_each_phase_are_compared_across_phases():
    table = session([("habituation", BOTH * 2), ("acquisition", BOTH * 2)])
    table["valence_after"] = table["expectancy"].where(table["trial"].isin([3, 4, 7, 8]))
    _, results = analysed(table, outcome="valence_after")
    assert list(results.means["time_label"]) == ["habituation", "acquisition"] * 2
    assert results.means["mean"].iloc[-1] == pytest.approx(table.query("trial == 7")["expectancy"].mean())


def test_without_a_test_phase_the_gradients_come_from_the_phases_with_test_stimuli():
    every = [1, 2, 3, 4, 5]
    _, results = analysed(session([("acquisition", BOTH * 3), ("recall", every), ("extinction", every)]))
    assert results.within == ("phase",)
    assert "phase extinction − recall" in set(results.contrasts["contrast"])
    assert noted(results, "recall and extinction")


def test_a_retest_gives_a_session_factor_reliability_and_change_by_group():
    def rating(table):
        return table["physical"] + table.index // 14 / 2

    day = [("acquisition", BOTH * 2), ("generalization", [1, 2, 3, 4, 5] * 2)]
    treated = session(day, seed=1, rating=lambda t: rating(t) - 2 * (t["group"] == "patient"))
    _, results = analysed(
        session(day, rating=rating), treated.query("participant != 'P2'"), covariate="group"
    )
    assert results.within == ("session",)
    assert "group:stimulus:time:session" in set(results.phase_anova["effect"])
    change = results.contrasts.query("contrast == 'session 2 − 1, level'").set_index("between")["estimate"]
    assert list(change[["control", "patient", "patient − control"]]) == pytest.approx([0, -2, -2], abs=0.3)
    level = results.retest.query("index == 'level'").set_index("group")
    assert list(level["participants"]) == [11, 4, 7]
    assert level.loc["patient", "icc"] < 0.7 < 0.95 < level.loc["patient", "icc_consistency"]


def test_the_intraclass_correlation_matches_r():
    """The expected values are those of psych::ICC for single random raters, and single fixed raters."""
    found = agreement(np.array([[9, 6, 8, 7, 10, 6, 3], [7, 5, 9, 4, 8, 6, 4.5]]).T)
    expected = [0.664032, 0.010684, 0.930777, 0.680162]
    assert [found[name] for name in ("icc", "icc_low", "icc_high", "icc_consistency")] == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("within", [(), "pair"])
def test_a_pair_that_was_never_extinguished_is_no_return_of_fear(within):
    table = session(
        [("extinction", BOTH * 2), ("recall", BOTH * 4)],
        pair=lambda t: np.where(t["trial"].isin([5, 6, 9, 10]), "feared", "extinguished"),
        rating=lambda t: 1 + 8 * ((t["pair"] == "feared") & (t["role"] == "CS+")),
    )
    _, results = analysed(table, within=within)
    means = results.means.query("stimulus == 'CS+' and factor == ''").set_index("time_label")["mean"]
    assert means["start of recall"] == pytest.approx(table.query("trial == 8")["expectancy"].mean())
    assert means["trial 1"].iloc[-1] == pytest.approx(table.query("trial in (6, 8)")["expectancy"].mean())
    assert noted(results, "only the CS pairs")


def test_tests_at_several_points_of_learning_are_never_averaged_unasked():
    every = [1, 2, 3, 4, 5]
    test = ("generalization", every)
    phases = [test, ("acquisition", BOTH), test, ("reacquisition", [5]), test, ("extinction", BOTH), test]
    table, usual = analysed(session([*phases, ("recall", every)]))
    later = ["generalization after acquisition", "generalization after extinction"]
    assert list(usual.cell_means["phase"].unique()) == later
    own = table.query("participant == 'P1' and trial in (12, 18)")["expectancy"].mean()
    assert usual.cell_means.query("position == 0")["y"].iloc[0] == pytest.approx(own)
    assert noted(usual, "generalization before learning and recall", "--within phase")
    _, whole = analysed(table, within="phase")
    assert list(whole.cell_means["phase"].unique()) == ["generalization before learning", *later, "recall"]


@pytest.mark.parametrize("between", [["acquisition"], ["extinction", "reacquisition"]])
def test_two_tests_with_learning_between_them_stay_apart(between):
    test = ("generalization", [1, 3, 5])
    _, results = analysed(session([("acquisition", BOTH), test, *((each, BOTH) for each in between), test]))
    assert list(results.cell_means["phase"].unique()) == ["generalization", "generalization, round 2"]


def test_probes_scattered_through_acquisition_are_one_test():
    _, results = analysed(session([("acquisition", BOTH), ("generalization", [1, 3, 5])] * 8))
    assert results.within == ()
    assert noted(results, "count as one test")


def test_a_retest_has_a_baseline_of_its_own():
    day = session([("generalization", [1, 3, 5]), ("acquisition", BOTH), ("generalization", [1, 3, 5])])
    table, results = analysed(*[day.assign(learning_continues=False)] * 2)
    assert results.within == ("session",)
    assert results.stimulus_means["y"].mean() == pytest.approx(table.query("trial > 5")["expectancy"].mean())


def test_phases_that_sessions_do_not_share_make_one_factor():
    days = [
        session([(phase, [1, 3, 5])], seed=day) for day, phase in enumerate(["generalization", "recall"] * 2)
    ]
    _, results = analysed(days[0], days[1], days[3], within="phase")
    assert results.within == ("phase",)
    assert list(results.cell_means["phase"].unique()) == [
        "generalization",
        "recall, session 2",
        "recall, session 3",
    ]
