"""Where a startle probe or an outcome sound comes from: a trigger line, the sound card, or nowhere."""

from collections.abc import Callable
from dataclasses import dataclass

from feargen.hardware.lines import Delivery, Lines
from feargen.hardware.speaker import Speaker


class Source:
    """By itself, a rig without the device: whatever it is asked for is recorded as not sent."""

    def play(self, delivery: Delivery, due_s: float, wait_until: Callable[[float], None]) -> None:
        """Wait for `due_s` and play, unless that is overdue. `wait_until` may raise to cancel it.

        If nothing can be played, this may return before `due_s`.
        """

    def stop(self) -> None:
        """Silence a sound that is still playing."""


@dataclass(frozen=True)
class LineSource(Source):
    lines: Lines
    bits: int

    def play(self, delivery: Delivery, due_s: float, wait_until: Callable[[float], None]) -> None:
        wait_until(due_s)
        try:
            self.lines.pulse(self.bits, delivery, due_s)
        finally:
            self.lines.confirm(delivery)


@dataclass(frozen=True)
class CardSource(Source):
    speaker: Speaker
    sound: str
    lines: Lines
    marker: int

    def play(self, delivery: Delivery, due_s: float, wait_until: Callable[[float], None]) -> None:
        self.speaker.send(self.sound, delivery, due_s, wait_until)
        if delivery.pulses and self.marker:
            self.lines.pulse(self.marker, Delivery(), delivery.time_s)

    def stop(self) -> None:
        self.speaker.stop()
