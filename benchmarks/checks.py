"""How often do the checks on meaning stop a study in which nothing is wrong, and miss one in which it is?

    python benchmarks/checks.py [--studies 500] [--seed 0]

Each study has 4 to 200 simulated people and four covariates, all of which are used. Some have only
non-learners, and some underestimate sizes by half. Exits with 1 if 1% or more are stopped.
"""

import argparse
import sys
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd

import feargen
from feargen.analysis.tables import COLUMNS, read_record
from feargen.errors import collect_notes

MOST_STOPPED, POPULATION = 0.01, 400
KINDS = ("as published", "noisy", "non-learners only", "sizes halved")
COVARIATES = {
    "trait anxiety": lambda rng, n: rng.normal(42, 11, n).round().clip(20, 80),
    "age": lambda rng, n: (18 + rng.lognormal(1.2, 0.9, n)).round(),
    "depression": lambda rng, n: rng.negative_binomial(1.2, 0.12, n).clip(0, 63),
    "events": lambda rng, n: rng.negative_binomial(0.8, 0.35, n),
    "drinks": lambda rng, n: rng.binomial(1, 0.6, n) * rng.lognormal(1.5, 1, n).round(),
    "cortisol": lambda rng, n: rng.lognormal(2, 1, n).round(2),
    "income": lambda rng, n: rng.lognormal(7, 1.2, n).round(-1),
    "minutes": lambda rng, n: rng.lognormal(3.5, 1.3, n).round(),
    "item": lambda rng, n: rng.integers(1, 8, n),
    "percent": lambda rng, n: (100 * rng.beta(0.8, 1.5, n)).round(),
    "change": lambda rng, n: (4 * rng.standard_t(4, n)).round(),
    "z": lambda rng, n: rng.standard_t(3, n).round(3),
    "patient": lambda rng, n: rng.integers(0, 2, n),
}
SWAPPED = {"CS+": "CS-", "CS-": "CS+"}
FAULTS = {
    "reversed scale": lambda t, some: t.assign(expectancy=11 - t["expectancy"]),
    "1 to 10 read as 0 to 100": lambda t, some: t.assign(scale_min=0, scale_max=100),
    "stimuli in pixels": lambda t, some: t.assign(physical=t["physical"] * 3.78, span=t["span"] * 3.78),
    "some people's CSs swapped": lambda t, some: t.assign(
        role=t["role"].mask(some, t["role"].replace(SWAPPED))
    ),
    "no shocks": lambda t, some: t.assign(shock=0),
    "-1 for a missed size": lambda t, some: t.assign(perceived=t["perceived"].fillna(-1)),
}


@cache
def population(kind: str, protocol: str, seed: int) -> list[pd.DataFrame]:
    """Each person's trials. Simulating is slow, so studies are samples of these people."""
    rng = np.random.default_rng([seed, KINDS.index(kind), len(protocol)])
    people = feargen.paper_people(POPULATION, rng)
    if kind == "non-learners only":
        people = people.assign(
            group="non_learner", alpha=0.0, w1=0.0, w0=rng.normal(0, 5, POPULATION), sigma=2.5
        )
    elif kind == "noisy":
        people["sigma"] = rng.uniform(0.5, 2.5, POPULATION)
    trials = feargen.simulate_trials(feargen.load_protocol(protocol), people, int(rng.integers(2**32)))
    if kind == "sizes halved":
        trials["perceived"] = (trials["perceived"] * 0.5).round()
    return [rows for _, rows in trials[[c for c in COLUMNS if c in trials]].groupby("participant")]


def study(rng: np.random.Generator, kind: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    count = round(np.exp(rng.uniform(np.log(4), np.log(200))))
    everyone = population(kind, str(rng.choice(["differential", "simple"])), seed)
    trials = pd.concat([everyone[i] for i in rng.choice(POPULATION, count, replace=False)], ignore_index=True)
    covariates = {
        str(name): COVARIATES[name](rng, count) for name in rng.choice(list(COVARIATES), 4, replace=False)
    }
    return trials, pd.DataFrame({"participant": trials["participant"].unique()} | covariates)


def stop(trials: pd.DataFrame, covariates: pd.DataFrame | None = None) -> str | None:
    try:
        with collect_notes(quiet=True):
            record = read_record(trials, covariates=covariates)
        for name in record.people:
            record.variables.values(name)
    except feargen.FeargenError as error:
        return str(error)
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    stopped, tried, caught = 0, Counter[str](), Counter[str]()
    for number in range(options.studies):
        rng = np.random.default_rng([options.seed, number])
        kind = KINDS[number % len(KINDS)]
        trials, covariates = study(rng, kind, options.seed)
        if message := stop(trials, covariates):
            stopped += 1
            print(f"Study {number} ({kind}, {len(covariates)} people): {message[:150]}")
        if kind == "as published" and (trials["role"] == "CS-").any():
            some = trials["participant"].isin(covariates["participant"][::3])
            spoiled = {name: stop(spoil(trials, some)) for name, spoil in FAULTS.items()}
            for code in (99, 999, -99):
                scores = COVARIATES["trait anxiety"](rng, len(covariates))
                coded = covariates[["participant"]].assign(stai=[code, *scores[1:]])
                spoiled[f"{code} among trait anxiety scores"] = stop(trials, coded)
            tried.update(spoiled.keys())
            caught.update(name for name, message in spoiled.items() if message)
    for name, count in tried.items():
        print(f"{name}: {caught[name]} of {count} stopped")
    print(f"Sound studies stopped: {stopped} of {options.studies} (target: under {MOST_STOPPED:.0%})")
    sys.exit(stopped >= MOST_STOPPED * options.studies)


if __name__ == "__main__":
    main()
