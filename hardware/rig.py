"""The lab's devices, opened together and closed in a safe order."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from feargen.hardware import sound as sound_card
from feargen.hardware.clock import Clock
from feargen.hardware.health import ALIVE, CANNOT_TELL, LOST, MOCK, Loss, Watched
from feargen.hardware.lines import Delivery, Lines
from feargen.hardware.lsl import MarkerStream
from feargen.hardware.ports import PortError
from feargen.hardware.rig_file import NO_STIMULATOR, PortSettings, RigSettings
from feargen.hardware.sources import CardSource, LineSource, Source
from feargen.hardware.speaker import Speaker, Waveform
from feargen.hardware.stimulator import Stimulator
from feargen.locks import sole_owner

if TYPE_CHECKING:
    from feargen.stimuli.sounds import SoundFile

PROBE, OUTCOME = "probe", "outcome"


@dataclass(frozen=True)
class Rig:
    settings: RigSettings
    lines: Lines
    stimulator: Stimulator
    startle: Source
    sound: Source
    stream: MarkerStream | None
    watched: list[Watched]
    _states: dict[str, str] = field(default_factory=dict)

    @property
    def health(self) -> dict[str, str]:
        """One word on each device, as of the last `check`. This touches none, so any thread may ask."""
        port = self.settings.port
        box = MOCK if port.box.mock else ALIVE if port.answers else CANNOT_TELL
        return ({"box": LOST if self.lines.broken else box} if port.box.lines else {}) | self._states

    def check(self) -> list[Loss]:
        """Ask the box, and list the other devices that have gone. Not for use while a stimulus is shown.

        Raises
        ------
        PortError
            If the box is silent. Its lines are then unknown, so the session cannot go on.
        """
        self.lines.ask()
        for device in self.watched:
            self._states[device.loss.device] = ALIVE if device.is_alive() else LOST
        return [device.loss for device in self.watched if self._states[device.loss.device] == LOST]

    def reconnect(self) -> list[Loss]:
        """Look for the devices that have gone, then `check`."""
        for device in self.watched:
            if not device.is_alive():
                device.reconnect()
        return self.check()

    def announce(self, text: str, time_s: float) -> None:
        """Send an event over LSL, if that is on."""
        if self.stream:
            self.stream.push(text, time_s)

    def mark(self, code: int, text: str, time_s: float) -> None:
        """Tell the recorder of an event that has just happened. Code 0 is no marker on the port."""
        if code:
            self.lines.pulse(code, Delivery(), time_s)
        self.announce(text, time_s)


@contextmanager
def open_rig(
    settings: RigSettings,
    clock: Clock,
    probe_s: float,
    shocks_before: int = 0,
    *,
    shocks: bool = True,
    sound: SoundFile | None = None,
) -> Iterator[Rig]:
    """Open every device and drive the lines low. The stimulator's output must be off on entry and on exit.

    Without `shocks` the stimulator refuses every one. `sound` is an outcome to play in their place.
    """
    with ExitStack() as devices:
        lines = devices.enter_context(open_lines(settings.port, clock))
        watched: list[Watched] = []
        markers, startle, outcome = settings.markers, Source(), Source()
        if settings.startle.source == "line":
            startle = LineSource(lines, settings.startle.bit | markers.probe)
        if settings.port.box.mock:
            outcome = LineSource(lines, markers.shock)
        if sounds := card_sounds(settings, probe_s, sound):
            speaker = devices.enter_context(closing(Speaker(partial(open_card, settings, sounds), clock)))
            watched.append(speaker)
            if PROBE in sounds:
                startle = CardSource(speaker, PROBE, lines, markers.probe)
            if OUTCOME in sounds:
                outcome = CardSource(speaker, OUTCOME, lines, markers.shock)
        stream = devices.enter_context(closing(MarkerStream(settings.lsl, clock))) if settings.lsl else None
        if stream:
            watched.append(stream)
        stimulator = Stimulator(lines, clock, settings.stimulator if shocks else NO_STIMULATOR, shocks_before)
        rig = Rig(settings, lines, stimulator, startle, outcome, stream, watched)
        rig.check()
        yield rig


@contextmanager
def open_lines(settings: PortSettings, clock: Clock) -> Iterator[Lines]:
    """Own the port, with its lines low from the moment it opens and as it closes."""
    with ExitStack() as owned:
        owned.enter_context(own_port(settings))
        port = settings.box.open(settings.address, settings.baud or settings.box.baud or 0)
        owned.callback(port.close)
        lines = Lines(port, clock, settings.high_s, settings.box.clears_after_s is not None, settings.answers)
        lines.lower()
        lines.ask()
        try:
            yield lines
        finally:
            with suppress(PortError):
                lines.lower()


def own_port(settings: PortSettings) -> AbstractContextManager[None]:
    refusal = f"The port {settings.address} is in use by another feargen. End that one first."
    return sole_owner(settings.address, refusal) if settings.reaches_a_box else nullcontext()


def card_sounds(settings: RigSettings, probe_s: float, sound: SoundFile | None) -> dict[str, Waveform]:
    """What this rig plays from its sound card, each at its volume."""
    from feargen.stimuli.noise import white_noise  # NumPy is slow to import, and `rig check` needs none.

    sounds: dict[str, Waveform] = {}
    if settings.startle.source == "sound":
        sounds[PROBE] = lambda rate_hz: settings.startle.volume * white_noise(probe_s, rate_hz)
    if sound and settings.sound:
        volume = settings.sound.volume
        sounds[OUTCOME] = lambda rate_hz: volume * sound.samples(rate_hz)
    return sounds


def open_card(settings: RigSettings, sounds: dict[str, Waveform]) -> sound_card.SoundCard:
    return sound_card.open_speaker(settings.speaker, sounds)
