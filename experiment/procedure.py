"""The order of a session between enabling the stimulator and disabling it."""

import math
from collections import deque
from collections.abc import Sequence

from feargen.experiment.admission import LONG_GAP_S
from feargen.experiment.calibration import Calibration
from feargen.experiment.console import Paused
from feargen.experiment.screen import Break, Choice, Fixation, OperatorPage
from feargen.experiment.station import Station
from feargen.experiment.trial import INTENT_LEAD_S, Trial
from feargen.records import REACQUISITION, PlannedTrial
from feargen.session_file import Session, TrialStatus

# The fixation cross before the first circle, and after any page or pause.
_LEAD_IN_S = 2.0
# The devices are asked this long before each trial's intent is written, and this often in a break.
_CHECK_LEAD_S = 0.25
_CHECK_EVERY_S = 5.0


class Procedure:
    """Calibration, then every trial that was not begun in an `earlier` run, with its pages and breaks."""

    def __init__(self, station: Station, trials: Sequence[PlannedTrial], earlier: Session | None) -> None:
        self._station, self._earlier = station, earlier
        self._console, self._texts = station.console, station.protocol.texts
        begun = 0 if earlier is None else int((earlier.trials["status"] != TrialStatus.PENDING).sum())
        self._trials = deque(trials[begun:])
        self._opening = {trial.phase: trial.number for trial in reversed(trials)}
        self._level_ma = math.nan
        # When the next circle is due, or None if a page, break or pause has interrupted the rhythm.
        self._onset_s: float | None = None
        self._rest_ends_s: float | None = None
        self._introduced = 0

    def run(self) -> None:
        self._find_level()
        if self._earlier is not None and self._trials[0].break_before_s:
            # Time away counts as rest.
            rest_s = self._trials[0].break_before_s - self._station.log.gap_s
            self._rest_ends_s = self._console.clock.now() + rest_s
        while self._trials:
            try:
                self._run_next()
            except Paused:
                if self._trials:
                    self._pause()

    def _find_level(self) -> None:
        station, session = self._station, self._station.log.so_far()
        # What was felt before a long gap says nothing of how the same current feels now.
        since = max((run.number for run in session.runs if run.gap_s > LONG_GAP_S), default=1)
        events = session.events
        levels_ma = events["level_ma"][(events["kind"] == "level") & (events["run"] >= since)]
        if len(levels_ma):
            self._accept(station.set_dial(float(levels_ma[-1]), "This session resumes at its last level."))
        else:
            if session.level_ma is None:
                self._console.tell("welcome", self._texts.welcome, self._texts.proceed)
            self._accept(Calibration(station, session.calibration[session.calibration["run"] >= since]).run())
        if session.level_ma is not None:
            station.ask_to_go_on()

    def _accept(self, level_ma: float) -> None:
        self._level_ma = level_ma
        self._station.note("level", level_ma=level_ma)

    def _run_next(self) -> None:
        planned = self._trials[0]
        if self._introduced != planned.number:
            self._introduce(planned)
            self._introduced = planned.number
        if self._onset_s is None:
            lead_in_s = self._console.show(Fixation()) + _LEAD_IN_S
            self._onset_s = max(lead_in_s, self._station.rig.stimulator.ready_s)
        self._watch_until(self._onset_s - INTENT_LEAD_S - _CHECK_LEAD_S)
        trial = Trial(self._station, planned)
        try:
            self._onset_s = trial.run(self._onset_s)
        finally:
            if trial.shown:
                self._trials.popleft()
        if not self._trials:
            self._end_interval()

    def _introduce(self, planned: PlannedTrial) -> None:
        if planned.break_before_s:
            self._end_interval()
            if self._rest_ends_s is None:
                self._rest_ends_s = self._console.clock.now() + planned.break_before_s
                self._station.note("break")
            clock = self._console.clock
            self._console.show(Break(self._texts.rest, self._rest_ends_s))
            while clock.now() < self._rest_ends_s:
                self._watch_until(min(clock.now() + _CHECK_EVERY_S, self._rest_ends_s))
            self._rest_ends_s = None
            self._console.tell("rest_over", self._texts.rest_over, self._texts.proceed)
            self._station.note("continue")
        opens_phase = self._opening[planned.phase] == planned.number and planned.phase != REACQUISITION
        if opens_phase and (page := getattr(self._texts, planned.phase)):
            self._end_interval()
            self._console.tell(planned.phase, page, self._texts.proceed)

    def _watch_until(self, time_s: float) -> None:
        self._console.wait_until(time_s)
        if self._station.has_lost_a_device():
            raise Paused

    def _end_interval(self) -> None:
        if self._onset_s is not None:
            self._console.wait_until(self._onset_s)
        self._onset_s = None

    def _pause(self) -> None:
        station = self._station
        self._onset_s = None
        station.note("pause")
        station.wait_for_devices()
        choices = (Choice("continue", "Go on"), Choice("lower", "Lower the level", key="l"))
        text = "Paused. No shock or probe is sent until you and the participant go on."
        if self._console.ask(OperatorPage("paused", text, choices, aside=self._texts.paused)) == "lower":
            self._accept(station.set_dial(self._level_ma, "Lower the level."))
        station.ask_to_go_on()
        station.note("continue")
