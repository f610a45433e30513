"""Boxes that take the lines as two hexadecimal characters."""

from feargen.hardware.ports import Driver
from feargen.hardware.serial_box import SerialBox

_BOX = SerialBox(
    encode=lambda bits: b"%02X" % bits,
    greeting=b"RR",
    # A whole pair: a single character would put a box that missed nothing out of step.
    padding=b"00",
    # Without the zeros, a box that is out of step would find a ## between two questions, and answer it.
    question=b"00##",
    answer=b"XX",
)

DRIVER = Driver(
    "Two hex characters, held: Black Box ToolKit USB TTL",
    _BOX.open,
    baud=115_200,
    answers=True,
    # After half a message it takes first characters for second ones and back, which shows only when it is
    # next asked. A trigger in the second character is also one that padding can never complete late.
    twins={line: line + 4 for line in range(1, 5)},
)
