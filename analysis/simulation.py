"""Simulated people, who answer a schedule by the mixture model's own equations."""

from dataclasses import dataclass
from itertools import cycle
from operator import attrgetter

import numpy as np
import pandas as pd

from feargen.analysis.mixture.groups import FLAT, LatentGroup
from feargen.analysis.mixture.responses import answer_trials
from feargen.analysis.mixture.spec import ModelSpec, model_spec
from feargen.errors import FeargenError
from feargen.protocols import Protocol, Schedule, make_schedule
from feargen.records import EXPECTANCY, NO_STIMULUS, PERCEIVED, rating_column
from feargen.stimuli import RatingScale

MOST_PEOPLE = 5000
MISSED_SHARE = 0.015
_PARAMETERS = ("alpha", "lambda", "w0", "w1", "sigma")
# What people expect, even in a study that does not ask them.
_UNASKED = RatingScale(1, 10, "", "", "")
_PLANNED = {
    "trial": "number",
    "phase": "phase",
    "role": "role",
    "physical": "value",
    "shock": "shock",
    "block": "block",
    "stimulus": "stimulus",
    "pair": "pair",
    "stimulus_class": "stimulus_class",
    "ratings": "ratings",
}


@dataclass(frozen=True)
class SimulatedSession:
    """What a person answers: by scale along `schedule.trials` (NaN where missed), and `after` its phases."""

    schedule: Schedule
    on_trials: dict[str, list[float]]
    after: list[float]


@dataclass(frozen=True)
class SimulatedPerson:
    participant: str
    sessions: list[SimulatedSession]
    truth: dict[str, str | float]


def simulate_people(protocol: Protocol, participants: int, seed: int) -> list[SimulatedPerson]:
    """People as in the simulation of Yu et al. (2023), each with schedules of their own."""
    rng = np.random.default_rng(seed)
    people = paper_people(participants, rng)
    schedules = _schedules(protocol, people, rng)
    table = _answer_schedules(protocol, schedules, people, model_spec("paper"), rng)
    answers = {scale: table[rating_column(scale)].to_numpy() for scale in protocol.rating_windows}
    afterwards = {
        scale: _ratings_on(protocol, scale, table, rng)
        for scale in sorted({scale for phase in protocol.phases for scale in phase.rate_after})
    }
    names = ("group", *_PARAMETERS)
    truths = table.drop_duplicates("participant")[[f"true_{name}" for name in names]].to_numpy().tolist()
    simulated, start = [], 0
    for (participant, own), truth in zip(schedules.items(), truths, strict=True):
        sessions = []
        for schedule in own:
            end = start + len(schedule.trials)
            on_trials = {scale: ratings[start:end].tolist() for scale, ratings in answers.items()}
            after = [afterwards[asked.scale][start + asked.trial - 1] for asked in schedule.ratings]
            sessions.append(SimulatedSession(schedule, on_trials, after))
            start = end
        simulated.append(SimulatedPerson(participant, sessions, dict(zip(names, truth, strict=True))))
    return simulated


def simulate_trials(
    protocol: Protocol,
    people: pd.DataFrame,
    seed: int,
    spec: ModelSpec | None = None,
    *,
    on_scale: bool = True,
    schedules_an_arm: int = MOST_PEOPLE,
) -> pd.DataFrame:
    """A trial table of simulated people, without session files.

    Parameters
    ----------
    people
        One row a person, indexed by ID, with `group`, `alpha`, `lambda`, `w0`, `w1` and `sigma`. These are in
        the model's units: a scale of 1 to 10 and a span of 68.62. `paper_people` makes such a table.
    on_scale
        Round and clip the expectancies, as a rating scale does.
    schedules_an_arm
        Beyond this many, people reuse the schedules, which take longer to draw than to answer.
    """
    if EXPECTANCY not in protocol.rating_windows:
        raise FeargenError(
            f"Protocol {protocol.name} asks for no expectancy on its trials, and that is what is simulated. "
            "Give it [scales.expectancy] with a during_s."
        )
    rng = np.random.default_rng(seed)
    drawn = _schedules(protocol, people.head(schedules_an_arm * len(protocol.arms)), rng)
    schedules = dict(zip(people.index, cycle(drawn.values())))
    table = _answer_schedules(protocol, schedules, people, spec or model_spec("paper"), rng, on_scale)
    return table.drop(columns=["threat", "seen"])


def paper_people(count: int, seed: int | np.random.Generator) -> pd.DataFrame:
    """Parameters drawn as in the paper's simulation study, with the groups equally large."""
    if not 1 <= count <= MOST_PEOPLE:
        raise FeargenError(f"Simulate between 1 and {MOST_PEOPLE} participants, not {count}.")
    rng, groups = np.random.default_rng(seed), model_spec("paper").groups
    members = rng.permutation(np.arange(count) % len(groups))
    names = [f"sim{number:03d}" for number in range(1, count + 1)]
    return pd.DataFrame([_paper_person(groups[member], rng) for member in members], index=names)


