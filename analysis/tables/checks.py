"""Checks on what the trials mean. A file can be read without a fault, and still say something else.

Each stop names the cause, the people, the key that mends it and the key that says it is meant.
"""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from feargen.analysis.tables.mapping import ODDITIES, Mapping
from feargen.analysis.tables.rating_checks import narrow_ratings, reversed_ratings
from feargen.analysis.tables.schema import FILE, SAME_STIMULUS, learning_units
from feargen.errors import FeargenError, name_some, note
from feargen.records import (
    ACQUISITION,
    CS_MINUS,
    CS_PLUS,
    GENERALIZATION,
    HABITUATION,
    PRACTICE,
    REINFORCED_PHASES,
    TEST_STIMULUS,
)

# People's size estimates are about 0.7 of the truth, and a sample's can be half. Pixels are 2 to 5 a mm.
_ESTIMATES_OF_A_STUDY, _ESTIMATES_OF_A_PERSON = (0.3, 2.2), (1 / 7, 5)
_NEEDED = (
    *("participant", "session", "pair", "phase", "role", "physical", "perceived", "expectancy", "shock"),
    *("scale_min", "scale_max", "span", "period"),
)


def check_trials(trials: pd.DataFrame, mapping: Mapping, shocks_planned: bool) -> None:
    """`shocks_planned` is whether any session file among the input was to give one in acquisition."""
    rows = trials["role"].notna() & (trials["phase"] != PRACTICE)
    shown = trials.loc[rows, [column for column in _NEEDED if column in trials]]
    # Categories make the many comparisons and groupings below cheap.
    shown = shown.astype(dict.fromkeys(("participant", "phase", "role"), "category"))
    # feargen's own sessions have a fingerprint. An odd person there is real, and no slip in a table.
    shown["typed"] = trials["fingerprint"].isna() if "fingerprint" in trials else True
    checks: dict[str, Callable[[pd.DataFrame], str | None]] = {
        "split_phases": _split_phases,
        "units": lambda trials: _stimuli_in_mixed_units(trials) or _estimates_in_other_units(trials),
        "several_cs_plus": _several_cs_plus,
        "other_stimuli_shocked": _other_stimuli_shocked,
        "no_shocks": lambda trials: _no_shocks(trials, shocks_planned),
        "narrow_ratings": narrow_ratings,
        "reversed": reversed_ratings,
    }
    if FILE not in trials:  # A protocol cannot give these.
        del checks["split_phases"], checks["several_cs_plus"], checks["other_stimuli_shocked"]
        checks["units"] = _estimates_in_other_units
    for oddity, check in checks.items():
        _stop_unless_meant(oddity, check(shown) if len(shown) else None, mapping)


def check_means(means: pd.DataFrame, mapping: Mapping) -> None:
    """A table of means is checked as a test phase with one trial a row."""
    lowest, highest = mapping.scale or (np.nan, np.nan)
    trials = means[["participant"]].assign(
        phase=GENERALIZATION,
        role=np.where(means["d"] == 0, CS_PLUS, TEST_STIMULUS),
        physical=means["d"],
        expectancy=means["y"],
        scale_min=lowest,
        scale_max=highest,
    )
    _stop_unless_meant("narrow_ratings", narrow_ratings(trials), mapping)
    _stop_unless_meant("reversed", reversed_ratings(trials), mapping)


def _stop_unless_meant(oddity: str, problem: str | None, mapping: Mapping) -> None:
    if problem and oddity not in mapping.meant:
        raise FeargenError(
            f'{problem} If this is meant, put meant = ["{oddity}"] at the top of a mapping file (--mapping).'
        )
    if problem:
        note(f"As the mapping says is meant, {ODDITIES[oddity]}.")


def _split_phases(trials: pd.DataFrame) -> str | None:
    """An ID that is written in two ways makes one person of the acquisition, and another of the test."""
    person = trials["participant"]
    learners = set(person[trials["phase"] == ACQUISITION].unique())
    tested = set(person[~trials["phase"].isin([HABITUATION, ACQUISITION])].unique())
    early, late = sorted(learners - tested), sorted(tested - learners)
    # One person may drop out and another's file be lost, but then their IDs have different numbers.
    if min(len(early), len(late)) < max(1, len(learners | tested) / 4):
        shared = (set(map(_numbers_in, early)) & set(map(_numbers_in, late))) - {()}
        early, late = ([name for name in names if _numbers_in(name) in shared] for names in (early, late))
    if not early:
        return None
    return (
        f"Participant {name_some(early)} has acquisition and nothing after it, and participant "
        f"{name_some(late)} has no acquisition. If they are the same people, write each ID in one way."
    )


def _numbers_in(participant: str) -> tuple[str, ...]:
    return tuple(digits.lstrip("0") for digits in re.findall(r"\d+", participant))


def _stimuli_in_mixed_units(trials: pd.DataFrame) -> str | None:
    stimuli = trials.groupby("participant")["physical"].agg(["min", "max", "nunique"])
    width, span = (stimuli["max"] - stimuli["min"])[stimuli["nunique"] > 2], trials["span"].iloc[0]
    size = stimuli[["min", "max"]].abs().max(axis="columns")[width.index]
    if len(width) and (apart := (width > 2 * width.min()) & (size > 2 * size[width.idxmin()])).any():
        # Someone who stopped early saw fewer stimuli, but those were the others' too.
        large = trials["participant"].isin(apart.index[apart])
        if trials["physical"][~large].isin(trials["physical"][large]).mean() < 0.5:
            return (
                f"The stimuli of participant {name_some(apart.index[apart], 40)} reach "
                f"{size[apart].max():g}, and those of participant {name_some(apart.index[~apart], 5)} only "
                f"{size[~apart].max():g}. Convert `physical` to one unit for everyone."
            )
    if width.max() > 1.5 * span and not {"period", "pair"} & set(trials):
        return (
            f"The stimuli range over {width.max():g}, but their `span` is {span:g}. "
            "State it in the units of `physical`."
        )
    return None


