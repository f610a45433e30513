"""Comparing models by how well they predict held-out ratings.

Every model is scored by the probability of the rating that was given, with the response rounded and clipped
to the scale. A Normal density is never set beside a probability.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from feargen.analysis.mixture.predictions import Predictor
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.mixture.sampler import Progress, Sampling, sample
from feargen.errors import FeargenError, collect_notes, note
from feargen.files import result_folder, write_table

MAX_PARETO_K = 0.7
_MOST_REFITS = 4
_RATING = ["participant", "trial", "expectancy"]


@dataclass(frozen=True)
class Comparison:
    """`table` has one row a model, the best first. `pointwise` has each rating's score under each model."""

    table: pd.DataFrame
    pointwise: pd.DataFrame
    notes: list[str]

    def save(self, out: str | Path) -> None:
        """Write `comparison.csv`, `pointwise.csv`, and any notes as `comparison_notes.txt`."""
        with result_folder(out, "compare", participants=self.pointwise["participant"]) as folder:
            write_table(self.table, folder / "comparison.csv", float_format="%.6g")
            write_table(self.pointwise, folder / "pointwise.csv", float_format="%.6g")
            if self.notes:
                (folder / "comparison_notes.txt").write_text("\n".join(self.notes) + "\n", encoding="utf-8")


