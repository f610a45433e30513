"""The page of the reproduction, with counterparts of the paper's Figures 3 to 9."""

from functools import partial
from pathlib import Path

from feargen.analysis import figures
from feargen.analysis.figures.ratings import plot_people_gradients
from feargen.analysis.figures.style import MODEL_NAMES
from feargen.analysis.mixture.options import Progress, Sampling
from feargen.analysis.report.drawing import Drawings
from feargen.analysis.report.page import Page
from feargen.analysis.report.wording import recovery
from feargen.analysis.report.writing import check_page_replaceable
from feargen.analysis.reproduce.yu2023 import study
from feargen.analysis.reproduce.yu2023.study import Reproduction
from feargen.files import result_folder
from feargen.words import listed

_PAPER_ON_BIAS = {
    "physical-only": ("perceptual", "perceptual generalizers"),
    "no-learning": (study.ALL_LEARNERS, "learners"),
}


def reproduce_yu2023(
    data: str | Path,
    out: str | Path,
    *,
    participants: int = study.PUBLISHED_PEOPLE,
    seed: int = 0,
    sampling: Sampling | None = None,
    progress: Progress | None = None,
) -> Reproduction:
    """Refit both experiments and the simulation study of Yu et al. (2023), and write `report.html` in `out`.

    Parameters
    ----------
    data
        A folder with the authors' `Data_s1.rds` and `Data_s2.rds` (osf.io/sxjak), or the same as CSV.
    participants
        How many people the recovery study simulates.
    seed, sampling, progress
        As for `fit_mixture`. The seed also draws the simulated people.
    """
    check_page_replaceable(out, "yu2023")
    result = study.fit_yu2023(data, participants, seed, sampling, progress)
    with result_folder(out, "yu2023") as folder:
        write_page(result, folder, progress)
    return result


def write_page(result: Reproduction, folder: Path, progress: Progress | None) -> None:
    page = Page(folder)
    page.add_figures(_figures(result), progress)
    page.write("yu2023.html", result=result, study=study, outcomes=findings(result))
    for name, fit in result.all_fits.items():
        fit.write_into(folder / name)


def findings(result: Reproduction) -> dict[str, str]:
    """How each of the paper's results came out, in plain words and by topic."""
    counts, intervals, found = result.counts, result.intervals, {}
    if len(counts):
        found["Group counts"] = (
            f"{counts['matches'].sum()} of {len(counts)} counts are within {study.COUNT_TOLERANCE} people "
            f"of the published. The largest difference is {counts['difference'].abs().max()}."
        )
        found["Intervals"] = (
            f"{intervals['matches'].sum()} of {len(intervals)} intervals for π and the mean learning rate "
            f"have both bounds within {study.BOUND_TOLERANCE} of the published. The largest difference is "
            f"{intervals['difference'].max():.3f}."
        )
    if result.simulation["paper"].converged:
        sentence = recovery(result.simulation["paper"])
        found["Recovery"] = f"{sentence} The paper reports {study.PUBLISHED_RECOVERY:.1%}."
    bias = result.lambda_bias.set_index(["model", "true_group"])
    for model, (group, who) in _PAPER_ON_BIAS.items():
        if (model, group) in bias.index:
            row = bias.loc[model, group]
            direction = "downward" if row["mean_error"] < 0 else "upward"
            verdict = direction if abs(row["mean_error"]) > 2 * row["se"] else "not clearly different from 0"
            found[MODEL_NAMES[model]] = (
                f"The paper finds λ biased downward for {who}. Here their mean error is {verdict}: "
                f"{row['mean_error']:+.4f} (SE {row['se']:.4f}). The median estimate is "
                f"{row['median_ratio']:.2f} times the true λ, and {row['share_too_low']:.0%} of the "
                "estimates are too low."
            )
            upward = bias.loc[model].drop(group).query("mean_error > 2 * se").index
            if len(upward) and verdict == "downward":
                found[MODEL_NAMES[model]] += f" For the {listed(upward)} group the bias is upward."
    return found


def _figures(result: Reproduction) -> Drawings:
    drawings: Drawings = {"figure-3": partial(figures.plot_mechanisms, result.trials[2], seed=result.seed)}
    fits = {number: fit for number, fit in result.experiments.items() if fit.converged}
    if fits:
        names = [f"Experiment {number}" for number in fits]
        drawings["figure-7a"] = partial(figures.plot_group_shares, *fits.values(), names=names)
        drawings["figure-7b"] = partial(figures.plot_population_rates, *fits.values(), names=names)
    for number, fit in fits.items():
        drawings[f"figure-{7 + number}a"] = partial(plot_people_gradients, result.trials[number])
        drawings[f"figure-{7 + number}bcd"] = partial(figures.plot_group_curves, fit)
        drawings[f"figure-4{'ab'[number - 1]}"] = partial(figures.plot_predictive_check, fit)
        drawings[f"figure-7c-experiment-{number}"] = partial(figures.plot_person_rates, fit)
    full = result.simulation["paper"]
    drawings["figure-5a"] = partial(plot_people_gradients, full.data.table)
    if full.converged:
        drawings["figure-5bcd"] = partial(figures.plot_group_curves, full)
        drawings["recovery-paper"] = partial(figures.plot_recovery, full)
    if converged := [fit for fit in result.simulation.values() if fit.converged]:
        drawings["figure-6"] = partial(figures.plot_lambda_recovery, *converged)
    return drawings
