"""Simulated people, who answer a schedule by the mixture model's own equations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from feargen.analysis.mixture import equations as eq
from feargen.analysis.mixture.data import model_data
from feargen.analysis.mixture.groups import FLAT, LatentGroup
from feargen.analysis.mixture.spec import ModelSpec, model_spec
from feargen.errors import FeargenError
from feargen.protocols import Protocol, Schedule, make_schedule

MOST_PEOPLE = 5000
MISSED_SHARE = 0.015


@dataclass(frozen=True)
class SimulatedPerson:
    """Ratings along `schedule.trials`, NaN where missed, and the parameters behind them."""

    participant: str
    schedule: Schedule
    perceived: np.ndarray
    expectancy: np.ndarray
    truth: dict[str, str | float]


def simulate_people(protocol: Protocol, participants: int, seed: int) -> list[SimulatedPerson]:
    """People as in the simulation of Yu et al. (2023), each with a schedule of their own."""
    rng = np.random.default_rng(seed)
    people = paper_people(participants, rng)
    schedules = _schedules(protocol, len(people), rng)
    by_person = _answer_schedules(protocol, schedules, people, model_spec(), rng).groupby(
        "participant", sort=False
    )
    true_columns = [f"true_{name}" for name in ("group", *eq.PARAMETERS)]
    return [
        SimulatedPerson(
            str(participant),
            schedule,
            rows["perceived"].to_numpy(),
            rows["expectancy"].to_numpy(),
            {column.removeprefix("true_"): rows[column].iloc[0] for column in true_columns},
        )
        for (participant, rows), schedule in zip(by_person, schedules, strict=True)
    ]


def simulate_trials(
    protocol: Protocol,
    people: pd.DataFrame,
    seed: int,
    spec: ModelSpec | None = None,
    *,
    on_scale: bool = True,
) -> pd.DataFrame:
    """A trial table of simulated people, without session files.

    Parameters
    ----------
    people
        One row a person, indexed by ID, with `group`, `alpha`, `lambda`, `w0`, `w1` and `sigma`. These are in
        the model's units: a scale of 1 to 10 and a span of 68.62. `paper_people` makes such a table.
    on_scale
        Round and clip the expectancies, as a rating scale does.
    """
    rng = np.random.default_rng(seed)
    return _answer_schedules(
        protocol, _schedules(protocol, len(people), rng), people, spec or model_spec(), rng, on_scale
    )


def paper_people(count: int, seed: int | np.random.Generator) -> pd.DataFrame:
    """Parameters drawn as in the paper's simulation study, with the groups equally large."""
    if not 1 <= count <= MOST_PEOPLE:
        raise FeargenError(f"Simulate between 1 and {MOST_PEOPLE} participants, not {count}.")
    rng, groups = np.random.default_rng(seed), model_spec().groups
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
    return {"group": group.name, **dict(zip(eq.PARAMETERS, values, strict=True))}


def _schedules(protocol: Protocol, count: int, rng: np.random.Generator) -> list[Schedule]:
    seeds, arms = rng.integers(2**32, size=count), protocol.arms
    return [make_schedule(protocol, int(seed), arms[index % len(arms)]) for index, seed in enumerate(seeds)]


def _answer_schedules(
    protocol: Protocol,
    schedules: list[Schedule],
    people: pd.DataFrame,
    spec: ModelSpec,
    rng: np.random.Generator,
    on_scale: bool = True,
) -> pd.DataFrame:
    table = pd.DataFrame(
        [
            (
                name,
                t.number,
                t.phase,
                t.role,
                t.diameter_mm,
                float(t.shock),
                t.block,
                t.stimulus,
                schedule.arm,
            )
            for name, schedule in zip(people.index, schedules, strict=True)
            for t in schedule.trials
        ],
        columns=["participant", "trial", "phase", "role", "physical", "shock", "block", "stimulus", "arm"],
    ).assign(
        scale_min=float(protocol.expectancy_scale.minimum),
        scale_max=float(protocol.expectancy_scale.maximum),
        span=protocol.span,
        protocol=protocol.name,
    )
    # People differ in how they scale sizes, and their errors grow with size (Weber's law).
    person = pd.factorize(table["participant"])[0]
    gain, weber = rng.lognormal(-0.1, 0.2, len(people)), rng.uniform(0.06, 0.16, len(people))
    seen = table["physical"] * gain[person] * (1 + weber[person] * rng.standard_normal(len(table)))
    table["perceived"] = seen.round().clip(protocol.size_scale.minimum, protocol.size_scale.maximum)
    table = answer_trials(table, people, spec, rng, on_scale=on_scale)
    for column in ("perceived", "expectancy"):
        table[column] = table[column].mask(rng.random(len(table)) < MISSED_SHARE)
    return table


def answer_trials(
    design: pd.DataFrame,
    people: pd.DataFrame,
    spec: ModelSpec,
    rng: np.random.Generator,
    *,
    on_scale: bool = True,
) -> pd.DataFrame:
    """Give a trial table new expectancies and the `true_` columns. `on_scale` rounds and clips them."""
    table = design.assign(expectancy=np.nan, simulated=True).reset_index(drop=True)
    data = model_data(table.assign(row=table.index), spec)
    groups = people["group"].map(data.spec.group_names.index)
    values = people[list(eq.PARAMETERS)].astype(float)
    expected = np.empty(len(table))
    trials_of, modelled = table.groupby("participant").indices, data.table["row"].to_numpy()
    for person, (name, rows) in enumerate(zip(data.participants, data.rows_by_person, strict=True)):
        own = values.loc[name].to_numpy().reshape(-1, 1).copy()
        path = eq.trajectories(data.trials, person, np.array([groups[name]]), own)[2, 0]
        expected[trials_of[name]] = path[0]  # Practice teaches nothing, so it is rated like the first trial.
        expected[modelled[rows]] = path[: len(rows)]
    truth = people.loc[table["participant"]].reset_index(drop=True)
    responses = rng.normal(expected, truth["sigma"])
    table["expectancy"] = data.units.as_given(responses) if on_scale else data.units.from_model(responses)
    table["true_group"] = truth["group"]
    for name in eq.PARAMETERS:
        table[f"true_{name}"] = truth[name] * data.units.factor(name)
    return table
