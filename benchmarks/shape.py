"""False positives of the tests of shape, and coverage of the curves' intervals, in simulated studies.

    python benchmarks/shape.py [--studies N] [--curve-studies N]

Exits with 1 if a rate of false positives is outside 4-6%, or if the intervals cover less than 90%.
"""

import argparse
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

from feargen.analysis.gradients import fit_gradients
from feargen.analysis.gradients.cells import TEST, Analysis
from feargen.analysis.gradients.curve_model import PARAMETERS, curve
from feargen.analysis.gradients.shape import shape_rows
from feargen.errors import collect_notes


@dataclass(frozen=True)
class Scenario:
    sizes: tuple[int, ...] = (20, 20)
    steps: range = range(-5, 6)
    is_number: bool = False
    first_spread: float = 1  # how much more the first group varies
    missing: float = 0


SCENARIOS = {
    "two groups of 20": Scenario(),
    "14 and 40, the 14 twice as varied": Scenario(sizes=(14, 40), first_spread=2),
    "three groups, a fifth missing": Scenario(sizes=(20, 20, 20), missing=0.2),
    "a number, one side": Scenario(steps=range(10), is_number=True),
}
TYPICAL = {"peak": 0.2, "height": 75.0, "width_minus": 1.5, "width_plus": 2.5}


def people(count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Drawn in another way than the curves' priors assume."""
    widths = {name: TYPICAL[name] * rng.lognormal(0, 0.3, count) for name in PARAMETERS[2:]}
    height = rng.normal(TYPICAL["height"], 10, count).clip(max=99)
    return {"peak": rng.normal(TYPICAL["peak"], 0.5, count), "height": height} | widths


def ratings(own: dict[str, np.ndarray], steps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    shape = curve(steps[:, None], own["peak"], own["width_minus"], own["width_plus"])
    return rng.normal(own["height"] * shape, 10).T.clip(0, 100)


def false_positives(scenario: Scenario, studies: int, rng: np.random.Generator) -> pd.Series:
    steps, group = (
        np.array(scenario.steps, float),
        np.repeat(list("abc")[: len(scenario.sizes)], scenario.sizes),
    )
    person, stimulus = np.indices((len(group), len(steps))).reshape(2, -1)
    layout = pd.DataFrame({"participant": person, "stimulus": stimulus}, dtype="category")
    mean = ratings(people(200_000, rng), steps, rng).mean(axis=0)
    spread = np.where(group == "a", scenario.first_spread, 1)[:, None]
    p = []
    for _ in range(studies):
        y = mean + spread * (ratings(people(len(group), rng), steps, rng) - mean)
        rows = layout.assign(y=y.ravel())[rng.random(y.size) >= scenario.missing]
        u = pd.Series(rng.gamma(4, size=len(group)) if scenario.is_number else group, name="u")
        tests, _ = shape_rows(Analysis(TEST, rows, (), steps), u, ("down", "up"))
        p.append({test["aspect"]: test["p"] for test in tests})
    return (pd.DataFrame(p) < 0.05).mean()


def covered(study: int) -> pd.DataFrame:
    """Two groups of 20, the second 1.5 times as wide above the CS+, with 1 or 3 ratings of each stimulus."""
    rng = np.random.default_rng(study)
    own, steps, wider = people(40, rng), np.tile(np.arange(-5.0, 6), 1 + study % 2 * 2), 1.5
    own["width_plus"][20:] *= wider
    person, trial = np.indices((40, len(steps))).reshape(2, -1)
    trials = pd.DataFrame({"participant": person, "trial": trial + 1, "physical": steps[trial]}).assign(
        expectancy=ratings(own, steps, rng).ravel(),
        role=np.where(steps[trial] == 0, "CS+", "TS"),
        u=np.where(person < 20, "a", "b"),
        **{"phase": TEST, "perceived": np.nan, "shock": 0, "scale_min": 0, "scale_max": 100, "span": 10},
        **{"protocol": "simulated", "simulated": True},
    )
    results = fit_gradients(trials, curves=True, seed=study)
    rows = []
    for name in PARAMETERS:
        lower, upper = results.curves[f"{name}_lower_95"], results.curves[f"{name}_upper_95"]
        effects = results.curve_effects.query(f"parameter == '{name}'").set_index("between")
        second = TYPICAL[name] * (wider if name == "width_plus" else 1)
        truth = pd.Series({"a": TYPICAL[name], "b": second, "b − a": second - TYPICAL[name]})
        inside = truth.between(*(effects.loc[truth.index, end] for end in ("lower_95", "upper_95")))
        shares = {"people": ((lower <= own[name]) & (own[name] <= upper)).mean(), "groups": inside[:2].mean()}
        rows.append(shares | {"differences": float(inside["b − a"]), "r_hat": effects["r_hat"].max()})
    return pd.DataFrame(rows, PARAMETERS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=4000, help="in each scenario of the tests of shape")
    parser.add_argument("--curve-studies", type=int, default=12, help="each takes about 20 s")
    options = parser.parse_args()
    rng, missed = np.random.default_rng(1), False
    with collect_notes(quiet=True):
        for name, scenario in SCENARIOS.items() if options.studies else ():
            rates = false_positives(scenario, options.studies, rng)
            print(
                f"{name}: " + ", ".join(f"{aspect} {rate:.1%}" for aspect, rate in rates.items()), flush=True
            )
            missed |= not rates.between(0.04, 0.06).all()
        if options.curve_studies:
            studies = pd.concat(map(covered, range(options.curve_studies)))
            print(f"Largest R-hat {studies.pop('r_hat').max():.3f}. The 95% intervals cover:")
            shares = studies.groupby(level=0, sort=False).mean()
            print(shares.round(3), "", studies.mean().round(3).to_string(), sep="\n")
            missed |= bool(shares["people"].min() < 0.9 or studies.mean().min() < 0.9)
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
