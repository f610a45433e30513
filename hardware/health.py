"""Devices that can go away during a session and come back."""

from dataclasses import dataclass
from typing import Protocol

ALIVE, LOST, CANNOT_TELL, MOCK = "alive", "lost", "cannot tell", "mock"


@dataclass(frozen=True)
class Loss:
    """A device that has gone, in two sentences for the operator."""

    device: str
    fault: str
    remedy: str


class Watched(Protocol):
    @property
    def loss(self) -> Loss: ...

    def is_alive(self) -> bool:
        """Answer at once. A device that has missed an event stays lost until `reconnect` finds it."""

    def reconnect(self) -> None:
        """Look for a lost device, for a few seconds at most."""
