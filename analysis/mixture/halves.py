"""How far labels can be trusted: whether the two halves of a person's ratings give the same one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from feargen.analysis.mixture.groups import UNKNOWN
from feargen.analysis.mixture.options import Progress, Sampling
from feargen.analysis.mixture.results import MixtureFit
from feargen.errors import FeargenError, TooLittleDataError

SURE = 0.95
_COMPARED = ("alpha", "lambda", "perceptual_weight")
_FEWEST_RUNS = 4


@dataclass(frozen=True)
class Agreement:
    """What `split_half_agreement` returns.

    Attributes
    ----------
    people
        One row a person: the `label` from all ratings; for each half its label and the probability of its
        most probable group; whether `both_sure` (95%), and if so whether one half `contradicts` the other.
    correlations
        Between the halves' posterior medians, by rank, over the people who are probably learners in both.
    run_length
        How many trials in a row went to one half.
    converged
        Whether both halves' fits did, to within twice the usual Monte Carlo error.
        One that has not gives no labels.
    """

    people: pd.DataFrame
    correlations: pd.Series
    run_length: int
    converged: bool

    @property
    def labelled(self) -> int:
        """How many people have a label in both halves."""
        return len(self._labels)

    @property
    def agreeing(self) -> int:
        return int((self._labels["first_half"] == self._labels["second_half"]).sum())

    @property
    def sure(self) -> int:
        return int(self.people["both_sure"].sum())

    @property
    def contradicting(self) -> int:
        return int(self.people["contradicts"].sum())

    @property
    def _labels(self) -> pd.DataFrame:
        labels = self.people[["first_half", "second_half"]]
        return labels.mask(labels == UNKNOWN).dropna()


def split_half_agreement(
    fit: MixtureFit,
    run_length: int = 15,
    *,
    sampling: Sampling | None = None,
    progress: Progress | None = None,
) -> Agreement:
    """Fit the model to alternate runs of each person's trials, and to the others, and compare the two.

    Both halves learn from every trial, and see only their own ratings.

    Parameters
    ----------
    run_length
        Trials in a run. In a short study it is shortened, so that a typical person has four runs.
    sampling, progress
        For the two fits, as in `fit_mixture`.
    """
    if run_length < 1:
        raise FeargenError(f"A run has at least 1 trial, not {run_length}.")
    run_length = min(
        run_length, max(int(np.median(np.diff(fit.data.trials.trial_starts))) // _FEWEST_RUNS, 1)
    )
    table = fit.data.table
    in_second = (table.groupby("participant").cumcount() // run_length % 2 == 1).to_numpy()
    if not (table["fitted"][in_second].any() and table["fitted"][~in_second].any()):
        raise TooLittleDataError("There are too few ratings to split them in halves.")
    first = fit.without(in_second, fit.seed + 1, sampling, progress)
    second = fit.without(~in_second, fit.seed + 2, sampling, progress)

    people = pd.DataFrame({"label": fit.allocate()})
    for name, half in (("first", first), ("second", second)):
        people[f"{name}_half"] = half.allocate()
        people[f"{name}_probability"] = half.probabilities.max(axis=1)
    sure = pd.concat([half.allocate(SURE).fillna(UNKNOWN) for half in (first, second)], axis=1)
    people["both_sure"] = (sure != UNKNOWN).all(axis=1)
    people["contradicts"] = people["both_sure"] & (sure.nunique(axis=1) > 1)

    learners = (first.participants["p_non_learner"] < 0.5) & (second.participants["p_non_learner"] < 0.5)
    medians = [half.participants[learners].filter(regex="_median$") for half in (first, second)]
    with np.errstate(all="ignore"):
        correlations = (
            medians[0].rank().corrwith(medians[1].rank()).rename(lambda name: name.removesuffix("_median"))
        )
    free = [name for name in _COMPARED if name in fit.spec.holders]
    correlations = correlations[free] if learners.sum() > 2 else pd.Series(np.nan, free)
    return Agreement(people.reset_index(), correlations, run_length, first.converged and second.converged)
