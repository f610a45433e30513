"""The order of a session between its start and its ending."""

import math
from collections import deque
from collections.abc import Sequence

from feargen.experiment.admission import first_valid_run, needs_calibrating, valid_level_ma
from feargen.experiment.calibration import Calibration
from feargen.experiment.console import Paused
from feargen.experiment.phase_rating import ask_rating
from feargen.experiment.screen import Break, Choice, Fixation, OperatorPage
from feargen.experiment.station import Station
from feargen.experiment.trial import INTENT_LEAD_S, Trial
from feargen.records import PlannedTrial
from feargen.session_file import Session, TrialStatus

# The fixation cross before the first trial, and after any page or pause.
_LEAD_IN_S = 2.0
# The devices are asked this long before each trial's intent is written, and this often in a break.
_CHECK_LEAD_S = 0.25
_CHECK_EVERY_S = 5.0


class Procedure:
    """The level, then every trial and rating that an `earlier` run left, with their pages and breaks."""

    def __init__(self, station: Station, trials: Sequence[PlannedTrial], earlier: Session | None) -> None:
        self._station, self._earlier = station, earlier
        self._console, self._texts = station.console, station.protocol.texts
        begun = 0 if earlier is None else int((earlier.trials["status"] != TrialStatus.PENDING).sum())
        self._trials = deque(trials[begun:])
        self._opening = {trial.phase_number: trial.number for trial in reversed(trials)}
        self._phase_of = {trial.number: station.protocol.phase(trial.phase_number) for trial in trials}
        self._at_start = station.log.so_far()
        ratings = enumerate(self._at_start.ratings)
        self._ratings = deque((index, row) for index, row in ratings if math.isnan(row["rating"]))
        self._level_ma = math.nan
        # When the next trial is due, or None if a page, break or pause has interrupted the rhythm.
        self._onset_s: float | None = None
        self._rest_ends_s: float | None = None
        self._introduced = self._ratings_introduced = 0

    def run(self) -> None:
        self._prepare()
        if self._earlier is not None and self._trials and self._trials[0].break_before_s:
            # Time away counts as rest.
            rest_s = self._trials[0].break_before_s - self._station.log.gap_s
            self._rest_ends_s = self._console.clock.now() + rest_s
        while self._trials or self._ratings:
            try:
                if self._rating_is_next():
                    self._ask_next()
                else:
                    self._run_next()
            except Paused:
                if self._trials or self._ratings:
                    self._pause()

    def _prepare(self) -> None:
        """Welcome the participant, or ask one who has begun whether to go on, and set the level."""
        station, session = self._station, self._at_start
        has_begun = session.level_ma is not None or (session.trials["status"] != TrialStatus.PENDING).any()
        if not has_begun:
            self._console.tell("welcome", self._texts.welcome, self._texts.proceed)
        if station.uses_stimulator:
            self._find_level(session)
        # A level from another day is not tried first, so it needs the participant's consent.
        if has_begun or session.header.carried_level_ma is not None:
            station.ask_to_go_on()

    def _find_level(self, session: Session) -> None:
        station = self._station
        if session.header.carried_level_ma is not None:
            most_ma = session.level_ma or session.header.carried_level_ma
            self._accept(station.set_dial(most_ma, "This session keeps the participant's earlier level."))
            return
        if level_ma := valid_level_ma(session):
            self._accept(station.set_dial(level_ma, "This session resumes at its last level."))
        elif needs_calibrating(session):
            steps = session.calibration[session.calibration["run"] >= first_valid_run(session)]
            self._accept(Calibration(station, steps).run())

    def _accept(self, level_ma: float) -> None:
        self._level_ma = level_ma
        self._station.note("level", level_ma=level_ma)

    def _rating_is_next(self) -> bool:
        next_trial = self._trials[0].number if self._trials else math.inf
        return bool(self._ratings) and self._ratings[0][1]["after_trial"] < next_trial

    def _ask_next(self) -> None:
        index, planned = self._ratings[0]
        self._end_interval()
        if self._ratings_introduced != planned["after_trial"]:
            page = self._phase_of[planned["after_trial"]].rate_after_instructions
            self._console.tell("rate_after", page, self._texts.proceed)
            self._ratings_introduced = planned["after_trial"]
        ask_rating(self._station, index, planned)
        self._ratings.popleft()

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
        opens_phase = self._opening[planned.phase_number] == planned.number
        if opens_phase and (page := self._phase_of[planned.number].instructions):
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
        station.rig.sound.stop()
        station.note("pause")
        station.wait_for_devices()
        choices: tuple[Choice, ...] = (Choice("continue", "Go on"),)
        if not math.isnan(self._level_ma):
            choices += (Choice("lower", "Lower the level", key="l"),)
        text = "Paused. Nothing is sent or played until you and the participant go on."
        if self._console.ask(OperatorPage("paused", text, choices, aside=self._texts.paused)) == "lower":
            self._accept(station.set_dial(self._level_ma, "Lower the level."))
        station.ask_to_go_on()
        station.note("continue")
