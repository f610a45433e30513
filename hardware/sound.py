"""The sound card, through Psychtoolbox, which starts a sound on the sample."""

from __future__ import annotations

import io
import sys
import time
from contextlib import AbstractContextManager, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any

from feargen.errors import FeargenError, name_some
from feargen.hardware import INSTALL_LAB
from feargen.hardware.speaker import Waveform

if TYPE_CHECKING:
    import numpy as np

_WASAPI = 13  # The only Windows interface that keeps time.
_PLAYBACK, _MIXER = 1, 8
_WAKING_S, _AWAKE_AFTER_S = 5.0, 0.1
_STALLED_S = 0.5


def list_speakers() -> list[str]:
    """The names of the output devices, as a rig file takes them."""
    return list(_outputs())


def find_speaker(name: str) -> dict[str, Any]:
    outputs = _outputs()
    if name not in outputs:
        raise FeargenError(
            f"There is no speaker named {name!r}. Plug it in, or put one of these in the rig file: "
            f"{name_some(map(repr, outputs)) or 'none was found'}."
        )
    return outputs[name]


def open_speaker(name: str, sounds: dict[str, Waveform]) -> SoundCard:
    """Open one of `list_speakers`, with these sounds ready to play. Only one can be open at a time."""
    device = find_speaker(name)
    try:
        with _without_usage_text():
            return SoundCard(device, sounds)
    except Exception as error:  # Psychtoolbox raises nothing narrower.
        raise FeargenError(
            f"The speaker {name!r} failed ({error}). Check its cable, and close other programs that use it."
        ) from error


class SoundCard:
    """A `Card`. Its stream plays silence between sounds, so that the device never falls asleep.

    Psychtoolbox raises a bare `Exception`, if anything, for a device that has gone. The calls that follow
    the opening ignore that, since `is_running` and `onset_in_s` tell what came of them.
    """

    def __init__(self, device: dict[str, Any], sounds: dict[str, Waveform]) -> None:
        self._ptb = _psychtoolbox()
        audio = self._ptb.audio
        rate_hz, channels = int(device["DefaultSampleRate"]), min(int(device["NrOutputChannels"]), 2)
        self._stream = audio.Stream(device["DeviceIndex"], _PLAYBACK + _MIXER, 1, rate_hz, channels)
        self._stream.start(repetitions=0)
        self._tracks = {
            name: audio.Slave(self._stream.handle, _PLAYBACK, data=_for_channels(waveform(rate_hz), channels))
            for name, waveform in sounds.items()
        }
        # A device may fill its buffers and then take a second or two to wake.
        deadline_s = time.monotonic() + _WAKING_S
        while self._stream.status["ElapsedOutSamples"] < _AWAKE_AFTER_S * rate_hz:
            if time.monotonic() > deadline_s:
                self.close()
                raise OSError("it takes no sound")
            time.sleep(0.01)

    def is_running(self) -> bool:
        with suppress(Exception):
            status = self._stream.status
            return bool(status["Active"]) and self._ptb.GetSecs() - status["CurrentStreamTime"] < _STALLED_S
        return False

    def play(self, sound: str, in_s: float) -> None:
        self._asked, self._asked_s = self._tracks[sound], self._ptb.GetSecs()
        with suppress(Exception):
            self._asked.start(when=self._asked_s + in_s)

    def onset_in_s(self) -> float | None:
        with suppress(Exception):
            if (onset_s := self._asked.status["StartTime"]) > self._asked_s:
                return float(onset_s - self._ptb.GetSecs())
        return None

    def loop(self, sound: str) -> None:
        """Repeat a sound until `stop`, for a sound meter."""
        with suppress(Exception):
            self._tracks[sound].start(repetitions=0)

    def stop(self) -> None:
        for track in self._tracks.values():
            with suppress(Exception):
                # Waiting for the device would hang a stop for ever if it has been unplugged.
                track.stop(block_until_stopped=0)

    def close(self) -> None:
        for stream in (*self._tracks.values(), self._stream):
            with suppress(Exception):
                stream.close()


def _for_channels(samples: np.ndarray, channels: int) -> np.ndarray:
    columns = samples.reshape(len(samples), -1)
    if columns.shape[1] == channels:
        return columns.copy(order="C")
    return columns.mean(axis=1, keepdims=True).repeat(channels, axis=1)


def _outputs() -> dict[str, dict[str, Any]]:
    audio = _psychtoolbox().audio
    try:
        # Psychtoolbox lists the devices once, and sees one that was plugged in later only after a full close.
        _psychtoolbox().PsychPortAudio("Close")
        with _without_usage_text():
            devices = audio.get_devices(_WASAPI if sys.platform == "win32" else None)
    except Exception as error:  # Without any sound device it raises, and nothing narrower.
        raise FeargenError("No speaker was found. Plug one in, and check that it plays a sound.") from error
    return {device["DeviceName"]: device for device in devices or [] if device["NrOutputChannels"]}


def _without_usage_text() -> AbstractContextManager[object]:
    """With every error Psychtoolbox prints its own manual, which would bury the remedy."""
    return redirect_stdout(io.StringIO())


def _psychtoolbox() -> Any:
    try:
        import psychtoolbox.audio
    except ImportError as error:
        packages = "It needs the packages libportaudio2 and libusb-1.0-0. " if sys.platform == "linux" else ""
        raise FeargenError(
            f"Sound needs Psychtoolbox, which did not load ({error}). {packages}{INSTALL_LAB}"
        ) from error
    psychtoolbox.audio.verbosity(1)
    # By default it suspends Linux's sound server, and a speaker behind that server then stays silent.
    psychtoolbox.audio.tune_engine(None, None, None, audioserver_autosuspend=0)
    return psychtoolbox
