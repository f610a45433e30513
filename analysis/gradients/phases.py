"""The CSs over time outside the test: acquisition, extinction, and the return of fear."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from feargen.analysis.gradients.cells import MINUS, PLUS, RETURN_OF_FEAR, Analysis, varying, with_values
from feargen.analysis.gradients.occasions import UNREINFORCED
from feargen.analysis.gradients.within import as_levels, check_size
from feargen.errors import TooLittleDataError, if_supported, note
from feargen.records import (
    CS_MINUS,
    CS_PLUS,
    EXTINCTION,
    GENERALIZATION,
    HABITUATION,
    PRACTICE,
    REACQUISITION,
    RECALL,
    REINSTATEMENT,
)

# Presentations are pooled in blocks until this share of people has a rating in every block.
COMPLETE_SHARE = 0.9


def phase_analyses(trials: pd.DataFrame, factors: Sequence[str], test: list[Analysis]) -> list[Analysis]:
    """The phases in order of time, with any `test` in its place, and then each return of fear."""
    rows = trials.assign(stage=_stages(trials, by_session="session" not in factors))
    if "session" in factors:
        rows["session"] = as_levels(rows["session"])
    stimulus = pd.Index([CS_PLUS, CS_MINUS]).get_indexer(rows["role"])
    rows["stimulus"] = pd.Categorical.from_codes(stimulus, [PLUS, MINUS])
    rows = rows[(stimulus >= 0) & ~rows["phase"].isin([PRACTICE, REACQUISITION])]
    time = "presentation" if "time" in factors else "time"
    if _is_once_a_phase(rated := with_values(rows)):
        own = varying(rated.assign(participant=rated.groupby(["participant", "stage"]).ngroup()), factors)
        over_phases = with_values(rated.assign(**{time: rated["stage"]}), own)
        return [Analysis("all phases", over_phases, own, None, time, "Phase"), *test]
    analyses: list[Analysis] = []
    stages = {}
    for name, stage in rows.groupby("stage"):
        if stage["phase"].iloc[0] == GENERALIZATION:
            analyses, test = analyses + test, []
        elif stage["y"].notna().any():
            stages[str(name)] = stage
            analyses.append(_over_time(str(name), stage, factors, time))
    return [*analyses, *test, *_returns(stages, factors, time)]


def _is_once_a_phase(rated: pd.DataFrame) -> bool:
    """Ratings after a phase have no course within it."""
    cell = rated.filter(["participant", "session", "stage", "stimulus", "pair"])
    return rated["stage"].nunique() > 1 and not cell.duplicated().any()


def _stages(trials: pd.DataFrame, by_session: bool) -> pd.Categorical:
    """The phases, told apart by session and by whether unsignalled shocks came before, in order of time."""
    phase, session = trials["phase"], trials["session"]
    sitting = trials.groupby(["participant", "session"]).ngroup()
    reinstated = (phase == REINSTATEMENT).groupby(sitting).cummax() & phase.isin([EXTINCTION, RECALL])
    keys = pd.DataFrame({"phase": phase, "reinstated": reinstated, "session": session})
    by_stage = keys.assign(start=sitting.groupby(sitting).cumcount()).groupby(list(keys), as_index=False)
    starts = by_stage.min()
    names = starts["phase"] + np.where(starts["reinstated"], " after reinstatement", "")
    if by_session:
        names = names.mask(names.duplicated(keep=False), names + ", session " + starts["session"].astype(str))
    order = names[starts.sort_values(["session", "start"]).index].unique()
    return pd.Categorical(names, order).take(by_stage.ngroup())


def _over_time(name: str, rows: pd.DataFrame, factors: Sequence[str], time: str) -> Analysis:
    """Time is the presentation of each CS, or the shortest blocks of them that nearly everyone has rated."""
    own = varying(rows, factors)
    check_size(rows, own)
    rows = rows.dropna(subset=list(own))
    cell = ["stimulus", *own]
    # Each pair's CS has presentations of its own, also where the pairs are averaged.
    by_cs = rows.groupby([name for name in rows if name in ("participant", "pair", *cell)], dropna=False)
    presentation, counts = by_cs.cumcount(), by_cs["y"].transform("size")
    usual = counts.groupby([rows[each] for each in cell]).transform("median").astype(int)
    shown = int(usual.min())
    rated = with_values(rows.assign(presentation_index=presentation, usual_count=usual))
    for blocks in (count for count in range(shown, 0, -1) if shown % count == 0 or count <= 3):
        block = np.minimum(rated["presentation_index"] * blocks // rated["usual_count"], blocks - 1)
        unit, labels = _time_labels(shown, blocks, equal=usual.max() == shown)
        timed = rated.assign(**{time: pd.Categorical.from_codes(block, labels)})
        analysis = Analysis(name, timed, own, None, time, unit)
        if analysis.cells().is_complete.mean() >= COMPLETE_SHARE:
            break
    return analysis


def _time_labels(shown: int, blocks: int, equal: bool) -> tuple[str, list[str]]:
    if not equal or shown % blocks:
        return "Part of the phase", [f"part {block + 1}" for block in range(blocks)]
    if shown == blocks:
        return "Presentation", [f"trial {block + 1}" for block in range(blocks)]
    size = shown // blocks
    return "Presentations", [f"trials {start + 1}–{start + size}" for start in range(0, shown, size)]


def _returns(stages: dict[str, pd.DataFrame], factors: Sequence[str], time: str) -> Iterator[Analysis]:
    """The end of one unreinforced phase against the start of the next."""
    phase = {name: rows["phase"].iloc[0] for name, rows in stages.items()}
    for first, second in pairwise(name for name in stages if phase[name] != HABITUATION):
        if phase[first] not in UNREINFORCED or phase[second] not in UNREINFORCED:
            continue
        name = f"{RETURN_OF_FEAR}: {first} to {second}"
        with if_supported(f"The {name}"):
            both = _same_pairs(stages[first], stages[second], name)
            before, after = (_over_time(name, rows, factors, time) for rows in both)
            ends = [
                each.rows[each.rows[time] == each.rows[time].cat.categories[at]]
                for each, at in ((before, -1), (after, 0))
            ]
            rows = pd.concat(ends)
            when = np.repeat([0, 1], [len(each) for each in ends])
            rows[time] = pd.Categorical.from_codes(when, [f"end of {first}", f"start of {second}"])
            shared = tuple(
                each
                for each in before.factors
                if each in after.factors and before.rows[each].dtype == after.rows[each].dtype
            )
            # The two phases may have other people, and pandas then joins their categories as plain text.
            rows = rows.astype({"participant": "category", "stimulus": pd.CategoricalDtype([PLUS, MINUS])})
            yield Analysis(name, with_values(rows), shared, None, time, "Time")


def _same_pairs(before: pd.DataFrame, after: pd.DataFrame, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fear of a CS+ that was never extinguished has not returned, so a pair must be in both phases."""
    if "pair" not in before:
        return before, after
    early, late = (pd.MultiIndex.from_frame(rows[["participant", "pair"]]) for rows in (before, after))
    kept = before[early.isin(late)], after[late.isin(early)]
    if any(rows["y"].isna().all() for rows in kept):
        raise TooLittleDataError("no CS pair is in both phases")
    people = kept[0]["participant"].unique()
    if sum(map(len, kept)) < sum(rows["participant"].isin(people).sum() for rows in (before, after)):
        note(f"The {name} uses only the CS pairs that a person saw in both phases.")
    return kept
