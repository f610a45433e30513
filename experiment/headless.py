"""A screen without a window, and a simulated participant and operator to sit at it."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from random import Random

from feargen.experiment.screen import Chosen, Circle, Input, OperatorPage, Prompt, Rated, Typed, View
from feargen.hardware.clock import Clock
from feargen.protocols import Protocol

_READING_S = 1.0


class HeadlessScreen:
    """Flips at once. `respond` gives, in order of time, the inputs that a view shown at some moment draws."""

    lead_s = 0.0
    dropped_frames = 0

    def __init__(self, clock: Clock, respond: Callable[[View, float], Iterable[Input]]) -> None:
        self._clock, self._respond = clock, respond
        self._coming: deque[Input] = deque()

    def show(self, view: View) -> float:
        now_s = self._clock.now()
        self._coming = deque(event for event in self._coming if event.time_s <= now_s)
        self._coming.extend(self._respond(view, now_s))
        return now_s

    def wait(self, until_s: float) -> Input | None:
        if self._coming and self._coming[0].time_s <= max(until_s, self._clock.now()):
            self._clock.sleep_until(self._coming[0].time_s)
            return self._coming.popleft()
        if until_s == math.inf:
            raise RuntimeError("the session waits for an answer that nobody will give")
        self._clock.sleep_until(until_s)
        return None

    def close(self) -> None:
        """There is no window to close."""


class SimulatedPeople:
    """A participant who gives these ratings (NaN misses one), and an operator who does as asked."""

    def __init__(
        self, protocol: Protocol, perceived: Sequence[float], expectancy: Sequence[float], seed: int
    ) -> None:
        self._protocol = protocol
        timing, calibration = protocol.timing, protocol.calibration
        self._ratings = {"size": perceived, "expectancy": expectancy}
        self._allowed_s = {"size": timing.size_rating_s, "expectancy": timing.expectancy_rating_s}
        self._random = Random(seed)
        self._tolerated_ma = calibration.start_ma + calibration.step_ma * self._random.uniform(3, 15)
        self._level_ma = 0.0

    def respond(self, view: View, shown_s: float) -> list[Input]:
        if isinstance(view, Circle):
            value = self._ratings[view.asks][view.trial - 1]
            drawn_s = self._allowed_s[view.asks] * self._random.uniform(0.15, 0.9)
            time_s = shown_s + max(drawn_s, 1.1 * view.too_early_s)
            return [] if math.isnan(value) else [Rated(value, time_s)]
        time_s = shown_s + _READING_S
        if isinstance(view, OperatorPage):
            if view.topic == "dial":
                self._level_ma = float(view.expected)
            return [Chosen(view.choices[0].name, time_s) if view.choices else Typed(view.expected, time_s)]
        if isinstance(view, Prompt):
            # The first choice always goes on, and in calibration goes as high as is offered.
            chosen = Chosen(view.choices[0].name, time_s)
            return [Rated(self._pain(), time_s), chosen] if view.scale else [chosen]
        return []

    def _pain(self) -> int:
        least, target = self._protocol.pain_scale.minimum, self._protocol.calibration.target_rating
        return min(least + max(int((target - least) * self._level_ma / self._tolerated_ma), 1), target)
