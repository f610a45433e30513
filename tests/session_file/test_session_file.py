import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from random import Random

import h5py
import numpy as np
import pytest
from numpy.lib import recfunctions

from feargen.errors import FeargenError
from feargen.protocols import parse_protocol
from feargen.session_file import (
    DeferredLog,
    FileLost,
    SessionLog,
    check_participant_id,
    find_sessions,
    new_session_path,
    read_session,
)
from feargen.session_file.contents import COLUMNS

ROOT = Path(__file__).parents[2]
V1 = ROOT / "tests" / "fixtures" / "v1" / "session.h5"


def new_log(path, now_s=0.0, **header):
    old = read_session(V1)
    return SessionLog.create(path, replace(old.header, **header), old.schedule, old.runs[0].setup, now_s)


def test_a_version_1_session_file_opens():
    session = read_session(V1)
    header, trials = session.header, session.trials
    assert (header.participant, header.arm, header.seed, header.simulated) == ("P1", "small", 1, True)
    assert parse_protocol(header.protocol_text, "session.h5").name == header.protocol_name == "short"
    assert [run.ending for run in session.runs] == ["stopped", "completed"]
    assert trials["status"].tolist() == ["completed"] * 2 + ["aborted"] + ["completed"] * 4
    np.testing.assert_array_equal(trials["perceived"], [51, 52, np.nan, 54, 55, 56, 57])
    assert (session.finished, session.level_ma) == (True, session.calibration["level_ma"][-1])


def test_a_version_1_shock_of_unknown_outcome_counts_as_pulses_in_doubt(tmp_path):
    path = Path(shutil.copy(V1, tmp_path))
    sent = read_session(path).shock_pulses.sent
    with h5py.File(path, "r+") as file:
        rows = file["calibration"][:]
        rows["shock_outcome"][0], rows["pulses_sent"][0] = b"unknown", 0
        file["calibration"][:] = rows
    pulses = read_session(path).shock_pulses
    assert (pulses.sent, pulses.unknown) == (sent - 1, 1)


def test_a_resume_upgrades_the_file_and_keeps_columns_that_it_does_not_know(tmp_path):
    path = Path(shutil.copy(V1, tmp_path))
    with h5py.File(path, "r+") as file:
        rows = file.pop("trials")[:]
        file["trials"] = recfunctions.append_fields(rows, "pupil_mm", np.arange(7.0), usemask=False)
    before = read_session(path)
    SessionLog.resume(before, before.runs[0].setup, 0.0).close()
    after = read_session(path)
    assert (after.trials.tobytes(), after.header) == (before.trials.tobytes(), before.header)
    with h5py.File(path) as file:
        assert (file.attrs["format_version"], file["trials"]["pupil_mm"].tolist()) == (2, list(range(7)))


@pytest.mark.linux  # Windows lets nobody remove a file that is open.
@pytest.mark.parametrize("loss", ["deleted", "folder deleted", "replaced"])
def test_a_file_that_is_lost_while_open_is_noticed_and_written_again(tmp_path, loss):
    (tmp_path / "data").mkdir()
    log = new_log(tmp_path / "data" / "a.h5")
    log.require_file()
    older = log.path.read_bytes()
    log.path.unlink()
    if loss == "folder deleted":
        log.path.parent.rmdir()
    if loss == "replaced":
        log.path.write_bytes(older)
    with pytest.raises(FileLost):
        log.require_file()
    log.record_trial(1, status="completed")
    log.close()
    assert read_session(log.path).trials["status"][0] == "completed"
    assert [path.read_bytes() for path in tmp_path.glob("data/*.found1")] == [older] * (loss == "replaced")


def test_the_manual_describes_every_column():
    manual = (ROOT / "docs" / "session-file.md").read_text(encoding="utf-8")
    assert [name for table in COLUMNS.values() for name in table if f"`{name}`" not in manual] == []


