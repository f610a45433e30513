"""`sent` means sent, as far as each device can tell."""

import io
import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import wavfile

from feargen.hardware.clock import VirtualClock
from feargen.hardware.lines import Delivery
from feargen.hardware.ports import PortError, driver_names, find_driver
from feargen.hardware.rig import open_lines, open_rig
from feargen.hardware.rig_file import parse_rig
from feargen.hardware.stimulator import ShockRefused
from feargen.stimuli.noise import PEAK
from feargen.stimuli.sounds import SoundFile
from tests.hardware.emulators import FakeRecorder, FakeSpeaker, make_rig
from tests.hardware.test_contract import shock, wire

ANSWERING = [name for name in driver_names() if find_driver(name).answers]


@pytest.fixture(params=ANSWERING)
def bench(request, monkeypatch, tmp_path):
    return wire(monkeypatch, tmp_path, request.param)


def test_a_box_that_is_not_there_is_refused_on_opening(bench):
    bench.box.silent = True
    with pytest.raises(PortError, match=r"No box answers|set to 0 and reads 255"):
        open_lines(bench.rig.port, bench.clock).__enter__()
    assert not bench.cable.is_open


def test_a_box_that_falls_silent_between_trials_gets_nothing_more(bench):
    with open_rig(bench.rig, bench.clock, 0.05) as rig:
        assert (rig.check(), rig.health) == ([], {"box": "alive"})
        bench.box.silent = True
        with pytest.raises(PortError):
            rig.check()
        bench.box.silent = False
        with pytest.raises(PortError, match="nothing more is sent"):
            shock(rig, bench.clock)
        assert rig.health == {"box": "lost"}
    assert bench.box.rising() == []


@pytest.mark.parametrize("event", ["shock", "probe"])
@pytest.mark.parametrize("fault", ["silent", "unplugged after the edge"])
def test_a_trigger_that_the_box_did_not_answer_for_is_in_doubt(bench, event, fault):
    def unplug_after_an_edge(data):
        if bench.box.rising():
            raise OSError("Input/output error")
        bench.cable.deliver(data)

    delivery, clock = Delivery(), bench.clock
    with open_rig(bench.rig, clock, 0.05) as rig:
        bench.box.silent, rig.stimulator.level_ma = fault == "silent", 10
        bench.cable.trouble = unplug_after_an_edge
        with pytest.raises(PortError):
            if event == "shock":
                rig.stimulator.shock(
                    delivery, clock.now(), pulses=3, period_s=0.02, marker=0, wait_until=clock.sleep_until
                )
            else:
                rig.startle.play(delivery, 1.0, clock.sleep_until)
    assert (delivery.pulses, delivery.in_doubt, math.isnan(delivery.time_s)) == (0, True, True)


def test_an_earlier_answer_does_not_vouch_for_a_silent_box(monkeypatch, tmp_path):
    bench = wire(monkeypatch, tmp_path, "cedrus-xid")
    with open_lines(bench.rig.port, bench.clock) as lines:
        bench.box.replies, bench.box.silent = b"_xid0", True
        with pytest.raises(PortError, match="stopped answering"):
            lines.ask()


@pytest.mark.parametrize("half", [b"0", b"#"])
def test_a_hex_box_out_of_step_never_answers(monkeypatch, tmp_path, half):
    bench = wire(monkeypatch, tmp_path, "serial-hex")
    with open_lines(bench.rig.port, bench.clock) as lines:
        bench.box.pending = half
        with pytest.raises(PortError, match="plug it in again"):
            lines.ask()


@pytest.mark.parametrize(("product", "works"), [(b"2", False), (b"S", True)])
def test_of_cedrus_s_first_generation_only_the_stimtracker_is_taken(monkeypatch, tmp_path, product, works):
    bench = wire(monkeypatch, tmp_path, "cedrus-xid")
    bench.box.product, bench.box.generation = product, b"1"
    if works:
        with open_rig(bench.rig, bench.clock, 0.05) as rig:
            assert shock(rig, bench.clock).pulses == 1
    else:
        with pytest.raises(PortError, match="first-generation"):
            open_lines(bench.rig.port, bench.clock).__enter__()


def test_inpout_s_dll_without_its_driver_is_refused(monkeypatch, tmp_path):
    bench = wire(monkeypatch, tmp_path, "parallel")
    monkeypatch.setattr("feargen.hardware.ports.parallel.sys", SimpleNamespace(platform="win32"))
    sys.modules["psychopy"].parallel.ParallelPort.port = SimpleNamespace(IsInpOutDriverOpen=lambda: 0)
    with pytest.raises(PortError, match=r"driver is not running.*System32"):
        open_lines(bench.rig.port, bench.clock).__enter__()


