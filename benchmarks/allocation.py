"""How many simulated people do the published and the robust model put in their true group?

    python benchmarks/allocation.py [SEED ...]

Ratings are rounded and clipped to the scale, and `unknown` counts as wrong. Exits with 1 on a miss.
"""

import sys
import tempfile
from functools import partial

import numpy as np
import pandas as pd

import feargen

SEEDS = [int(seed) for seed in sys.argv[1:]] or [1, 2, 3]
LEAST = 0.93


def correct_share(table: pd.DataFrame, model: str, seed: int) -> float:
    truth = table.groupby("participant", sort=False)["true_group"].first()
    return float((feargen.fit_mixture(table, model=model, seed=seed).allocate() == truth).mean())


def dry_run_study(protocol: str, seed: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        feargen.dry_run(protocol, 40, folder, seed)
        return feargen.read_trials(folder)


def noisy_study(seed: int, equal: bool) -> pd.DataFrame:
    """The paper's people, but no group is noisier than another, and non-learners rate mid-scale."""
    rng = np.random.default_rng(seed)
    people = feargen.paper_people(200, rng)
    people["sigma"] = 1.5 if equal else rng.uniform(0.5, 2.5, len(people))
    people["w0"] = people["w0"].mask(people["group"] == "non_learner", rng.normal(0, 1, len(people)))
    return feargen.simulate_trials(feargen.load_protocol("differential"), people, seed)


def show(label: str, shares: list[float]) -> float:
    print(
        f"{label:<38}{np.mean(shares):7.1%}   by seed: {', '.join(f'{share:.1%}' for share in shares)}",
        flush=True,
    )
    return float(np.mean(shares))


def main() -> None:
    kinds = {
        "Dry run of 40, simple": partial(dry_run_study, "simple"),
        "Dry run of 40, differential": partial(dry_run_study, "differential"),
        "200 people, equal noise": partial(noisy_study, equal=True),
        "200 people, own noise": partial(noisy_study, equal=False),
    }
    met = []
    for label, make in kinds.items():
        studies = {seed: make(seed) for seed in SEEDS}
        for model in ("robust", "paper"):
            shares = [correct_share(table, model, seed) for seed, table in studies.items()]
            met.append(show(f"{label}, {model}", shares) >= LEAST or model == "paper")
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
