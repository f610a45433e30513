"""Is a treatment that halves λ in one of two groups of 40 found, and none where there is none?

    python benchmarks/retest.py [--treated K] [--untreated K]

People come from `power`'s default population, and take the differential protocol twice. Apart from the
treatment, a person's λ differs between the occasions by a factor whose log has an SD of 0.3. Exits with 1 on
a miss.
"""

import argparse
import logging
import sys

import numpy as np
import pandas as pd

import feargen
from feargen.analysis.mixture.forward import draw_people
from feargen.analysis.power.population import protocol_units, read_population

PEOPLE, INSTABILITY, LEAST_FOUND, MOST_FALSE = 80, 0.3, 0.80, 0.07


def treated_study(ratio: float, seed: int) -> pd.DataFrame:
    protocol, rng = feargen.load_protocol("differential"), np.random.default_rng(seed)
    population = read_population(None, None, protocol_units(protocol))
    first = draw_people(
        population.spec, population.values, pd.DataFrame(index=list(map(str, range(PEOPLE)))), seed
    )
    treatment = pd.Series(np.resize(["control", "control", "treated", "treated"], PEOPLE), first.index)
    factors = rng.lognormal(0, INSTABILITY, PEOPLE) * np.where(treatment == "treated", ratio, 1)
    second = first.assign(**{"lambda": first["lambda"] * factors})
    trials = pd.concat(
        feargen.simulate_trials(protocol, people, rng.integers(2**32), population.spec).assign(
            session=session
        )
        for session, people in enumerate((first, second), 1)
    )
    return trials.assign(learning_continues=False, treatment=trials["participant"].map(treatment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--treated", type=int, default=25, help="studies with the treatment")
    parser.add_argument("--untreated", type=int, default=100, help="studies without it")
    options = parser.parse_args()
    logging.getLogger("feargen").setLevel(logging.ERROR)
    found = {}
    for offset, (ratio, studies) in enumerate(((0.5, options.treated), (1.0, options.untreated))):
        rows = []
        for number in range(studies):
            retest = feargen.fit_retest(treated_study(ratio, 2 * number + offset), group="treatment")
            rows.append(retest.changes.query("between_groups"))
        table = pd.concat(rows)
        shares = (table["p"] < 0.05).groupby(table["parameter"]).sum() / studies
        decay, found[ratio] = table.query("parameter == 'lambda'"), shares["lambda"]
        covered = ((decay["lower_95"] < ratio) & (ratio < decay["upper_95"])).mean()
        print(f"True ratio {ratio}: median estimate {decay['change'].median():.2f}, covered in {covered:.0%}")
        print("  Share of studies with a difference in change:", shares.round(2).to_dict(), flush=True)
    sys.exit(0 if found[0.5] >= LEAST_FOUND and found[1.0] <= MOST_FALSE else 1)


if __name__ == "__main__":
    main()
