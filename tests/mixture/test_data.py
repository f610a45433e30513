import numpy as np
import pytest

import feargen
from feargen import FeargenError, Sampling
from feargen.analysis.mixture.data import model_data
from feargen.analysis.mixture.spec import model_spec


@pytest.mark.parametrize(
    ("low", "high", "step"),
    [(1, 10, 1), (0, 100, 5), (0, 100, 10), (0, 1, 0.25), (0, 1, 0.1), (-3, 3, 1), (1, 9, 2), (1, 5, 0.5)],
)
def test_the_intervals_of_ratings_tile_the_scale(study, low, high, step):
    points = np.linspace(low, high, round((high - low) / step) + 1).round(6)
    table = study.assign(expectancy=np.resize(points, len(study)), scale_min=low, scale_max=high)
    data = model_data(table, model_spec("robust"))
    assert data.units.from_levels(np.unique(data.trials.levels)[1:]) == pytest.approx(points)
    edges = low + (data.trials.edges[1:-1] + 1) / 2 * (high - low)
    assert edges == pytest.approx(points[1:] - step / 2, abs=1e-4)


@pytest.mark.parametrize(("ratings", "step"), [([1, 10], 1), ([np.nan], 1), ([np.pi, 7], 0.01)])
def test_ratings_that_show_no_grid(study, ratings, step):
    table = study.assign(expectancy=np.resize(ratings, len(study)))
    assert model_data(table, model_spec("paper")).units.rating_step == pytest.approx(step)


def test_a_measure_without_a_scale_is_refused(study):
    with pytest.raises(FeargenError, match="only expectancy ratings on a scale with two ends"):
        model_data(study.assign(expectancy=np.nan, scale_min=np.nan, scale_max=np.nan), model_spec("robust"))


def test_test_stimuli_that_hardly_repeat_are_pooled(study):
    jitter = np.random.default_rng(0).normal(size=len(study)) * (study["role"] == "TS")
    data = model_data(study.assign(physical=study["physical"] + jitter), model_spec("robust"))
    assert np.diff(data.trials.link_starts).max() == 18


def test_no_learning_gives_nobody_a_cue_that_they_never_saw(study):
    table = study[(study["participant"] != "sim002") | (study["role"] != "CS-")]
    with pytest.raises(FeargenError, match="no CS- for sim002"):
        model_data(table, model_spec("no-learning"))


def test_a_missing_perceptual_distance_gives_no_prediction(paper_fit):
    table, predicted = paper_fit.data.table, paper_fit.predictions["predicted"]
    share = table["participant"].map(paper_fit.probabilities["perceptual"])
    unrated = table["perceived"].isna()
    assert set(predicted[unrated & (share > 0.9)].isna()) == {True}
    assert predicted[table["fitted"] | (share == 0)].notna().all()


def test_the_prior_check_needs_no_size_ratings_of_a_person(study):
    priors = {"lambda_mu": {"mu": 0.5, "sigma": 0.01}, "w0_mu": {"sigma": 0.1}}
    blind = study.assign(perceived=study["perceived"].where(study["participant"] == "sim001"))
    medians = [feargen.check_priors(each, priors=priors).table["median"] for each in (study, blind)]
    assert medians[1].iloc[-1] == pytest.approx(medians[0].iloc[-1], abs=0.6)


def test_a_prior_that_the_model_does_not_use_is_noted(study):
    priors = {"sigma_median": {"mu": 1}}
    fit = feargen.fit_mixture(study, priors=priors, model="paper", sampling=Sampling(max_sweeps=8))
    assert any("has no sigma_median" in text for text in fit.notes)
