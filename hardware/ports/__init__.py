"""Ports that set TTL lines. Each module here is one driver, named as in the rig file, with a `DRIVER`."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from feargen.errors import FeargenError


class PortError(FeargenError):
    """The port did not open, a write failed or the box is silent. The lines may or may not have moved."""


class Port(Protocol):
    def set_lines(self, bits: int) -> None:
        """Raise exactly these lines (bit 0 is line 1) and lower the rest. Never hangs or retries."""

    def ask(self) -> None:
        """Raise `PortError` unless the box answers. Only for a driver that `answers`, with the lines low."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Driver:
    """One kind of port or trigger box.

    Attributes
    ----------
    summary
        The devices that it is for.
    open
        Opens an address at a baud rate, without raising a line.
    lines
        How many output lines there are.
    serial
        Whether it is a serial port, and so needs a baud rate.
    baud
        The rate, if every such box has the same. Otherwise the rig file must give it.
    clears_after_s
        For a box that lowers its lines by itself, how long it holds them.
    answers
        Whether the box can be asked if it is there and in step.
    tidy_address
        Gives an address its one spelling, or raises `ValueError`.
    twins
        For a box that can fall out of step unseen: the only lines that may carry a trigger, each with the
        line that the box would then mistake for it. No marker may use either.
    mock
        Whether it reaches no device.
    """

    summary: str
    open: Callable[[str, int], Port]
    lines: int = 8
    serial: bool = True
    baud: int | None = None
    clears_after_s: float | None = None
    answers: bool = False
    tidy_address: Callable[[str], str] = str
    twins: dict[int, int] = field(default_factory=dict)
    mock: bool = False


def driver_names() -> list[str]:
    return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__))


def find_driver(name: str) -> Driver:
    """The driver with one of `driver_names`."""
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}").DRIVER
