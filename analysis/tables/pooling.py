"""Join the trials of several sources, and refuse to mix what does not belong in one analysis."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.tables.schema import (
    COLUMNS,
    MAX_PEOPLE,
    MAX_ROWS,
    MAX_TRIALS_A_PERSON,
    OPTIONAL_COLUMNS,
    in_order,
)
from feargen.errors import FeargenError, name_some, note


def join(tables: Sequence[pd.DataFrame], pool: bool) -> pd.DataFrame:
    """One ordered trial table from tables that share no participant."""
    table = pd.concat(tables, ignore_index=True)
    check_size(table)
    ours = [column for column in (*COLUMNS, *OPTIONAL_COLUMNS) if column in table]
    table = table[[*ours, *table.columns.drop(ours)]]
    if "mock_hardware" in table:
        table["mock_hardware"] = table["mock_hardware"].eq(True)
    # A column that is numbers in one source and text in another.
    table = table.astype({column: "str" for column in table if table[column].dtype == object})
    _fill_span(table)
    people = table.drop_duplicates([c for c in ("participant", *_DESIGN) if c in table])
    for what, kinds in (("kinds of session", _origins(people)), ("protocols", _protocols(people))):
        if listed := _list_kinds(people, kinds):
            _mixed(f"The input mixes {what}: {listed}.", "Analyse them apart", pool)
    scales = people["scale_min"].map("{:g}".format) + " to " + people["scale_max"].map("{:g}".format)
    for what, kinds in (
        ("rating scales", scales),
        ("spans of the stimuli", people["span"].map("{:g}".format)),
    ):
        if listed := _list_kinds(people, kinds):
            raise FeargenError(
                f"The input mixes {what}: {listed}. Analyse them apart, or convert them to the same units "
                "and state one `scale` and `span` in a mapping file."
            )
    return in_order(table, "trial")


_DESIGN = ("simulated", "mock_hardware", "protocol", "fingerprint", "scale_min", "scale_max", "span")


def _mixed(problem: str, remedy: str, pool: bool) -> None:
    if not pool:
        raise FeargenError(
            f"{problem} {remedy}, or give --pool (pool=True in Python) to analyse them together."
        )
    note(f"{problem} They are pooled, as asked.")


def separate_ids(sources: Sequence[tuple[str, Sequence[str]]], pool: bool) -> list[dict[str, str]]:
    """For each named source, new IDs for the people whom an earlier source has too.

    A second session is "P01 (2)", so that each ID's trials stay one sequence of learning.
    """
    taken = {person.casefold() for _, people in sources for person in people}
    seen: dict[str, list[str]] = defaultdict(list)
    renamings: list[dict[str, str]] = []
    repeats = []
    for path, people in sources:
        name = Path(path).name if pool else path  # A note must hold no path.
        renamings.append(renamed := {})
        for person in people:
            names = seen[person.casefold()]
            names.append(name)
            if (count := len(names)) > 1:
                while f"{person} ({count})".casefold() in taken:
                    count += 1
                renamed[person] = f"{person} ({count})"
                taken.add(renamed[person].casefold())
                repeats.append(f"{person} in {names[0]} and{f', as {renamed[person]},' * pool} in {name}")
    if repeats:
        _mixed(
            f"The input has one ID in two sources: {name_some(repeats, 3)}.",
            "Give only one of them",
            pool,
        )
    return renamings


def check_size(table: pd.DataFrame) -> None:
    counts = table["participant"].value_counts()
    for size, most, what in (
        (len(table), MAX_ROWS, "trials"),
        (len(counts), MAX_PEOPLE, "people"),
        (counts.iloc[0], MAX_TRIALS_A_PERSON, f"trials of participant {counts.index[0]}"),
    ):
        if size > most:
            raise FeargenError(
                f"The input has {size:,} {what}, and the limit is {most:,}. "
                "Check which column is read as the participant, or analyse a part."
            )


def _fill_span(table: pd.DataFrame) -> None:
    if table["span"].isna().any():
        stated, stimuli = table["span"].dropna(), table.loc[table["span"].isna(), "physical"]
        span = stated.iloc[0] if len(stated) else np.ptp(stimuli)
        if not span:
            raise FeargenError(
                f"Every stimulus has the value {stimuli.iloc[0]:g}, so there is nothing to generalize along. "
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
