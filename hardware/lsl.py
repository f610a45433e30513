"""Event markers over the Lab Streaming Layer."""

from typing import Any

from feargen.errors import FeargenError
from feargen.hardware import INSTALL_LAB
from feargen.hardware.clock import Clock
from feargen.hardware.health import Loss
from feargen.hardware.rig_file import LslSettings

_CONNECT_S = 1.0


def load_pylsl() -> Any:
    try:
        import pylsl
    except (ImportError, RuntimeError) as error:
        raise FeargenError(f"The rig has [lsl], and pylsl did not load ({error}). {INSTALL_LAB}") from error
    return pylsl


class MarkerStream:
    loss = Loss(
        "recorder",
        "No recorder is connected to the LSL stream feargen.",
        "Start the recording, with that stream selected. Keep any earlier file.",
    )

    def __init__(self, settings: LslSettings, clock: Clock) -> None:
        pylsl = load_pylsl()
        self._clock, self._lsl_now = clock, pylsl.local_clock
        stream = pylsl.StreamInfo("feargen", "Markers", 1, pylsl.IRREGULAR_RATE, "string", settings.source_id)
        self._outlet = pylsl.StreamOutlet(stream)
        self._missed_a_marker = False

    def is_alive(self) -> bool:
        return bool(self._outlet.have_consumers()) and not self._missed_a_marker

    def reconnect(self) -> None:
        self._missed_a_marker = not self._outlet.wait_for_consumers(_CONNECT_S)

    def push(self, text: str, time_s: float) -> None:
        """Send a marker stamped with the moment of its event, not of this call."""
        self._missed_a_marker |= not self._outlet.have_consumers()
        self._outlet.push_sample([text], self._lsl_now() - (self._clock.now() - time_s))

    def close(self) -> None:
        del self._outlet
