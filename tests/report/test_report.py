import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.image import imread

import feargen
from feargen.analysis import figures
from feargen.analysis.figures.style import literal
from feargen.analysis.mixture.covariates import covariate_design
from feargen.analysis.report import drawing, mixtures, writing
from feargen.analysis.summaries.perception import summarise_perception
from feargen.analysis.tables import read_record
from feargen.files import unguard_text
from tests.report.conftest import HOSTILE_IDS, Written
from tests.report.looking import drawn_texts, opened, text_faults


@pytest.mark.linux
def test_the_page_opens_offline_and_ids_stay_text(hostile):
    with opened(hostile.folder / "report.html") as (browser_page, events):
        ids = browser_page.locator("#table-labels tbody td:first-child").all_text_contents()
        assert set(HOSTILE_IDS) <= set(ids)
        assert browser_page.locator("script, li b").count() == 0
        assert browser_page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert browser_page.evaluate("document.images.length") == len(hostile.faults)
        assert browser_page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert browser_page.locator(".warning").first.inner_text().startswith("Simulated data")
        assert "not a diagnosis" in browser_page.locator("#findings").inner_text()
        for link in browser_page.evaluate("[...document.links].map(link => link.getAttribute('href'))"):
            assert browser_page.locator(link).count() if link[0] == "#" else (hostile.folder / link).is_file()
        assert browser_page.locator("figure").first.get_attribute("id") == "figure-gradients"
        assert len(re.findall(rb"/Type /Page\b", browser_page.pdf(format="A4"))) in range(3, 9)
    assert events == []
    saved = hostile.table("labels")["participant"]
    assert "'=1+1" in set(saved)
    assert set(HOSTILE_IDS) <= set(saved.map(unguard_text))
    assert [path.name for path in hostile.folder.parent.iterdir()] == ["report"]


def test_no_text_in_a_figure_is_clipped_or_overlaps(hostile):
    assert {"disagreements", "group-curves-robust", "person-checks", "perception"} <= set(hostile.faults)
    assert {name: faults for name, faults in hostile.faults.items() if faults} == {}
    for path in (hostile.folder / "figures").glob("*.png"):
        pixels = imread(path)
        assert (pixels[[0, -1]] == 1).all() and (pixels[:, [0, -1]] == 1).all(), (
            f"{path.name} touches its edge"
        )


def test_the_inspection_of_figures_sees_faults():
    figure = Figure()
    for x, text in ((0.5, "first"), (0.52, "second"), (0.99, "beyond")):
        figure.text(x, 0.5, text)
    assert text_faults(figure) == ["clipped: beyond", "overlap: first / second"]


@pytest.mark.parametrize("text", [r"$\bad{x}$", r"a\$b$", "$$", "x_1^2"])
def test_text_is_not_read_as_maths(text):
    figure = Figure()
    figure.text(0.1, 0.5, literal(text))
    figure.text(0.1, 0.2, text, parse_math=False)
    (_, ours), (_, plain) = drawn_texts(figure)
    assert ours.width == pytest.approx(plain.width)


def test_both_labels_are_given_and_the_noisy_learner_differs(hostile):
    labels = hostile.table("labels").set_index("participant")
    assert labels.loc[HOSTILE_IDS[0], "differs"]
    assert (labels["differs"] == (labels["group_paper"] != labels["group_robust"])).all()
    assert labels["group_robust"].tolist() == hostile.analysis.fits["robust"].allocate().tolist()


def test_predictive_checks_hold_the_observed_statistics_and_cover_them(hostile):
    modelled = hostile.analysis.trials.dropna(subset="perceived")
    tests = modelled.query("phase == 'generalization' and role == 'CS+'")["expectancy"]
    table = hostile.table("predictive-check").query("model == 'robust' and position == 0")
    expected = [tests.mean(), *tests.quantile([0.1, 0.3, 0.5, 0.7, 0.9])]
    assert table["observed"].tolist() == pytest.approx(expected, rel=1e-5)
    people = hostile.table("person-checks").query("model == 'robust'")
    assert people["observed"].between(people["lower_95"], people["upper_95"]).mean() > 0.9


def test_drift_is_measured_within_stimuli():
    trial = np.arange(1, 101)
    physical = np.where(trial > 50, 100.0, 50.0)  # Larger circles come later, which is no drift.
    trials = pd.DataFrame(
        {"participant": "a", "phase": "generalization", "trial": trial, "physical": physical}
    )
    sizes = summarise_perception(trials.assign(perceived=physical + 0.03 * trial))
    assert sizes.people.loc["a", "drift_per_100_trials"] == pytest.approx(3)


def test_a_crowd_is_spread_over_several_figures(monkeypatch):
    monkeypatch.setattr(drawing, "PEOPLE_PER_FIGURE", 5)
    sheets = drawing.sheets("all", "abcdefg", lambda people: people)
    assert {name: draw() for name, draw in sheets.items()} == {"all": "abcde", "all-2": "fg"}