def compare_models(
    fits: Sequence[MixtureFit],
    *,
    folds: int | None = None,
    sampling: Sampling | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Compare fits of the same data on the ratings that all of them model.

    Parameters
    ----------
    fits
        Two or more converged fits.
    folds
        Use K-fold cross-validation for every rating. By default ArviZ's PSIS-LOO scores each rating, and only
        those with a Pareto k above 0.7 are held out of refits.
    sampling, progress
        For the refits, as in `fit_mixture`.
    """
    if len(fits) < 2:
        raise FeargenError("A comparison needs at least two models.")
    if folds is not None and not 2 <= folds <= 50:
        raise FeargenError(f"Cross-validation takes 2 to 50 folds, not {folds}.")
    names = _names(fits)
    for name, fit in zip(names, fits, strict=True):
        if not fit.converged:
            raise FeargenError(
                f"The {name} fit has not converged, so it cannot be compared. Let it run longer."
            )
    common = _common_ratings(fits)
    parts = []
    with collect_notes() as notes:
        if any(fit.data.table["fitted"].sum() > len(common) for fit in fits):
            note(f"The models are compared on the {len(common)} ratings that all of them use.")
        for name, fit in zip(names, fits, strict=True):
            rows = pd.MultiIndex.from_frame(fit.data.table[_RATING[:2]]).get_indexer(common.droplevel(2))
            scorer = _Scorer(name, fit, sampling or Sampling(), progress or (lambda stage, done: None))
            parts.append(common.to_frame(index=False).assign(model=name, **scorer.score(rows, folds)))
    pointwise = pd.concat(parts, ignore_index=True)
    seeds = dict(zip(names, (fit.seed for fit in fits), strict=True))
    table = _ranking(pointwise)
    return Comparison(table.assign(seed=table["model"].map(seeds)), pointwise, notes)


def _names(fits: Sequence[MixtureFit]) -> list[str]:
    names: list[str] = []
    for fit in fits:
        similarity = "" if fit.spec.similarity == "exponential" else f":{fit.spec.similarity}"
        name = fit.spec.name + similarity + (f" ~ {fit.design.formula}" if fit.design.formula else "")
        names.append(f"{name} ({len(names) + 1})" if name in names else name)
    return names


def _common_ratings(fits: Sequence[MixtureFit]) -> pd.MultiIndex:
    rated = [fit.data.table.loc[fit.data.table["fitted"], _RATING] for fit in fits]
    everything = pd.concat(rated).drop_duplicates()
    if everything.duplicated(_RATING[:2]).any() or len({fit.data.units for fit in fits}) > 1:
        raise FeargenError("These fits are of different data, so they cannot be compared.")
    common = rated[0]
    for other in rated[1:]:
        common = common.merge(other)
    if len(common) < 2:
        raise FeargenError("These fits have no ratings in common, so they cannot be compared.")
    return pd.MultiIndex.from_frame(common)


@dataclass(frozen=True)
class _Scorer:
    name: str
    fit: MixtureFit
    sampling: Sampling
    progress: Progress

    def score(self, rows: np.ndarray, folds: int | None) -> dict[str, np.ndarray]:
        """The held-out log probability of these rows of the fit's table, and how each was found."""
        elpd, pareto_k = np.full((2, len(self.fit.data.table)), np.nan)
        wanted = np.isin(np.arange(len(elpd)), rows)
        if folds is None:
            self._importance_sample(wanted, elpd, pareto_k)
        refitted = wanted if folds else pareto_k > MAX_PARETO_K
        if refitted.any():
            self._cross_validate(refitted, folds or _MOST_REFITS, elpd)
        return {"elpd": elpd[rows], "pareto_k": pareto_k[rows], "refitted": refitted[rows]}

    def _importance_sample(self, wanted: np.ndarray, elpd: np.ndarray, pareto_k: np.ndarray) -> None:
        people = self.fit.data.rows_by_person
        for person, rows in enumerate(people):
            self.progress(f"Scoring {self.name}", person / len(people))
            trials = np.flatnonzero(wanted[rows])
            if not len(trials):
                continue
            # The weights undo the model's own likelihood; what they average is the rating's probability.
            log_probability, log_likelihood = self.fit.predictor.log_scores(person).swapaxes(1, 2)[:, trials]
            for trial, probabilities, likelihoods in zip(
                trials, log_probability, log_likelihood, strict=True
            ):
                log_weights, pareto_k[rows[trial]] = _smoothed_weights(likelihoods)
                probabilities += log_weights
            elpd[rows[trials]] = logsumexp(log_probability, axis=1)

    def _cross_validate(self, wanted: np.ndarray, folds: int, elpd: np.ndarray) -> None:
        """Deal each person's ratings over the folds, so that a refit loses few of anyone's."""
        fit, fold_of = self.fit, np.full(len(wanted), -1)
        rng = np.random.default_rng(fit.seed)
        for rows in fit.data.rows_by_person:
            fold_of[rows[wanted[rows]]] = rng.permutation(wanted[rows].sum()) % folds
        for fold in range(fold_of.max() + 1):
            self.progress(f"Refitting {self.name} without some ratings", fold / (fold_of.max() + 1))
            held_out = fold_of == fold
            data = fit.data.holding_out(held_out)
            draws = sample(data, fit.design.matrix.to_numpy(), self.sampling, fit.seed + fold + 1, None)
            if not draws.diagnostics.converged:
                note(f"Refit {fold + 1} of {self.name} has not converged: {draws.diagnostics}.")
            predictor = Predictor(data, draws.groups, draws.values, fit.seed)
            for person, rows in enumerate(data.rows_by_person):
                if len(trials := np.flatnonzero(held_out[rows])):
                    logs = predictor.log_scores(person)[0][:, trials]
                    elpd[rows[trials]] = logsumexp(logs, axis=0) - np.log(len(logs))


def _smoothed_weights(log_likelihood: np.ndarray) -> tuple[np.ndarray, float]:
    if np.ptp(log_likelihood) < 0.1:
        # Nearly even weights need no smoothing, and have no tail to fit.
        return -log_likelihood - logsumexp(-log_likelihood), np.nan
    try:
        with warnings.catch_warnings(action="ignore"):
            return array_stats.psislw(log_likelihood)
    except ValueError:
        return np.zeros(len(log_likelihood)), np.inf


def _ranking(pointwise: pd.DataFrame) -> pd.DataFrame:
    by_model = dict(iter(pointwise.groupby("model", sort=False)))
    best = max(by_model.values(), key=lambda scores: scores["elpd"].sum())["elpd"].to_numpy()
    rows = []
    for name, scores in by_model.items():
        gaps = scores["elpd"] - best
        by_person = gaps.groupby(scores["participant"]).sum()
        rows.append(
            {
                "model": name,
                "elpd": scores["elpd"].sum(),
                "se": _error_of_sum(scores["elpd"]),
                "elpd_diff": gaps.sum(),
                "se_diff": _error_of_sum(gaps),
                "se_diff_by_person": _error_of_sum(by_person),
                "n_ratings": len(scores),
                "max_pareto_k": scores["pareto_k"].max(),
                "n_refitted": scores["refitted"].sum(),
            }
        )
    return pd.DataFrame(rows).sort_values("elpd", ascending=False, ignore_index=True)


def _error_of_sum(terms: pd.Series) -> float:
    return float(np.sqrt(len(terms)) * terms.std())
