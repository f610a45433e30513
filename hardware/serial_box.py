"""What all serial trigger boxes share; a driver adds only its wire format."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import serial

from feargen.hardware.port_sharing import other_holder, set_exclusive
from feargen.hardware.ports import PortError

# Under the 100 ms by which a shock may be late, so that a write cannot hold one back for longer.
_WRITE_TIMEOUT_S = 0.05
# A USB adapter holds a short answer back for up to 16 ms, and a busy computer adds to that.
_ANSWER_TIMEOUT_S = 0.5
_REPLUG = "With the stimulator's output off, unplug the box, check its cable and plug it in again."


@dataclass(frozen=True)
class SerialBox:
    """A wire format.

    Attributes
    ----------
    encode
        The message that sets the lines to these bits.
    greeting
        Sent once on opening. It must raise no line.
    padding
        Sent first after a failed write. It must complete any half message without adding a bit to it:
        otherwise the box would take the start of the next message for line levels.
    question, answer
        A message that raises no line, and what the box replies if it is there and in step.
    vet
        Called after the first answer, to refuse a model that answers but would not set its lines.
    """

    encode: Callable[[int], bytes]
    greeting: bytes = b""
    padding: bytes = b""
    question: bytes = b""
    answer: bytes = b""
    vet: Callable[[SerialPort], None] | None = None

    def open(self, address: str, baud: int) -> SerialPort:
        return SerialPort(self, address, baud)


class SerialPort:
    def __init__(self, box: SerialBox, address: str, baud: int) -> None:
        self._box, self.address = box, address
        self._preamble = box.greeting
        self._has_answered = False
        if holder := other_holder(address):
            raise PortError(f"The port {address} is open in {holder}, which could trigger a shock. Close it.")
        try:
            self._serial = serial.Serial(
                address, baud, timeout=_ANSWER_TIMEOUT_S, write_timeout=_WRITE_TIMEOUT_S, exclusive=True
            )
            set_exclusive(self._serial, True)
        except (OSError, ValueError) as error:
            raise PortError(
                f"The port {address} did not open ({error}). Plug the box in, close any other program that "
                "uses it, and check port.address against: feargen rig list"
            ) from error

    def set_lines(self, bits: int) -> None:
        self._write(self._box.encode(bits))

    def ask(self) -> None:
        box = self._box
        self._ask(box.question)
        answered = False
        with suppress(OSError):
            # A response box may report a key before it answers.
            answered = self._serial.read_until(box.answer).endswith(box.answer)
        if not answered and self._has_answered:
            raise PortError(f"The box on {self.address} has stopped answering. {_REPLUG}")
        if not answered:
            raise PortError(
                f"No box answers on {self.address}. Check port.address against `feargen rig list`, and "
                f"port.driver and port.baud against the box's manual. {_REPLUG}"
            )
        if box.vet and not self._has_answered:
            box.vet(self)
        self._has_answered = True

    def query(self, question: bytes) -> bytes:
        """The box's one-byte reply, or nothing if it gives none."""
        self._ask(question)
        with suppress(OSError):
            return self._serial.read(1)
        return b""

    def close(self) -> None:
        with suppress(OSError):
            set_exclusive(self._serial, False)
        with suppress(OSError):
            self._serial.close()

    def _ask(self, question: bytes) -> None:
        with self._naming_failures("Reading from"):
            # What came earlier must not pass for the answer.
            self._serial.read(self._serial.in_waiting)
        self._write(question)

    def _write(self, message: bytes) -> None:
        message = self._preamble + message
        self._preamble = self._box.padding
        deadline_s = time.perf_counter() + _WRITE_TIMEOUT_S
        with self._naming_failures("Writing to"):
            if self._serial.write(message) != len(message):
                raise OSError("only a part was written")
            self._drain(deadline_s)
        self._preamble = b""

    def _drain(self, deadline_s: float) -> None:
        """Linux queues bytes for a box that hangs, and reports success. pyserial's flush can hang too."""
        while True:
            overdue = time.perf_counter() > deadline_s
            if not self._serial.out_waiting:
                return
            if overdue:
                raise OSError("the box takes no data")

    @contextmanager
    def _naming_failures(self, doing: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Bytes left in the system's queue would go out when the port recovers, as a late shock.
            # After an unplug this raises termios.error, which is no OSError and exists only on POSIX.
            with suppress(Exception):
                self._serial.reset_output_buffer()
            raise PortError(f"{doing} the port {self.address} failed ({error}). {_REPLUG}") from error
