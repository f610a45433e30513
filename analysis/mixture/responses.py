"""What one person's parameters make of their trials: strengths, expected ratings and simulated ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from feargen.analysis.mixture.data import ModelData, model_data
from feargen.analysis.mixture.kernel import equations as eq
from feargen.analysis.mixture.parameters import PARAMETERS
from feargen.analysis.mixture.spec import ModelSpec
from feargen.errors import FeargenError, collect_notes
from feargen.records import ACQUISITION, CS_PLUS, ROLES


@dataclass(frozen=True)
class Responses:
    """`values` is parameters by sets of values. Results are trials by sets, in the user's units."""

    data: ModelData
    person: int
    values: np.ndarray

    @cached_property
    def paths(self) -> np.ndarray:
        values, rows = np.array(self.values[None], np.float32, order="C"), self.data.rows_of(self.person)
        paths = np.empty((4, rows.stop - rows.start, values.shape[2]), np.float32)
        eq.run_trials(self.data.trials, np.array([self.person]), values, np.empty_like(values[:, 0]), paths)
        return paths

    @property
    def expected(self) -> np.ndarray:
        """The rating without noise, given the person's earlier ratings: θ in the published model."""
        drives = self.paths[eq.DRIVE].astype(float)
        if self.data.trials.ordinal:
            # The inverse of the kernel's cuts, which is continuous between the points of the scale.
            drives, bend = drives + self.paths[eq.CARRIED], 2 * self.values[eq.END_USE] - 1
            places = (drives / (1 + np.sqrt(np.maximum(1 - bend * drives**2, 0)))).clip(-1, 1)
        else:
            places = np.tanh(drives / 2)
        heights = (1 + places) / 2
        return self.data.units.from_model(eq.SCALE_MIN + (eq.SCALE_MAX - eq.SCALE_MIN) * heights)

    def next_ratings(self, rng: np.random.Generator) -> np.ndarray:
        """A new rating for each trial, given the person's real earlier ones."""
        if not self.data.trials.ordinal:
            return self.new_ratings(rng)
        # Evenly spread noise, so that a mean over the sets has little Monte Carlo error.
        count = self.values.shape[1]
        shares = (rng.permutation(count) + 0.5) / count
        noise = np.broadcast_to(np.log(shares / (1 - shares)), self.paths.shape[1:])
        return self._on_scale(self.paths[eq.DRIVE] + self.paths[eq.CARRIED], noise)

    def new_ratings(self, rng: np.random.Generator) -> np.ndarray:
        """The person's trials rated anew. The published model's ratings are not rounded or clipped."""
        if self.data.trials.ordinal:
            given = self.data.trials.levels[self.data.rows_of(self.person)] >= 0
            return self._on_scale(self.paths[eq.DRIVE], rng.logistic(size=self.paths.shape[1:]), given)
        return rng.normal(self.expected, self._sigma)

    @property
    def log_likelihoods(self) -> np.ndarray:
        """What each rating adds to the model's likelihood. Only the fitted trials mean anything."""
        if self.data.trials.ordinal:
            return self.paths[eq.LOG_PROBABILITY]
        return -(self._errors**2) / 2 - np.log(self._sigma * np.float32(np.sqrt(2 * np.pi)))

    @property
    def probabilities(self) -> np.ndarray:
        """The chance of each rating, for which a Normal response is rounded and clipped to the scale."""
        if self.data.trials.ordinal:
            return np.exp(self.paths[eq.LOG_PROBABILITY], dtype=float)
        from scipy.special import ndtr

        units, levels = self.data.units, self.data.trials.levels[self.data.rows_of(self.person), None]
        half_step = units.rating_step / 2 / self._sigma.astype(float)
        low = np.where(levels == 0, -np.inf, self._errors - half_step)
        high = np.where(levels == units.level_count - 1, np.inf, self._errors + half_step)
        # The lower tail keeps its precision, and an interval is as probable as its mirror image.
        return np.maximum(ndtr(np.minimum(high, -low)) - ndtr(np.minimum(low, -high)), 1e-300)

    @property
    def _sigma(self) -> np.ndarray:
        return self.values[eq.SIGMA] * self.data.units.per_rating_point

    @cached_property
    def _errors(self) -> np.ndarray:
        ratings = self.data.units.from_model(self.data.trials.ratings[self.data.rows_of(self.person), None])
        return (ratings - self.expected.astype(np.float32)) / self._sigma

    def _on_scale(self, drives: np.ndarray, noise: np.ndarray, given: np.ndarray | None = None) -> np.ndarray:
        trials, levels = self.data.trials, np.empty(drives.shape, np.int32)
        values, drives, noise = (
            np.array(each, np.float32, order="C") for each in (self.values, drives, noise)
        )
        given = np.zeros(len(drives), bool) if given is None else given
        eq.choose_levels(
            trials.edges, values, drives, noise, trials.fading[self.data.rows_of(self.person)], given, levels
        )
        return self.data.units.from_levels(levels)


def answer_trials(
    design: pd.DataFrame,
    people: pd.DataFrame,
    spec: ModelSpec,
    rng: np.random.Generator,
    *,
    on_scale: bool = True,
) -> pd.DataFrame:
    """Give a trial table new expectancies and the `true_` columns. `on_scale` rounds and clips them.

    `people` has a row for each participant, with `group` and the model's parameters in the model's units.
    """
    table = design.assign(expectancy=design["scale_min"], simulated=True).reset_index(drop=True)
    needed = {parameter.name for parameter in spec.person_parameters()} | {"sigma"}
    if missing := sorted(needed - set(people.columns)):
        raise FeargenError(f"People of the model {spec.name} also need the columns {', '.join(missing)}.")
    values = people.reindex(columns=list(PARAMETERS), fill_value=0.0).astype(float)
    if not spec.variant.robust:
        perceptual = [group.name for group in spec.groups if group.distance == "perceptual"]
        values["perceptual_weight"] = people["group"].isin(perceptual).astype(float)
    values.loc[~people["group"].isin([group.name for group in spec.groups if group.learns]), "w1"] = 0

    # Practice and habituation teach nothing, so each of their trials is rated like a first trial.
    firsts = table.drop_duplicates("participant").assign(
        phase=ACQUISITION, role=CS_PLUS, physical=0.0, shock=0.0
    )
    ratings, trials_of = np.empty(len(table)), table.groupby("participant").indices
    with collect_notes(quiet=True):
        data = model_data(firsts, spec)
        for person, name in enumerate(data.participants):
            repeated = values.loc[[name]].to_numpy().T.repeat(len(trials_of[name]), axis=1)
            ratings[trials_of[name]] = Responses(data, person, repeated).new_ratings(rng)[0]
        if (table["phase"] == ACQUISITION).any():
            data = model_data(table.assign(row=table.index), spec)
            answers = [
                Responses(data, person, values.loc[[name]].to_numpy().T).new_ratings(rng)[:, 0]
                for person, name in enumerate(data.participants)
            ]
            ratings[data.table["row"]] = np.concatenate(answers)
    if on_scale:
        ratings = data.units.from_levels(data.units.to_levels(ratings))
    table["expectancy"] = np.where(table["role"].isin(ROLES), ratings, np.nan)
    truth = people.loc[table["participant"]].reset_index(drop=True)
    table["true_group"] = truth["group"]
    for name in PARAMETERS:
        if name in truth:
            table[f"true_{name}"] = truth[name] * data.units.factor(name)
    return table
