"""Join the trials of several sources, and refuse to mix what does not belong in one analysis."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.tables.schema import (
    COLUMNS,
    FLAGS,
    MAX_PEOPLE,
    MAX_ROWS,
    MAX_TRIALS_A_PERSON,
    OPTIONAL_COLUMNS,
    in_order,
)
from feargen.errors import FeargenError, name_some, note
from feargen.records import ACQUISITION

_DESIGN = (
    "simulated",
    "mock_hardware",
    "protocol",
    "fingerprint",
    "scale_min",
    "scale_max",
    "span",
    "period",
)
_COMPANION = re.compile(r"(.*)_(scale_min|scale_max|unit)", re.DOTALL)

type SessionKey = tuple[str, int]


def join(tables: Sequence[pd.DataFrame], pool: bool, learning_continues: bool | None) -> pd.DataFrame:
    """One ordered trial table from tables that share no trial."""
    table = pd.concat(tables, ignore_index=True)
    check_size(table)
    for flag, default in FLAGS.items():
        if flag in table:
            table[flag] = table[flag].fillna(default).astype(bool)
    _fill_learning(table, learning_continues)
    # A column that is numbers in one source and text in another.
    table = table.astype({column: "str" for column in table if table[column].dtype == object})
    _fill_span(table)
    described = [c for c in table if (found := _COMPANION.fullmatch(c)) and found[1] in table]
    people = table.drop_duplicates([c for c in ("participant", *_DESIGN, *described) if c in table])
    for what, kinds in (("kinds of session", _origins(people)), ("protocols", _protocols(people))):
        if listed := _list_kinds(people, kinds):
            _mixed(f"The input mixes {what}: {listed}.", "Analyse them apart", pool)
    scales = people["scale_min"].map("{:g}".format) + " to " + people["scale_max"].map("{:g}".format)
    units = {
        "rating scales": scales.where(people["scale_min"].notna()),
        "spans of the stimuli": people["span"].map("{:g}".format),
        **{f"values of {column}": people[column] for column in described},
    }
    if "period" in people:
        units["periods of the dimension"] = people["period"].map("{:g}".format).replace("nan", "none")
    for what, kinds in units.items():
        if listed := _list_kinds(people, kinds):
            raise FeargenError(
                f"The input mixes {what}: {listed}. Analyse them apart, or convert them to the same units "
                "and state one `scale` and `span` in a mapping file."
            )
    if people["scale_min"].isna().any():  # One file may hold a phase without ratings.
        table = table.fillna({end: people[end].max() for end in ("scale_min", "scale_max")})
    ours = [column for column in (*COLUMNS, *OPTIONAL_COLUMNS) if column in table]
    return in_order(table[[*ours, *table.columns.drop(ours)]], "session", "trial")


def _fill_learning(table: pd.DataFrame, stated: bool | None) -> None:
    """Unless something says otherwise, a later session with an acquisition of its own is a retest."""
    if "learning_continues" not in table and (table["session"] == 1).all():
        return
    known = table.get("learning_continues", pd.Series(np.nan, index=table.index, dtype=object))
    if stated is not None:
        known = pd.Series(stated, index=table.index)
    elif known.isna().any():
        later = table["session"] > table.groupby("participant")["session"].transform("min")
        acquires = (table["phase"] == ACQUISITION).groupby([table["participant"], table["session"]])
        afresh = later & acquires.transform("any")
        if (afresh & known.isna()).any():
            note(
                "A later session with an acquisition phase is read as a retest, in which learning starts "
                "afresh. If it went on from the session before, put learning_continues = true in the mapping."
            )
        known = known.fillna(~afresh)
    table["learning_continues"] = known.astype(bool)


def _mixed(problem: str, remedy: str, pool: bool) -> None:
    if not pool:
        raise FeargenError(
            f"{problem} {remedy}, or give --pool (pool=True in Python) to analyse them together."
        )
    note(f"{problem} They are pooled, as asked.")


def separate_ids(sources: Sequence[tuple[str, Sequence[SessionKey]]], pool: bool) -> list[dict[str, str]]:
    """For each named source, new IDs for the people of whom an earlier source has the same session.

    The second is "P01 (2)", so that each ID's trials stay one sequence of learning.
    """
    taken = {person.casefold() for _, keys in sources for person, _ in keys}
    first_in: dict[SessionKey, str] = {}
    renamings: list[dict[str, str]] = []
    repeats = []
    for path, keys in sources:
        name = Path(path).name if pool else path  # A note must hold no path.
        renamings.append(new_ids := {})
        for person, session in keys:
            if person not in new_ids and (earlier := first_in.get((person.casefold(), session))):
                free = (f"{person} ({number})" for number in count(2))
                new_ids[person] = next(new_id for new_id in free if new_id.casefold() not in taken)
                taken.add(new_ids[person].casefold())
                renamed = f", as {new_ids[person]}," if pool else ""
                repeats.append(f"{person} in {earlier} and{renamed} in {name}")
        first_in |= {(person.casefold(), session): name for person, session in keys if person not in new_ids}
    if repeats and not pool:
        raise FeargenError(
            f"The input has one ID in two sources: {name_some(repeats, 3)}. Give only one of them. If they "
            "are two sessions of one person, number them in a column `session`, or by a mapping's "
            'file_name = "{participant}_{session}". If they are different people, give --pool (pool=True in '
            "Python)."
        )
    if repeats:
        note(f"The input has one ID in two sources: {name_some(repeats, 3)}. They are pooled, as asked.")
    return renamings


def check_size(table: pd.DataFrame) -> None:
    counts = table["participant"].value_counts()
    for size, most, what in (
        (len(table), MAX_ROWS, "rows"),
        (len(counts), MAX_PEOPLE, "people"),
        (counts.iloc[0], MAX_TRIALS_A_PERSON, f"rows of participant {counts.index[0]}"),
    ):
        if size > most:
            raise FeargenError(
                f"The input has {size:,} {what}, and the limit is {most:,}. "
                "Check which column is read as the participant, or analyse a part."
            )


def _fill_span(table: pd.DataFrame) -> None:
    if table["span"].isna().any():
        stated, stimuli = table["span"].dropna(), table.loc[table["span"].isna(), "physical"]
        span = stated.iloc[0] if len(stated) else stimuli.max() - stimuli.min()
        if not len(stated) and "pair" in table:
            by_pair = stimuli.groupby(table["pair"])
            span = np.nan_to_num((by_pair.max() - by_pair.min()).max()) or span
        if not len(stated) and "period" in table:
            span = table["period"].max() / 2
        if not span > 0:
            raise FeargenError(
                "No two stimuli differ in their value, so there is nothing to generalize along. "
                "Check which column is read as `physical`, or state `span` in a mapping file."
            )
        table["span"] = table["span"].fillna(span)


def _origins(people: pd.DataFrame) -> pd.Series:
    mock = people.get("mock_hardware", False)
    has_truth = people["true_group"].notna() if "true_group" in people else False
    simulated = people["simulated"]
    kinds = {
        "simulated": simulated & (has_truth | ~np.asarray(mock)),
        "rehearsal on mock hardware": simulated | mock,
    }
    return pd.Series(np.select(list(kinds.values()), list(kinds), "real"), index=people.index)


def _protocols(people: pd.DataFrame) -> pd.Series:
    """Two protocols may share a name, as when a file was edited during a study."""
    if "fingerprint" not in people or people["fingerprint"].nunique() < 2:
        return people["protocol"]
    return people["protocol"] + (", version " + people["fingerprint"].str[:8]).fillna("")


def _list_kinds(people: pd.DataFrame, kinds: pd.Series) -> str:
    if kinds.nunique() < 2:
        return ""
    groups = people["participant"].groupby(kinds)
    return name_some(f"{kind} ({name_some(ids.unique(), 3)})" for kind, ids in groups)
