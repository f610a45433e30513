"""Reports on too little data, and what the commands leave behind."""

import pandas as pd
import pytest

import feargen
from feargen.analysis import figures
from feargen.analysis.report import page, writing
from feargen.files import read_manifest
from tests.report.conftest import write_and_inspect
from tests.study.sessions import write_session

TOO_SHORT = feargen.Sampling(max_sweeps=8)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def small_study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name in ("P1", "P2", "P3"):
        write_session(folder, name)
    write_session(folder, "P4", trials=60, ending="stopped")
    (folder / "exclusions.toml").write_text('[participants]\nP4 = "felt dizzy"', encoding="utf-8")
    return write_and_inspect(
        folder / "out", lambda out: feargen.write_report(folder, out, sampling=TOO_SHORT)
    )


@pytest.fixture
def test_phase_only():
    trials = feargen.simulate_trials(feargen.load_protocol("simple"), feargen.paper_people(1, seed=0), seed=0)
    return trials[trials["phase"] == "generalization"].assign(perceived=float("nan"))


def test_fits_that_have_not_converged_give_no_labels(small_study):
    assert "Not converged." in small_study.html
    assert "Too few people." in small_study.html
    assert "Nobody has a group label" in small_study.html
    assert "Simulated data" not in small_study.html
    assert not (small_study.folder / "tables" / "labels.csv").exists()
    assert pd.read_csv(small_study.folder / "paper" / "participants.csv")["group"].isna().all()
    assert {"phases", "gradients", "traces-paper"} <= set(small_study.faults)
    assert not any(small_study.faults.values())
    with pytest.raises(feargen.FeargenError, match="has not converged"):
        figures.plot_memberships(small_study.analysis.fits["paper"])


def test_the_flow_table_counts_who_was_left_out(small_study):
    assert small_study.table("exclusions").iloc[-1, 1:].tolist() == [1, 3]
    assert read_manifest(small_study.folder)["report"]["participants"] == ["P1", "P2", "P3"]


def test_methods_come_from_the_session_files(small_study):
    text = (small_study.folder / "methods.txt").read_text(encoding="utf-8")
    assert "3 sessions followed the protocol “differential”" in text
    assert f"delivered {feargen.exposure('differential').shocks} shocks" in text
    assert "had not converged" in text
    assert small_study.table("sessions")["schedule_seed"].tolist() == [1, 1, 1]
    assert "Ann Operator" not in small_study.html


def test_one_person_without_acquisition_gets_what_is_left(test_phase_only, tmp_path):
    written = write_and_inspect(tmp_path, lambda out: feargen.write_report(test_phase_only, out))
    assert "The mixture model needs acquisition trials" in written.html
    assert written.faults == {"gradients": []}


def test_a_mistaken_option_is_an_error_and_not_a_thin_report(test_phase_only, tmp_path):
    with pytest.raises(feargen.FeargenError, match="no person-level column 'stai'"):
        feargen.write_report(test_phase_only, tmp_path / "out", formula="stai")
    assert not (tmp_path / "out").exists()


def test_an_interrupted_report_changes_nothing(test_phase_only, tmp_path, monkeypatch):
    feargen.write_report(test_phase_only, tmp_path)
    before = contents(tmp_path)

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(page.Page, "write", interrupt)
    with pytest.raises(KeyboardInterrupt):
        feargen.write_report(test_phase_only.iloc[:50], tmp_path)
    assert contents(tmp_path) == before


def test_a_demo_replaces_only_its_own_files(tmp_path):
    feargen.demo(tmp_path, participants=2, sampling=TOO_SHORT)
    own = write_session(tmp_path / "sessions", "P1")
    analysis = feargen.demo(tmp_path, participants=1, seed=1, sampling=TOO_SHORT)
    assert sorted(path.name for path in own.parent.iterdir()) == ["P1.h5", "sim001.h5"]
    assert [source.name for source in analysis.record.sources] == ["sim001.h5"]
    assert "drawn with seed 1" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_demo_leaves_a_real_report_alone(small_study):
    with pytest.raises(feargen.FeargenError, match="Nothing was overwritten"):
        feargen.demo(small_study.folder)


def test_a_script_that_merges_its_own_columns_gets_true_methods(small_study, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "report_figures", lambda *_: {})
    ages = pd.DataFrame({"participant": ["P1", "P2", "P3"], "age": [20, 30, 40]})
    trials = feargen.read_trials(small_study.folder.parent).merge(ages)
    feargen.write_report(trials, tmp_path, sampling=TOO_SHORT)
    texts = [
        (folder / "methods.txt").read_text(encoding="utf-8") for folder in (tmp_path, small_study.folder)
    ]
    assert texts[0] == texts[1]
    assert "Of 4 who took part, the analysis leaves out 1" in texts[0]


def test_no_result_holds_a_reason_a_path_or_someone_who_was_left_out(small_study):
    private = (b"felt dizzy", b"Peeters", b"Operator", b"P4.h5", small_study.folder.parent.name.encode())
    for path, content in contents(small_study.folder).items():
        assert path.suffix == ".png" or not [text for text in private if text in content], path.name


def test_a_misspelt_prior_is_an_error_and_not_a_report_without_fits(test_phase_only, tmp_path):
    with pytest.raises(feargen.FeargenError, match="alpha_kapa"):
        feargen.write_report(test_phase_only, tmp_path, priors={"alpha_kapa": {"upper": 20}})
