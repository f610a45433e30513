"""The DS7: one pulse for each rising edge. Its limits sit here, above every driver."""

import math
from collections.abc import Callable

from feargen.errors import FeargenError
from feargen.hardware.clock import Clock
from feargen.hardware.lines import Delivery, Lines
from feargen.hardware.rig_file import StimulatorSettings


class ShockRefused(FeargenError):
    """A shock would have broken a limit of the rig, and was not sent."""


class Stimulator:
    """Triggers shocks. Their current is whatever the operator set on the front panel."""

    def __init__(self, lines: Lines, clock: Clock, limits: StimulatorSettings, shocks_before: int) -> None:
        self._lines, self._clock, self._limits = lines, clock, limits
        self._shocks = shocks_before
        self.level_ma: float | None = None
        # An earlier run's last shock may have been a moment ago.
        self.ready_s = clock.now() + limits.min_gap_s if shocks_before else -math.inf

    def shock(
        self,
        delivery: Delivery,
        due_s: float,
        *,
        pulses: int,
        period_s: float,
        marker: int,
        wait_until: Callable[[float], None],
    ) -> None:
        """Send one shock now. Pulses that are overdue are dropped, and none is ever retried.

        The marker shares the first pulse's byte. `wait_until` passes the time between the pulses of a train,
        and may raise to cancel the rest.
        """
        self._check(pulses)
        self._shocks += 1
        try:
            for pulse in range(pulses):
                next_s = self._clock.now() + period_s
                bits = self._limits.bit | (0 if pulse else marker)
                if not self._lines.pulse(bits, delivery, due_s + pulse * period_s):
                    break
                if pulse + 1 < pulses:
                    wait_until(next_s)
        finally:
            if delivery.pulses or delivery.in_doubt:
                self.ready_s = self._clock.now() + self._limits.min_gap_s
            else:
                self._shocks -= 1
            self._lines.confirm(delivery)

    def _check(self, pulses: int) -> None:
        limits = self._limits
        if not limits.line:
            problem = "this session has no stimulator"
        elif self.level_ma is None:
            problem = "the operator has confirmed no level"
        elif self.level_ma > limits.ceiling_ma:
            problem = f"{self.level_ma:g} mA is above stimulator.ceiling_ma = {limits.ceiling_ma:g}"
        elif pulses > limits.max_pulses:
            problem = f"{pulses} pulses are more than stimulator.max_pulses = {limits.max_pulses}"
        elif self._shocks >= limits.max_shocks:
            problem = f"the session has had its stimulator.max_shocks = {limits.max_shocks}"
        elif self._clock.now() < self.ready_s:
            problem = f"the last one was less than stimulator.min_gap_s = {limits.min_gap_s:g} s ago"
        else:
            return
        raise ShockRefused(f"A shock was refused, because {problem}.")
