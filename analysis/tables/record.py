"""The study record: all that the analyses and their Methods know of a study.

Results get mailed, so the record holds no path, no operator's words and no ID of someone who was left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypedDict

import pandas as pd

from feargen.analysis.tables.mapping import Mapping as MappingFile
from feargen.analysis.tables.measures import Measure, declared_measures, find_measure
from feargen.analysis.tables.person_variables import PersonVariables
from feargen.analysis.tables.schema import COLUMNS
from feargen.analysis.tables.spelling import name_key
from feargen.errors import FeargenError, TooLittleDataError

if TYPE_CHECKING:
    from feargen.session_file import Session


class FlowCount(TypedDict):
    """How many were left out at one step. The first step is everyone who took part."""

    step: str
    left_out: int
    remaining: int


@dataclass(frozen=True)
class InputFile:
    name: str
    kind: Literal["session", "table", "mapping", "covariates", "scores"]


@dataclass(frozen=True, eq=False, repr=False)
class StudyRecord:
    """A study as `read_record` read it.

    Attributes
    ----------
    trials
        The trial table. It is empty if the input was a table of `means`.
    means
        A table of `participant, d, y` and its other columns, or None.
    people
        The covariates file, by participant. Analyses take its values through `variables`.
    sessions
        The session files behind the trials, by participant and session number.
    flow
        How many people each rule left out. It is empty if there are no rules and nobody was lost.
    sources
        The name of each file that was read.
    notes
        What the reader of a result should know about the input.
    lost
        The input was a DataFrame that `read_trials` did not make, so its history is unknown.
    edited
        A script changed or removed trials after they were read.
    pooled
        Unlike sessions may stand together.
    doubts
        By column, why it must not be analysed as it stands. Only a column that is used stops an analysis.
    stated
        The outcomes that the mapping or a table of scores named.
    mapping
        How the input was read.
    """

    trials: pd.DataFrame
    means: pd.DataFrame | None = None
    people: pd.DataFrame = field(default_factory=pd.DataFrame)
    sessions: Mapping[tuple[str, int], "Session"] = field(default_factory=dict)
    flow: list[FlowCount] = field(default_factory=list)
    sources: list[InputFile] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    lost: bool = False
    edited: bool = False
    pooled: bool = False
    doubts: Mapping[str, str] = field(default_factory=dict)
    stated: list[str] = field(default_factory=list)
    mapping: MappingFile = field(default_factory=MappingFile)

    @property
    def table(self) -> pd.DataFrame:
        """The means if there are any, and otherwise the trials."""
        return self.trials if self.means is None else self.means

    @property
    def participants(self) -> list[str]:
        return self.table["participant"].unique().tolist()

    @property
    def variables(self) -> PersonVariables:
        """The covariates file, and the input's columns that might be covariates."""
        ours = set(COLUMNS) - {"participant", "protocol"} if self.means is None else {"d", "y"}
        return PersonVariables(self.people, self.table[[c for c in self.table if c not in ours]], self.doubts)

    @property
    def measures(self) -> dict[str, Measure]:
        """Expectancy, if rated, and each column that was stated as an outcome or has a unit or scale."""
        if self.means is not None:
            return {"y": Measure("y", scale=self.mapping.scale)}
        declared = declared_measures(self.trials)
        return declared | {name: Measure(name) for name in self.stated if name not in declared}

    def check(self, *columns: str) -> None:
        """Stop if one of these columns is about to be used, and seems to hold codes or mixed units."""
        for column in columns:
            if column in self.doubts:
                raise FeargenError(self.doubts[column])

    def outcome(self, name: str | None = None) -> Measure:
        """The measure to analyse: the column of this name in any letter case, and by default expectancy."""
        doubted = [c for c in self.doubts if c in self.table and name_key(c) == name_key(name)]
        measure = Measure(doubted[0]) if doubted else find_measure(self.table, self.measures, name)
        self.check(measure.name)
        if self.table[measure.name].isna().all():
            raise TooLittleDataError(
                f"There is nothing to analyse: every value of {measure.name} is missing. "
                "Check which column is read, and the mapping's `missing`."
            )
        return measure
