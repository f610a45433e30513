"""Which trials make up the test, in a study that shows test stimuli at several points of learning."""

import pandas as pd

from feargen.errors import note
from feargen.records import (
    ACQUISITION,
    EXTINCTION,
    GENERALIZATION,
    REACQUISITION,
    RECALL,
    REINSTATEMENT,
    TEST_STIMULUS,
)

UNREINFORCED = (EXTINCTION, RECALL, REINSTATEMENT)
_LEARNING = {each: each for each in (ACQUISITION, *UNREINFORCED)} | {REACQUISITION: ACQUISITION}
# With more alternations than this, `phase` labels kinds of trial within one test.
MOST_ROUNDS = 6


def occasion_of(trials: pd.DataFrame, rated: pd.Series, every_phase: bool) -> pd.Series:
    """For each trial of the test, the name of its phase; for any other trial, NaN.

    The test is the generalization phase once learning has begun. With `every_phase`, or without such trials,
    it is each phase that has test stimuli. A phase that recurs is named by what came before it.
    """
    if _has_one_plain_test(trials):
        return trials["phase"].where(trials["phase"] == GENERALIZATION)
    phase, before = trials["phase"], _learning_before(trials)
    keys = pd.DataFrame({"phase": phase, "before": before, "session": trials.get("session", 1)})
    keys["round"] = _rounds(keys, trials["participant"])
    stage = keys.groupby(list(keys), sort=False).ngroup()
    stages = keys.drop_duplicates(ignore_index=True)
    has_test_stimuli = ((trials["role"] == TEST_STIMULUS) & rated).groupby(stage).any()
    is_test = stages["phase"] == GENERALIZATION
    stages = stages[is_test | (has_test_stimuli & stages["phase"].isin(_LEARNING))]
    recurs = stages.groupby("phase")["before"].transform("nunique") > 1
    when = (" after " + stages["before"]).mask(stages["before"] == "", " before learning")
    names = stages["phase"] + when.where(recurs, "")
    names += (", round " + stages["round"].astype(str)).where(stages["round"] > 1, "")

    # A baseline is told by the people who also have a later test: others may just lack their first trials.
    people = trials.loc[phase == GENERALIZATION, "participant"]
    is_baseline = (before[people.index] == "").groupby(people)
    has_baseline = (is_baseline.any() & ~is_baseline.all()).any()
    usual = is_test[stages.index] & ~((stages["before"] == "") & has_baseline)
    if usual.any() and not every_phase:
        if others := [name for name in names[~usual].unique() if name not in set(names[usual])]:
            note(f"The gradients leave out {' and '.join(others)}. --within phase adds them.")
        names = names[usual]
    elif len(names) and not usual.any():
        note(f"With no test phase, the gradients are those of {' and '.join(names.unique())}.")
    return stage.map(_by_session_if_uncrossed(names, stages["session"][names.index]))


def _has_one_plain_test(trials: pd.DataFrame) -> bool:
    """As in most studies: all learning is acquisition, and all test stimuli come after it."""
    phase, is_test = trials["phase"], trials["phase"] == GENERALIZATION
    learns_later = is_test.groupby(trials["participant"], sort=False).cummax() & (phase == ACQUISITION)
    tests_elsewhere = (trials["role"] == TEST_STIMULUS) & phase.isin([ACQUISITION, REACQUISITION])
    return not (learns_later | tests_elsewhere | phase.isin(UNREINFORCED)).any()


def _rounds(keys: pd.DataFrame, participant: pd.Series) -> pd.Series:
    """Number the tests that would share a name, though more than reacquisition came between them."""
    learned = keys["phase"].isin([ACQUISITION, *UNREINFORCED]).cumsum()
    alike = learned.where(keys["phase"] == GENERALIZATION).groupby(
        [participant, keys["session"], keys["before"]]
    )
    rounds = alike.rank(method="dense").fillna(1).astype(int)
    if rounds.max() <= MOST_ROUNDS:
        return rounds
    note("Test trials alternate with trials of another phase throughout, so they count as one test.")
    return rounds.clip(upper=1)


def _by_session_if_uncrossed(names: pd.Series, session: pd.Series) -> pd.Series:
    """Phase and session can both be factors only if every session has every phase."""
    if len(set(zip(names, session, strict=True))) == names.nunique() * session.nunique():
        return names
    return names.mask(names.duplicated(keep=False), names + ", session " + session.astype(str))


def _learning_before(trials: pd.DataFrame) -> pd.Series:
    """The last phase of learning before each trial's own phase, or "". A retest starts without one."""
    person = trials.groupby("participant", sort=False).ngroup()
    starts = person.diff() != 0
    if "learning_continues" in trials:
        starts |= (trials["session"].diff() != 0) & ~trials["learning_continues"].astype(bool)
    own = trials["phase"].map(_LEARNING)
    latest = own.mask(starts & own.isna(), "").ffill()
    previous = latest.shift().mask(starts, "").where(starts | (latest != latest.shift())).ffill()
    return latest.where(own.isna(), previous)