def test_covariate_effects_are_named_and_drawn(hostile, tmp_path, monkeypatch):
    # A known effect is put into a finished fit.
    fit, name = hostile.analysis.fits["paper"], "<i>$x$"
    covariates = pd.DataFrame({"participant": fit.data.participants, name: np.arange(12.0)})
    variables = read_record(hostile.analysis.record, covariates=covariates).variables
    noise = np.random.default_rng(0).normal(0, 0.1, (*fit.draws.groups.shape[:2], 1))
    population = fit.draws.population | {"alpha_effect": noise, "lambda_effect": noise - 1}
    fit = replace(
        fit,
        data=replace(fit.data, spec=fit.spec.with_covariates(1, ("alpha", "lambda"))),
        design=covariate_design(fit.data.table, variables, None),
        draws=replace(fit.draws, population=population),
    )
    assert text_faults(figures.plot_effects(fit)) == []
    fewer = replace(fit, data=replace(fit.data, spec=fit.spec.with_covariates(1, ("lambda",))))
    panels = figures.plot_effects(fewer, fit).axes
    assert [axes.get_yticklabels()[0].get_text().split("\n")[0] for axes in panels] == [
        "Generalization rate",
        "Learning rate",
    ]
    monkeypatch.setattr(writing, "report_figures", lambda *_: {})
    monkeypatch.setattr(type(fit), "write_into", lambda *_: None)
    with_effects = replace(hostile.analysis.mixtures, effect_fits={"paper": fit})
    writing.write_page(replace(hostile.analysis, mixtures=with_effects), tmp_path, None)
    finding = Written(tmp_path, None, {}).findings["Mechanisms"]
    assert "goes with a lower generalization rate. That is 1 of 2 effects" in finding
    assert "need not show in mean gradients" in finding


def test_a_treatment_is_reported_by_group_with_who_moved(tmp_path, monkeypatch):
    # A short run is precise enough for an effect this large.
    monkeypatch.setattr("feargen.analysis.mixture.diagnostics.Diagnostics.converged", True)
    monkeypatch.setattr(mixtures, "MODELS", ("paper",))
    monkeypatch.setattr(mixtures, "_with_checks", lambda fits, *_: fits)
    monkeypatch.setattr(writing, "report_figures", lambda *_: {})
    first = feargen.paper_people(8, 0).assign(group="physical", alpha=0.5, w0=0.0, w1=3.0, sigma=0.7)
    first["lambda"], treated = np.linspace(0.06, 0.12, 8), np.arange(8) % 2
    second = first.assign(**{"lambda": first["lambda"] / (1 + 2 * treated)})
    protocol, care = feargen.load_protocol("differential"), dict(zip(first.index, treated, strict=True))
    trials = pd.concat(
        feargen.simulate_trials(protocol, people, session).assign(session=session, learning_continues=False)
        for session, people in enumerate((first, second), 1)
    )
    trials["care"] = trials["participant"].map(care).map({0: "waiting", 1: "treated"})
    options = {"covariate": "care", "model": "paper", "sampling": feargen.Sampling(draws=300)}
    analysis = feargen.write_report(trials, tmp_path, **options)
    written = Written(tmp_path, None, {})
    findings = written.findings
    assert list(findings)[:3] == ["Generalization", "Between sessions", "Care"]
    change = findings["Between sessions"]
    assert "The generalization rate changed differently in the groups (waiting vs treated" in change
    assert re.search(r"group treated it fell by a factor of 0.3.*?more widely", change)
    assert "Of the 8 people with a label both times, none moved" in change
    assert "does find that the groups changed differently" in findings["Care"]
    assert "takes all sessions together" in findings["Mechanisms"]
    assert "retest" in set(written.table("convergence")["fit"])
    assert len(written.table("moves")) == 8
    assert set(written.table("retest")["group"].dropna()) == {"waiting", "treated"}

    changes = analysis.retest.changes
    alike = replace(
        analysis.retest, changes=changes.assign(p=changes["p"].mask(changes["between_groups"], 0.5))
    )
    (tmp_path / "alike").mkdir()
    writing.write_page(replace(analysis, retest=alike), tmp_path / "alike", None)
    findings = Written(tmp_path / "alike", None, {}).findings
    assert "do not clearly differ, so this shows no effect of care" in findings["Between sessions"]
    assert "changed differently" not in findings["Care"]


def test_the_advice_follows_the_comparison_and_the_halves(hostile):
    models = hostile.analysis.mixtures
    assert hostile.findings["Which labels"].startswith("Use the labels of the robust model")
    trust = hostile.table("trust").set_index("model")
    assert list(trust.index) == ["robust", "paper"]
    assert trust.loc["robust", "sure_in_both_halves"] == models.agreements["robust"].sure > 0
    for lead, is_clear in ((-30, True), (-10, False), (30, True)):
        table = pd.DataFrame({"model": ["robust", "paper"], "elpd": [lead, 0], "se_diff_by_person": [10, 0]})
        compared = replace(models, comparison=replace(models.comparison, table=table))
        assert (compared.lead, compared.lead_is_clear) == ((lead, 10), is_clear)


def test_the_page_has_no_internal_names(hostile):
    text = hostile.text
    for name in HOSTILE_IDS:
        text = text.replace(name, "")
    assert re.findall(r"\b[a-z]+_[a-z_]+\b|\bd:u\b|\bnan\b|\bNone\b", text) == []


def test_methods_of_a_bare_table_claim_no_procedure(hostile):
    text = (hostile.folder / "methods.txt").read_text(encoding="utf-8")
    assert "12 simulated participants" in text
    assert "does not record the procedure" in text
    assert "circle" not in text
    assert "(seed 0)" in text


def test_a_figure_refuses_someone_who_was_not_fitted(hostile):
    with pytest.raises(feargen.FeargenError, match="no participant nobody"):
        figures.plot_person_rates(hostile.analysis.fits["paper"], people=["nobody"])
