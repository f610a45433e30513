"""A sound card, watched: a sound counts as sent once the card reports its onset."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from feargen.errors import FeargenError
from feargen.hardware.clock import Clock
from feargen.hardware.health import Loss
from feargen.hardware.lines import OVERDUE_S, Delivery

if TYPE_CHECKING:
    import numpy as np

# Makes a sound's samples, for one channel or with a column for each, at the device's rate in Hz.
type Waveform = Callable[[int], np.ndarray]

# How far ahead a sound is handed to the card, and the least that its buffers need.
_LEAD_S = 0.15
_LEAST_LEAD_S = 0.03
_LOOK_AGAIN_S = 0.001


class Card(Protocol):
    """One output device, with its named sounds already built. Once open, it never raises or waits."""

    def is_running(self) -> bool:
        """Whether the device is still taking samples."""

    def play(self, sound: str, in_s: float) -> None:
        """Start a sound this many real seconds from now."""

    def onset_in_s(self) -> float | None:
        """How soon that sound begins by the device's clock, or None while the device has not taken it up."""

    def stop(self) -> None:
        """Silence what is playing, and cancel what has not begun."""

    def close(self) -> None: ...


class Speaker:
    loss = Loss(
        "sound",
        "The sound device has stopped playing.",
        "Check its cable and power, and that the system's volume is still as it was measured.",
    )

    def __init__(self, open_card: Callable[[], Card], clock: Clock) -> None:
        self._open_card, self._clock = open_card, clock
        self._card = open_card()
        self._lost = False

    def send(self, sound: str, delivery: Delivery, due_s: float, wait_until: Callable[[float], None]) -> None:
        """Play a sound at `due_s` unless it is overdue or the card is lost. `wait_until` may cancel it."""
        wait_until(due_s - _LEAD_S)
        now_s = self._clock.now()
        if now_s > due_s or not self.is_alive():
            return
        start_s = max(due_s, now_s + _LEAST_LEAD_S)
        delivery.in_doubt = True
        self._card.play(sound, start_s - now_s)
        try:
            onset_s = self._wait_for_onset(start_s, wait_until)
        except BaseException:
            self.stop()
            delivery.in_doubt = self._clock.now() > start_s - _LEAST_LEAD_S
            raise
        if onset_s is None:
            # A card that hangs would play the sound whenever it recovers.
            self.stop()
            self._lost = True
        else:
            delivery.pulses, delivery.time_s, delivery.in_doubt = 1, onset_s, False

    def stop(self) -> None:
        self._card.stop()

    def is_alive(self) -> bool:
        self._lost = self._lost or not self._card.is_running()
        return not self._lost

    def reconnect(self) -> None:
        self._card.close()
        with suppress(FeargenError):
            self._card = self._open_card()
            self._lost = False

    def close(self) -> None:
        self._card.close()

    def _wait_for_onset(self, start_s: float, wait_until: Callable[[float], None]) -> float | None:
        clock = self._clock
        wait_until(start_s)
        while (in_s := self._card.onset_in_s()) is None:
            if clock.now() > start_s + OVERDUE_S:
                return None
            wait_until(clock.now() + _LOOK_AGAIN_S)
        onset_s = clock.now() + in_s
        clock.sleep_until(min(onset_s, start_s + OVERDUE_S))
        return onset_s
