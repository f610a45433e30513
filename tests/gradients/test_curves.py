import numpy as np
import pandas as pd
import pytest
from scipy import stats

from feargen.analysis.gradients import curve_model, fit_gradients, methods_text
from feargen.analysis.gradients.curve_model import CurveData, build_model, natural
from feargen.analysis.tables import StudyRecord
from tests.gradients.simulated import gradients, noted


def augmented_gaussian(x, peak, height, width_minus, width_plus):
    return height * np.exp(-((x - peak) ** 2) / (2 * np.where(x > peak, width_plus, width_minus) ** 2))


def test_the_likelihood_is_that_of_single_ratings_cut_off_at_the_ends_of_the_scale():
    rng = np.random.default_rng(0)
    person, _, step = np.indices((3, 4, 7)).reshape(3, -1)
    y = rng.normal(5, 4, len(person)).clip(1, 9)
    rows = pd.DataFrame({"participant": pd.Categorical(person), "position": step - 3.0, "y": y})
    data = CurveData.of(rows, np.ones((3, 1)), (1, 9))
    model, own = build_model(data), rng.normal(0, 0.5, (3, 5))
    ours = sum(each.eval({model["own"]: own}, mode="FAST_COMPILE") for each in model.potentials)

    values = {name: each[person] for name, each in natural(own, data).items()}
    mean = augmented_gaussian(step - 3, **values | {"height": (values["height"] - 1) / 8})
    rating = stats.norm(mean, 0.01 + np.exp(own[person, -1]))
    inside = rating.logpdf((y - 1) / 8) + np.log(2 * np.pi) / 2
    assert ours == pytest.approx(
        np.select([y == 1, y == 9], [rating.logcdf(0), rating.logsf(1)], inside).sum()
    )


def test_curves_recover_the_wider_side_of_a_group(monkeypatch, tmp_path):
    for name, value in {"CHAINS": 2, "TUNE": 150, "DRAWS": 100}.items():
        monkeypatch.setattr(curve_model, name, value)
    rng = np.random.default_rng(0)
    person, step = np.indices((12, 9)).reshape(2, -1)
    y = augmented_gaussian(step - 4, 0, rng.normal(6, 1, 12)[person], 1, np.where(person < 6, 1, 3))
    table = pd.DataFrame({"participant": person, "d": step - 4, "y": rng.normal(y, 0.7), "u": person // 6})
    results = fit_gradients(table, curves=True, method="reml")
    effects = results.curve_effects.query("between == '1 − 0'").set_index("parameter")
    assert 0 < effects.loc["width_plus", "lower_95"] < 2 < effects.loc["width_plus", "upper_95"]
    assert effects.loc["width_minus", "lower_95"] < 0 < effects.loc["width_minus", "upper_95"]
    lines = results.curve_lines.query("position == 4").set_index("group")["fitted"]
    assert list(lines) == pytest.approx([0, y[-54:][8::9].mean()], abs=0.6)
    assert noted(results, "not converged"), "200 draws are too few to be trusted"
    assert "augmented Gaussian" in methods_text(results)
    results.save(tmp_path)
    assert list(pd.read_csv(tmp_path / "curves.csv")["width_plus"] > 2) == [False] * 6 + [True] * 6


@pytest.mark.parametrize(("sign", "free"), [(1, "width_plus"), (-1, "width_minus")])
def test_one_side_shows_only_a_height_and_its_own_width(sign, free):
    table = gradients().astype({"participant": "category"})
    data = CurveData.of(table.assign(position=sign * table["d"]), np.ones((24, 1)), None)
    assert data.free == ["height", free]
    assert natural(np.ones(3), data)["peak"] == 0


@pytest.mark.parametrize(
    ("rescale", "reason"),
    [
        (lambda y: 50 + 10 * stats.zscore(y), "falls to 0"),
        (stats.zscore, "falls to 0"),
        (lambda y: y.max() - y, "rises"),
    ],
)
def test_an_outcome_that_a_curve_cannot_follow_gives_no_curves(rescale, reason):
    table = gradients().drop(columns="u")
    record = StudyRecord(pd.DataFrame(), means=table.assign(y=rescale(table["y"])))
    results = fit_gradients(record, curves=True, method="reml")
    assert results.curves.empty
    assert noted(results, "curves", reason)


def test_too_few_stimuli_give_no_curves():
    results = fit_gradients(gradients(stimuli=3), curves=True, method="reml")
    assert results.curves.empty
    assert noted(results, "curves", "4 stimuli")
