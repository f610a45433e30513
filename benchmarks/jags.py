"""Time `feargen fit` beside the paper's JAGS recipe, on both experiments and the same two cores.

    python benchmarks/jags.py [--iterations N]

Needs JAGS (Debian: jags r-cran-rjags), and the data and JAGS model in ../shared. The recipe is 4 chains of
100,000 iterations, so on two cores it takes 200,000 times the time of one iteration. JAGS's effective
sample size comes from 4 chains of N iterations after 500 of adaptation. Exits with 1 if a target is missed.
"""

import argparse
import os
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from measure import FEARGEN, Measurement, measure

SHARED = Path(__file__).resolve().parents[2] / "shared"
SEEDS, ADAPTATION, RECIPE_ITERATIONS_A_CORE = (0, 1, 2), 500, 200_000
LEAST_SPEED_UPS, MOST_MB, MOST_FIRST_RUN_S = {"paper": 2000, "robust": 500}, 1024, 30


def jags(table: Path, folder: Path, iterations: int) -> tuple[float, float]:
    """Seconds an iteration, and the least population ESS a CPU second, not counting its warm-up."""

    def chain(seed: int) -> tuple[float, np.ndarray]:
        draws = folder / f"jags{seed}.csv"
        run = measure("Rscript", SHARED / "reference/jags/run.R", table, seed, ADAPTATION, iterations, draws)
        return float(run.output), pd.read_csv(draws).filter(regex=r"^pi\[|_").to_numpy().T

    with ThreadPoolExecutor(2) as threads:
        seconds, draws = zip(*threads.map(chain, range(1, 5)), strict=True)
    least_ess = array_stats.ess(np.stack(draws, axis=1)).min()
    return statistics.mean(seconds), least_ess / (sum(seconds) * iterations)


def ours(table: Path, out: Path, model: str) -> tuple[list[Measurement], float]:
    """A whole process for each seed, and the median of the least population ESS a CPU second."""
    runs, rates = [], []
    for seed in SEEDS:
        runs.append(measure(*FEARGEN, "fit", table, "--out", out, "--model", model, "--seed", seed))
        rates.append(pd.read_csv(out / "population.csv")["ess_bulk"].min() / runs[-1].cpu_s)
    return runs, statistics.median(rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--iterations", type=int, default=1000)
    iterations = parser.parse_args().iterations
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    met = []
    with tempfile.TemporaryDirectory() as scratch:
        folder, tables = Path(scratch), sorted((SHARED / "data/yu2023").glob("data_s?.csv"))
        os.environ["FEARGEN_CACHE"] = f"{scratch}/cache"
        first = measure(*FEARGEN, "fit", tables[0], "--out", folder / "fit", "--model", "paper")
        print(f"First run of paper, with empty caches: {first.wall_s:.1f} s, {first.peak_mb:.0f} MB")
        met.append(first.wall_s < MOST_FIRST_RUN_S)
        for number, table in enumerate(tables, 1):
            iteration_s, their_rate = jags(table, folder, iterations)
            recipe_s = iteration_s * RECIPE_ITERATIONS_A_CORE
            print(
                f"Experiment {number}\n  JAGS: {iteration_s * 1000:.1f} ms an iteration, "
                f"so {recipe_s:.0f} s; least ESS a CPU second {their_rate:.4f}"
            )
            for model, least in LEAST_SPEED_UPS.items():
                runs, our_rate = ours(table, folder / "fit", model)
                sooner = recipe_s / statistics.median(run.wall_s for run in runs)
                peak_mb = max(run.peak_mb for run in runs)
                print(
                    f"  {model}: {', '.join(f'{run.wall_s:.2f}' for run in runs)} s, {peak_mb:.0f} MB; "
                    f"the median is {sooner:.0f} times sooner (at least {least}); "
                    f"least ESS a CPU second {our_rate:.0f}"
                )
                met += [sooner >= least, peak_mb < MOST_MB]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
