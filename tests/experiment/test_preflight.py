"""What `feargen rig check` finds, and what `feargen rig noise` gives it to go on."""

import sys

import pytest

from feargen.errors import FeargenError
from feargen.experiment.preflight import find_problems
from feargen.hardware.clock import VirtualClock
from feargen.hardware.rig_editing import update_rig
from feargen.protocols import load_protocol
from feargen.workflows.rig_checks import check_rig, measure_noise
from tests.hardware.emulators import MARKERS, FakeSpeaker, make_rig, rig_text
from tests.protocols.editing import GRATINGS, SHORT

NO_CODES = dict.fromkeys(MARKERS)


@pytest.fixture
def rig(tmp_path):
    def write(**sections):
        (tmp_path / "rig.toml").write_text(rig_text(**sections), encoding="utf-8")
        return tmp_path / "rig.toml"

    return write


@pytest.mark.parametrize(
    ("sections", "fault"),
    [
        ({}, None),
        ({"markers": None}, "No marker is sent"),
        ({"markers": None, "lsl": {"source_id": "lab"}}, None),
        ({"markers": NO_CODES | {"cs_plus": 8, "cs_minus": 8}}, "only one marker code"),
        ({"markers": NO_CODES | {"cs_plus": 8, "probe": 4}}, None),
        ({"port": {"pulse_ms": 3}}, "can miss markers of 3 ms"),
    ],
)
def test_markers_that_cannot_align_a_recording_draw_a_warning(sections, fault):
    problems = find_problems(make_rig(**sections), load_protocol(SHORT))
    assert [(fault in problem.fault, problem.blocking) for problem in problems] == [(True, False)] * bool(
        fault
    )


def test_shocks_need_a_stimulator(rig):
    with pytest.raises(FeargenError, match=r"gives shocks, and the rig file has no \[stimulator\]"):
        check_rig(rig(stimulator=None), "extinction")


def test_a_sound_file_must_be_measured_as_it_will_be_played(rig, monkeypatch):
    def faults():
        with pytest.raises(FeargenError) as error:
            check_rig(path, GRATINGS)
        return str(error.value)

    speaker, wanted_db = FakeSpeaker(monkeypatch, VirtualClock()), load_protocol(GRATINGS).sound.level_db
    monkeypatch.setattr("feargen.experiment.preflight.find_speaker", str)
    path = rig(stimulator=None)
    assert "has no [sound]" in faults()
    update_rig(path, "sound", {"speaker": "fake"})
    assert "sound.level_db and measured_on" in faults()
    measure_noise(path, print, lambda: wanted_db + 4, GRATINGS)
    assert (speaker.looped, f"measured {wanted_db + 4:g} dB" in faults()) == ("outcome", True)
    for change, fault in [
        ({"volume": 0.2}, "sound.volume changed"),
        ({"speaker": "other"}, "another device"),
        ({"measured_sha256": "0"}, "another file"),
    ]:
        measure_noise(path, print, lambda: wanted_db, GRATINGS)
        check_rig(path, GRATINGS)
        update_rig(path, "sound", change)
        assert fault in faults()


@pytest.mark.parametrize(
    ("module", "sections", "fault"),
    [
        ("psychopy", {}, "psychopy is missing"),
        ("pylsl", {"lsl": {"source_id": "lab"}}, "pylsl did not load"),
        ("psychtoolbox.audio", {"sound": {"speaker": "x"}}, "Psychtoolbox"),
    ],
)
def test_a_missing_library_is_named_with_the_command_that_installs_it(
    rig, monkeypatch, module, sections, fault
):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(FeargenError, match=f"{fault}.*uv tool install"):
        check_rig(rig(**sections))


def test_a_python_that_psychopy_does_not_support_is_named(rig, monkeypatch):
    monkeypatch.setitem(sys.modules, "psychopy", None)
    monkeypatch.setattr(sys, "version_info", (3, 13, 1))
    with pytest.raises(FeargenError, match=r"has Python 3\.13.*--python 3\.12"):
        check_rig(rig())
