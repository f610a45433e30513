"""Which people, trials and ratings a model takes from the trial table."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from feargen.analysis.mixture.kernel import equations as eq
from feargen.analysis.mixture.spec import ModelSpec
from feargen.analysis.mixture.trial_arrays import FIRST_TEST, PLUS, Sources, trial_arrays
from feargen.analysis.mixture.units import Units, table_units
from feargen.analysis.tables.schema import SAME_STIMULUS
from feargen.errors import TooLittleDataError, name_some, note
from feargen.records import ACQUISITION, CS_MINUS, CS_PLUS, HABITUATION, PRACTICE, ROLES

RATING_KEY = ["participant", "session", "trial"]
_CUES = (CS_PLUS, CS_MINUS)


@dataclass(frozen=True)
class ModelData:
    """The trials that a model sees.

    `table` holds them in the order of `trials`. Its column `fitted` marks the ratings in the likelihood, and
    `context` numbers the sets of stimuli that learn together: one person's CS pair, until a fresh start.
    """

    spec: ModelSpec
    table: pd.DataFrame
    trials: eq.Trials
    units: Units

    @cached_property
    def participants(self) -> list[str]:
        return self.table["participant"].iloc[self.trials.trial_starts[:-1]].tolist()

    @cached_property
    def possible(self) -> np.ndarray:
        """Whether each person (rows) can be in each group."""
        perceives = self.table["perceives"].to_numpy()[self.trials.trial_starts[:-1], None]
        return perceives | np.array([group.distance != "perceptual" for group in self.spec.groups])

    @cached_property
    def rating_counts(self) -> np.ndarray:
        return np.add.reduceat((self.trials.levels >= 0).astype(int), self.trials.trial_starts[:-1])

    def rows_of(self, person: int) -> slice:
        """A person's positions in `table`."""
        return slice(*self.trials.trial_starts[person : person + 2].tolist())

    def holding_out(self, rows: np.ndarray) -> "ModelData":
        """The same data with these rows of `table` left out of the likelihood."""
        levels = np.where(rows, -1, self.trials.levels).astype(np.int32)
        table = self.table.assign(fitted=self.table["fitted"] & ~rows)
        return replace(self, table=table, trials=self.trials._replace(levels=levels))

    def of_people(self, people: np.ndarray) -> "ModelData":
        """The data of these people, who are then named by their place in the list. Anyone may recur."""
        table = pd.concat(
            [
                self.table.iloc[self.rows_of(person)].assign(participant=place)
                for place, person in enumerate(people)
            ],
            ignore_index=True,
        )
        table["context"] = table.groupby(["participant", "context"], sort=False).ngroup()
        return replace(
            self, table=table, trials=trial_arrays(table, Sources(table, self.spec), self.spec, self.units)
        )


def model_data(table: pd.DataFrame, spec: ModelSpec) -> ModelData:
    """Apply the model's rules for phases and missing values to a sorted trial table."""
    table = _learning_trials(table)
    units = table_units(table)
    if table["perceived"].isna().all() and spec.perceives:
        note("There are no perception ratings, so the model has no perceptual group.")
        spec = spec.without_perception()
    table["perceives"] = spec.perceives and _perceives(table)
    _check_cues(table, spec)

    sources = Sources(table, spec)
    unknown = np.isnan(sources.perceptual) & sources.lends
    table["distance_missing"] = table["perceives"] & (
        table["perceived"].isna() | unknown[:, :FIRST_TEST].any(axis=1)
    )
    table["physical_distance_plus"] = sources.physical[:, PLUS]
    table["perceptual_distance_plus"] = sources.perceptual[:, PLUS]
    table["fitted"] = table["expectancy"].notna() & ~table["distance_missing"]
    if not spec.variant.learning:
        table["fitted"] &= table["phase"] != ACQUISITION
    return ModelData(spec, table, trial_arrays(table, sources, spec, units), units)


def fresh_starts(table: pd.DataFrame) -> pd.Series:
    """Whether learning starts anew at each row: a person's first, or the first of a retest."""
    fresh = ~table["participant"].duplicated()
    if "learning_continues" in table:
        fresh |= ~table.duplicated(["participant", "session"]) & table["learning_continues"].eq(False)
    return fresh


def _learning_trials(table: pd.DataFrame) -> pd.DataFrame:
    """Trials with a stimulus, from acquisition on, each with its `context`."""
    table = table.assign(session=table.get("session", 1))
    episode = fresh_starts(table).cumsum()
    started = (table["phase"] == ACQUISITION).groupby(episode).cummax()
    teaches = started & table["role"].isin(ROLES) & ~table["phase"].isin([PRACTICE, HABITUATION])
    kept = table[teaches].assign(context=episode[teaches]).reset_index(drop=True)
    if kept.empty:
        raise TooLittleDataError("The mixture model needs acquisition trials, and these data have none.")
    included = set(kept["participant"].unique())
    if left_out := [name for name in table["participant"].unique() if name not in included]:
        note(f"Left out of the mixture model for having no acquisition trials: {name_some(left_out)}.")
    keys = ["context", "pair"] if "pair" in kept else ["context"]
    return kept.assign(context=kept.groupby(keys, sort=False, dropna=False).ngroup())


def _perceives(table: pd.DataFrame) -> pd.Series:
    """Whether each trial's person gave enough size ratings to be perceptual."""
    perceives = table["perceived"].notna().groupby(table["participant"]).transform("mean") >= 0.5
    if not perceives.all():
        who = name_some(table["participant"][~perceives].unique())
        note(f"Under half of the size ratings were given by {who}, who cannot be perceptual.")
    return perceives


def _check_cues(table: pd.DataFrame, spec: ModelSpec) -> None:
    for cue in _CUES:
        sizes = table["physical"].where(table["role"] == cue).groupby(table["context"])
        if (varies := sizes.transform("max") - sizes.transform("min") > SAME_STIMULUS * table["span"]).any():
            who = name_some(table["participant"][varies].unique())
            raise TooLittleDataError(
                f"The model needs one {cue} a person, but it has several sizes for {who}. If there are "
                "several CS pairs, name each trial's pair in a column `pair`."
            )
        saw = (table["role"] == cue).groupby(table["participant"], sort=False).any()
        if not spec.variant.learning and saw.any() and not saw.all():
            raise TooLittleDataError(
                f"The no-learning model needs the same cues for everyone, and there is no {cue} for "
                f"{name_some(saw.index[~saw])}. Fit those people apart."
            )
    cues = table[table["role"].isin(_CUES)]
    if cues["shock"].isna().all():
        raise TooLittleDataError(
            "The mixture model needs to know which CS trials were shocked, and none says so. "
            'Name that column as shock = "..." under [columns] in the mapping.'
        )
    if len(unknown := cues["participant"][cues["shock"].isna()]):
        who = name_some(unknown.unique())
        note(f"Nothing is learned from {len(unknown)} CS trial(s) with an unknown shock, of {who}.")
