"""A port that reaches no device and remembers what it was told."""

from feargen.hardware.ports import Driver


class MockPort:
    def __init__(self) -> None:
        self.levels = [0]

    def set_lines(self, bits: int) -> None:
        self.levels.append(bits)

    def ask(self) -> None:
        """There is no box."""

    def close(self) -> None:
        """There is nothing to release."""


DRIVER = Driver("No device: nothing is delivered", lambda address, baud: MockPort(), serial=False, mock=True)
