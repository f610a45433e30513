"""The paragraph on scoring for a paper's Methods."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd

from feargen.analysis.physiology.settings import (
    ScoringSettings,
    SkinConductanceSettings,
    StartleSettings,
    load_settings,
)
from feargen.errors import FeargenError
from feargen.files import check_replaceable

RESULT = "score"
SETTINGS_USED_FILE = "settings-used.toml"


def scoring_methods(scores_csv: Path, participants: Collection[str] | None = None) -> str:
    """How the scores in this file were made, with counts for these participants."""
    settings = scores_csv.with_name(SETTINGS_USED_FILE)
    if not _are_as_written(scores_csv, settings):
        return (
            f"Scores were read from {scores_csv.name}, which `feargen score` did not write or which has "
            "changed since, so how they were made is not on record."
        )
    scores = pd.read_csv(scores_csv, dtype={"participant": str}, low_memory=False)
    if participants is not None:
        scores = scores[scores["participant"].isin(list(participants))]
    return methods_paragraph(scores, load_settings(settings))


def _are_as_written(scores_csv: Path, settings: Path) -> bool:
    try:
        check_replaceable(scores_csv.parent, [scores_csv.name, settings.name], RESULT)
    except FeargenError:
        return False
    return settings.exists()


def methods_paragraph(scores: pd.DataFrame, settings: ScoringSettings) -> str:
    sentences = ["Recordings were aligned with the sessions by their markers, allowing for clock drift."]
    if "startle_uv" in scores:
        magnitudes = scores["startle_uv"].fillna(scores["startle_iti_uv"])
        sentences += [*_startle(settings.startle), *_counts(scores, "startle", magnitudes, "probes")]
    if "scr_us" in scores:
        sentences += _skin_conductance(settings.skin_conductance)
        sentences += _counts(scores, "scr", scores["scr_us"], "trials")
    return " ".join(sentences)


def _startle(rules: StartleSettings) -> list[str]:
    hum = ", cleared of mains hum" if rules.remove_hum else ""
    delay = f" (taken as {rules.delay_ms:g} ms after its marker)" if rules.delay_ms else ""
    return [
        f"Startle EMG was band-pass filtered at {rules.band_hz[0]:g}–{rules.band_hz[1]:g} Hz (at most 0.45 "
        f"of the sampling rate){hum}, rectified and low-pass filtered at {rules.smoothing_hz:g} Hz, all "
        "without phase shift.",
        f"A blink had to start {rules.onset_ms[0]:g}–{rules.onset_ms[1]:g} ms after the probe{delay} and "
        f"rise at least {rules.threshold_sd:g} standard deviations of the noise and {rules.least_uv:g} µV.",
        f"Its size was the peak within {rules.latest_peak_ms:g} ms less the mean of the "
        f"{rules.baseline_ms:g} ms before the probe.",
        "Probes without a blink counted as 0 in magnitudes and were left out of amplitudes. T-scores were "
        "taken within each person, over all probes.",
    ]


def _skin_conductance(rules: SkinConductanceSettings) -> list[str]:
    corrected = ", and divided by each person's largest" if rules.range_correction else ""
    return [
        f"Skin conductance was low-pass filtered at {rules.smoothing_hz:g} Hz. The response was the largest "
        f"rise from trough to peak that started {rules.onset_s[0]:g}–{rules.onset_s[1]:g} s after stimulus "
        f"onset, followed for at most {rules.longest_rise_s:g} s. A rise under {rules.least_us:g} µS "
        "counted as 0.",
        f"Trials with a probe or shock from {rules.quiet_before_s:g} s before onset to the end of that "
        f"window were rejected. Magnitudes were transformed as log(1 + µS){corrected}.",
    ]


def _counts(scores: pd.DataFrame, measure: str, magnitudes: pd.Series, things: str) -> list[str]:
    reasons = scores[f"{measure}_rejected"].replace("", None).dropna()
    total = magnitudes.count() + len(reasons)
    if not total:
        return []
    people = scores["participant"][magnitudes.notna() | scores.index.isin(reasons.index)].nunique()
    listed = "; ".join(f"{reason}: {count}" for reason, count in reasons.value_counts().items())
    corrected = scores[f"{measure}_corrected"].replace("", None).count()
    return [
        f"Of {total:,} {things} from {people} {'person' if people == 1 else 'people'}, "
        f"{(magnitudes == 0).sum() / total:.1%} had no response and {len(reasons) / total:.1%} were rejected"
        + (f" ({listed})." if listed else "."),
        *([f"Corrections by hand applied to {corrected:,}."] if corrected else []),
    ]
