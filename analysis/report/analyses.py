"""Run every analysis that a report shows."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from feargen.analysis.gradients import GradientResults, fit_gradients
from feargen.analysis.mixture.covariates import covariate_design
from feargen.analysis.mixture.fitting import fit_mixture
from feargen.analysis.mixture.priors import PriorChanges, read_priors
from feargen.analysis.mixture.results import MixtureFit, check_threshold
from feargen.analysis.mixture.sampler import Progress, Sampling
from feargen.analysis.tables import Source, StudyRecord, read_record
from feargen.errors import TooLittleDataError, collect_notes, name_some, note
from feargen.session_file import Session

MODELS = ("paper", "robust")


@dataclass(frozen=True, repr=False)
class StudyAnalysis:
    """All that a report is made from.

    Attributes
    ----------
    record
        The study as it was read, with its `trials` and `sessions`.
    fits
        The mixture fits by model, `paper` and `robust`. One that the data cannot support is absent.
    effect_fits
        The same models with covariates. They are separate, so that no label depends on a covariate.
    gradients
        The mixed models, ANOVA and indices.
    no_mixture, no_effects
        Why `fits` or, although covariates were given, `effect_fits` lacks a model; otherwise None.
    notes
        Everything that the readers and the analyses had to say, each once.
    """

    record: StudyRecord
    fits: dict[str, MixtureFit]
    effect_fits: dict[str, MixtureFit]
    gradients: GradientResults
    no_mixture: str | None
    no_effects: str | None
    notes: list[str]

    @property
    def converged_fits(self) -> list[MixtureFit]:
        return [fit for fit in self.fits.values() if fit.converged]

    @property
    def all_fits(self) -> dict[str, MixtureFit]:
        """Every mixture fit, by the name of its folder."""
        return self.fits | {f"{model}-covariates": fit for model, fit in self.effect_fits.items()}

    @property
    def trials(self) -> pd.DataFrame:
        return self.record.trials

    @property
    def sessions(self) -> list[Session]:
        return list(self.record.sessions.values())

    @property
    def named_people(self) -> list[str]:
        """Everyone whose ID a report can hold."""
        return self.record.participants


def analyse_study(
    inputs: Source,
    *,
    mapping: str | Path | None = None,
    pool: bool = False,
    covariates: str | Path | pd.DataFrame | None = None,
    covariate: str | None = None,
    factor: bool = False,
    formula: str | None = None,
    priors: PriorChanges = None,
    allocation_threshold: float = 0.75,
    seed: int = 0,
    sampling: Sampling | None = None,
    progress: Progress | None = None,
) -> StudyAnalysis:
    """Fit the gradient models, and the published and the robust mixture, as far as the data allow.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`.
    covariates, covariate, factor
        As for `fit_gradients`. The mixture models take the same covariate, unless there is a `formula`.
    formula, priors, allocation_threshold, seed, sampling, progress
        As for `fit_mixture`.
    """
    # A mistake in the options must stop the run here, and not pass for data too thin to fit.
    check_threshold(allocation_threshold)
    read_priors(priors)
    with collect_notes() as notes:
        record = read_record(inputs, mapping=mapping, pool=pool, covariates=covariates)
        gradients = fit_gradients(record, covariate=covariate, factor=factor)
        if formula is None and gradients.covariate:
            formula = f"C(`{gradients.covariate}`)" if factor else f"`{gradients.covariate}`"
        no_effects = None
        if formula is not None:
            with collect_notes(quiet=True):
                covariate_design(record.trials, record.variables, formula)
        elif covariates is not None or covariate:
            columns = name_some([covariate] if covariates is None else record.people, 20)
            no_effects = (
                f"No covariate was used. Name one that differs between people with --covariate: {columns}."
            )
            note(no_effects)

        fit = partial(
            fit_mixture,
            priors=priors,
            allocation_threshold=allocation_threshold,
            seed=seed,
            sampling=sampling,
        )
        fits, no_mixture = _fit_models(partial(fit, replace(record, people=pd.DataFrame())), "", progress)
    effect_fits: dict[str, MixtureFit] = {}
    if fits and formula is not None:
        with collect_notes(quiet=True) as further:
            with_covariates = partial(fit, record, formula=formula)
            effect_fits, no_effects = _fit_models(with_covariates, " with covariates", progress)
        for text in [f"With covariates: {text}" for text in further if text not in notes]:
            note(text)
            notes.append(text)
    return StudyAnalysis(record, fits, effect_fits, gradients, no_mixture, no_effects, notes)


def named_progress(progress: Progress | None, name: str) -> Progress:
    """Progress whose stages start with `name`."""
    return lambda stage, done: progress(f"{name}: {stage[0].lower()}{stage[1:]}", done) if progress else None


def _fit_models(
    fit: partial[MixtureFit], variant: str, progress: Progress | None
) -> tuple[dict[str, MixtureFit], str | None]:
    fits = {}
    for model in MODELS:
        try:
            fits[model] = fit(model=model, progress=named_progress(progress, f"Model {model}{variant}"))
        except TooLittleDataError as error:
            note(f"The {model} model{variant} was not fitted. {error}")
            return fits, str(error)
    return fits, None
