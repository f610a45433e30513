"""Steps from the CS+, stimulus means and covariates."""

import numpy as np
import pandas as pd
import pytest

from feargen.analysis.gradients import fit_gradients, gradient_table
from feargen.errors import FeargenError
from feargen.protocols import load_protocol
from tests.gradients.simulated import DIAMETERS_MM, gradients, noted, study, trials
from tests.study.sessions import write_session


@pytest.mark.parametrize("decimals", [0, 2, 6])
def test_a_cs_plus_in_the_middle_keeps_both_sides(decimals):
    person = trials("A", DIAMETERS_MM[3:].round(decimals), cs_plus=3)
    assert list(gradient_table(person)["d"]) == [3, 2, 1, 0, 1, 2, 3]
    assert list(gradient_table(person, signed=True)["d"]) == [-3, -2, -1, 0, 1, 2, 3]


def test_only_test_ratings_are_averaged():
    person = trials(
        "A", [1, 2, 3], cs_plus=0, rating=lambda index, repeat: [1 + index, 4, np.nan][repeat], repeats=3
    )
    assert list(gradient_table(person)["y"]) == [2.5, 3, 3.5]


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("cs_minus", [(9, 0), (None, None)])
def test_counterbalancing_arms_line_up_however_they_are_rounded(signed, cs_minus):
    arms = [trials("A", DIAMETERS_MM, 0, cs_minus[0]), trials("B", DIAMETERS_MM.round(2), 9, cs_minus[1])]
    table = gradient_table(pd.concat(arms), signed=signed)
    assert list(table["d"]) == [*range(10), *range(10)]
    assert list(table["y"]) == [*range(1, 11), *range(10, 0, -1)]


@pytest.mark.parametrize(
    ("physical", "d", "uneven"),
    [([0, 10, 20, 50], [0, 1, 2, 5], False), ([10, 15, 22, 33], [0, 1, 2, 3], True)],
)
def test_a_skipped_stimulus_keeps_its_step_and_uneven_ones_are_counted(physical, d, uneven):
    results = fit_gradients(trials("A", physical, cs_plus=0))
    assert list(results.stimulus_means["d"]) == d
    assert noted(results, "unevenly") == uneven


@pytest.mark.parametrize(
    ("protocol", "d"), [("simple", [3, 2, 1, 0, 1, 2, 3]), ("differential", [*range(10)])]
)
def test_session_files_need_no_mapping(tmp_path, protocol, d):
    arms = load_protocol(protocol).arms
    for number, arm in enumerate(arms):
        write_session(tmp_path, f"P{number}", protocol=protocol, arm=arm)
    table = gradient_table(tmp_path)
    assert list(table["d"]) == d * len(arms)
    assert list(table["y"] > 2) == list(table["d"] == 0)


def test_a_covariate_is_the_same_from_a_file_a_u_column_or_a_named_column(tmp_path):
    table = gradients()
    table.groupby("participant")["u"].first()[::-1].rename("STAI").to_csv(tmp_path / "people.csv")
    expected = fit_gradients(table).coefficients.drop(columns="label")
    for results in (
        fit_gradients(table.drop(columns="u"), covariates=tmp_path / "people.csv"),
        fit_gradients(table.rename(columns={"u": "STAI"}), covariate="stai"),
    ):
        assert results.covariate == "STAI"
        pd.testing.assert_frame_equal(results.coefficients.drop(columns="label"), expected)


def test_people_without_the_covariate_leave_every_model_but_keep_their_indices():
    table = gradients()
    results = fit_gradients(table.assign(u=table["u"].mask(table["participant"] == "P3")))
    assert set(results.models["participants"]) == set(results.anova["participants"]) == {23}
    assert len(results.indices) == 24
    assert noted(results, "P3", "no u")


def test_numbers_can_name_groups():
    table = gradients()
    results = fit_gradients(table.assign(u=table["u"] % 3), factor=True, method="ml")
    assert list(results.coefficients.query("model == 3")["term"])[2:] == ["u[1]", "u[2]", "d:u[1]", "d:u[2]"]
    assert list(results.anova["df1"]) == [2, 5, 10]


@pytest.mark.parametrize(
    ("name", "message"), [("age", "no person-level column 'age'.*u"), ("rt", "changes between")]
)
def test_a_wrong_covariate_is_explained(name, message):
    with pytest.raises(FeargenError, match=message):
        fit_gradients(gradients().assign(rt=lambda table: table["y"] * 2), covariate=name)


def test_classes_are_pooled_and_named():
    rings = trials("A", range(10), cs_plus=9, cs_minus=0)
    rings["stimulus_class"] = ("GS" + ((10 - rings["physical"]) // 2).astype(int).astype(str)).where(
        rings["role"] == "TS"
    )
    means = fit_gradients(rings).means.query("analysis == 'generalization'")
    assert list(means["stimulus"]) == ["CS−", "GS4", "GS3", "GS2", "GS1", "CS+"]
    assert list(means["position"]) == [-5, -4, -3, -2, -1, 0]
    assert list(means["mean"]) == [1, 2.5, 4.5, 6.5, 8.5, 10]


def test_a_circle_is_counted_the_short_way_and_mirrored_around_its_opposite_point():
    angles = np.arange(8) * 45
    people = [trials("A", angles, cs_plus=7, cs_minus=1), trials("B", angles, cs_plus=2, cs_minus=0)]
    results = fit_gradients(pd.concat(people).assign(session=1, period=360, span=180))
    assert list(results.stimulus_means["position"]) == [*range(-3, 5)] * 2
    assert list(results.stimulus_means["y"]) == [5, 6, 7, 8, 1, 2, 3, 4, 6, 5, 4, 3, 2, 1, 8, 7]
    assert results.sides == ("away from the CS−", "towards the CS−")


def test_each_pair_counts_from_its_own_cs_plus():
    pairs = [trials("A", [1, 2, 3], 0, 2).assign(pair="x"), trials("A", [40, 60, 80], 2, 0).assign(pair="y")]
    results = fit_gradients(pd.concat(pairs).assign(trial=range(16), span=79), within="pair")
    assert results.cell_means[["pair", "d", "y"]].to_numpy().tolist() == [
        *(["x", d, 1 + d] for d in range(3)),
        *(["y", d, 3 - d] for d in range(3)),
    ]


def test_a_group_that_never_reached_the_test_gives_no_model_of_groups():
    table = study(8).assign(u=lambda t: np.where(t["participant"] > "P6", "stopped", "stayed"))
    results = fit_gradients(table.query("u == 'stayed' or role == 'CS+' and trial < 3"), method="reml")
    assert set(results.models["model"]) <= {1, 2, 4, 5}
    assert set(results.anova["grouping"]) == {"none"}
    assert results.shape.empty


def test_groups_are_compared_on_the_stimuli_that_all_of_them_saw():
    table = gradients().assign(u=lambda t: t["u"] % 3).query("u == 0 or d < 5")
    results = fit_gradients(table, factor=True, method="reml")
    shared = fit_gradients(table.query("d < 5"), factor=True, method="reml")
    for name in ("anova", "contrasts", "shape"):
        pd.testing.assert_frame_equal(getattr(results, name), getattr(shared, name))
    assert noted(results, "stimulus +5", "whole group")
    assert noted(fit_gradients(table, method="reml"), "3 values", "--factor")
