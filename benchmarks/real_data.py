"""How well the robust model fits real people, beside the published one, and whether its labels repeat.

    python benchmarks/real_data.py [fit] [halves]

Needs the data in ../shared. `fit` takes about a minute and `halves` about four. Exits with 1 on a miss.
"""

import logging
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import feargen

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
LEAST_ELPD_GAINS, LEAST_ERROR_CUTS = {1: 1900, 2: 2600}, {1: 0.17, 2: 0.24}
LEAST_COVERED, MOST_LAG_1, LEAST_LABELLED = 0.90, 0.1, 0.60
RUN_LENGTHS = (1, 2, 3, 5, 7, 10, 12, 15, 17, 20)


def show(label: str, value: float, met: bool) -> bool:
    print(f"  {label:<58}{value:10.3f}  {'met' if met else 'MISSED'}", flush=True)
    return met


def hidden_error(fit: feargen.MixtureFit) -> float:
    table = fit.data.table
    hidden = table["fitted"].to_numpy() & (np.random.default_rng(0).random(len(table)) < 0.2)
    return float((fit.without(hidden, seed=1).predictions["residual"][hidden] ** 2).mean())


def covered_means(fit: feargen.MixtureFit) -> float:
    rows = fit.data.table.query("fitted and phase == 'generalization'")
    cells = [rows["participant"], rows["physical"]]
    means = pd.DataFrame(fit.predictor.replicate(1000).T[rows.index], rows.index).groupby(cells).mean()
    observed = rows["expectancy"].groupby(cells).mean()
    return float(observed.between(means.quantile(0.025, axis=1), means.quantile(0.975, axis=1)).mean())


def judge_fit(number: int, robust: feargen.MixtureFit, paper: feargen.MixtureFit) -> list[bool]:
    scores = feargen.compare_models([robust, paper]).table.set_index("model")
    print(scores.drop(columns="seed").round(2).to_string())
    gain = scores.at["robust", "elpd"] - scores.at["paper", "elpd"]
    cut, covered = 1 - hidden_error(robust) / hidden_error(paper), covered_means(robust)
    residuals = robust.predictions.query("fitted").groupby("participant")["residual"]
    lag_1 = residuals.apply(pd.Series.autocorr).median()
    return [
        show("elpd above the published model's", gain, gain >= LEAST_ELPD_GAINS[number]),
        show("Squared error of hidden ratings, share below its", cut, cut >= LEAST_ERROR_CUTS[number]),
        show("People's stimulus means in their 95% intervals", covered, covered >= LEAST_COVERED),
        show("Median lag-1 correlation of residuals", lag_1, abs(lag_1) < MOST_LAG_1),
    ]


def judge_halves(robust: feargen.MixtureFit) -> list[bool]:
    splits = [feargen.split_half_agreement(robust, length) for length in RUN_LENGTHS]
    print("  Contradictions among sure pairs:", *(f"{each.contradicting}/{each.sure}" for each in splits))
    mean = np.mean([each.contradicting for each in splits])
    return [show("Contradictions a split", mean, mean < 1 and all(each.converged for each in splits))]


def main() -> None:
    logging.getLogger("feargen").setLevel(logging.ERROR)
    parts, met, labels = sys.argv[1:] or ["fit", "halves"], [], []
    for number in (1, 2):
        trials = feargen.read_trials(DATA / "yu2023" / f"data_s{number}.csv")
        robust = feargen.fit_mixture(trials)
        labels.append(robust.allocate())
        print(f"Experiment {number}: {robust.draws.sweeps} sweeps, {labels[-1].value_counts().to_dict()}")
        if "fit" in parts:
            met += judge_fit(number, robust, feargen.fit_mixture(trials, model="paper"))
        if "halves" in parts:
            met += judge_halves(robust)
    share = (pd.concat(labels).fillna("unknown") != "unknown").mean()
    print("Both experiments")
    met.append(show("People with a label", share, share >= LEAST_LABELLED))
    if "fit" in parts:
        trials = feargen.read_trials(DATA / "anxiety" / "ratings.csv", mapping=ROOT / "examples/anxiety.toml")
        fits = [feargen.fit_mixture(trials, model=model) for model in ("robust", "paper")]
        print(
            "Anxiety", feargen.compare_models(fits).table.drop(columns="seed").round(2).to_string(), sep="\n"
        )
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
