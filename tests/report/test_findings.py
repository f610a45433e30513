"""What the first screen says of planted effects, and of none."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import feargen
from feargen.analysis.report import wording, writing
from tests.gradients.simulated import gradients
from tests.report.conftest import Written, write_and_inspect


def study(effect, seed=0):
    """Two groups of 20 rate eleven stimuli in two contexts. `effect` adds to the gradient of the patients."""
    rng = np.random.default_rng(seed)
    cells = [range(40), ["safe", "threat"], range(2), range(-5, 6)]
    rows = pd.MultiIndex.from_product(cells, names=["participant", "context", "repeat", "x"]).to_frame(False)
    patient, x = rows["participant"] % 2, rows["x"]
    own_level = rng.normal(0, 3, 40)[rows["participant"]]
    fear = 50 * np.exp(-(x**2) / 8) + own_level + 5 * (rows["context"] == "threat") + patient * effect(x)
    return rows.assign(
        participant=rows["participant"].map("P{}".format),
        group=patient.map({0: "control", 1: "patient"}),
        trial=rows.groupby("participant").cumcount() + 1,
        phase="generalization",
        role=np.where(x == 0, "CS+", "TS"),
        physical=x,
        shock=0,
        fear=fear + rng.normal(0, 6, len(rows)),
        sweat=rng.gamma(2, 0.1, len(rows)),
        sweat_unit="µS",
    ).drop(columns=["x", "repeat"])


@pytest.fixture(scope="module")
def tilted(tmp_path_factory):
    options = {"covariate": "group", "within": "context", "outcome": ["fear", "sweat"]}
    trials = study(lambda x: 2.0 * x)
    return write_and_inspect(
        tmp_path_factory.mktemp("tilted"), lambda out: feargen.write_report(trials, out, **options)
    )


def test_findings_name_the_tilt_the_factor_and_the_outcome_without_a_gradient(tilted):
    findings = tilted.findings
    assert findings["Generalization"].startswith("There is a gradient: fear fell with distance from the CS+")
    assert findings["Group"].startswith("Averaged over context: The groups differ in tilt.")
    assert "no clear difference between the groups in level or width." in findings["Group"]
    assert "effect of context" in findings["Context"]
    safe, threat = tilted.analysis.trials.groupby("context")["fear"].mean()
    assert f"{safe:.1f} in context safe and {threat:.1f} in context threat" in findings["Context"]
    assert "leans towards larger values" in findings["Generalization"]
    assert findings["Sweat (µS)"].startswith("There is no clear gradient")
    assert "takes only bounded ratings" in findings["Latent groups"]
    assert (tilted.folder / "gradients-sweat" / "shape.csv").exists()


def test_no_clear_difference_names_the_tests_that_find_one(tilted):
    assert "such as group × stimulus in the ANOVA, do not hold the aspects apart" in tilted.findings["Group"]


def test_a_difference_that_is_no_level_width_or_tilt_is_not_denied(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "report_figures", lambda *_: {})
    zigzag = study(lambda x: 6.0 * ((x == 4) * 1 - (x == 3) + (x == -3) - (x == -4)))
    feargen.write_report(zigzag, tmp_path, covariate="group", outcome="fear")
    finding = Written(tmp_path, None, {}).findings["Group"]
    assert finding.startswith("There is no clear difference between the groups in level, width or tilt.")
    assert "group × stimulus in the ANOVA" in finding


def test_simulated_means_get_the_banner(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "report_figures", lambda *_: {})
    feargen.write_report(gradients().assign(simulated=True), tmp_path)
    assert "A computer made these ratings" in Written(tmp_path, None, {}).text


def test_figures_are_split_by_group_and_factor_without_faults(tilted):
    assert {"gradients", "gradients-factor-1", "gradients-sweat"} <= set(tilted.faults)
    assert not any(tilted.faults.values())
    results = tilted.analysis.gradients
    panels = feargen.plot_gradients(results, within="context").axes
    assert [axes.get_title("left") for axes in panels] == ["context safe", "context threat"]
    trials = tilted.analysis.trials.query("context == 'threat' and group == 'patient'")
    assert panels[1].lines[1].get_ydata() == pytest.approx(
        trials.groupby("physical")["fear"].mean().to_numpy()
    )
    assert len(feargen.plot_gradient_model(results, 2).axes[0].lines) == 3  # points, one line, its legend


def test_a_group_keeps_its_colour_in_the_figure_of_the_curves(tilted):
    lines = pd.DataFrame(
        {"group": ["patient", "control"], "position": 0, "fitted": 1, "lower_95": 0, "upper_95": 2}
    )
    results = replace(tilted.analysis.gradients, curve_lines=lines)
    first = (plot(results).axes[0].lines[0] for plot in (feargen.plot_gradients, feargen.plot_curves))
    assert len({(line.get_label().split()[0], line.get_color()) for line in first}) == 1


def test_results_pair_corrected_degrees_of_freedom_with_the_corrected_p(tilted):
    row = tilted.analysis.gradients.anova.query("default_test and effect == 'stimulus'").iloc[0]
    assert row["df1_corrected"] < row["df1"]
    expected = (
        f"F({row['df1_corrected']:.2f}, {row['df2_corrected']:.2f}) = {row['F']:,.2f}, p < .001, ηp² = ."
    )
    assert expected in (tilted.folder / "results.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("p", "text"), [(0.0004, "< .001"), (0.0496, ".0496"), (0.05, ".050"), (1, "> .999")]
)
def test_p_values_are_in_apa_style(p, text):
    assert wording.p_value(p) == text


def test_a_shifted_peak_and_the_one_group_of_three_that_differs_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "report_figures", lambda *_: {})
    trials = study(lambda x: 20.0)
    trials["fear"] += 60 * (trials["physical"] == 2)
    trials.loc[trials["participant"].isin([f"P{number}" for number in range(0, 20, 2)]), "group"] = "sibling"
    feargen.write_report(trials, tmp_path, covariate="group", outcome="fear")
    findings = Written(tmp_path, None, {}).findings
    assert "fear peaks beside the CS+: it was highest at stimulus +2" in findings["Generalization"]
    assert "patient has a higher gradient than group control" in findings["Group"]
    assert "sibling has a lower gradient than group control" not in findings["Group"]
