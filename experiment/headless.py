"""A screen without a window, and a simulated participant and operator to sit at it."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random

from feargen.experiment.screen import Chosen, Input, OperatorPage, Prompt, Rated, Showing, Typed, View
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
    """A participant who gives these ratings (NaN misses one), and an operator who does as asked.

    `on_trials` has a rating for each trial by the scale's name, and `after` those that follow phases.
    """

    def __init__(
        self,
        protocol: Protocol,
        on_trials: Mapping[str, Sequence[float]],
        seed: int,
        after: Sequence[float] = (),
    ) -> None:
        self._protocol, self._on_trials, self._after = protocol, on_trials, after
        self._allowed_s = {
            name: end_s - start_s for name, (start_s, end_s) in protocol.rating_windows.items()
        }
        self._random = Random(seed)
        self._tolerated_steps = self._random.uniform(3, 15)
        self._level_ma = 0.0

    def respond(self, view: View, shown_s: float) -> list[Input]:
        if isinstance(view, Showing) and view.after_phase:
            return [Rated(self._after[view.trial], shown_s + self._random.uniform(1, 4))]
        if isinstance(view, Showing) and view.asks:
            value = self._on_trials[view.asks][view.trial - 1]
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
        least, calibration = self._protocol.pain_scale.minimum, self._protocol.calibration
        tolerated_ma = calibration.start_ma + calibration.step_ma * self._tolerated_steps
        above_least = int((calibration.target_rating - least) * self._level_ma / tolerated_ma)
        return min(least + max(above_least, 1), calibration.target_rating)
