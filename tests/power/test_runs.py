"""Whole runs, kept short: on local cores, interrupted, and on a Dask cluster."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

from feargen import FeargenError, Sampling, fit_mixture, simulate_power, simulate_trials
from feargen.analysis.power import workers
from feargen.analysis.power.plan import StudyKey, recruit
from feargen.analysis.power.results import POWER_FILES, TABLES, summarise
from feargen.analysis.power.study import fit_study, run_study
from feargen.protocols import load_protocol
from tests.power.test_settings import plan

PROTOCOL = "differential"
# The quicker model, with too few sweeps to converge.
SETTINGS = {"studies": 3, "effects": {"alpha": 0.3}, "dropout": 0.25, "max_sweeps": 50, "model": "paper"}
OPTIONS = "--participants 6 8 --studies 3 --effect alpha=0.3 --dropout 0.25 --max-sweeps 50 --model paper"
LOOPBACK_ONLY = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def run(out, participants=(6, 8), **changes):
    return simulate_power(PROTOCOL, participants, out, **SETTINGS | changes)


def assert_same_numbers(first, second):
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("power")


@pytest.fixture(scope="module")
def local(folder):
    return run(folder, cores=1)


def test_fits_that_do_not_converge_are_counted(local, folder):
    assert local.studies["analysed"].tolist() == [4, 4, 4, 6, 6, 6]
    mixture = local.power.query("analysis == 'mixture'")
    assert (mixture[["power", "studies", "not_converged"]] == [0, 3, 3]).all(axis=None)
    everyone = local.allocation.query("true_group == 'all'")
    assert everyone[["people", "correct", "not_converged"]].to_numpy().tolist() == [[12, 0, 1], [18, 0, 1]]
    assert "6 of 6 mixture fits did not converge" in " ".join(local.notes)
    assert local.recovery["truth"].notna().all()
    assert all((folder / name).stat().st_size for name in POWER_FILES)
    assert json.loads((folder / "power.json").read_bytes())["effects"]["alpha"] == 0.3


def test_a_converged_study_recovers_its_people_and_a_large_effect():
    settings = replace(plan({"alpha": 0.5}, model="robust"), max_sweeps=16_000)
    outcome = {
        name: pd.DataFrame(rows) for name, rows in run_study(recruit(settings, StudyKey(30, 1))).items()
    }
    assert outcome["studies"]["converged"].all()
    counts = outcome["allocation"].drop(columns="true_group").sum()
    assert counts["correct"] >= 15
    assert counts["people"] == counts.drop("people").sum() == 30
    assert (
        outcome["people"].set_index("parameter").loc[["alpha", "lambda", "sigma"], "correlation"].min() > 0.6
    )
    assert outcome["people"]["covered"].sum() > 0.8 * outcome["people"]["people"].sum()
    assert outcome["estimates"].set_index("quantity").loc["alpha", "lower_95"] > 0


def summarised(settings):
    keys = [StudyKey(6, 1), StudyKey(60, 1, reference=True)]
    outcomes = {key: run_study(recruit(settings, key)) for key in keys}
    return summarise(settings, outcomes), pd.DataFrame(outcomes[keys[1]]["estimates"])


def test_the_true_gradient_is_the_large_samples_and_an_idle_covariate_has_none():
    results, reference = summarised(plan({}))
    gradient = results.power.query("analysis == 'gradient'").set_index("quantity")
    assert gradient["truth"].to_dict() == {"d": reference["estimate"][0], "u": 0, "d:u": 0}
    assert gradient["null"].tolist() == [False, True, True]
    assert gradient.loc["d", "truth"] < 0


def test_a_gradient_that_cannot_be_fitted_is_counted():
    one_test_stimulus = load_protocol(Path(__file__).parents[1] / "fixtures/v1/protocol.toml")
    results, _ = summarised(replace(plan(), protocol=one_test_stimulus))
    gradient = results.power.query("analysis == 'gradient'")
    assert gradient[["power", "not_converged"]].to_numpy().tolist() == [[0, 1]] * 3


def test_a_study_is_fitted_as_feargen_fit_would():
    study = recruit(plan(model="robust"), StudyKey(5, 1))
    trials = simulate_trials(
        study.plan.protocol, study.people, study.ratings_seed, study.plan.population.spec
    )
    covariates = study.people["u"].rename_axis("participant").reset_index()
    usual = fit_mixture(trials, covariates=covariates, seed=study.fit_seed, sampling=Sampling(max_sweeps=100))
    np.testing.assert_array_equal(fit_study(study, trials).draws.values, usual.draws.values)


def test_a_part_of_a_run_has_the_same_studies_and_needs_no_work(local, folder, tmp_path):
    stages = []
    out = shutil.copytree(folder, tmp_path / "out")
    part = run(out, participants=8, studies=2, progress=lambda stage, done: stages.append(stage))
    expected = local.estimates.query("participants == 8 and study <= 2").reset_index(drop=True)
    pd.testing.assert_frame_equal(part.estimates, expected)
    assert not stages


@pytest.mark.parametrize(
    "change", [{"seed": 6}, {"effects": {"alpha": 0.2}}, {"dropout": 0}, {"model": "robust"}]
)
def test_other_settings_are_refused(local, folder, change):
    with pytest.raises(FeargenError, match=f"started with other settings: {next(iter(change))}"):
        run(folder, **change)


def test_a_users_own_file_is_refused_before_the_work(tmp_path):
    (tmp_path / "power.csv").write_text("mine", encoding="utf-8")
    with pytest.raises(FeargenError, match="Nothing was overwritten"):
        run(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["power.csv"]


@pytest.mark.linux  # It sends Ctrl-C to a POSIX process group.
def test_ctrl_c_leaves_no_process_and_the_run_resumes(local, tmp_path):
    command = [sys.executable, "-m", "feargen", "power", PROTOCOL, "--out", tmp_path, "--cores", "2"]
    with psutil.Popen(
        command + OPTIONS.split(), stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as main:
        assert any(line.startswith("Finished 2 of 6") for line in main.stderr)
        children = main.children(recursive=True)
        os.killpg(main.pid, signal.SIGINT)
        said = main.stderr.read()
        assert main.wait() == 130
    assert len(children) >= 2
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=5)[1])
    assert "run the same command again" in said
    assert "Traceback" not in said
    assert not (tmp_path / "power.csv").exists()

    damaged, kept, *_ = sorted(tmp_path.glob("power-studies/study-*.json"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    written = kept.stat().st_mtime_ns
    assert_same_numbers(run(tmp_path, cores=1), local)
    assert kept.stat().st_mtime_ns == written


@pytest.fixture
def cluster(tmp_path):
    """A client of a scheduler and two workers, each a process of its own."""
    distributed = pytest.importorskip("distributed")
    address_file = str(tmp_path / "scheduler.json")
    with ExitStack() as stack:

        def start(*arguments):
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                "--scheduler-file",
                address_file,
                *LOOPBACK_ONLY,
            ]
            process = stack.enter_context(subprocess.Popen(command))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", str(tmp_path)]
        processes = {name: start("worker", "--name", name, *options) for name in ("kept", "killed")}
        client = stack.enter_context(distributed.Client(scheduler_file=address_file, timeout=120))
        client.wait_for_workers(2, timeout=120)
        yield client, processes


def test_a_cluster_gives_the_same_numbers_also_when_a_worker_is_killed(local, cluster, tmp_path):
    client, processes = cluster

    assert_same_numbers(run(tmp_path / "whole", scheduler=client.scheduler.address), local)

    victim = next(
        place for place, worker in client.scheduler_info()["workers"].items() if worker["name"] == "killed"
    )

    def kill_in_mid_study(stage, done):
        if done and processes["killed"].poll() is None and client.processing().get(victim):
            processes["killed"].kill()
            processes["killed"].wait()

    survived = run(tmp_path / "killed", scheduler=client.scheduler.address, progress=kill_in_mid_study)
    assert processes["killed"].poll() is not None
    assert_same_numbers(survived, local)


def test_a_scheduler_that_does_not_answer_is_explained(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(FeargenError, match="No Dask scheduler answers"):
            run(tmp_path, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_without_dask_the_message_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(FeargenError, match="extra `cluster`"):
        run(tmp_path, scheduler="unused")
