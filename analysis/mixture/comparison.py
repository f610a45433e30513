"""Comparing models by how well they predict held-out ratings.

Every model is scored by the probability of the rating that was given, with the response rounded and clipped
to the scale. A Normal density is never set beside a probability. The robust model scores a rating given the
person's earlier ones, never later ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.mixture.data import RATING_KEY
from feargen.analysis.mixture.options import Progress, Sampling
from feargen.analysis.mixture.posterior import Posterior
from feargen.analysis.mixture.predictions import Predictor
from feargen.analysis.mixture.psis import MAX_PARETO_K, smoothed_weights
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.mixture.sampler import sample_people, threads
from feargen.errors import FeargenError, collect_notes, note
from feargen.files import result_folder, write_table

_MOST_REFITS = 4
_RATING = [*RATING_KEY, "expectancy"]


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
        Use K-fold cross-validation for every rating. By default PSIS-LOO scores each rating, and one whose
        Pareto k is above 0.7 is held out of a refit of its own person.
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
            rows = pd.MultiIndex.from_frame(fit.data.table[RATING_KEY]).get_indexer(
                common.droplevel("expectancy")
            )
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
    if everything.duplicated(RATING_KEY).any() or len({fit.data.units for fit in fits}) > 1:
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
        refitted = wanted
        if folds:
            self._cross_validate(self._deal(wanted, folds), elpd)
        else:
            self._importance_sample(wanted, elpd, pareto_k)
            if (refitted := pareto_k > MAX_PARETO_K).any():
                self._refit_people(self._deal(refitted, _MOST_REFITS), elpd)
        return {"elpd": elpd[rows], "pareto_k": pareto_k[rows], "refitted": refitted[rows]}

    def _importance_sample(self, wanted: np.ndarray, elpd: np.ndarray, pareto_k: np.ndarray) -> None:
        data, predictor = self.fit.data, self.fit.predictor

        def score_person(person: int) -> None:
            responses, rows = predictor.responses(person), data.rows_of(person)
            own = wanted[rows]
            # The weights undo the model's own likelihood; what they average is the rating's probability.
            weights, pareto_k[rows][own] = smoothed_weights(responses.log_likelihoods[own])
            elpd[rows][own] = np.log((weights * responses.probabilities[own]).sum(axis=1))

        with threads(self.sampling.cores) as map_:
            for done, _ in enumerate(map_(score_person, range(len(data.participants)))):
                self.progress(f"Scoring {self.name}", done / len(data.participants))

    def _deal(self, wanted: np.ndarray, folds: int) -> np.ndarray:
        """Deal each person's ratings over the folds, so that a refit loses few of anyone's. -1 is in none."""
        data, fold_of, rng = self.fit.data, np.full(len(wanted), -1), np.random.default_rng(self.fit.seed)
        for rows in map(data.rows_of, range(len(data.participants))):
            fold_of[rows][wanted[rows]] = rng.permutation(wanted[rows].sum()) % folds
        return fold_of

    def _cross_validate(self, fold_of: np.ndarray, elpd: np.ndarray) -> None:
        for fold in range(fold_of.max() + 1):
            self.progress(f"Refitting {self.name} without some ratings", fold / (fold_of.max() + 1))
            refit = self.fit.without(fold_of == fold, self.fit.seed + fold + 1, self.sampling)
            if not refit.converged:
                note(f"Refit {fold + 1} of {self.name} has not converged: {refit.diagnostics}.")
            elpd[fold_of == fold] = _held_out_scores(refit.predictor, fold_of == fold)

    def _refit_people(self, fold_of: np.ndarray, elpd: np.ndarray) -> None:
        """Given the population, people are independent. So each fold of each person is refitted alone."""
        self.progress(f"Refitting {self.name} without some ratings", 0)
        fit, people, rows, held_out = self.fit, [], [], []
        for person, own in enumerate(map(fit.data.rows_of, range(len(fit.data.participants)))):
            for fold in range(fold_of[own].max() + 1):
                people.append(person)
                rows.append(np.arange(own.start, own.stop))
                held_out.append(fold_of[own] == fold)
        hidden = np.concatenate(held_out)
        data = fit.data.of_people(np.array(people)).holding_out(hidden)
        with threads(self.sampling.cores) as map_:
            posterior = Posterior(data, fit.design.matrix.to_numpy()[people])
            values = sample_people(posterior, fit.draws.population, fit.seed + 1, map_)
        elpd[np.concatenate(rows)[hidden]] = _held_out_scores(Predictor(data, values, fit.seed), hidden)


def _held_out_scores(predictor: Predictor, hidden: np.ndarray) -> np.ndarray:
    """Draws that never saw the hidden ratings score each of them, given all that came before it."""
    table, trials = predictor.data.table, predictor.data.trials
    levels = np.where(hidden, predictor.data.units.to_levels(table["expectancy"].to_numpy()), trials.levels)
    data = replace(predictor.data, trials=trials._replace(levels=levels.astype(np.int32)))
    shown = replace(predictor, data=data)
    chances = [shown.responses(person).probabilities.mean(axis=1) for person in range(len(data.participants))]
    return np.log(np.concatenate(chances)[hidden])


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
