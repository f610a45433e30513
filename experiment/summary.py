"""A session's quality in a few lines, for while the participant is still there."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from feargen.errors import name_some
from feargen.protocols import Protocol, parse_protocol
from feargen.ratings import is_constant
from feargen.records import rating_column
from feargen.session_file import Ending, Outcome, Session, TrialStatus, read_session

# Beyond these, the summary asks the operator to look into it.
_MISSED_SHARE = 0.1
_SHOCK_DELAY_MS = 5.0
_TIMING_ERROR_MS = 50.0
_WEAK_SHARE = 0.75  # Of the way from "felt nothing" to the calibration's target.


@dataclass(frozen=True)
class _Level:
    """An accepted level. `pain` is the last rating of it or, if it was never tried, of the next above."""

    level_ma: float
    pain: float
    was_tried: bool
    first_trial: int | None

    def __str__(self) -> str:
        rated = f"rated {self.pain:g}" if self.was_tried else "not rated"
        used = f"from trial {self.first_trial}" if self.first_trial else "in no trial"
        return f"{self.level_ma:g} mA (operator-entered, {rated}) {used}"


def summarize_session(session: Session | Path | str) -> str:
    """Describe how a session went: ratings missed, shocks and probes sent, timing and dropped frames."""
    session = session if isinstance(session, Session) else read_session(session)
    header, last = session.header, session.runs[-1]
    protocol = parse_protocol(header.protocol_text, str(session.path))
    level = "; then ".join(map(str, _levels(session))) or "calibration did not end"
    rows = {
        "Ending": last.ending + (f" ({last.detail})" if last.detail else ""),
        "Trials": trials_done(session),
        **({"Level": level} if protocol.uses_stimulator(header.session) else {}),
        **count_rows(session),
        **timing_rows(session),
    }
    if lost := _losses(session):
        rows["Devices lost"] = ", ".join(f"{device} ({times}×)" for device, times in lost.items())
    if gaps := [f"{run.gap_s:.0f} s" for run in session.runs[1:]]:
        rows["Resumed after"] = ", ".join(gaps)
    kind = " (simulated)" if header.simulated else " (mock hardware)" if session.mock_hardware else ""
    lines = [f"{header.label}{kind}: protocol {header.protocol_name}, arm {header.arm}, seed {header.seed}"]
    lines += [aligned(rows), *(f"Check: {concern}" for concern in _concerns(session, protocol))]
    lines.append(f"Saved in {session.path}")
    if not session.finished and not header.simulated:
        declined = session.ending == Ending.DECLINED
        when = "The participant chose to stop. Only if they ask to go on" if declined else "To continue it"
        lines.append(f"{when}, give the same command with --resume.")
    elif header.session < header.sessions and not header.simulated:
        lines.append(f"When they come back for session {header.session + 1}, give the same command.")
    return "\n".join(lines)


def trials_done(session: Session) -> str:
    statuses = session.trials["status"]
    cut_short = np.isin(statuses, [TrialStatus.ABORTED, TrialStatus.STARTED]).sum()
    text = f"{(statuses == TrialStatus.COMPLETED).sum()} of {len(statuses)} completed"
    return text + (f", {cut_short} cut short" if cut_short else "")


def count_rows(session: Session) -> dict[str, str]:
    """Ratings missed, and shocks and probes sent."""
    trials, pulses = session.trials, session.shock_pulses
    missed = {name: numbers for name, (numbers, _) in _missed(session).items()}
    ratings = ", ".join(f"{len(numbers)} of {name}" for name, numbers in missed.items())
    if latest := max((max(numbers, default=0) for numbers in missed.values()), default=0):
        ratings += f"; the last on trial {latest}"
    rows = {"Missed ratings": ratings} if ratings else {}
    if early := int(trials["early_clicks"].sum()):
        rows["Clicks too early"] = f"{early}, not taken as answers"
    if len(session.ratings):
        rows["Ratings after phases"] = (
            f"{np.isfinite(session.ratings['rating']).sum()} of {len(session.ratings)}"
        )
    if session.header.outcome == "sound":
        rows["Sounds"] = _outcomes(trials["shock_outcome"])
    if session.header.outcome == "shock":
        unknown = f", {pulses.unknown} unknown" if pulses.unknown else ""
        rows["Calibration shocks"] = _outcomes(session.calibration["shock_outcome"])
        rows["Shocks in trials"] = _outcomes(trials["shock_outcome"])
        rows["Shock pulses in all"] = f"{pulses.sent} sent{unknown}"
    return rows | {"Probes": _outcomes(trials["probe_outcome"])}


def timing_rows(session: Session) -> dict[str, str]:
    rows = {name: _spread(errors_ms) for name, errors_ms in _timing_errors_ms(session).items()}
    return rows | {"Dropped frames": str(session.trials["dropped_frames"].sum())}


def _timing_errors_ms(session: Session) -> dict[str, np.ndarray]:
    """How far from its due time each event of the completed trials came, in real milliseconds."""
    done = session.trials[session.trials["status"] == TrialStatus.COMPLETED]
    pairs = {
        "Onset error": ("onset_s", "planned_onset_s"),
        "Offset error": ("offset_s", "planned_offset_s"),
        f"{session.header.outcome.capitalize()} after flip": ("shock_time_s", "offset_s"),
        "Probe error": ("probe_time_s", "planned_probe_time_s"),
    }
    scale = 1000 / session.runs[-1].setup.speed
    errors = {name: np.abs(done[actual] - done[due]) * scale for name, (actual, due) in pairs.items()}
    # Format 1 holds a sound probe's plan in place of its time, and that is no measurement.
    errors["Probe error"][errors["Probe error"] == 0] = np.nan
    return {name: values[~np.isnan(values)] for name, values in errors.items() if not np.isnan(values).all()}


def aligned(rows: dict[str, str]) -> str:
    return "\n".join(f"  {name:<20}  {text}" for name, text in rows.items())


def _spread(errors_ms: np.ndarray) -> str:
    return f"median {np.median(errors_ms):.2f} ms, worst {errors_ms.max():.2f} ms"


def _missed(session: Session) -> dict[str, tuple[list[int], int]]:
    """For each scale, the completed trials that lack its rating, and how many asked for it."""
    trials, missed = session.trials, {}
    for scale, asked in session.asked.items():
        done = trials[asked & (trials["status"] == TrialStatus.COMPLETED)]
        missed[scale] = (done["number"][np.isnan(done[rating_column(scale)])].tolist(), len(done))
    return missed


def _levels(session: Session) -> list[_Level]:
    """Each level that was accepted, in order."""
    accepted = session.events[session.events["kind"] == "level"]
    changes = accepted[np.diff(accepted["level_ma"], prepend=math.nan) != 0]
    ends_s = [*changes["time_s"][1:], math.inf]
    steps, trials = session.calibration, session.trials
    levels = []
    for change, end_s in zip(changes, ends_s, strict=False):
        level_ma = float(change["level_ma"])
        rated = steps[
            (steps["run"] <= change["run"]) & (steps["level_ma"] >= level_ma) & ~np.isnan(steps["pain"])
        ]
        nearest = rated[rated["level_ma"] == rated["level_ma"].min(initial=math.inf)]
        pain = float(nearest["pain"][-1]) if len(nearest) else math.nan
        # A trial in which the program died has no times.
        in_time = ~((trials["onset_s"] < change["time_s"]) | (trials["onset_s"] > end_s))
        numbers = trials["number"][(trials["level_ma"] == level_ma) & in_time].tolist()
        levels.append(_Level(level_ma, pain, level_ma in nearest["level_ma"], min(numbers, default=None)))
    return levels


def _outcomes(outcomes: np.ndarray) -> str:
    text = f"{(outcomes == Outcome.SENT).sum()} of {(outcomes != Outcome.NONE).sum()} sent"
    others = {kind: (outcomes == kind).sum() for kind in (Outcome.NOT_SENT, Outcome.UNKNOWN)}
    return text + "".join(f", {count} {kind}" for kind, count in others.items() if count)


def _concerns(session: Session, protocol: Protocol) -> Iterator[str]:
    trials = session.trials
    done = trials[trials["status"] == TrialStatus.COMPLETED]
    for level in _levels(session):
        least, target = protocol.pain_scale.minimum, protocol.calibration.target_rating
        if level.pain < least + _WEAK_SHARE * (target - least):
            yield f"the level is weak: {level}, for a target of {target}. It may be too mild to learn from."
    pulses = trials["pulses_sent"]
    if protocol.outcome == "shock" and (part := (pulses > 0) & (pulses < protocol.shock.pulses)).any():
        numbers = name_some(trials["number"][part])
        yield f"only some of the shock's pulses are known to have gone out in trial {numbers}."
    lost = _losses(session)
    if "sound" in lost:
        yield "the sound device was lost. Only what is marked as sent is known to have played."
    if "recorder" in lost:
        yield "the recorder was lost, so its file lacks some markers."
    if any(len(missed) > _MISSED_SHARE * count for missed, count in _missed(session).values()):
        yield "over a tenth of the ratings were missed. Ask the participant why."
    expectancy = done["expectancy"][~np.isnan(done["expectancy"])]
    if len(expectancy) >= 10 and is_constant(expectancy):
        yield "every expectancy rating was the same. Ask whether the scale was understood."
    if Outcome.NOT_SENT in done["shock_outcome"] or Outcome.UNKNOWN in trials["shock_outcome"]:
        yield (
            f"a planned {protocol.outcome} was not sent, or may not have been. "
            "Compare with the recorder's markers."
        )
    worst_ms = {name: values.max() for name, values in _timing_errors_ms(session).items()}
    shock_was_late = worst_ms.get("Shock after flip", 0) > _SHOCK_DELAY_MS
    if shock_was_late or max(worst_ms.values(), default=0) > _TIMING_ERROR_MS:
        yield "events came late. Close other programs, then try: feargen rig timing FILE"


def _losses(session: Session) -> Counter[str]:
    """How often each device was lost."""
    return Counter(session.events["detail"][session.events["kind"] == "lost"].tolist())
