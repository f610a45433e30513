"""Yu et al. (2023) again: both experiments from the authors' files, and the paper's simulation study."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.mixture.fitting import fit_mixture, fit_record
from feargen.analysis.mixture.options import FitOptions, Progress, Sampling
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.mixture.spec import model_spec
from feargen.analysis.report.mixtures import named_progress
from feargen.analysis.simulation import answer_trials, paper_people
from feargen.analysis.summaries.labels import beside_truth, group_counts
from feargen.analysis.tables import StudyRecord, read_trials
from feargen.errors import FeargenError

# By experiment. One paragraph of the paper swaps the two perceptual shares; these follow the rest of it.
PUBLISHED_COUNTS = {
    1: {"non_learner": 14, "overgeneralizer": 2, "physical": 11, "perceptual": 5, "unknown": 8},
    2: {"non_learner": 4, "overgeneralizer": 3, "physical": 11, "perceptual": 18, "unknown": 4},
}
_PARAMETERS = ("pi_non_learner", "pi_overgeneralizer", "pi_physical", "pi_perceptual", "alpha_mu")
PUBLISHED_INTERVALS = {
    1: ((0.21, 0.48), (0.01, 0.21), (0.23, 0.56), (0.07, 0.33), (0.06, 0.19)),
    2: ((0.03, 0.22), (0.03, 0.22), (0.18, 0.46), (0.32, 0.62), (0.19, 0.32)),
}
PUBLISHED_RECOVERY, PUBLISHED_PEOPLE = 0.955, 200
COUNT_TOLERANCE, BOUND_TOLERANCE = 2, 0.03
RECOVERY_MODELS = ("paper", "physical-only", "no-learning")
ALL_LEARNERS = "all learners"


@dataclass(frozen=True, repr=False)
class Reproduction:
    """The fits of both experiments (by number) and of the simulated people (by model).

    The tables leave out whatever would rest on a fit that has not converged.
    """

    trials: dict[int, pd.DataFrame]
    experiments: dict[int, MixtureFit]
    simulation: dict[str, MixtureFit]
    seed: int

    @property
    def all_fits(self) -> dict[str, MixtureFit]:
        experiments = {f"experiment-{number}": fit for number, fit in self.experiments.items()}
        return experiments | {f"simulation-{model}": fit for model, fit in self.simulation.items()}

    @cached_property
    def counts(self) -> pd.DataFrame:
        """People in each group: `published` and `ours`."""
        rows = [
            (number, group, published, group_counts(fit)[group])
            for number, fit in self.experiments.items()
            for group, published in PUBLISHED_COUNTS[number].items()
            if fit.converged
        ]
        table = pd.DataFrame(rows, columns=["experiment", "group", "published", "ours"])
        table["difference"] = table["ours"] - table["published"]
        return table.assign(matches=table["difference"].abs() <= COUNT_TOLERANCE)

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """The 95% intervals of π and the mean learning rate, and the larger difference of their bounds."""
        rows = [
            (
                number,
                name,
                *published,
                *fit.population.set_index("parameter").loc[name, "lower_95":"upper_95"],
            )
            for number, fit in self.experiments.items()
            for name, published in zip(_PARAMETERS, PUBLISHED_INTERVALS[number], strict=True)
            if fit.converged
        ]
        bounds = ["published_lower", "published_upper", "our_lower", "our_upper"]
        table = pd.DataFrame(rows, columns=["experiment", "parameter", *bounds])
        gaps = table[bounds[:2]].to_numpy(float) - table[bounds[2:]].to_numpy(float)
        table["difference"] = np.abs(gaps).max(axis=1)
        return table.assign(matches=table["difference"] <= BOUND_TOLERANCE)

    @cached_property
    def lambda_bias(self) -> pd.DataFrame:
        """The error of people's posterior median λ, by model and true group. Non-learners have no λ."""
        rows = []
        for model, fit in self.simulation.items():
            if not fit.converged:
                continue
            people = beside_truth(fit).query("true_lambda > 0")
            for group, own in [*people.groupby("true_group"), (ALL_LEARNERS, people)]:
                error, ratio = own["lambda"] - own["true_lambda"], own["lambda"] / own["true_lambda"]
                rows.append(
                    (model, group, len(own), error.mean(), error.sem(), ratio.median(), (error < 0).mean())
                )
        columns = ["model", "true_group", "people", "mean_error", "se", "median_ratio", "share_too_low"]
        return pd.DataFrame(rows, columns=columns)


def fit_yu2023(
    data: str | Path, participants: int, seed: int, sampling: Sampling | None, progress: Progress | None
) -> Reproduction:
    trials = {number: _read_experiment(Path(data), number) for number in PUBLISHED_COUNTS}
    simulated = simulate_study(trials[2], participants, seed)
    experiments = {
        number: fit_mixture(
            table,
            model="paper",
            seed=seed,
            sampling=sampling,
            progress=named_progress(progress, f"Experiment {number}"),
        )
        for number, table in trials.items()
    }
    # `fit_mixture` would refuse these ratings, which as in the paper stray beyond the scale.
    simulation = {
        model: fit_record(
            StudyRecord(simulated),
            FitOptions(model, seed=seed, sampling=sampling),
            named_progress(progress, f"Simulated people, model {model}"),
        )
        for model in RECOVERY_MODELS
    }
    return Reproduction(trials, experiments, simulation, seed)


def simulate_study(experiment: pd.DataFrame, participants: int, seed: int) -> pd.DataFrame:
    """The paper's recipe: everyone has the first person's trials and size ratings, and nothing is rounded."""
    rng = np.random.default_rng(seed)
    people = paper_people(participants, rng)
    first = experiment[experiment["participant"] == experiment["participant"].iloc[0]]
    design = pd.DataFrame({"participant": people.index}).merge(first.drop(columns="participant"), how="cross")
    table = answer_trials(design, people, model_spec("paper"), rng, on_scale=False)
    # Without a size rating there is no perceptual distance to simulate from.
    return table.assign(expectancy=table["expectancy"].where(table["perceived"].notna()))


def _read_experiment(folder: Path, number: int) -> pd.DataFrame:
    names = [f"Data_s{number}.rds", f"data_s{number}.csv"]
    found = [path for name in names for path in folder.glob(name, case_sensitive=False)]
    if not found:
        raise FeargenError(
            f"{folder} is not a folder with {' or '.join(names)}. Download the authors' data from "
            "https://osf.io/sxjak, and give the folder that holds both experiments."
        )
    trials = read_trials(found[0])
    expected = "yu2023-simple" if number == 1 else "yu2023-differential"
    if (trials["protocol"] != expected).any() or trials["perceived"].isna().all():
        raise FeargenError(f"{found[0]} is not Experiment {number} of Yu et al. Give the authors' own file.")
    return trials
