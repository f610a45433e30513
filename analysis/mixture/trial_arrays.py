"""From the model's trial table to the arrays that the trial loop reads."""

import numpy as np
import pandas as pd

from feargen.analysis.mixture.kernel import equations as eq
from feargen.analysis.mixture.spec import SPAN_MM, ModelSpec
from feargen.analysis.mixture.units import Units
from feargen.records import CS_MINUS, CS_PLUS
from feargen.stimuli.dimension import difference

SAFE_STRENGTH = -0.25  # what a test stimulus learns when nothing follows it
FADING = 0.9  # the share of the carry-over that reaches the next trial of a session
MOST_TEST_STIMULI = 16
PLUS, MINUS, FIRST_TEST = range(3)
# Each distinct distance costs the loop an exponential, so the robust model rounds the perceptual ones.
_PERCEPTUAL_GRAIN_MM, _GRAIN_MM, _MOST_GRAINS = SPAN_MM / 100, 1e-6, 2**40


def stimulus_slots(table: pd.DataFrame) -> np.ndarray:
    """Number the stimuli within each learning context: PLUS, MINUS, and the test stimuli from FIRST_TEST."""
    tests = table["physical"].mask(table["role"].isin([CS_PLUS, CS_MINUS])).groupby(table["context"])
    ranks, counts = tests.rank(method="dense") - 1, tests.transform("nunique")
    # Where nearly every trial shows another value, neighbours count as one stimulus.
    slots = FIRST_TEST + ranks * np.minimum(MOST_TEST_STIMULI, counts) // counts
    return np.select([table["role"] == CS_PLUS, table["role"] == CS_MINUS], [PLUS, MINUS], slots).astype(int)


class Sources:
    """By trial (rows) and stimulus of its context (columns): whether that lends strength, and its distance.

    Distances follow equations 5 and 6, in the user's units. A missing perceptual distance is NaN.
    """

    def __init__(self, table: pd.DataFrame, spec: ModelSpec) -> None:
        self.slots, context = stimulus_slots(table), table["context"].to_numpy()
        count = max(FIRST_TEST, self.slots.max() + 1) if spec.variant.robust else FIRST_TEST
        shown = self.slots[:, None] == np.arange(count)
        physical, perceived = (table[[name]].to_numpy(float) for name in ("physical", "perceived"))
        period = table[["period"]].to_numpy(float) if "period" in table else None

        def so_far(terms: np.ndarray) -> np.ndarray:
            return pd.DataFrame(terms.astype(float)).groupby(context).cumsum().to_numpy()

        values = pd.DataFrame(np.where(shown, physical, np.nan)).groupby(context).transform("mean").to_numpy()
        # Until a stimulus has been shown its strength is zero, and the distance to it does not matter.
        self.lends = so_far(shown) > shown if spec.variant.learning else ~np.isnan(values)
        self.physical = np.abs(difference(physical, values, period))
        # Remembering how far off each rating was also works on a circle.
        rated = shown & ~np.isnan(perceived)
        errors = np.where(rated, difference(perceived, values, period), 0)
        with np.errstate(invalid="ignore"):
            memory = values + so_far(errors) / so_far(rated)
        self.perceptual = np.abs(difference(perceived, memory, period))


def trial_arrays(table: pd.DataFrame, sources: Sources, spec: ModelSpec, units: Units) -> eq.Trials:
    person, slots = pd.factorize(table["participant"])[0], sources.slots
    people, width = person[-1] + 1, sources.lends.shape[1] + 1  # The last place is for what never learns.
    offsets = (table["context"] - table["context"].groupby(person).transform("min")).to_numpy() * width
    start_strengths = np.zeros((people, offsets.max() + width), np.float32)
    if not spec.variant.learning:
        start_strengths[:, PLUS::width], start_strengths[:, MINUS::width] = 1, -1

    trial, source = np.nonzero(sources.lends)
    physical = sources.physical[trial, source] * units.mm_per_unit
    perceptual = sources.perceptual[trial, source] * units.mm_per_unit
    if spec.variant.robust:
        perceptual = np.round(perceptual / _PERCEPTUAL_GRAIN_MM) * _PERCEPTUAL_GRAIN_MM
    perceptual = np.where(table["perceives"].to_numpy()[trial] & ~np.isnan(perceptual), perceptual, physical)
    grains = np.minimum(np.round(np.column_stack([physical, perceptual]) / _GRAIN_MM), _MOST_GRAINS - 1)
    places, distinct = pd.factorize((person[trial, None] * _MOST_GRAINS + grains.astype(np.int64)).ravel())
    distance_starts = _starts(distinct // _MOST_GRAINS, people)
    places = places.reshape(-1, 2) - distance_starts[person[trial], None]

    shock, is_test = table["shock"].to_numpy(float), slots >= FIRST_TEST
    rates = np.where(np.isnan(shock), eq.NOTHING_LEARNED, eq.ALPHA)
    rates[is_test] = eq.SAFETY if spec.variant.robust else eq.NOTHING_LEARNED
    outcomes = np.where(
        is_test, np.where(shock == 1, 1, SAFE_STRENGTH), (shock == 1) * 1.0 - (slots == MINUS)
    )
    ratings = table["expectancy"].fillna(units.scale_min).to_numpy(float)
    goes_on = table.duplicated(["participant", "session"], keep="last").to_numpy()
    return eq.Trials(
        trial_starts=_starts(person, people),
        distance_starts=distance_starts,
        distances=(distinct % _MOST_GRAINS * _GRAIN_MM).astype(np.float32),
        start_strengths=start_strengths,
        link_starts=_starts(trial, len(table)),
        links=np.array(np.column_stack([offsets[trial] + source, places]), np.uint32, order="C"),
        stimuli=(offsets + np.minimum(slots, width - 1)).astype(np.uint32),
        rates=rates.astype(np.int8),
        outcomes=outcomes.astype(np.float32),
        fading=(FADING * goes_on).astype(np.float32),
        ratings=units.to_model(ratings).astype(np.float32),
        levels=np.where(table["fitted"], units.to_levels(ratings), -1).astype(np.int32),
        edges=_edges(units.level_count),
        gaussian=spec.similarity == "gaussian",
        ordinal=spec.variant.robust,
        levels_off=spec.levels_off,
    )


def _starts(owners: np.ndarray, count: int) -> np.ndarray:
    return np.append(0, np.bincount(owners, minlength=count).cumsum())


def _edges(level_count: int) -> np.ndarray:
    halfway = (2 * np.arange(1, level_count) - 1) / (level_count - 1) - 1
    return np.array([-1, *halfway, 1], np.float32)
