"""The timeline of one trial."""

import math
from contextlib import suppress
from typing import Any

from feargen.experiment.screen import Fixation, Input, Rated, Showing
from feargen.experiment.station import Station, outcome
from feargen.hardware.lines import OVERDUE_S, Delivery
from feargen.records import CS_MINUS, CS_PLUS, PlannedTrial, rating_column
from feargen.session_file import Outcome, TrialStatus

# Time for the intent to reach the disk before the stimulus is due.
INTENT_LEAD_S = 0.25
# Nobody reads a scale and aims at it this fast: such a click was meant for the scale before.
TOO_EARLY_S = 0.25


class Trial:
    """One planned trial, run once. The disk is written only before its stimulus and after it.

    A trial without a stimulus takes the same time, while the cross stays.
    """

    def __init__(self, station: Station, planned: PlannedTrial) -> None:
        self.shown = False
        self._station, self._planned = station, planned
        self._console, self._stimulus_s = station.console, station.protocol.timing.stimulus_s
        self._ran_through = False
        self._dropped_before = 0
        self._row: dict[str, Any] = {}
        self._flips: list[tuple[float, Showing]] = []
        self._ratings: list[Rated] = []
        self._shock, self._probe = Delivery(), Delivery()

    def run(self, onset_s: float) -> float:
        """Run from the fixation cross to the trial's last event, and return when the next trial is due.

        Times count from when the stimulus was due, not from when it came, so that errors do not add up.
        """
        planned, views = self._planned, self._views()
        self._console.wait_until(onset_s - INTENT_LEAD_S)
        try:
            # If the process dies from here on, the file says that the shock and probe may have been sent.
            self._record_status(TrialStatus.STARTED, Outcome.UNKNOWN)
            onset_s = self._begin(onset_s, views.pop(0))
            self._show_scales(onset_s, views)
            self._end()
            self._ran_through = True
        finally:
            self._remove_stimulus()
            self._record()
            self._station.show_progress()
        if self._probe_follows:
            try:
                self._send_probe()
            finally:
                self._station.log.record_trial(planned.number, **self._probe_record())
                self._station.show_progress()
        return onset_s + self._stimulus_s + planned.interval_s

    @property
    def _probe_follows(self) -> bool:
        return self._planned.probe_s is not None and self._planned.probe_s >= self._stimulus_s

    def _views(self) -> dict[float, Showing]:
        """What the screen shows, by the time from onset at which that begins."""
        planned, station = self._planned, self._station
        bare = Showing(planned.stimulus, None, planned.number, "")
        views = {0.0: bare}
        for name in planned.ratings:
            start_s, end_s = station.protocol.rating_windows[name]
            too_early_s = min(TOO_EARLY_S, (end_s - start_s) / 4)
            views[start_s] = Showing(
                planned.stimulus, station.scales[name], planned.number, name, too_early_s
            )
            if end_s < self._stimulus_s:
                views[end_s] = bare
        return views

    def _begin(self, onset_s: float, view: Showing) -> float:
        planned, rig = self._planned, self._station.rig
        self._console.wait_until(onset_s - self._console.screen.lead_s)
        self._dropped_before = self._console.screen.dropped_frames
        # Set before the flip: if showing fails, the stimulus may still have been seen.
        self.shown = True
        flip_s = self._show(view, onset_s)
        self._row |= {"planned_onset_s": onset_s, "onset_s": flip_s}
        if flip_s - onset_s > OVERDUE_S * self._console.clock.speed:
            # After a stall the stimulus still gets its full time, and the session goes on from here.
            onset_s = flip_s
        self._row["planned_offset_s"] = onset_s + self._stimulus_s
        if planned.probe_s is not None:
            self._row["planned_probe_time_s"] = onset_s + planned.probe_s
        if planned.stimulus:
            markers = rig.settings.markers
            by_role = {CS_PLUS: markers.cs_plus, CS_MINUS: markers.cs_minus}
            code = markers.stimuli.get(planned.stimulus, by_role.get(planned.role, markers.test_stimulus))
            rig.mark(code, f"circle_on,{planned.number},{planned.role},{planned.stimulus}", flip_s)
        return onset_s

    def _show_scales(self, onset_s: float, views: dict[float, Showing]) -> None:
        """The changes of the screen after onset, and a probe in its turn among them."""
        steps: list[tuple[float, Showing | None]] = list(views.items())
        if self._planned.probe_s is not None and not self._probe_follows:
            steps.append((self._planned.probe_s, None))
        for after_s, view in sorted(steps, key=lambda step: step[0]):
            if view is None:
                self._send_probe()
            else:
                self._wait_until(onset_s + after_s - self._console.screen.lead_s)
                self._show(view, onset_s + after_s)

    def _show(self, view: Showing, due_s: float) -> float:
        flip_s = self._console.screen.show(view)
        self._flips.append((flip_s, view))
        if view.asks:
            column = rating_column(view.asks)
            self._row |= {f"planned_{column}_onset_s": due_s, f"{column}_onset_s": flip_s}
        return flip_s

    def _end(self) -> None:
        planned, station, due_s = self._planned, self._station, self._row["planned_offset_s"]
        if planned.shock and station.protocol.outcome == "sound":
            # A sound card needs its sound ahead of time, so the stimulus goes while the sound waits.
            station.sound(self._shock, due_s, self._wait_through_offset)
        self._flip_to_cross()
        # A stop pressed during that last frame still cancels the shock.
        self._wait_until(-math.inf)
        if planned.shock and station.protocol.outcome == "shock":
            station.shock(self._shock, due_s, self._wait_until)
        if planned.stimulus:
            markers = station.rig.settings.markers
            marked_by_shock = self._shock.pulses and markers.shock
            station.rig.mark(
                0 if marked_by_shock else markers.circle_off, "circle_off", self._row["offset_s"]
            )

    def _wait_through_offset(self, time_s: float) -> None:
        if time_s >= self._row["planned_offset_s"]:
            self._flip_to_cross()
        self._wait_until(time_s)

    def _flip_to_cross(self) -> None:
        if "offset_s" not in self._row:
            self._wait_until(self._row["planned_offset_s"] - self._console.screen.lead_s)
            self._row["offset_s"] = self._console.screen.show(Fixation())
            self._row["status"] = TrialStatus.COMPLETED

    def _remove_stimulus(self) -> None:
        if self.shown and "offset_s" not in self._row:
            # A failing screen may be why the trial ends, and its record must still be written.
            with suppress(Exception):
                self._row["offset_s"] = self._console.screen.show(Fixation())

    def _send_probe(self) -> None:
        rig = self._station.rig
        rig.startle.play(self._probe, self._row["planned_probe_time_s"], self._wait_until)
        if self._probe.pulses:
            rig.announce("probe", self._probe.time_s)

    def _wait_until(self, time_s: float) -> None:
        self._console.wait_until(time_s, self._hear)

    def _hear(self, event: Input) -> None:
        if isinstance(event, Rated):
            self._ratings.append(event)

    def _record_status(self, status: TrialStatus, events: Outcome) -> None:
        station, planned = self._station, self._planned
        begun, level_ma = status != TrialStatus.PENDING, station.rig.stimulator.level_ma
        station.log.record_trial(
            planned.number,
            status=status,
            run=station.log.run if begun else 0,
            level_ma=level_ma if begun and level_ma is not None else math.nan,
            shock_outcome=events if planned.shock else Outcome.NONE,
            pulses_unknown=station.pulses_in_a_shock if begun and planned.shock else 0,
            probe_outcome=Outcome.NONE if planned.probe_s is None else events,
        )

    def _record(self) -> None:
        planned, row, screen = self._planned, self._row, self._console.screen
        if not self.shown:
            self._record_status(TrialStatus.PENDING, Outcome.PENDING)
            return
        row.setdefault("status", TrialStatus.ABORTED)
        row["dropped_frames"] = screen.dropped_frames - self._dropped_before
        self._keep_ratings()
        if planned.shock:
            row |= self._station.shock_record(self._shock)
        # A probe still to come stays unknown, unless this is the way out of the trial.
        if planned.probe_s is not None and not (self._probe_follows and self._ran_through):
            row |= self._probe_record()
        self._station.log.record_trial(planned.number, **row)

    def _probe_record(self) -> dict[str, Any]:
        return {"probe_outcome": outcome(self._probe), "probe_time_s": self._probe.time_s}

    def _keep_ratings(self) -> None:
        """The last answer while a scale was shown counts, unless it came too early."""
        self._row["early_clicks"] = 0
        ends_s = [*(flip_s for flip_s, _ in self._flips[1:]), self._row.get("offset_s", math.inf)]
        for (start_s, view), end_s in zip(self._flips, ends_s, strict=False):
            column = rating_column(view.asks)
            for rating in self._ratings:
                if not (view.asks and start_s <= rating.time_s < end_s):
                    continue
                if rating.time_s < start_s + view.too_early_s:
                    self._row["early_clicks"] += 1
                else:
                    self._row |= {column: rating.value, f"{column}_rt_s": rating.time_s - start_s}
