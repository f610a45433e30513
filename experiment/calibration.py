"""Shock calibration by ascending limits."""

import numpy as np

from feargen.experiment.console import Paused, Stopped
from feargen.experiment.screen import Choice, Fixation, OperatorPage, Prompt
from feargen.experiment.station import Station
from feargen.hardware.lines import Delivery
from feargen.session_file import Ending, Outcome

# From "I am ready" to the shock, and from the shock to its rating.
_BEFORE_S = 1.0
_AFTER_S = 0.5
# With the output off or an electrode loose, the level would climb unfelt and the first real shock be severe.
_UNFELT_STEPS = 3


class Calibration:
    """Finds the level that the participant accepts, going on from the `earlier` steps that still count."""

    def __init__(self, station: Station, earlier: np.ndarray) -> None:
        self._station = station
        self._settings, self._texts = station.protocol.calibration, station.protocol.texts
        steps = list(earlier)
        # The limit is for the whole session, as on the exposure sheet, even if it calibrates twice.
        self._shocks = int((station.log.so_far().calibration["shock_outcome"] != Outcome.NOT_SENT).sum())
        self._tried_ma: list[float] = []
        self._unfelt = 0
        # A resumed calibration starts no higher than the last level that was felt and rated.
        # Steps before a restart do not count: the same level can feel far stronger once a fault is mended.
        first = max(
            (place + 1 for place, step in enumerate(steps) if step["decision"] == "restart"), default=0
        )
        felt = [step for step in steps[first:] if step["pain"] > station.protocol.pain_scale.minimum]
        self._start_ma = self._settings.start_ma
        if felt:
            self._tried_ma = [float(step["level_ma"]) for step in felt]
            last_ma = self._tried_ma[-1]
            self._start_ma = last_ma if felt[-1]["decision"] in ("stronger", "keep") else self._below(last_ma)
        self._has_felt = bool(felt)

    def run(self) -> float:
        """The accepted level in mA, with the dial set to it."""
        station = self._station
        station.console.tell("calibration", self._texts.calibration, self._texts.proceed)
        wanted_ma = self._start_ma
        while self._shocks < self._settings.most_shocks:
            level_ma = station.set_dial(wanted_ma)
            if (tried := self._try(level_ma)) is None:
                wanted_ma = level_ma
                continue
            step, pain = tried
            decision = self._decide(level_ma, pain)
            station.log.record_step(step, decision=decision)
            match decision:
                case "keep":
                    return level_ma
                case "stronger":
                    wanted_ma = round(level_ma + self._settings.step_ma, 2)
                case "weaker":
                    wanted_ma = self._below(level_ma)
                case "restart":
                    wanted_ma = min(self._settings.start_ma, level_ma)
                    self._tried_ma, self._has_felt = [], False
                case _:
                    raise Stopped(Ending.DECLINED, "the participant chose to stop during calibration")
        if not self._has_felt:
            raise Stopped(Ending.STOPPED, "calibration.most_shocks was reached before a shock was felt")
        # No calibration shock is left, so a step back is taken without trying it.
        level_ma = station.set_dial(min(wanted_ma, self._tried_ma[-1]))
        station.ask_to_go_on()
        return level_ma

    def _try(self, level_ma: float) -> tuple[int, float] | None:
        """Give one shock with consent. Returns its step and rating, or None if it was cancelled."""
        station, console, texts = self._station, self._station.console, self._texts
        choices = (Choice("ready", texts.ready), Choice("stop", texts.stop))
        if console.ask(Prompt("ready", texts.ready_question, choices)) != "ready":
            raise Stopped(Ending.DECLINED, "the participant chose to stop during calibration")
        if station.has_lost_a_device():
            station.wait_for_devices()
            return None
        pulses = station.protocol.shock.pulses
        step = station.log.add_step(level_ma=level_ma, shock_outcome=Outcome.UNKNOWN, pulses_unknown=pulses)
        delivery = Delivery()
        try:
            self._shock(step, delivery)
        except Paused:
            console.hold()
        if delivery.pulses:
            self._shocks += 1
        # Part of a train feels weaker than the shock that trials will give.
        if delivery.pulses < pulses:
            return None
        scale = station.protocol.pain_scale
        pain = console.rate(Prompt("pain", "", (Choice("proceed", texts.proceed),), scale=scale))
        station.log.record_step(step, pain=pain)
        station.show_progress()
        self._tried_ma.append(level_ma)
        return step, pain

    def _shock(self, step: int, delivery: Delivery) -> None:
        station, console = self._station, self._station.console
        try:
            due_s = max(console.show(Fixation()) + _BEFORE_S, station.rig.stimulator.ready_s)
            console.wait_until(due_s)
            station.shock(delivery, due_s, console.wait_until)
        finally:
            station.log.record_step(step, **station.shock_record(delivery))
            station.show_progress()
        console.wait_until(console.clock.now() + _AFTER_S)

    def _decide(self, level_ma: float, pain: float) -> str:
        scale, target = self._station.protocol.pain_scale, self._settings.target_rating
        felt = pain > scale.minimum
        self._has_felt |= felt
        self._unfelt = 0 if felt else self._unfelt + 1
        may_rise = level_ma < self._station.ceiling_ma and self._shocks < self._settings.most_shocks
        if not felt and (self._unfelt % _UNFELT_STEPS == 0 or not may_rise) and self._was_mended():
            self._unfelt = 0
            return "restart"
        offered = {
            "stronger": pain < target and may_rise,
            "keep": felt and (pain <= target or pain < scale.maximum),
            "weaker": True,
            "stop": True,
        }
        choices = tuple(Choice(name, getattr(self._texts, name)) for name, offer in offered.items() if offer)
        return self._station.console.ask(Prompt("next_level", self._texts.consent, choices))

    def _was_mended(self) -> bool:
        prompt = OperatorPage(
            "unfelt",
            "The participant feels nothing. Check the output switch, the trigger cable and the electrodes. "
            "If you change anything, start again from the lowest level.",
            choices=(
                Choice("in_order", "All was in order", key="a"),
                Choice("restart", "Start again", key="r"),
            ),
        )
        return self._station.console.ask(prompt) == "restart"

    def _below(self, level_ma: float) -> float:
        untried_ma = max(round(max(level_ma - self._settings.step_ma, level_ma / 2), 2), min(level_ma, 0.01))
        return max((tried for tried in self._tried_ma if tried < level_ma), default=untried_ma)
