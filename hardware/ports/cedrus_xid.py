"""Cedrus XID devices. pyxid2 is not used, because it raises lines when it connects."""

from feargen.hardware.ports import Driver, PortError
from feargen.hardware.serial_box import SerialBox, SerialPort

_XID_MODE = b"c10"
# A pulse length of 0 makes the device hold its lines.
_HOLD = b"mp" + bytes(4)


def _refuse_old_pads(port: SerialPort) -> None:
    """Of the first generation, only the StimTracker takes `mh`. The others would answer and do nothing."""
    if port.query(b"_d4") == b"1" and port.query(b"_d2") != b"S":
        raise PortError(
            f"The device on {port.address} is a first-generation Cedrus pad, whose lines this driver cannot "
            "set. Use a c-pod, a StimTracker or another trigger box."
        )


_BOX = SerialBox(
    encode=lambda bits: b"mh" + bits.to_bytes(2, "little"),
    greeting=_XID_MODE + _HOLD,
    padding=bytes(4),
    question=b"_c1",
    answer=b"_xid0",
    vet=_refuse_old_pads,
)

DRIVER = Driver("Cedrus XID, held: c-pod, StimTracker", _BOX.open, lines=16, baud=115_200, answers=True)
