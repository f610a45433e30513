"""Do the 95% intervals of covariate effects and of people's parameters cover the truth?

    python benchmarks/intervals.py [--studies K] [--participants N] [--model NAME] [--on-scale] [--out DIR]

Simulates two-group studies of the differential protocol from the default population, with and without the
effects below. Each model gets ratings that its likelihood describes, unless --on-scale rounds and clips them
for all. Fits that have not converged stay in: their intervals count as they stand, and they detect nothing.
Exits with 1 if a target is missed.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from feargen.analysis.mixture.spec import MODELS
from feargen.analysis.power import PowerResults, simulate_power
from feargen.analysis.power.summaries import rate
from feargen.cli.display import progress_display

LARGE_EFFECTS = {"p_overgeneralizer": 40, "alpha": 0.25, "lambda": 0.5}
LEAST_STUDIES, LEAST_POOLED, MOST_POOLED, LEAST_EACH = 100, 0.92, 0.98, 0.88


def meets(label: str, share: float, error: float, least: float, most: float = 1) -> bool:
    met = bool(least <= share <= most)
    print(
        f"  {label:<42}{share:7.1%} +/- {error:5.1%}  {least:.0%} to {most:.0%}: {'met' if met else 'MISSED'}"
    )
    return met


def judge(results: PowerResults, stated: dict[str, float]) -> bool:
    """Print every figure beside its target."""
    effects = "analysis == 'mixture' and kind == 'effect'"
    by_study = results.estimates.query(effects).groupby("study")["covered"]
    pooled, error = rate("coverage", by_study.sum(), by_study.size()).values()
    met = [meets("coverage, pooled", pooled, error, LEAST_POOLED, MOST_POOLED)]
    for row in results.person_recovery.query(
        "parameter in ['alpha', 'lambda', 'perceptual_weight']"
    ).itertuples():
        label = f"coverage of people's {row.parameter}"
        met.append(meets(label, row.coverage, row.coverage_mc_error, LEAST_POOLED, MOST_POOLED))
    for row in results.recovery.query(effects).itertuples():
        label = f"coverage of {row.quantity} = {row.truth:.3g}"
        met.append(meets(label, row.coverage, row.coverage_mc_error, LEAST_EACH))
    for row in results.power[results.power["quantity"].isin(stated)].itertuples():
        label = f"detection of {row.quantity} = {row.truth:.3g}"
        print(f"  {label:<42}{row.power:7.1%} +/- {row.power_mc_error:5.1%}")
    print(f"  {(~results.studies['converged']).sum()} of {len(results.studies)} fits did not converge")
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--studies", type=int, default=LEAST_STUDIES)
    parser.add_argument("--participants", type=int, default=60)
    parser.add_argument("--model", choices=["paper", "robust"], default="robust")
    parser.add_argument("--on-scale", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="keep the results here; resuming shortens the wall time")
    options = parser.parse_args()
    on_scale = options.on_scale or MODELS[options.model].robust
    print(
        f"Model {options.model}, {options.studies} studies of {options.participants} people, "
        f"ratings {'on the scale' if on_scale else 'unrounded'}"
    )
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        for offset, (name, effects) in enumerate((("no-effect", {}), ("large-effect", LARGE_EFFECTS))):
            start = time.perf_counter()
            with progress_display() as progress:
                results = simulate_power(
                    "differential",
                    options.participants,
                    (options.out or Path(scratch)) / name,
                    studies=options.studies,
                    effects=effects,
                    covariate="groups",
                    model=options.model,
                    on_scale=on_scale,
                    seed=2 * options.seed + offset,
                    progress=progress,
                )
            print(f"{name}: {time.perf_counter() - start:.0f} s")
            met.append(judge(results, effects))
    if options.studies < LEAST_STUDIES:
        print(f"The targets hold for at least {LEAST_STUDIES} studies, so this run cannot meet them.")
    sys.exit(0 if all(met) and options.studies >= LEAST_STUDIES else 1)


if __name__ == "__main__":
    main()