def test_rows_can_be_read_while_the_session_runs_and_never_cross_a_sector(tmp_path):
    log = new_log(tmp_path / "a.h5", now_s=100.0, arm="größer")
    log.record_trial(2, status="completed", onset_s=101.5, perceived_rt_s=0.5)
    session = read_session(log.path)
    assert session.trials[1][["onset_s", "perceived_rt_s"]].item() == (1.5, 0.5)
    assert (session.ending, session.finished, session.header.arm) == ("crashed", False, "größer")
    with h5py.File(log.path, locking=False) as file:
        for name in COLUMNS.keys() - {"ratings"}:
            assert (file[name].id.get_offset() % 512, 512 % file[name].dtype.itemsize) == (0, 0)
    log.close()


def test_a_deferred_log_writes_at_its_end_what_a_live_one_writes_as_it_goes(tmp_path):
    old = read_session(V1)
    for kind in (SessionLog, DeferredLog):
        log = kind.create(tmp_path / f"{kind.__name__}.h5", old.header, old.schedule, old.runs[0].setup, 9.0)
        log.record_trial(2, status="started", onset_s=10.0)
        log.record_trial(2, status="completed", perceived=3)
        for second in range(70):
            log.add_event("pause", second, detail="é" * second * 2)
        assert (log.path.exists(), len(log.so_far().events)) == (kind is SessionLog, 70)
        log.add_step(level_ma=2.0)
        log.close()
    live, deferred = (read_session(path) for path in tmp_path.glob("*.h5"))
    for name in COLUMNS:
        assert getattr(live, name).tobytes() == getattr(deferred, name).tobytes()


def test_tables_grow_and_long_text_is_clipped(tmp_path):
    log = new_log(tmp_path / "a.h5")
    for second in range(70):
        log.add_event("pause", second)
    log.add_event("fault", 70, detail="a" + "é" * 500)
    log.close()
    session = read_session(log.path)
    assert session.events["time_s"].tolist() == list(range(71))
    assert session.runs[0].detail == "a" + "é" * 109
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]


def lock_against_replacing(monkeypatch, attempts):
    """As Windows does while another program has the file open."""
    replace_path, refusals = Path.replace, [PermissionError(13, "Access is denied")] * attempts

    def replace_unless_locked(source, target):
        if refusals:
            raise refusals.pop()
        return replace_path(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    monkeypatch.setattr("feargen.atomic._RETRY_WAITS_S", (0, 0))


def test_a_virus_scanner_s_brief_lock_is_waited_out(tmp_path, monkeypatch):
    lock_against_replacing(monkeypatch, attempts=2)
    new_log(tmp_path / "a.h5").close()
    assert len(read_session(tmp_path / "a.h5").trials) == 7


def test_a_table_that_cannot_grow_leaves_the_log_usable(tmp_path, monkeypatch):
    log = new_log(tmp_path / "a.h5")
    for second in range(64):
        log.add_event("pause", second)
    lock_against_replacing(monkeypatch, attempts=3)
    with pytest.raises(PermissionError):
        log.add_event("pause", 64)
    log.record_trial(1, status="completed")
    log.add_event("fault", 65)
    log.close()
    session = read_session(log.path)
    assert (session.ending, session.trials["status"][0], len(session.events)) == ("fault", "completed", 65)
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]


@pytest.mark.parametrize(
    ("started_at", "gap_s"), [("2027-01-01T10:10:00+00:00", 540), ("2020-01-01T00:00:00Z", 0)]
)
def test_a_resume_records_the_gap_even_if_the_clock_was_set_back(tmp_path, started_at, gap_s):
    old = read_session(V1)
    setup = replace(old.runs[0].setup, started_at="2027-01-01T10:00:00+00:00")
    log = SessionLog.create(tmp_path / "a.h5", old.header, old.schedule, setup, 0.0)
    log.add_event("stopped", 60.0)
    log.close()
    log = SessionLog.resume(read_session(log.path), replace(setup, started_at=started_at), now_s=5.0)
    log.add_event("start", 7.0)
    log.close()
    session = read_session(log.path)
    assert (session.runs[1].gap_s, session.events["time_s"].tolist()) == (gap_s, [60, 62 + gap_s])


def test_an_existing_file_is_not_created_again(tmp_path):
    path = Path(shutil.copy(V1, tmp_path))
    with pytest.raises(FeargenError, match="nothing was overwritten"):
        new_log(path)
    assert path.read_bytes() == V1.read_bytes()