def _paper_person(group: LatentGroup, rng: np.random.Generator) -> dict[str, str | float]:
    if not group.learns:
        values = (0.0, 0.0, rng.normal(0, 5), 0.0, 2.5)
    else:
        mean, sd, low, high = (
            (0.0026, 0.001, 0, 0.0052) if group.decay == FLAT else (0.1537, 0.1, 0.0052, 0.3022)
        )
        while not low < (decay := rng.normal(mean, sd)) < high:
            pass
        values = (rng.uniform(), decay, rng.normal(-2, 1), rng.gamma(10), 0.5)
    return {"group": group.name, **dict(zip(_PARAMETERS, values, strict=True))}


def _schedules(
    protocol: Protocol, people: pd.DataFrame, rng: np.random.Generator
) -> dict[str, list[Schedule]]:
    seeds, arms = rng.integers(2**32, size=len(people)), protocol.arms
    return {
        name: [
            make_schedule(protocol, int(seed), arms[index % len(arms)], session)
            for session in protocol.session_numbers
        ]
        for index, (name, seed) in enumerate(zip(people.index, seeds, strict=True))
    }


def _design(protocol: Protocol, schedules: dict[str, list[Schedule]]) -> pd.DataFrame:
    """The trial table before anyone has answered, with the `ratings` that each trial asks for."""
    planned = attrgetter(*_PLANNED.values())
    table = pd.DataFrame(
        [
            (name, schedule.session, *planned(trial), schedule.arm)
            for name, own in schedules.items()
            for schedule in own
            for trial in schedule.trials
        ],
        columns=["participant", "session", *_PLANNED, "arm"],
    ).astype({"shock": float})
    for column in ("role", "stimulus", "pair", "stimulus_class"):
        if (empty := table[column] == NO_STIMULUS).any():
            table[column] = table[column].mask(empty)
    table = table.drop(
        columns=[column for column in ("pair", "stimulus_class") if table[column].isna().all()]
    )
    if protocol.dimension.period:
        table["period"] = protocol.dimension.period
    if len(protocol.session_numbers) > 1:
        continues = {session: protocol.learning_continues(session) for session in protocol.session_numbers}
        table["learning_continues"] = table["session"].map(continues)
    scale = _expectancy_scale(protocol)
    return table.assign(
        scale_min=float(scale.minimum),
        scale_max=float(scale.maximum),
        span=protocol.span,
        protocol=protocol.name,
    )


def _answer_schedules(
    protocol: Protocol,
    schedules: dict[str, list[Schedule]],
    people: pd.DataFrame,
    spec: ModelSpec,
    rng: np.random.Generator,
    on_scale: bool = True,
) -> pd.DataFrame:
    """Ratings where trials ask for them, and on every trial what was `seen` and the `threat` from 0 to 1."""
    table = _design(protocol, schedules)
    ratings = table.pop("ratings")
    table["seen"] = table[PERCEIVED] = _seen(protocol, table, len(people), rng)
    for scale in protocol.rating_windows:
        if rating_column(scale) == PERCEIVED:
            table[PERCEIVED] = _ratings_on(protocol, scale, table, rng)
    table = answer_trials(table, people, spec, rng, on_scale=on_scale)
    line = _expectancy_scale(protocol)
    # Nothing is expected of the cross alone.
    table[EXPECTANCY] = table[EXPECTANCY].fillna(line.minimum)
    table["threat"] = (table[EXPECTANCY] - line.minimum) / (line.maximum - line.minimum)
    answers = dict.fromkeys((PERCEIVED, EXPECTANCY), np.full(len(table), np.nan))
    for scale in protocol.rating_windows:
        column = rating_column(scale)
        given = (
            table[column] if column in (PERCEIVED, EXPECTANCY) else _ratings_on(protocol, scale, table, rng)
        )
        asked = np.array([scale in asks for asks in ratings])
        answers[column] = np.where(asked & (rng.random(len(table)) >= MISSED_SHARE), given, np.nan)
    if not (rated := ratings.astype(bool)).all():
        table["rated"] = rated
    return table.assign(**answers)


def _expectancy_scale(protocol: Protocol) -> RatingScale:
    return protocol.expectancy_scale if EXPECTANCY in protocol.scales else _UNASKED


def _seen(protocol: Protocol, table: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.Series:
    person, physical = pd.factorize(table["participant"])[0], table["physical"]
    gain, weber = rng.lognormal(-0.1, 0.2, count)[person], rng.uniform(0.06, 0.16, count)[person]
    error = weber * rng.standard_normal(len(table))
    if period := protocol.dimension.period:
        return (physical + error * protocol.span) % period
    if all(stimulus.value == stimulus.diameter_mm for stimulus in protocol.stimuli.values()):
        # People differ in how they scale sizes, and their errors grow with size (Weber's law).
        return physical * gain * (1 + error)
    return physical + error * protocol.span


def _ratings_on(protocol: Protocol, scale: str, table: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Other scales rise with the threat, apart from valence, which falls."""
    line = protocol.scales[scale]
    if rating_column(scale) == PERCEIVED:
        ratings = table["seen"]
    else:
        share = 1 - table["threat"] if scale == "valence" else table["threat"]
        ratings = line.minimum + (line.maximum - line.minimum) * rng.normal(share, 0.1)
    return np.clip(np.round(np.asarray(ratings)), line.minimum, line.maximum)
