"""What a session asks of a sound card."""

from typing import Protocol


class Speaker(Protocol):
    """One output device, with the noise burst already built. Once open, it never raises or waits."""

    def is_running(self) -> bool:
        """Whether the device is still taking samples."""

    def play_probe(self, in_s: float) -> None:
        """Start the burst this many real seconds from now (at most 0.2)."""

    def onset_in_s(self) -> float | None:
        """How soon the burst begins by the device's clock (negative once it has), or None if it has not
        taken the first sample."""

    def play_noise(self) -> None:
        """Play the same noise at the same level until `stop`, for a sound meter."""

    def stop(self) -> None:
        """Silence what is playing, and cancel a burst that has not begun."""

    def close(self) -> None: ...
