"""Run every analysis that a report shows. Nothing here draws or words anything."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from feargen.analysis.gradients import GradientResults, fit_gradients, methods_text, outcome_names
from feargen.analysis.mixture.options import FitOptions, Progress
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.mixture.retest import MOST_GROUPS, Retest, fit_retest
from feargen.analysis.report.mixtures import Mixtures, analyse_mixtures, named_progress
from feargen.analysis.summaries.perception import Perception, summarise_perception
from feargen.analysis.summaries.ratings import covariate_is_number
from feargen.analysis.summaries.sample import Sample, summarise_sample
from feargen.analysis.tables import Source, StudyRecord, read_record
from feargen.analysis.tables.trials import Table
from feargen.errors import TooLittleDataError, collect_notes, if_supported, name_some, note
from feargen.records import EXPECTANCY


@dataclass(frozen=True, repr=False)
class StudyAnalysis:
    """All that a report is made from.

    Attributes
    ----------
    record, sample
        The study as it was read, and its counts, data quality and procedure.
    outcomes
        The ANOVAs, contrasts, shape and mixed models of each outcome. `gradients` is the first.
    mixtures
        The mixture fits, with their comparison and the agreement between halves of the ratings.
    retest
        How parameters and labels changed, if people learned afresh in a second session.
    perception
        The accuracy of size ratings, if there are any.
    scoring
        How startle and skin conductance were scored, as paragraphs for the Methods.
    notes
        Everything that the readers and the analyses had to say, each once.
    """

    record: StudyRecord
    sample: Sample
    outcomes: dict[str, GradientResults]
    mixtures: Mixtures
    retest: Retest | None
    perception: Perception | None
    scoring: list[str]
    notes: list[str]

    @property
    def trials(self) -> pd.DataFrame:
        return self.record.trials

    @property
    def gradients(self) -> GradientResults:
        return next(iter(self.outcomes.values()))

    @property
    def gradient_methods(self) -> str:
        return methods_text(self.gradients)

    @property
    def fits(self) -> dict[str, MixtureFit]:
        """By model, `robust` and `paper`. One that the data cannot support is absent."""
        return self.mixtures.fits

    @property
    def effect_fits(self) -> dict[str, MixtureFit]:
        """The same models with covariates."""
        return self.mixtures.effect_fits

    @property
    def all_fits(self) -> dict[str, MixtureFit]:
        """Every fit that a number in the report rests on."""
        return self.mixtures.all_fits | ({"retest": self.retest.fit} if self.retest else {})

    @property
    def not_converged(self) -> list[str]:
        return [key for key, fit in self.all_fits.items() if not fit.converged]


def analyse_study(
    inputs: Source,
    *,
    mapping: str | Path | None = None,
    pool: bool = False,
    covariates: Table | None = None,
    covariate: str | None = None,
    factor: bool = False,
    within: str | Iterable[str] = (),
    outcome: str | Iterable[str] = (),
    scores: Table | list[Table] | None = None,
    curves: bool = False,
    formula: str | None = None,
    progress: Progress | None = None,
    **fit_options: Any,
) -> StudyAnalysis:
    """Test the gradients and phases of each outcome, and fit both mixture models, as far as the data allow.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`.
    covariates, covariate, factor, within, scores, curves
        As for `fit_gradients`. The mixture models take the same covariate, unless there is a `formula`.
    outcome
        One or more measures. By default expectancy, and every other measure that the study declares.
    formula, progress, **fit_options
        As for `fit_mixture`: `priors`, `allocation_threshold`, `seed` and `sampling`.
    """
    options = FitOptions(**fit_options)
    with collect_notes() as notes:
        record = read_record(
            inputs, mapping=mapping, pool=pool, covariates=covariates, scores=scores, allow_means=True
        )
        analyse = partial(
            fit_gradients,
            record,
            covariate=covariate,
            factor=factor,
            within=within,
            curves=curves,
            seed=options.seed,
        )
        first_name, *further = _chosen_outcomes(record, outcome)
        first = analyse(outcome=first_name)
        outcomes = {first_name: first} | _further_outcomes(analyse, further, set(notes))
        if formula is None and first.covariate:
            formula = f"C(`{first.covariate}`)" if factor else f"`{first.covariate}`"
        elif formula is None and (covariates is not None or covariate):
            columns = name_some([covariate] if covariates is None else record.people, 20)
            note(f"No covariate was used. Name one that differs between people with --covariate: {columns}.")
        mixtures = analyse_mixtures(record, list(outcomes), replace(options, formula=formula), progress)
        retest = _retest(record, first, options, progress) if mixtures.fits else None
    has_sizes = record.means is None and record.trials["perceived"].notna().any()
    perception = summarise_perception(record.trials) if has_sizes else None
    scoring = _scoring(scores, record.participants)
    return StudyAnalysis(
        record,
        summarise_sample(record, first),
        outcomes,
        mixtures,
        retest,
        perception,
        scoring,
        notes,
    )


def _chosen_outcomes(record: StudyRecord, outcome: str | Iterable[str]) -> list[str]:
    names = [outcome] if isinstance(outcome, str) else list(outcome)
    names = names or sorted(outcome_names(record), key=lambda name: name != EXPECTANCY)
    return list(dict.fromkeys(record.outcome(name).name for name in names)) or [record.outcome().name]


def _further_outcomes(
    analyse: Callable[..., GradientResults], names: list[str], said: set[str]
) -> dict[str, GradientResults]:
    """Those with a gradient come first. Their notes say which outcome they are about."""
    outcomes = {}
    for name in names:
        try:
            with collect_notes(quiet=True):
                outcomes[name] = results = analyse(outcome=name)
        except TooLittleDataError as reason:
            note(f"The outcome {name} is left out. {reason}")
            continue
        for text in results.notes:
            if text not in said:
                note(f"{results.outcome_label}: {text}")
    return dict(sorted(outcomes.items(), key=lambda item: item[1].stimulus_means.empty))


def _retest(
    record: StudyRecord, results: GradientResults, options: FitOptions, progress: Progress | None
) -> Retest | None:
    if (
        "learning_continues" not in record.trials
        or record.trials.query("session > 1")["learning_continues"].all()
    ):
        return None
    by_group = not covariate_is_number(results) and results.groups.nunique() <= MOST_GROUPS
    with if_supported("The comparison of the two sessions"):
        return fit_retest(
            record,
            group=results.covariate if by_group else None,
            progress=named_progress(progress, "Both sessions"),
            **{field.name: getattr(options, field.name) for field in fields(options)},
        )
    return None


def _scoring(scores: Table | list[Table] | None, participants: list[str]) -> list[str]:
    from feargen.analysis.physiology.methods import scoring_methods

    tables = scores if isinstance(scores, list | tuple) else [scores]
    paths = [each for each in tables if isinstance(each, str | Path)]
    return [text for path in paths if (text := scoring_methods(Path(path), participants))]
