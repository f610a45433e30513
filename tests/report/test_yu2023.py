from dataclasses import replace

import pytest

import feargen
from feargen.analysis import figures
from feargen.analysis.reproduce.yu2023 import Reproduction, findings, study, writing
from feargen.analysis.summaries.labels import beside_truth
from tests.report.looking import text_faults


@pytest.fixture(scope="module")
def trials():
    people = feargen.paper_people(12, seed=2)
    return feargen.read_trials(feargen.simulate_trials(feargen.load_protocol("differential"), people, seed=2))


def test_simulated_people_share_the_first_design_and_are_not_rounded(trials):
    table = study.simulate_study(trials, 8, seed=0)
    first = trials[trials["participant"] == trials["participant"].iloc[0]].reset_index(drop=True)
    for _, own in table.groupby("participant"):
        design = ["physical", "perceived", "shock"]
        assert own[design].reset_index(drop=True).equals(first[design])
    assert table.groupby("true_group")["participant"].nunique().tolist() == [2, 2, 2, 2]
    assert (table["expectancy"].dropna() % 1 != 0).all()
    assert table["expectancy"].min() < 1


def test_other_data_miss_the_published_values_and_a_bias_is_found(trials, tmp_path, monkeypatch):
    fit = feargen.fit_mixture(trials, model="paper")
    halved = fit.draws.values.copy()
    halved[:, :, 1] /= 2
    biased = replace(fit, draws=replace(fit.draws, values=halved))
    result = Reproduction({2: trials}, {2: fit}, {"paper": fit, "no-learning": biased}, 0)
    assert not result.counts["matches"].all()
    assert not result.intervals["matches"].all()
    learners = result.lambda_bias.query("true_group == 'all learners'").set_index("model")
    assert learners["people"].tolist() == [(beside_truth(fit)["true_group"] != "non_learner").sum()] * 2
    assert learners.loc["no-learning", "median_ratio"] == pytest.approx(0.5, abs=0.1)
    assert "mean error is downward" in findings(result)["Without learning"]
    assert text_faults(figures.plot_lambda_recovery(fit, biased, fit)) == []
    assert text_faults(figures.plot_mechanisms(trials)) == []
    drawn = writing._figures(result)
    assert {"figure-3", "figure-4b", "figure-6", "figure-9bcd"} <= set(drawn)
    monkeypatch.setattr(writing, "_figures", lambda _: {"figure-5a": drawn["figure-5a"]})
    writing.write_page(result, tmp_path, None)
    assert (tmp_path / "tables" / "intervals.csv").exists()


def test_both_experiments_match_the_paper(shared):
    folder = shared / "data" / "yu2023"
    fits = {number: feargen.fit_mixture(folder / f"Data_s{number}.rds", model="paper") for number in (1, 2)}
    result = Reproduction({}, fits, {}, 0)
    assert result.counts["matches"].tolist() == [True] * 10
    assert result.intervals["matches"].tolist() == [True] * 10


def test_a_folder_without_the_data_is_refused(tmp_path):
    with pytest.raises(feargen.FeargenError, match=r"osf\.io/sxjak"):
        feargen.reproduce_yu2023(tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
