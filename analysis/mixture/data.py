"""From the trial table to the arrays that the trial loop reads."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from feargen.analysis.mixture import equations as eq
from feargen.analysis.mixture.spec import SCALE_MAX, SCALE_MIN, SPAN_MM, ModelSpec
from feargen.errors import TooLittleDataError, name_some, note
from feargen.records import ACQUISITION, CS_MINUS, CS_PLUS, HABITUATION, PRACTICE

_CUES = (CS_PLUS, CS_MINUS)
_BEYOND_THE_SCALE = 1e4
_MOST_PERCEIVED_RATIO = 4


@dataclass(frozen=True)
class Units:
    """The user's rating scale and stimulus span, against those of the model."""

    scale_min: float
    scale_max: float
    span: float
    rating_step: float

    @property
    def per_rating_point(self) -> float:
        return (self.scale_max - self.scale_min) / (SCALE_MAX - SCALE_MIN)

    @property
    def mm_per_unit(self) -> float:
        return SPAN_MM / self.span

    def to_model(self, ratings: np.ndarray) -> np.ndarray:
        return SCALE_MIN + (ratings - self.scale_min) / self.per_rating_point

    def from_model(self, ratings: np.ndarray) -> np.ndarray:
        return self.scale_min + (ratings - SCALE_MIN) * self.per_rating_point

    def as_given(self, responses: np.ndarray) -> np.ndarray:
        """Responses on the model's scale as a person would give them: rounded, and clipped to the scale."""
        steps = np.round((self.from_model(responses) - self.scale_min) / self.rating_step)
        return np.clip(self.scale_min + steps * self.rating_step, self.scale_min, self.scale_max)

    def factor(self, parameter: str) -> float:
        """What brings a parameter from the model's units to the user's."""
        if parameter in ("lambda", "lambda_mu", "lambda_sigma"):
            return self.mm_per_unit
        if parameter in ("sigma", "sigma_learner", "sigma_non_learner", "sigma_median"):
            return self.per_rating_point
        return 1.0


@dataclass(frozen=True)
class ModelData:
    """The trials that a model sees.

    `table` holds them in the order of `trials`, with the column `fitted` for ratings in the likelihood.
    """

    spec: ModelSpec
    table: pd.DataFrame
    participants: list[str]
    trials: eq.Trials
    possible: np.ndarray  # person, group
    units: Units

    @property
    def rows_by_person(self) -> list[np.ndarray]:
        """Each person's positions in `table`."""
        starts = np.flatnonzero(~self.table["participant"].duplicated())
        return np.split(np.arange(len(self.table)), starts[1:])

    def holding_out(self, rows: np.ndarray) -> "ModelData":
        """The same data with these rows of `table` left out of the likelihood."""
        table = self.table.assign(fitted=self.table["fitted"] & ~rows)
        return replace(self, table=table, trials=_arrays(table, self.spec, self.units))


def model_data(table: pd.DataFrame, spec: ModelSpec) -> ModelData:
    """Apply the model's rules for phases and missing values to a sorted trial table."""
    table = _from_acquisition_on(table)
    units = _units(table)
    if table["perceived"].isna().all() and spec != spec.without_perception():
        note("There are no perception ratings, so the model has no perceptual group.")
        spec = spec.without_perception()
    person = pd.factorize(table["participant"])[0]
    perceives = table["perceived"].notna().groupby(person).transform("mean") >= 0.5
    perceptual = np.array([group.distance == "perceptual" for group in spec.groups])
    if perceptual.any() and not perceives.all():
        who = name_some(table["participant"][~perceives].unique())
        note(f"Under half of the size ratings were given by {who}, who cannot be perceptual.")
    if perceptual.any():
        _note_perception_units(table)

    table["fitted"] = table["expectancy"].notna()
    for cue, distances in _distances(table, person, spec).items():
        table[f"physical_distance_{cue}"], table[f"perceptual_distance_{cue}"] = distances
        if perceptual.any():
            table["fitted"] &= ~(perceives & distances[1].isna())
    if not spec.variant.learning:
        table["fitted"] &= table["phase"] != ACQUISITION
        _check_same_cues(table)
    _note_outcomes(table)

    first = ~table["participant"].duplicated()
    possible = perceives[first].to_numpy()[:, None] | ~perceptual
    participants = table["participant"][first].tolist()
    return ModelData(spec, table, participants, _arrays(table, spec, units), possible, units)


def _from_acquisition_on(table: pd.DataFrame) -> pd.DataFrame:
    started = (table["phase"] == ACQUISITION).groupby(table["participant"]).cummax()
    kept = table[started & ~table["phase"].isin([PRACTICE, HABITUATION])].reset_index(drop=True)
    if kept.empty:
        raise TooLittleDataError("The mixture model needs acquisition trials, and these data have none.")
    included = set(kept["participant"].unique())
    if left_out := [name for name in table["participant"].unique() if name not in included]:
        note(f"Left out of the mixture model for having no acquisition trials: {name_some(left_out)}.")
    return kept


def _units(table: pd.DataFrame) -> Units:
    for column in ("scale_min", "scale_max", "span"):
        if table[column].nunique(dropna=False) != 1 or table[column].isna().any():
            found = name_some(table[column].unique())
            raise TooLittleDataError(
                f"The mixture model needs one value of {column} for everyone; found {found}."
            )
    low, high, span = (float(table[column].iloc[0]) for column in ("scale_min", "scale_max", "span"))
    if span <= 0:
        raise TooLittleDataError("All stimuli are alike, so there is no generalization to model.")
    return Units(low, high, span, _rating_step(table["expectancy"].dropna().unique() - low, high - low))


