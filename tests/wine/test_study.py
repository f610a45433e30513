"""A study on Windows Python: a session with real clicks and keys and a box on a COM port, then the report."""

import numpy as np
import pandas as pd
import pytest

from feargen.session_file import read_session
from tests.lab.bench import rig_text, trigger_box
from tests.lab.desktop import until
from tests.lab.test_sessions import PROBE, SHOCK, THREE_SHOCKS, People, pulses, run_arguments
from tests.protocols.editing import edited
from tests.wine.conftest import COM_PORT

pytestmark = pytest.mark.wine

FIVE_SHOCKS = edited(THREE_SHOCKS, {"acquisition": {"cs_plus": 5, "shocks": 5, "probes": 4}})


def test_a_session_goes_through_a_pause_a_kill_and_a_resume(windows, desktop, tmp_path):
    def wait_for_stimulus(number):
        until(lambda: len(wire.onsets_s) == number, f"stimulus {number}")

    folder = tmp_path / "étude 1"
    folder.mkdir()
    arguments = run_arguments(folder, FIVE_SHOCKS, rig_text(COM_PORT))
    with trigger_box() as wire:
        windows.plug_in(wire.address)
        with windows.session(*arguments, "--seed", 1) as (command, process):
            people = People(desktop, command)
            people.switch_on()
            people.calibrate([3, 8])
            people.click("acquisition")
            people.rate(wire, 1, [60], [6])
            wait_for_stimulus(2)
            desktop.keys("p")
            people.press("paused")
            people.click("go_on", 0, of=2)
            people.rate(wire, 3, [70], [8])
            wait_for_stimulus(4)
            process.kill()
        with windows.session(*arguments, "--resume") as (command, _):
            people = People(desktop, command)
            people.press("resume", *"p1")
            people.switch_on()
            people.press("dial", 4)
            people.click("go_on", 0, of=2)
            people.rate(wire, 5, [80], [9])
            status, summary = people.switch_off()
    assert status == 0, summary

    session = read_session(folder / "data" / "P1.h5")
    assert [run.ending for run in session.runs] == ["crashed", "completed"]
    assert (session.level_ma, session.mock_hardware) == (4, False)
    outcomes = session.trials["shock_outcome"].tolist()
    assert (outcomes[1], outcomes[3]) == ("not sent", "unknown")
    # On a busy machine one of the other three may be overdue, and is then rightly dropped.
    assert pulses(wire).count(SHOCK) == len(session.calibration) + outcomes.count("sent") >= 4
    assert pulses(wire).count(PROBE) == (session.trials["probe_outcome"] == "sent").sum() > 0

    windows.feargen("trials", folder / "data", "--out", folder / "table" / "trials.csv")
    table = pd.read_csv(folder / "table" / "trials.csv").dropna(subset="expectancy")
    np.testing.assert_array_equal(table[["perceived", "expectancy"]], [[60, 6], [70, 8], [80, 9]])


def test_dry_run_files_are_fitted_and_reported(windows, tmp_path):
    sessions, fit, report = (tmp_path / name for name in ("sessions", "fit", "report"))
    windows.feargen("dry-run", "differential", "--participants", 8, "--seed", 1, "--out", sessions)
    windows.feargen("fit", sessions, "--out", fit)
    windows.feargen("report", sessions, "--out", report)
    people = pd.read_csv(fit / "participants.csv")
    assert sorted(people["participant"]) == sorted(path.stem for path in sessions.glob("*.h5"))
    assert people["participant"][0] in (report / "report.html").read_text(encoding="utf-8")
