"""Keeping other programs off a serial port. Windows does so by itself; elsewhere pyserial only asks them."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import serial


def set_exclusive(port: serial.Serial, exclusive: bool) -> None:
    """Have the system refuse, or allow again, every later opening of this port. Only root is exempt."""
    if sys.platform != "win32":
        import fcntl
        import termios

        fcntl.ioctl(port.fileno(), termios.TIOCEXCL if exclusive else termios.TIOCNXCL)


def other_holder(address: str) -> str | None:
    """Name a program that has this port open. Only Linux tells, and only of this user's programs."""
    if sys.platform != "linux":
        return None
    device = os.path.realpath(address)
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            opened = _opened(process)
            # A program that provides a virtual port keeps both of its ends open.
            provides_it = device.startswith("/dev/pts/") and any(name.endswith("/ptmx") for name in opened)
            if opened.count(device) > (1 if provides_it else 0):
                return f"{(process / 'comm').read_text().strip()} (process {process.name})"
    return None


def _opened(process: Path) -> list[str]:
    names = []
    for handle in os.scandir(process / "fd"):
        with suppress(OSError):  # It was closed meanwhile.
            names.append(os.readlink(handle))  # noqa: PTH115 (three times as fast)
    return names
