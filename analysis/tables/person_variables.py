"""Find a person-level variable by name, in the covariates file or among the columns of the input."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from feargen.errors import FeargenError, name_some


@dataclass(frozen=True)
class PersonVariables:
    file: pd.DataFrame  # the covariates file by participant, with no columns if there is none
    extras: pd.DataFrame  # the input's `participant` and spare columns, with many rows a person
    doubts: Mapping[str, str] = field(default_factory=dict)  # by column, why it must not be used

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.file.columns, *self.extras.columns.drop("participant")]))

    def find(self, name: str) -> str | None:
        """The column of this name, in any letter case."""
        alike = (column for column in self.names if column.casefold() == name.strip().casefold())
        return name if name in self.names else next(alike, None)

    def values(self, name: str) -> pd.Series:
        """The known values of a variable by participant, under its own name."""
        column = self.find(name)
        if column is None:
            usable = [each for each in self.names if each in self.file or not self._varies_in(each)]
            choice = f"Choose from {name_some(usable, 20)}, or give" if usable else "Give"
            raise FeargenError(
                f"There is no person-level column '{name}'. {choice} a --covariates file that has it."
            )
        if column in self.doubts:
            raise FeargenError(self.doubts[column])
        if column in self.file:
            return self.file[column].dropna()
        if people := self._varies_in(column):
            raise FeargenError(
                f"Column '{column}' changes between the rows of participant {name_some(people, 3)}. "
                "A covariate needs one value a person: mend those rows, or choose another."
            )
        return self.extras.groupby("participant", sort=False)[column].first().dropna()

    def _varies_in(self, column: str) -> list[str]:
        counts = self.extras.groupby("participant", sort=False)[column].nunique()
        return list(counts.index[counts > 1])