def _rating_step(heights: np.ndarray, width: float) -> float:
    """The widest grid through both ends of the scale and all ratings, given as heights above its low end."""
    points, unit = np.append(heights, width), 1.0
    while not np.allclose(points / unit, np.round(points / unit), rtol=0, atol=1e-6):
        if unit <= width / 500:
            return unit  # A continuous scale.
        unit /= 10
    # Ratings at the ends alone say nothing of the points between them.
    if not ((heights > 0) & (heights < width)).any():
        return unit
    return unit * int(np.gcd.reduce(np.round(points / unit).astype(int)))


def _note_perception_units(table: pd.DataFrame) -> None:
    rated = table[["physical", "perceived"]].dropna()
    if rated["physical"].nunique() > 1:
        ratio = rated["perceived"].std() / rated["physical"].std()
        if not 1 / _MOST_PERCEIVED_RATIO < ratio < _MOST_PERCEIVED_RATIO:
            note(
                f"The perception ratings spread {ratio:.3g} times as widely as the stimuli. Both must be in "
                "the same units, or the perceptual group is wrong: convert one of them.",
            )


def _distances(
    table: pd.DataFrame, person: np.ndarray, spec: ModelSpec
) -> dict[str, tuple[pd.Series, pd.Series]]:
    """Equations 5 and 6 for each CS, in the user's units. NaN is a distance that is needed and missing."""
    distances = {}
    for cue, name in zip(_CUES, ("plus", "minus"), strict=True):
        shown = table["role"] == cue
        sizes = table["physical"].where(shown).groupby(person)
        size = sizes.transform("max")
        if (varies := size - sizes.transform("min") > 1e-3 * table["span"]).any():
            who = name_some(table["participant"][varies].unique())
            raise TooLittleDataError(
                f"The model needs one {cue} a person, but it has several sizes for {who}."
            )
        remembered = table["perceived"].where(shown)
        memory = remembered.fillna(0).groupby(person).cumsum() / remembered.notna().groupby(person).cumsum()
        # Until a CS has been shown its strength is zero, and the distance to it does not matter.
        matters = shown.groupby(person).cumsum() > shown if spec.variant.learning else size.notna()
        memory = memory.where(matters | memory.notna(), table["perceived"])
        distances[name] = ((table["physical"] - size).abs().fillna(0), (table["perceived"] - memory).abs())
    return distances


def _check_same_cues(table: pd.DataFrame) -> None:
    """Without learning, a CS has its full strength for everyone, even someone who never saw it."""
    for cue in _CUES:
        saw = (table["role"] == cue).groupby(table["participant"], sort=False).any()
        if saw.any() and not saw.all():
            raise TooLittleDataError(
                f"The no-learning model needs the same cues for everyone, and there is no {cue} for "
                f"{name_some(saw.index[~saw])}. Fit those people apart."
            )


def _note_outcomes(table: pd.DataFrame) -> None:
    cues = table[table["role"].isin(_CUES)]
    if cues["shock"].isna().all():
        raise TooLittleDataError(
            "The mixture model needs to know which CS trials were shocked, and none says so."
        )
    if len(unknown := cues["participant"][cues["shock"].isna()]):
        who = name_some(unknown.unique())
        note(f"Nothing is learned from {len(unknown)} CS trial(s) with an unknown shock, of {who}.")


def _arrays(table: pd.DataFrame, spec: ModelSpec, units: Units) -> eq.Trials:
    person = pd.factorize(table["participant"])[0]
    lengths = np.bincount(person)
    position = np.arange(len(table)) - (np.cumsum(lengths) - lengths)[person]
    shock, fitted = table["shock"].to_numpy(float), table["fitted"].to_numpy()
    rating, half_step = table["expectancy"].fillna(units.scale_min).to_numpy(float), units.rating_step / 2
    lower, upper = units.to_model(rating - half_step), units.to_model(rating + half_step)
    columns = {
        eq.RATING: units.to_model(rating),
        eq.LOWER_EDGE: np.where(lower < SCALE_MIN, -_BEYOND_THE_SCALE, lower),
        eq.UPPER_EDGE: np.where(upper > SCALE_MAX, _BEYOND_THE_SCALE, upper),
        eq.RATED: fitted,
    }
    for offset, (cue, name) in enumerate(zip(_CUES, ("plus", "minus"), strict=True)):
        updates = (table["role"] == cue).to_numpy() & ~np.isnan(shock)
        columns[eq.UPDATES + offset] = updates
        columns[eq.OUTCOME + offset] = np.where(updates, shock - offset, 0)
        for row, kind in ((eq.PHYSICAL, "physical"), (eq.PERCEPTUAL, "perceptual")):
            columns[row + offset] = table[f"{kind}_distance_{name}"].fillna(0).to_numpy() * units.mm_per_unit
    # Whole vectors of trials spare the loop its slow remainder; the padding is unrated.
    padded = -(-lengths // 8) * 8
    rows = np.zeros((len(lengths), eq.ROW_COUNT, padded.max()))
    for row, column in columns.items():
        rows[person, row, position] = column
    has_cs_minus = bool((table["role"] == CS_MINUS).any())
    return eq.Trials(
        rows=rows,
        lengths=padded,
        rating_counts=np.bincount(person, fitted),
        distance_rows=np.array(
            [eq.PERCEPTUAL if group.distance == "perceptual" else eq.PHYSICAL for group in spec.groups]
        ),
        learners=np.array([group.learns for group in spec.groups]),
        start_strengths=(0.0, 0.0) if spec.variant.learning else (1.0, -1.0 * has_cs_minus),
        has_cs_minus=has_cs_minus,
        gaussian=spec.similarity == "gaussian",
        intervals=spec.variant.own_noise,
    )
