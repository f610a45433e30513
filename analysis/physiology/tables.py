"""scores.csv and quality.csv."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from feargen.analysis.physiology.alignment import Alignment
from feargen.analysis.physiology.events import shown_trials
from feargen.analysis.physiology.measures import PROBE_NOT_SENT, SCR, STARTLE, Measured
from feargen.analysis.physiology.responses import CLIPPED, NOT_RECORDED, response_table
from feargen.analysis.physiology.settings import ScoringSettings
from feargen.session_file import Session

MEASURE_NAMES = {STARTLE: "startle", SCR: "skin conductance"}
_NON_RESPONDER_SHARE = {STARTLE: 1 / 3, SCR: 0.05}
_MANY_REJECTED_SHARE = 1 / 3
_USUAL_ONSET_MS = (25, 80)
_USUAL_NOISE_UV = (0.05, 50)
_USUAL_LEVEL_US = (0.3, 100)
_LOOSE_ALIGNMENT_MS = 5


@dataclass
class ScoredSession:
    """A session with what its recordings gave: `fits` by file name, and `measured` by measure."""

    session: Session
    fits: dict[str, Alignment] = field(default_factory=dict)
    measured: dict[str, Measured] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, int]:
        return self.session.header.participant, self.session.header.session


def score_table(sessions: Sequence[ScoredSession], settings: ScoringSettings) -> pd.DataFrame:
    table = pd.concat([_rows(scored) for scored in sessions if scored.measured], ignore_index=True)
    scores = table[["participant", "session", "trial", "phase", "role", "stimulus", "probe"]].copy()
    if "startle_amplitude" in table:
        magnitude = table["startle_amplitude"]
        own = magnitude.groupby(table["participant"])
        t_score = 50 + 10 * (magnitude - own.transform("mean")) / own.transform("std").replace(0, np.nan)
        # A probe between stimuli says nothing about the trial's stimulus, so it has columns of its own.
        during = table["probe"] == "stimulus"
        scores = scores.assign(
            startle=t_score.where(during),
            startle_unit="T-score",
            startle_uv=magnitude.where(during),
            startle_amplitude_uv=magnitude.where(during & (magnitude > 0)),
            startle_iti=t_score.mask(during),
            startle_iti_uv=magnitude.mask(during),
            startle_onset_ms=table["startle_onset_s"] * 1000,
            startle_peak_ms=table["startle_peak_s"] * 1000,
        ).join(table[["startle_rejected", "startle_corrected"]].fillna(""))
    if "scr_amplitude" in table:
        magnitude = table["scr_amplitude"]
        logged, unit = np.log1p(magnitude), "log(1 + µS)"
        if settings.skin_conductance.range_correction:
            logged /= logged.groupby(table["participant"]).transform("max").replace(0, np.nan)
            unit = "share of the person's largest"
        scores = scores.assign(
            scr=logged, scr_unit=unit, scr_us=magnitude, scr_amplitude_us=magnitude.where(magnitude > 0)
        )
        scores = scores.join(table[["scr_onset_s", "scr_peak_s"]])
        scores = scores.join(table[["scr_rejected", "scr_corrected"]].fillna(""))
    return scores.round(5)


def _rows(scored: ScoredSession) -> pd.DataFrame:
    participant, session = scored.key
    rows = shown_trials(scored.session).assign(participant=participant, session=session)
    for measure, measured in scored.measured.items():
        responses = list(measured.responses.values())
        table = response_table(responses).assign(corrected=[response.corrected for response in responses])
        rows = rows.join(table.set_axis(list(measured.responses)).add_prefix(f"{measure}_"), on="trial")
    return rows


def quality_table(sessions: Sequence[ScoredSession]) -> pd.DataFrame:
    measures = [measure for measure in MEASURE_NAMES if any(measure in each.measured for each in sessions)]
    rows = pd.DataFrame([_quality(scored, measures) for scored in sessions]).round(2).convert_dtypes()
    return rows[[*rows.columns.drop("warnings"), "warnings"]]


def _quality(scored: ScoredSession, measures: list[str]) -> dict[str, object]:
    row: dict[str, object] = dict(zip(("participant", "session"), scored.key, strict=True))
    fits = list(scored.fits.values())
    if not fits:
        return row | {"warnings": "no recording"}
    error_ms = max(fit.error_ms for fit in fits)
    row |= {
        "recording": "; ".join(scored.fits),
        "markers_matched": sum(fit.matched for fit in fits),
        "markers_surplus": sum(fit.surplus for fit in fits),
        "drift_ppm": round(max(fits, key=lambda fit: fit.matched).drift_ppm),
        "alignment_error_ms": error_ms,
    }
    warnings = [f"markers scatter by {error_ms:.0f} ms"] if error_ms > _LOOSE_ALIGNMENT_MS else []
    if any(fit.breaks_s for fit in fits):
        warnings.append("the recording skips time")
    for measure in measures:
        if measure not in scored.measured:
            warnings.append(f"no {MEASURE_NAMES[measure]} channel")
            continue
        facts, problems = _measure_quality(measure, scored.measured[measure])
        row |= {f"{measure}_{name}": value for name, value in facts.items()}
        warnings += [f"{MEASURE_NAMES[measure]}: {problem}" for problem in problems]
    return row | {"warnings": "; ".join(warnings)}


def _measure_quality(measure: str, measured: Measured) -> tuple[dict[str, object], list[str]]:
    table = response_table(list(measured.responses.values()))
    table = table[table["rejected"] != PROBE_NOT_SENT]
    reasons = Counter(table["rejected"][table["rejected"] != ""])
    valid, responses = table["amplitude"].count(), (table["amplitude"] > 0).sum()
    is_non_responder = bool(responses < _NON_RESPONDER_SHARE[measure] * valid)
    listed = "; ".join(f"{reason}: {count}" for reason, count in reasons.most_common())
    facts = {
        **measured.facts,
        "trials": len(table),
        "responses": responses,
        "rejected": reasons.total(),
        "clipped": reasons[CLIPPED],
        "reasons": listed,
        "non_responder": is_non_responder,
    }
    checks = {
        "non-responder": is_non_responder,
        f"{reasons[NOT_RECORDED]} not recorded": reasons[NOT_RECORDED],
        f"{reasons[CLIPPED]} clipped": reasons[CLIPPED],
        f"many rejected ({listed})": reasons.total() - reasons[NOT_RECORDED]
        > _MANY_REJECTED_SHARE * len(table),
    }
    signal = pd.Series(measured.facts)
    if measure == STARTLE:
        onset_ms = table["onset_s"].median() * 1000
        checks |= {
            "mains hum above the noise": signal["hum_uv"] > signal["noise_uv"],
            "sampled under 1000 Hz": signal["rate_hz"] < 990,
            "unlikely noise level, so check unit and gain": _outside(signal["noise_uv"], _USUAL_NOISE_UV),
            f"blinks start at {onset_ms:.0f} ms, so check the probe's delay": not is_non_responder
            and _outside(onset_ms, _USUAL_ONSET_MS),
        }
    else:
        checks["unlikely level, so check unit and gain"] = _outside(signal["level_us"], _USUAL_LEVEL_US)
    return facts, [problem for problem, is_found in checks.items() if is_found]


def _outside(value: float, bounds: tuple[float, float]) -> bool:
    return value < bounds[0] or value > bounds[1]
