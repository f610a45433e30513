import multiprocessing
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import pytest

from feargen.errors import FeargenError
from feargen.session_file import read_session
from feargen.study import assign_arm, next_arm, rename_participant, set_stratum, study_status, withdraw
from tests.study.sessions import write_session


def run(folder, person, stratum=None, **session):
    arm = assign_arm(folder, "differential", person, stratum)
    write_session(folder, person, arm=arm, **session)
    return arm


@pytest.fixture
def next_day(monkeypatch):
    later = time.time() + 86_400
    return lambda: monkeypatch.setattr(time, "time", lambda: later)


def test_each_stratum_and_the_whole_study_stay_balanced(tmp_path):
    strata = ["patient", "control", "Patient", "patient", "control", "control", "patient", "control"]
    for number, stratum in enumerate(strata):
        expected = next_arm(tmp_path / "new", "differential", stratum)
        assert run(tmp_path / "new", f"P{number}", stratum) == expected
        arms = Counter(entry.arm for entry in study_status(tmp_path / "new"))
        assert abs(arms["small"] - arms["large"]) <= 2
    cells = Counter((entry.stratum, entry.arm) for entry in study_status(tmp_path / "new"))
    assert sorted(cells.values()) == [2, 2, 2, 2]


def test_sessions_with_an_explicit_arm_count(tmp_path):
    write_session(tmp_path, "A", arm="small")
    assert assign_arm(tmp_path, "differential", "B", arm="small") == "small"
    assert [run(tmp_path, person) for person in "CDE"] == ["large", "large", "small"]


@pytest.mark.parametrize("loss", ["stopped", "excluded", "withdrawn"])
def test_a_lost_slot_is_refilled(tmp_path, loss):
    run(tmp_path, "A")
    assert run(tmp_path, "B", **({"trials": 9, "ending": "stopped"} if loss == "stopped" else {})) == "large"
    if loss == "excluded":
        (tmp_path / "exclusions.toml").write_text('[participants]\nb = "fell asleep"', encoding="utf-8")
    if loss == "withdrawn":
        withdraw(tmp_path, "B")
    assert next_arm(tmp_path) == "large"


def standing(folder):
    return study_status(folder)[0].state, next_arm(folder, "differential")


def test_a_reserved_slot_is_held_until_it_is_given_up(tmp_path, next_day):
    assign_arm(tmp_path, "differential", "A")
    assert standing(tmp_path) == ("reserved", "large")
    next_day()
    assert standing(tmp_path) == ("no file", "small")


def test_a_session_is_running_only_while_its_process_lives(tmp_path):
    (tmp_path / "exclusions.toml").write_text("unfinished = true", encoding="utf-8")
    run(tmp_path, "A", trials=3, ending=None)
    holder = (
        "import sys; from feargen.study.running import hold_participant as hold\n"
        "with hold(sys.argv[1], 'a'): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", holder, tmp_path], **pipes) as session:
        session.stdout.readline()
        assert standing(tmp_path) == ("running", "large")
        with pytest.raises(FeargenError, match="is running, so nothing was changed"):
            rename_participant(tmp_path, "A", "B")
        session.kill()
    assert standing(tmp_path) == ("unfinished", "small")


def test_a_mistyped_id_is_corrected_everywhere_and_nothing_else_changes(tmp_path):
    run(tmp_path, "Peeters", "patient")
    run(tmp_path, "P2", "patient")
    before = read_session(tmp_path / "Peeters.h5")
    (tmp_path / "exclusions.toml").write_text('[participants]\npeeters = "fell asleep"', encoding="utf-8")
    for old, new, message in [("Peeters", "p2", "already used"), ("P9", "P1", "no session of P9")]:
        with pytest.raises(FeargenError, match=message):
            rename_participant(tmp_path, old, new)
    assert rename_participant(tmp_path, "PEETERS", "P1") == []
    after, entry = read_session(tmp_path / "P1.h5"), study_status(tmp_path)[0]
    assert (after.trials.tobytes(), after.runs) == (before.trials.tobytes(), before.runs)
    assert after.header == replace(before.header, participant="P1")
    assert (entry.participant, entry.stratum, bool(entry.excluded)) == ("P1", "patient", True)
    assert not list(tmp_path.glob("*eeters*"))
    assert b"eeters" not in (tmp_path / "study.json").read_bytes()


def test_a_second_attempt_gets_the_same_arm(tmp_path):
    assert [assign_arm(tmp_path, "differential", person) for person in "ABCb"] == ["small", "large"] * 2


def test_rehearsals_stop_counting_beside_real_sessions(tmp_path):
    for person in "AB":
        write_session(tmp_path, person, arm="large", mock=True)
    write_session(tmp_path, "C", arm="small")
    assert next_arm(tmp_path) == "large"


def test_stations_at_once_lose_no_assignment(tmp_path):
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as stations:
        jobs = [stations.submit(assign_arm, tmp_path, "differential", f"P{n}") for n in range(60)]
        assert Counter(job.result() for job in jobs) == {"small": 30, "large": 30}
    assert len(study_status(tmp_path)) == 60


def test_bad_files_are_named_but_keep_no_participant_waiting(tmp_path, caplog):
    run(tmp_path, "A")
    (tmp_path / "B.h5").write_bytes(b"cut")
    (tmp_path / "exclusions.toml").write_text("unfinishd = true", encoding="utf-8")
    assert assign_arm(tmp_path, "differential", "C") == "large"
    assert "B.h5 is truncated" in caplog.text
    assert "Did you mean unfinished" in caplog.text


def test_a_person_with_a_damaged_session_has_one_row(tmp_path):
    run(tmp_path, "A")
    for name in ("a.session2.h5", "B.h5", "B.session2.h5"):
        (tmp_path / name).write_bytes(b"cut")
    rows = [(row.participant, row.state) for row in study_status(tmp_path)]
    assert rows == [("A", "unreadable"), ("B", "unreadable")]


def test_a_damaged_ledger_is_not_overwritten(tmp_path):
    (tmp_path / "study.json").write_text('{"mine": 1}', encoding="utf-8")
    with pytest.raises(FeargenError, match="is damaged, or is not feargen's"):
        assign_arm(tmp_path, "differential", "A")
    assert (tmp_path / "study.json").read_text(encoding="utf-8") == '{"mine": 1}'


@pytest.mark.parametrize("text", ["<script>", "=1+1", "../x", ""])
def test_unsafe_ids_and_strata_are_refused(tmp_path, text):
    with pytest.raises(FeargenError, match="cannot be a participant ID"):
        assign_arm(tmp_path, "differential", text)
    with pytest.raises(FeargenError, match="cannot be a stratum"):
        assign_arm(tmp_path, "differential", "A", text)


def test_a_stratum_can_be_recorded_afterwards(tmp_path):
    write_session(tmp_path, "A", arm="small")
    write_session(tmp_path, "B", arm="large")
    set_stratum(tmp_path, "a", "patient")
    assert next_arm(tmp_path, stratum="patient") == "large"