def edit(change):
    def damage(path):
        with h5py.File(path, "r+") as file:
            change(file)

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "truncated"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.write_bytes(b"participant,trial\n"), "not an HDF5 file"),
        (lambda path: h5py.File(path, "w").close(), "not a feargen session file"),
        (edit(lambda file: file.attrs.create("format_version", 3)), "format version 3"),
        (edit(lambda file: file.attrs.create("format_version", 2)), "lacks a column"),
        (edit(lambda file: file.pop("events")), "damaged"),
        (edit(lambda file: file.pop("runs/1")), "damaged"),
        (edit(lambda file: (file.pop("trials"), file.create_dataset("trials", data=[1, 2]))), "damaged"),
        (edit(lambda file: file["trials"].write_direct(np.zeros(7, file["trials"].dtype))), "damaged"),
        (lambda path: path.unlink(), "not a file"),
    ],
)
def test_a_file_that_is_not_a_whole_session_is_named(tmp_path, damage, message):
    path = Path(shutil.copy(V1, tmp_path / "P7.h5"))
    damage(path)
    with pytest.raises(FeargenError, match=rf"P7\.h5.*{message}"):
        read_session(path)


@pytest.mark.parametrize(
    "text",
    [
        "<script>",
        "=1+1",
        "../x",
        "a/b",
        "a\\b",
        "-1",
        "",
        " P1",
        "P1\n",
        "P1.",
        "é",
        "x" * 41,
        "CON",
        "lpt1",
        "NA",
    ],
)
def test_unsafe_ids_are_refused(text):
    with pytest.raises(FeargenError, match="cannot be a participant ID"):
        check_participant_id(text)


def test_ids_that_differ_only_in_case_collide(tmp_path):
    new_session_path(tmp_path, "sub-A_01").touch()
    with pytest.raises(FeargenError, match="already used"):
        new_session_path(tmp_path, "SUB-a_01")


def test_folders_give_their_session_files_once(tmp_path):
    for name in ("a.h5", "B.H5", "._a.h5", ".c.h5.partial", "notes.txt"):
        (tmp_path / name).touch()
    assert sorted(path.name for path in find_sessions([tmp_path, tmp_path / "a.h5"])) == ["B.H5", "a.h5"]
    with pytest.raises(FeargenError, match="does not exist"):
        find_sessions(tmp_path / "absent")


WRITER = """
import itertools, sys
from pathlib import Path
from feargen.session_file import SessionLog, read_session

old = read_session(sys.argv[1])
setup = old.runs[0].setup
for count in itertools.count():
    path = Path(sys.argv[2]) / f"{count}.h5"
    log = SessionLog.create(path, old.header, old.schedule, setup, 0.0)
    for number in range(1, 8):
        log.record_trial(number, status="started")
        log.record_trial(number, status="completed", perceived=number, dropped_frames=number)
        print(count, number, flush=True)
        if number == 4:
            log.close()
            log = SessionLog.resume(read_session(path), setup, 0.0)
    log.close()
"""


@pytest.mark.parametrize("seed", range(6))
def test_a_killed_writer_leaves_files_that_plain_h5py_opens_with_every_completed_trial(tmp_path, seed):
    random = Random(seed)
    with subprocess.Popen([sys.executable, "-c", WRITER, V1, tmp_path], stdout=subprocess.PIPE) as writer:
        lines = [writer.stdout.readline() for _ in range(random.randint(1, 14))]
        time.sleep(random.uniform(0, 0.01))
        writer.kill()
        lines += writer.stdout.readlines()
    found = set()
    for path in tmp_path.glob("*.h5"):
        with h5py.File(path) as file:
            done = file["trials"][file["trials"]["status"] == b"completed"]
        assert (done["perceived"] == done["number"]).all() and (
            done["dropped_frames"] == done["number"]
        ).all()
        found |= {(int(path.stem), number) for number in done["number"]}
    assert found >= {tuple(map(int, line.split())) for line in lines if line.endswith(b"\n")} > set()
