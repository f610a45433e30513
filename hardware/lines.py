"""Pulses on a port's lines. Every pulse starts from all lines low and is over before the next."""

import math
import threading
from contextlib import suppress
from dataclasses import dataclass

from feargen.hardware.clock import Clock
from feargen.hardware.ports import Port, PortError

# Two USB frames, so that a box sees the lines low between pulses.
LOW_S = 0.002
OVERDUE_S = 0.1


@dataclass
class Delivery:
    """What is known of one event's pulses. It is filled in as they go, so it is right after a failure too."""

    pulses: int = 0
    time_s: float = math.nan
    in_doubt: bool = False


class Lines:
    """The only writer to a port.

    No line state is remembered and ORed into a later byte: on a self-clearing box that would send the shock
    bit again. A marker that comes during a pulse waits for its end.
    """

    def __init__(
        self, port: Port, clock: Clock, high_s: float, self_clearing: bool, answers: bool = False
    ) -> None:
        self._port, self._clock, self._answers = port, clock, answers
        self._high_s, self._self_clearing = high_s, self_clearing
        self._free_s = -math.inf
        self.broken = False
        self._lock = threading.RLock()

    def pulse(self, bits: int, delivery: Delivery, due_s: float = math.inf) -> bool:
        """Raise and lower these lines together. Returns False, with nothing sent, if they are overdue."""
        with self._lock:
            self._refuse_if_broken()
            self._clock.sleep_until(self._free_s)
            if self._clock.now() > due_s + OVERDUE_S * self._clock.speed:
                return False
            try:
                self._raise(bits, delivery)
                if not self._self_clearing:
                    self._port.set_lines(0)
            except BaseException:
                self.broken = True
                # Once only. Lowering can complete a half-sent trigger, so the next try waits for the port's
                # closing, when the stimulator is off.
                with suppress(PortError):
                    self.lower()
                raise
            self._free_s = self._clock.now() + LOW_S
            return True

    def ask(self) -> None:
        """Raise `PortError` if a box that can answer does not. Nothing more is sent after that."""
        with self._lock:
            self._refuse_if_broken()
            if self._answers:
                try:
                    self._port.ask()
                except BaseException:
                    self.broken = True
                    raise

    def confirm(self, delivery: Delivery) -> None:
        """A box that answers after these pulses has had them. One that is silent may have had any number."""
        if delivery.pulses and self._answers:
            pulses, time_s = delivery.pulses, delivery.time_s
            delivery.pulses, delivery.time_s, delivery.in_doubt = 0, math.nan, True
            if not self.broken:
                self.ask()
                delivery.pulses, delivery.time_s, delivery.in_doubt = pulses, time_s, False

    def lower(self) -> None:
        with self._lock:
            self._port.set_lines(0)
            # On a self-clearing box a zero takes its turn like any other byte.
            self._free_s = self._clock.now() + LOW_S + (self._high_s if self._self_clearing else 0.0)
            self._clock.sleep_until(self._free_s)

    def _refuse_if_broken(self) -> None:
        if self.broken:
            raise PortError("The port failed earlier, so nothing more is sent. Start again.")

    def _raise(self, bits: int, delivery: Delivery) -> None:
        delivery.in_doubt = True
        self._port.set_lines(bits)
        sent_s = self._clock.now()
        if not delivery.pulses:
            delivery.time_s = sent_s
        delivery.pulses += 1
        delivery.in_doubt = False
        self._clock.sleep_until(sent_s + self._high_s)
