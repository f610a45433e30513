import subprocess
import time
from contextlib import closing

import numpy as np
import pytest

from feargen.errors import FeargenError
from feargen.hardware.rig import card_sounds, open_card
from feargen.hardware.sound import list_speakers, open_speaker
from feargen.stimuli.noise import PEAK, white_noise
from tests.hardware.emulators import make_rig
from tests.lab.desktop import NULL_SINK, PATIENCE_S, RATE_HZ, SPEAKER, running, until
from tests.lab.remote import process_with

pytestmark = pytest.mark.lab


def probe(speaker):
    speaker.play("probe", 0.1)


def cancelled_probe_then_another(speaker):
    speaker.play("probe", 1.0)
    speaker.stop()
    time.sleep(1.3)
    speaker.play("probe", 0.1)


def noise(speaker):
    speaker.loop("noise")
    time.sleep(0.6)
    speaker.stop()


def open_at(volume):
    rig = make_rig(startle={"source": "sound", "speaker": SPEAKER, "volume": volume})
    sounds = card_sounds(rig, 0.05, None) | {"noise": card_sounds(rig, 5.0, None)["probe"]}
    return open_card(rig, sounds)


def play(action, volume):
    with closing(open_at(volume)) as speaker:
        time.sleep(0.3)
        action(speaker)
        time.sleep(1.0)


@pytest.fixture
def pool(sound_env):
    with process_with(sound_env) as pool:
        yield pool


@pytest.fixture
def record(pool, sound_env, tmp_path):
    def record(action, volume=1.0):
        """The left channel without its silences, which a busy machine also puts inside a sound."""
        path = tmp_path / "recording"
        command = [
            "parec",
            "-d",
            "null.monitor",
            "--format=float32le",
            f"--rate={RATE_HZ}",
            "--latency-msec=50",
        ]
        with path.open("wb") as file, running(command, env=sound_env, stdout=file):
            until(lambda: path.stat().st_size, "the recorder")
            pool.submit(play, action, volume).result(PATIENCE_S)
        left = np.fromfile(path, np.float32)[::2]
        return left[left != 0]

    return record


def test_a_probe_lasts_50_ms_with_no_ramp_or_clipping(record):
    sound = record(probe)
    assert len(sound) / RATE_HZ == pytest.approx(0.05, abs=0.001)
    assert np.abs(sound).max() <= PEAK + 1e-3 < 1
    for edge in (sound[:44], sound[-44:]):
        assert edge.std() == pytest.approx(sound.std(), rel=0.2)
    np.testing.assert_allclose(sound, white_noise(0.05, RATE_HZ), atol=1e-3)


def test_stop_cancels_a_probe_that_has_not_begun(record):
    assert len(record(cancelled_probe_then_another)) / RATE_HZ == pytest.approx(0.05, abs=0.001)


def test_the_meters_noise_has_the_level_of_a_probe(record):
    sound = record(noise, volume=0.5)
    assert len(sound) > 0.2 * RATE_HZ
    assert sound.std() == pytest.approx(0.5 * white_noise(0.05, RATE_HZ).std(), rel=0.03)


def lose_the_sink():
    def play_and_look(speaker):
        speaker.play("probe", 0.15)
        time.sleep(0.5)
        return speaker.is_running(), speaker.onset_in_s() is not None

    with closing(open_at(1.0)) as speaker:
        before = play_and_look(speaker)
        subprocess.run(["pactl", "unload-module", "module-null-sink"], check=True)
        until(lambda: not speaker.is_running(), "the stream to end")
        without = play_and_look(speaker)
    subprocess.run(["pactl", "load-module", *NULL_SINK.split()], check=True)
    with closing(open_at(1.0)) as speaker:
        return [before, without, play_and_look(speaker)]


def test_a_device_that_goes_away_is_noticed_and_can_be_opened_again(pool):
    assert pool.submit(lose_the_sink).result(PATIENCE_S) == [(True, True), (False, False), (True, True)]


def test_speakers_are_listed_and_none_is_guessed(pool):
    assert SPEAKER in pool.submit(list_speakers).result(PATIENCE_S)
    with pytest.raises(FeargenError, match=f"no speaker named 'Headphones'.*{SPEAKER}"):
        pool.submit(open_speaker, "Headphones", {}).result(PATIENCE_S)
