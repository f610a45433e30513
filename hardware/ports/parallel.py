"""A parallel port, through PsychoPy. Lines 1 to 8 are pins 2 to 9."""

import re
import sys

from feargen.hardware.ports import Driver, PortError

_REMEDIES = {
    "win32": (
        "Run InpOut's InstallDriver.exe as administrator, copy its inpoutx64.dll to C:\\Windows\\System32, "
        'and give the first address under the port\'s Resources in Device Manager, as in "D010".'
    ),
    "linux": 'Join the group lp, unload the module lp, and give "/dev/parport0".',
}


class ParallelPort:
    """Every write is read back, because a write to a wrong address or an absent driver vanishes unseen."""

    def __init__(self, address: str, baud: int) -> None:
        # On macOS PsychoPy hands out a dummy that would swallow every trigger.
        if sys.platform not in _REMEDIES:
            raise PortError("This system has no parallel port. Use a serial trigger box.")
        self._address, self._remedy = address, _REMEDIES[sys.platform]
        try:
            from psychopy import parallel

            if parallel.ParallelPort is None:
                raise OSError("no driver was found")
            self._port = parallel.ParallelPort(address=address)
            # Without its driver the DLL still loads, and reads every line as low.
            if sys.platform == "win32" and not self._port.port.IsInpOutDriverOpen():
                raise OSError("InpOut's driver is not running")
        except Exception as error:
            raise PortError(f"The parallel port {address} did not open ({error}). {self._remedy}") from error

    def set_lines(self, bits: int) -> None:
        try:
            self._port.setData(bits)
            if (read := self._port.readData() & 0xFF) != bits:
                raise OSError(f"it was set to {bits} and reads {read}")
        except OSError as error:
            raise PortError(
                f"Writing to the parallel port {self._address} failed ({error}). {self._remedy}"
            ) from error

    def ask(self) -> None:
        self.set_lines(0)

    def close(self) -> None:
        # PsychoPy releases the port only when its object goes.
        del self._port


def _tidy(address: str) -> str:
    """Device Manager shows four hexadecimal digits. Any other bare number could be decimal."""
    if number := re.fullmatch(r"0x([0-9a-f]{1,4})|([0-9a-f]{4})h?", address, re.IGNORECASE):
        return f"0x{int(number[1] or number[2], 16):04X}"
    if re.fullmatch(r"[0-9a-f]+|lpt\d:?", address, re.IGNORECASE):
        raise ValueError('give the four characters that Device Manager shows, as in "0378" or "D010"')
    return address


DRIVER = Driver(
    "Parallel port: lines 1 to 8 are pins 2 to 9",
    ParallelPort,
    serial=False,
    answers=True,
    tidy_address=_tidy,
)
