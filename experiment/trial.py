"""The timeline of one trial."""

import math
from contextlib import suppress
from typing import Any, Literal

from feargen.experiment.screen import Circle, Fixation, Input, Rated, View
from feargen.experiment.station import Station, outcome
from feargen.hardware.lines import OVERDUE_S, Delivery
from feargen.records import CS_MINUS, CS_PLUS, PlannedTrial
from feargen.session_file import Outcome, TrialStatus

# Time for the intent to reach the disk before the circle is due.
INTENT_LEAD_S = 0.25
# Nobody reads a scale and aims at it this fast: such a click was meant for the scale before.
_TOO_EARLY_S = 0.25


class Trial:
    """One planned trial, run once. The disk is written only before its circle and after it."""

    def __init__(self, station: Station, planned: PlannedTrial) -> None:
        self.shown = False
        self._station, self._planned = station, planned
        self._console, self._timing = station.console, station.protocol.timing
        self._ran_through = False
        self._dropped_before = 0
        self._row: dict[str, Any] = {}
        self._ratings: list[Rated] = []
        self._shock, self._probe = Delivery(), Delivery()

    def run(self, onset_s: float) -> float:
        """Run from the fixation cross to the trial's last event, and return when the next circle is due.

        Times count from when the circle was due, not from when it came, so that errors do not add up.
        """
        planned, timing = self._planned, self._timing
        self._console.wait_until(onset_s - INTENT_LEAD_S)
        try:
            # If the process dies from here on, the file says that the shock and probe may have been sent.
            self._record_status(TrialStatus.STARTED, Outcome.UNKNOWN)
            onset_s = self._begin(onset_s)
            self._rate_and_shock(onset_s)
            self._ran_through = True
        finally:
            self._remove_circle()
            self._record()
            self._station.show_progress()
        if self._probe_follows:
            try:
                self._send_probe()
            finally:
                self._station.log.record_trial(planned.number, **self._probe_record())
                self._station.show_progress()
        return onset_s + timing.circle_s + planned.interval_s

    @property
    def _probe_follows(self) -> bool:
        return self._planned.probe_s is not None and self._planned.probe_s >= self._timing.circle_s

    def _begin(self, onset_s: float) -> float:
        planned, timing, rig = self._planned, self._timing, self._station.rig
        self._console.wait_until(onset_s - self._console.screen.lead_s)
        self._dropped_before = self._console.screen.dropped_frames
        # Set before the flip: if showing fails, the circle may still have been seen.
        self.shown = True
        flip_s = self._console.screen.show(self._circle("size"))
        self._row |= {"planned_onset_s": onset_s, "onset_s": flip_s}
        if flip_s - onset_s > OVERDUE_S * self._console.clock.speed:
            # After a stall the circle still gets its full time, and the session goes on from here.
            onset_s = flip_s
        self._row["planned_expectancy_onset_s"] = onset_s + timing.size_rating_s
        self._row["planned_offset_s"] = onset_s + timing.circle_s
        if planned.probe_s is not None:
            self._row["planned_probe_time_s"] = onset_s + planned.probe_s
        markers = rig.settings.markers
        by_role = {CS_PLUS: markers.cs_plus, CS_MINUS: markers.cs_minus}.get(
            planned.role, markers.test_stimulus
        )
        text = f"circle_on,{planned.number},{planned.role},{planned.stimulus}"
        rig.mark(markers.stimuli.get(planned.stimulus, by_role), text, flip_s)
        return onset_s

    def _rate_and_shock(self, onset_s: float) -> None:
        planned, timing, rig = self._planned, self._timing, self._station.rig
        probe_s = math.inf if planned.probe_s is None else planned.probe_s
        if probe_s < timing.size_rating_s:
            self._send_probe()
        self._flip("expectancy_onset_s", self._circle("expectancy"))
        if timing.size_rating_s <= probe_s < timing.circle_s:
            self._send_probe()
        flip_s = self._flip("offset_s", Fixation())
        self._row["status"] = TrialStatus.COMPLETED
        # A stop pressed during that last frame still cancels the shock.
        self._wait_until(-math.inf)
        if planned.shock:
            self._station.shock(self._shock, onset_s + timing.circle_s, self._wait_until)
        marked_by_shock = self._shock.pulses and rig.settings.markers.shock
        rig.mark(0 if marked_by_shock else rig.settings.markers.circle_off, "circle_off", flip_s)

    def _remove_circle(self) -> None:
        if self.shown and "offset_s" not in self._row:
            # A failing screen may be why the trial ends, and its record must still be written.
            with suppress(Exception):
                self._row["offset_s"] = self._console.screen.show(Fixation())

    def _circle(self, asks: Literal["size", "expectancy"]) -> Circle:
        planned = self._planned
        return Circle(
            planned.diameter_mm, self._station.scales[asks], planned.number, asks, self._too_early_s(asks)
        )

    def _too_early_s(self, asks: str) -> float:
        return min(_TOO_EARLY_S, getattr(self._timing, f"{asks}_rating_s") / 4)

    def _flip(self, column: str, view: View) -> float:
        self._wait_until(self._row[f"planned_{column}"] - self._console.screen.lead_s)
        flip_s = self._row[column] = self._console.screen.show(view)
        return flip_s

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
        begun = status != TrialStatus.PENDING
        station.log.record_trial(
            planned.number,
            status=status,
            run=station.log.run if begun else 0,
            level_ma=station.rig.stimulator.level_ma if begun else math.nan,
            shock_outcome=events if planned.shock else Outcome.NONE,
            pulses_unknown=station.protocol.shock.pulses if begun and planned.shock else 0,
            probe_outcome=Outcome.NONE if planned.probe_s is None else events,
        )

    def _record(self) -> None:
        planned, row, screen = self._planned, self._row, self._console.screen
        if not self.shown:
            self._record_status(TrialStatus.PENDING, Outcome.PENDING)
            return
        row.setdefault("status", TrialStatus.ABORTED)
        row["dropped_frames"] = screen.dropped_frames - self._dropped_before
        row["early_clicks"] = 0
        self._keep_rating("size", "perceived", "onset_s", "expectancy_onset_s")
        self._keep_rating("expectancy", "expectancy", "expectancy_onset_s", "offset_s")
        if planned.shock:
            row |= self._station.shock_record(self._shock)
        # A probe still to come stays unknown, unless this is the way out of the trial.
        if planned.probe_s is not None and not (self._probe_follows and self._ran_through):
            row |= self._probe_record()
        self._station.log.record_trial(planned.number, **row)

    def _probe_record(self) -> dict[str, Any]:
        return {"probe_outcome": outcome(self._probe), "probe_time_s": self._probe.time_s}

    def _keep_rating(self, asks: str, column: str, opened: str, closed: str) -> None:
        """The last click while a scale was shown is the answer, unless it came too early."""
        start_s, end_s = self._row.get(opened, math.inf), self._row.get(closed, math.inf)
        for rating in self._ratings:
            if not start_s <= rating.time_s < end_s:
                continue
            if rating.time_s < start_s + self._too_early_s(asks):
                self._row["early_clicks"] += 1
            else:
                self._row |= {column: rating.value, f"{column}_rt_s": rating.time_s - start_s}
