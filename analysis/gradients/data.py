"""From trials, or a ready table of `participant, d, y`, to the ratings of the test and their means."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.gradients.cells import MINUS, PLUS, TEST, Analysis, position_name, varying, with_values
from feargen.analysis.gradients.notes import name_people
from feargen.analysis.gradients.occasions import occasion_of
from feargen.analysis.gradients.steps import place_trials
from feargen.analysis.gradients.within import PARTS, as_levels, check_size, equal_parts, find_factors
from feargen.analysis.tables import Source, StudyRecord, read_record
from feargen.errors import note
from feargen.records import CS_MINUS, CS_PLUS, TEST_STIMULUS

_BY_VALUE = ("towards smaller values", "towards larger values")
_BY_CS_MINUS = ("away from the CS−", "towards the CS−")


@dataclass(frozen=True)
class GradientData:
    """What the analyses take from a study.

    Attributes
    ----------
    test
        Its rows are the ratings in the order given, also with position, role, design and session.
    trials
        Participant, session, phase, role, y and the factors. None for a table of means.
    factors
        Those that are columns of the input, also if they vary only outside the test.
    sides
        Where the negative and the positive positions lie.
    """

    test: Analysis
    trials: pd.DataFrame | None
    factors: list[str]
    sides: tuple[str, str]
    signed: bool
    simulated: bool

    def means(self, factors: Sequence[str] = ()) -> pd.DataFrame:
        """`participant, position, d, y` and the factors. The rows of a table of means stay as they are."""
        rows = self.test.rows
        if self.trials is not None:
            rows = rows.groupby(["participant", *factors, "position"])["y"].mean().reset_index()
        d = rows["position"] if self.signed else rows["position"].abs()
        rows = rows.assign(participant=rows["participant"].astype(str), d=d)
        return rows[["participant", *factors, "position", "d", "y"]].reset_index(drop=True)


def gradient_table(
    inputs: Source,
    *,
    mapping: str | Path | None = None,
    signed: bool = False,
    pool: bool = False,
    outcome: str | None = None,
) -> pd.DataFrame:
    """Each person's mean rating of each stimulus over the test blocks, without reacquisition.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`.
    signed
        Keep the side of the CS+ in `d`. Counterbalancing arms are mirrored, so that the CS- is positive.
    outcome
        The column to average. By default, expectancy.

    Returns
    -------
    pandas.DataFrame
        `participant`, `d` (steps from the CS+) and `y`, with a row for each person and stimulus. Stimuli on
        either side of the CS+ keep their own rows, even where they share a `d`.
    """
    record = read_record(inputs, mapping=mapping, pool=pool, allow_means=True)
    return read_gradients(record, record.outcome(outcome).name, (), signed).means()[["participant", "d", "y"]]


def read_gradients(record: StudyRecord, outcome: str, within: Iterable[str], signed: bool) -> GradientData:
    table = record.table
    factors = find_factors(table, within)
    rows = table.filter(["phase", "role", "pair", "session"]).assign(
        participant=pd.Categorical(table["participant"], table["participant"].unique()), y=table[outcome]
    )
    if "session" not in rows:
        rows["session"] = 1
    columns = [name for name in factors if name in table]
    record.check(*columns)
    rows = rows.assign(**{name: as_levels(table[name]) for name in columns if name != "phase"})
    simulated = "simulated" in table and any(
        str(value).lower().startswith(("true", "yes", "1")) for value in table["simulated"].unique()
    )
    if record.means is not None:
        role = np.where(table["d"].round(10) == 0, CS_PLUS, TEST_STIMULUS)
        test = _test(
            rows.assign(position=table["d"].round(10) + 0.0, role=role, design=0), outcome, factors, []
        )
        if test.rows.duplicated(["participant", "position", *test.factors]).any():
            note("Some people have several rows at one d. The ANOVA and the indices use their mean.")
        return GradientData(
            test, None, columns, ("towards negative d", "towards positive d"), True, simulated
        )

    places = place_trials(table)
    placed = rows.assign(**places, **table.filter(["stimulus_class", "stimulus"]))
    placed["phase"] = occasion_of(table, placed["y"].notna(), every_phase="phase" in factors)
    placed = placed[places["position"].notna()]
    placed["y"] = placed["y"].where(placed["phase"].notna())
    test = _test(placed, outcome, factors, ["phase", "session"])
    side = np.sign(places["cs_minus_side"].sum())
    sides = {0: _BY_VALUE, 1: _BY_CS_MINUS, -1: _BY_CS_MINUS[::-1]}[side]
    return GradientData(test, rows, [name for name in columns if name != "phase"], sides, signed, simulated)


def _test(rows: pd.DataFrame, outcome: str, asked: list[str], occasions: list[str]) -> Analysis:
    """A test that people took on several `occasions` gets these as factors, asked for or not."""
    people = pd.Index(rows["participant"].unique())
    rated = rows[rows["y"].notna()]
    if len(rated) and len(unrated := people.difference(rated["participant"].unique(), sort=False)):
        note(f"The gradients leave out {name_people(unrated)}: no {outcome} in the generalization phase.")
    parts = [name for name in asked if name in PARTS and name not in rated]
    columns = list(varying(rated, [name for name in asked if name not in parts]))
    for name in varying(rated, occasions):
        # A factor such as block or day may already tell the occasions apart.
        if rated.groupby(["participant", *columns])[name].nunique().median() > 1:
            note(
                f"People took the test in more than one {name}, so {name} is a factor, as with --within. "
                "Shape, indices and curves are of the mean gradient."
            )
            rated = rated.assign(**{name: as_levels(rated[name])})
            columns.append(name)
    if "phase" in columns:
        rated["phase"] = pd.Categorical(rated["phase"], rated["phase"].unique().tolist())
    for name in parts:
        rated[name] = equal_parts(rated, name, ["position", *columns])
    factors = varying(rated, dict.fromkeys([*(name for name in asked if name in columns + parts), *columns]))
    for name in asked:
        if len(rated) and name not in factors:
            note(f"The gradients are not split by {name}: most people have only one {name} in the test.")
    sessions = rated.groupby("participant")["session"].nunique()
    if sessions.median() == 1 and sessions.max() > 1:
        note("A few people took the test in more than one session. Their gradients are means over those.")
    check_size(rated, factors)
    if unassigned := rated[list(factors)].isna().any(axis=1).sum():
        note(f"{unassigned} rating(s) of the test have no {' or no '.join(factors)}, and are left out.")
    rated = with_values(rated, factors)
    positions, codes = np.unique(rated["position"], return_inverse=True)
    rated["stimulus"] = pd.Categorical.from_codes(codes, _stimulus_names(rated))
    return Analysis(TEST, rated, factors, positions)


def _stimulus_names(rows: pd.DataFrame) -> list[str]:
    """By position: a CS by its role, and any other by its class, its name or its step."""
    seen = rows.filter(["position", "role", "stimulus_class", "stimulus"]).drop_duplicates()
    words: dict[float, str] = {}
    for column in seen.filter(["stimulus", "stimulus_class"]):
        named = {
            (at, name)
            for at, name in zip(seen["position"], seen[column], strict=True)
            if pd.notna(name) and name != ""
        }
        # In mirrored arms, one position has two names.
        if len(dict(named)) == len(named):
            words |= {at: name for at, name in named if str(name)[0].isalpha()}
    names = {}
    for position, is_cs_minus in (seen["role"] == CS_MINUS).groupby(seen["position"]).all().items():
        name = position_name(position, is_cs_minus)
        names[position] = name if name in (PLUS, MINUS) else words.get(position, name)
    labels = list(names.values())
    return [
        name if labels.count(name) == 1 else f"{name} ({position_name(at)})" for at, name in names.items()
    ]