def _estimates_in_other_units(trials: pd.DataFrame) -> str | None:
    rated = trials.dropna(subset="perceived")
    sizes = rated[["physical", "perceived"]].abs().groupby(rated["participant"]).mean()
    ratio = (sizes["perceived"] / sizes["physical"])[sizes["physical"] > 0]
    if ratio.empty:
        return None
    can_tell = trials["typed"].any() or len(ratio) > 3
    if can_tell and not _ESTIMATES_OF_A_STUDY[0] < ratio.median() < _ESTIMATES_OF_A_STUDY[1]:
        return (
            f"The estimates in `perceived` are {ratio.median():.2g} times the values in `physical` (about "
            f"{sizes['perceived'].median():.3g} against {sizes['physical'].median():.3g}), so the two "
            "seem to be in different units, such as mm and pixels. Put physical_factor or "
            "perceived_factor at the top of a mapping file to multiply one of them, or perceived = [] "
            "under [columns] to leave the estimates out."
        )
    far_above_others = ratio > max(_ESTIMATES_OF_A_STUDY[1], 3 * ratio.median())
    unlikely = far_above_others | ~ratio.between(*_ESTIMATES_OF_A_PERSON)
    if len(odd := ratio[unlikely & ratio.index.isin(_typed(trials))]):
        return (
            f"The estimates of participant {name_some(odd.index, 40)} are {odd.median():.2g} times the "
            f"values in `physical`, and most people's {ratio.median():.2g} times. Convert them to the same "
            "unit."
        )
    return _phase_in_other_units(rated[rated["typed"]])


def _phase_in_other_units(rated: pd.DataFrame) -> str | None:
    by_phase = rated[["physical", "perceived"]].abs().groupby(rated["phase"])
    sizes = by_phase.mean()[by_phase.size() >= 40]
    ratio = (sizes["perceived"] / sizes["physical"])[sizes["physical"] > 0]
    if ratio.empty or ratio.max() <= 2.5 * ratio.min():
        return None
    return (
        f"The estimates in {ratio.idxmax()} are {ratio.max():.2g} times the values in `physical`, and those "
        f"in {ratio.idxmin()} {ratio.min():.2g} times. Convert them to the same unit."
    )


def _several_cs_plus(trials: pd.DataFrame) -> str | None:
    values = trials[trials["role"] == CS_PLUS].groupby(learning_units(trials), dropna=False)["physical"]
    several = values.max() - values.min() > SAME_STIMULUS * trials["span"].iloc[0]
    if not several.any():
        return None
    example = name_some(f"{value:g}" for value in values.unique()[several].iloc[0])
    return (
        f"Participant {name_some(several.index[several].unique('participant'), 40)} has a CS+ at more than "
        f"one value of `physical` (such as {example}), so distances from the CS+ are unknown. If each person "
        'had several CS pairs, put pair = "..." under [columns] in a mapping file, with the column that '
        "tells them apart. Otherwise correct the role or value."
    )


def _other_stimuli_shocked(trials: pd.DataFrame) -> str | None:
    signalled = trials["phase"].isin(REINFORCED_PHASES)
    wrong = trials[signalled & (trials["shock"] == 1) & (trials["role"] != CS_PLUS)]
    if wrong.empty:
        return None
    what = "their CS-" if (wrong["role"] == CS_MINUS).any() else "a test stimulus"
    return (
        f"The roles contradict the shocks: participant {name_some(wrong['participant'].unique(), 40)} got "
        f"{len(wrong)} shock(s) on {what}. If the CS+ differs between people, put roles_from_shocks = true "
        'at the top of a mapping file, or give it by arm under [roles], as in "CS+" = { small = "S1", '
        'large = "S10" }. Otherwise check the role and shock columns.'
    )


def _typed(trials: pd.DataFrame) -> list[str]:
    return trials["participant"][trials["typed"]].unique().tolist()


def _no_shocks(trials: pd.DataFrame, planned: bool) -> str | None:
    cues = trials[(trials["phase"] == ACQUISITION) & (trials["role"] == CS_PLUS)].dropna(subset="shock")
    people = cues.groupby("participant")["shock"].agg(["sum", "size"])
    shocked = people[people["sum"] > 0]
    if shocked.empty:
        if len(cues) < 6 or not (planned or cues["typed"].any()):
            return None
        if planned:
            return (
                "Nobody got a shock on the CS+ in acquisition, although the protocol planned some, so there "
                "was nothing to learn from. `feargen study status` shows how the sessions went."
            )
        return (
            "Nobody got a shock on the CS+ in acquisition, so there was nothing to learn from. Check the "
            "shock column, and its labels under [shock] in a mapping file; shock = [] under [columns] leaves "
            "it out."
        )
    # Someone who stopped early may not have reached their first shock.
    chance = (1 - shocked["sum"].sum() / shocked["size"].sum()) ** people["size"]
    spared = people.index[(people["sum"] == 0) & (people["size"] >= 4) & (chance < 0.01)]
    if spared.empty:
        return None
    problem = (
        f"Participant {name_some(spared, 40)} got no shock on the CS+ in acquisition, unlike the others, "
        "and had nothing to learn from."
    )
    if spared.isin(_typed(trials)).any():
        return f"{problem} Correct their shocks, or leave them out."
    note(f"{problem} The study's rule min_shocks_sent leaves such people out.")
    return None