@pytest.mark.parametrize(("driver", "word"), [("serial-byte", "cannot tell"), ("mock", "mock")])
def test_a_box_that_cannot_answer_is_never_called_alive(monkeypatch, tmp_path, driver, word):
    bench = wire(monkeypatch, tmp_path, driver)
    with open_rig(bench.rig, bench.clock, 0.05) as rig:
        assert rig.health == {"box": word}


@pytest.fixture
def room(monkeypatch, tmp_path):
    room = wire(monkeypatch, tmp_path, "serial-byte")
    room.speaker, room.recorder = FakeSpeaker(monkeypatch, room.clock), FakeRecorder(monkeypatch)
    sound = {"source": "sound", "speaker": "fake"}
    settings = make_rig("serial-byte", tmp_path / "port", startle=sound, lsl={"source_id": "x"})
    with open_rig(settings, room.clock, 0.05) as room.rig:
        yield room


def probe(room, due_s, once_scheduled=lambda: None):
    def wait_until(time_s):
        if room.speaker.heard and room.speaker.heard[-1] > room.clock.now():
            once_scheduled()
        room.clock.sleep_until(time_s)

    room.delivery = Delivery()
    room.rig.startle.play(room.delivery, due_s, wait_until)
    return room.delivery.pulses, room.delivery.in_doubt


@pytest.mark.parametrize("late_s", [0, 0.004, 0.03])
def test_a_sound_probe_is_timed_and_marked_by_the_card_s_own_onset(room, late_s):
    room.speaker.late_s = late_s
    assert probe(room, 6.0) == (1, False)
    assert [room.delivery.time_s] == pytest.approx(room.speaker.heard) == [6.0 + late_s]
    assert room.box.rising() == [(pytest.approx(6.0 + late_s), 28)]


def test_a_stop_cancels_a_sound_probe_that_the_card_already_has(room):
    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        probe(room, 6.0, stop)
    assert (room.speaker.heard, room.box.rising(), room.delivery.in_doubt) == ([], [], False)


def test_an_overdue_sound_probe_is_dropped(room):
    room.clock.sleep_until(6.5)
    assert (probe(room, 6.0), room.speaker.heard) == ((0, False), [])


def test_a_lost_speaker_sends_no_probe_until_it_is_back(room):
    room.speaker.present = False
    assert probe(room, 6.0) == (0, False)
    assert [loss.device for loss in room.rig.reconnect()] == ["sound"]
    assert room.rig.health == {"box": "cannot tell", "sound": "lost", "recorder": "alive"}
    room.speaker.present = True
    assert room.rig.reconnect() == []
    assert (probe(room, 9.0), room.speaker.heard, len(room.box.rising())) == ((1, False), [9.0], 1)


def test_a_burst_that_a_hanging_card_holds_is_cancelled_and_not_marked(room):
    room.speaker.late_s = 2.0
    assert probe(room, 6.0) == (0, True)
    assert (room.speaker.heard, room.box.rising()) == ([], [])
    assert [loss.device for loss in room.rig.check()] == ["sound"]


def test_a_recorder_that_missed_a_marker_is_reported_even_if_it_came_back(room):
    room.recorder.present = False
    room.rig.announce("shock", 0.0)
    room.recorder.present = True
    assert [loss.device for loss in room.rig.check()] == ["recorder"]
    assert room.rig.reconnect() == []


def scream():
    wav = io.BytesIO()
    wavfile.write(wav, 8000, np.sin(np.arange(4000)).astype(np.float32))
    return SoundFile(wav.getvalue())


def test_an_outcome_sound_has_its_own_volume_and_the_shock_s_marker_but_never_its_line(monkeypatch, tmp_path):
    room = wire(monkeypatch, tmp_path, "serial-byte")
    speaker, delivery = FakeSpeaker(monkeypatch, room.clock), Delivery()
    settings = make_rig("serial-byte", tmp_path / "port", sound={"speaker": "fake", "volume": 0.5})
    with open_rig(settings, room.clock, 0.05, shocks=False, sound=scream()) as rig:
        rig.sound.play(delivery, 2.0, room.clock.sleep_until)
        with pytest.raises(ShockRefused, match="no stimulator"):
            shock(rig, room.clock)
        speaker.present = False
        assert [loss.device for loss in rig.check()] == ["sound"]
    assert (delivery, speaker.heard, room.box.rising()) == (Delivery(1, 2.0), [2.0], [(2.0, 24)])
    assert np.abs(speaker.sounds["outcome"](48_000)).max() == pytest.approx(0.5 * PEAK)


def test_a_rig_without_a_port_or_a_stimulator_is_real_and_cannot_shock():
    settings = parse_rig('format_version = 1\nport.driver = "none"\nstartle.source = "none"', "rig.toml")
    clock = VirtualClock()
    with open_rig(settings, clock, 0.05) as rig:
        with pytest.raises(ShockRefused, match="no stimulator"):
            shock(rig, clock)
        assert (rig.check(), rig.health, settings.port.box.mock) == ([], {}, False)
