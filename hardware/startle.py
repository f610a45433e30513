"""Startle probes: from a noise generator on a trigger line, from the sound card, or not at all."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from feargen.errors import FeargenError
from feargen.hardware.clock import Clock
from feargen.hardware.health import Loss
from feargen.hardware.lines import OVERDUE_S, Delivery, Lines
from feargen.hardware.speaker import Speaker

# How far ahead a burst is handed to the sound card, and the least that its buffers need.
_SOUND_LEAD_S = 0.15
_LEAST_LEAD_S = 0.03
_LOOK_AGAIN_S = 0.001


class Startle(Protocol):
    def probe(self, delivery: Delivery, due_s: float, wait_until: Callable[[float], None]) -> None:
        """Wait for `due_s` and send the probe, unless it is overdue. `wait_until` may raise to cancel it."""


@dataclass(frozen=True)
class LineStartle:
    lines: Lines
    bits: int

    def probe(self, delivery: Delivery, due_s: float, wait_until: Callable[[float], None]) -> None:
        wait_until(due_s)
        self.lines.pulse(self.bits, delivery, due_s)
        self.lines.confirm(delivery)


class SoundStartle:
    """Probes from a sound card. One counts as sent once the card reports its onset."""

    loss = Loss(
        "sound",
        "The sound device has stopped playing.",
        "Check its cable and power, and that the system's volume is still as it was measured.",
    )

    def __init__(self, open_speaker: Callable[[], Speaker], lines: Lines, clock: Clock, marker: int) -> None:
        self._open_speaker, self._lines, self._clock, self._marker = open_speaker, lines, clock, marker
        self._speaker = open_speaker()
        self._lost = False

    def is_alive(self) -> bool:
        self._lost = self._lost or not self._speaker.is_running()
        return not self._lost

    def reconnect(self) -> None:
        self._speaker.close()
        with suppress(FeargenError):
            self._speaker = self._open_speaker()
            self._lost = False

    def close(self) -> None:
        self._speaker.close()

    def probe(self, delivery: Delivery, due_s: float, wait_until: Callable[[float], None]) -> None:
        clock, speaker = self._clock, self._speaker
        wait_until(due_s - _SOUND_LEAD_S)
        if not self.is_alive() or (now_s := clock.now()) > due_s:
            return
        start_s = max(due_s, now_s + _LEAST_LEAD_S)
        delivery.in_doubt = True
        speaker.play_probe(start_s - now_s)
        try:
            onset_s = self._wait_for_onset(start_s, wait_until)
        except BaseException:
            speaker.stop()
            delivery.in_doubt = clock.now() > start_s - _LEAST_LEAD_S
            raise
        if onset_s is None:
            # A card that hangs would play the burst whenever it recovers.
            speaker.stop()
            self._lost = True
            return
        delivery.pulses, delivery.time_s, delivery.in_doubt = 1, onset_s, False
        if self._marker:
            self._lines.pulse(self._marker, Delivery(), onset_s)

    def _wait_for_onset(self, start_s: float, wait_until: Callable[[float], None]) -> float | None:
        wait_until(start_s)
        while (in_s := self._speaker.onset_in_s()) is None:
            if self._clock.now() > start_s + OVERDUE_S:
                return None
            wait_until(self._clock.now() + _LOOK_AGAIN_S)
        onset_s = self._clock.now() + in_s
        self._clock.sleep_until(min(onset_s, start_s + OVERDUE_S))
        return onset_s


class NoStartle:
    def probe(self, delivery: Delivery, due_s: float, wait_until: Callable[[float], None]) -> None:
        """This rig has no noise source, so the probe is recorded as not sent."""
