"""Time a results section with two factors within people beside R, and compare the numbers.

    python benchmarks/factors.py [--people 40 400] [--exact] [--models 2 3]

The data are ../shared/data/anxiety (block, diagnostic and STAI), with people drawn again to reach each size:
complete, and with a tenth of the cells gone for half of the people. Both sides fit Models 1-7 by REML, three
ANOVAs and the contrasts. feargen also analyses the other phases, the shape and the indices.

Needs R with lmerTest, afex and emmeans (Debian: r-cran-lmertest r-cran-afex r-cran-emmeans). Exits with 1 if
feargen takes more than half of R's time, or if a number differs.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import FEARGEN, measure

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from tests.gradients.against_r import differences  # noqa: E402

ANXIETY = ROOT.parent / "shared/data/anxiety"
R = ["Rscript", Path(__file__).with_suffix(".R")]


def study(people: int, with_gaps: bool) -> pd.DataFrame:
    rng = np.random.default_rng(people)
    ratings = pd.read_csv(ANXIETY / "ratings.csv").rename(columns={"block": "a", "diagnostic": "b"})
    stai = pd.read_csv(ANXIETY / "participants.csv").set_index("subject")["STAI"].dropna()
    ratings = ratings.assign(u=ratings["subject"].map(stai), rating=ratings["rating"].replace(0, np.nan))
    drawn = np.resize(rng.permutation(stai.index.drop(57)), people)  # Participant 57 lacks a cell.
    table = pd.concat([ratings[ratings["subject"] == each].assign(subject=n) for n, each in enumerate(drawn)])
    if with_gaps:
        cell = table.groupby(["subject", "a", "b", "threat_num"]).ngroup()
        is_gone = (rng.random(cell.max() + 1) < 0.1)[cell] & (table["subject"] % 2 == 0)
        table["rating"] = table["rating"].mask(is_gone)
    return table


def compare(
    folder: Path, table: pd.DataFrame, exact: bool, models: list[int]
) -> tuple[float, float, dict[str, float]]:
    ours, theirs = folder / "ours", folder / "r"
    theirs.mkdir()
    table.to_csv(folder / "trials.csv", index=False)
    test = table[table["phase"] == "Gen"].rename(columns={"subject": "participant", "rating": "y"})
    test = test.assign(position=test["threat_num"] - 6)
    test[["participant", "position", "y", "u", "a", "b"]].to_csv(folder / "test.csv", index=False)
    options = [
        "--mapping",
        ROOT / "examples/anxiety.toml",
        "--within",
        "a",
        "--within",
        "b",
        "--method",
        "reml",
    ]
    our_run = measure(*FEARGEN, "gradients", folder / "trials.csv", *options, "--out", ours)
    tables = {name: pd.read_csv(ours / f"{name}.csv") for name in ("anova", "contrasts", "models")}
    tables |= {name: pd.read_csv(ours / f"{name}.csv") for name in ("coefficients", "model_tests")}
    formulas = tables["models"].set_index("model")["formula"][models]
    optimizer = "exact" if exact else "default"
    r_run = measure(*R, folder / "test.csv", theirs, optimizer, *formulas)
    return our_run.wall_s, r_run.wall_s, differences(tables, theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--people", type=int, nargs="*", default=[40, 400])
    parser.add_argument(
        "--exact", action="store_true", help="let lme4 search longer, and hold the mixed models to it too"
    )
    parser.add_argument("--models", type=int, nargs="*", default=[*range(1, 8)], help="those that R fits")
    options = parser.parse_args()
    missed = False
    for people in options.people:
        for with_gaps in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                ours_s, r_s, apart = compare(
                    Path(folder), study(people, with_gaps), options.exact, options.models
                )
            print(f"{people} people, {'cells missing' if with_gaps else 'complete'}: ", end="")
            print(f"feargen {ours_s:.2f} s, R {r_s:.2f} s, ratio {r_s / ours_s:.1f}. Largest differences:")
            print("  " + ", ".join(f"{name} {size:.0e}" for name, size in apart.items()), flush=True)
            judged = [
                size
                for name, size in apart.items()
                if options.exact or name.startswith(("anova", "contrasts"))
            ]
            missed |= r_s < 2 * ours_s or not np.max(judged) < 1e-4
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
