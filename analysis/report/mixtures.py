"""The mixture models of a report: ours and the published one, and how far their labels can be trusted."""

import math
from dataclasses import dataclass, field, replace

import pandas as pd

from feargen.analysis.mixture.comparison import Comparison, compare_models
from feargen.analysis.mixture.covariates import covariate_design
from feargen.analysis.mixture.fitting import fit_record
from feargen.analysis.mixture.halves import Agreement, split_half_agreement
from feargen.analysis.mixture.options import FitOptions, Progress
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.summaries.mechanisms import GroupCurves, group_curves
from feargen.analysis.summaries.predictive import PredictiveCheck, predictive_check
from feargen.analysis.tables import StudyRecord
from feargen.errors import TooLittleDataError, collect_notes, if_supported, keep_notes, note
from feargen.records import EXPECTANCY

MODELS = ("robust", "paper")
# How many standard errors make a model's lead in prediction clear.
CLEAR_LEAD = 2
# If halves that are both sure contradict each other for a larger share of people, labels are too sure.
TOO_MANY_CONTRADICTIONS = 0.1
_HALVES = {
    "labelled_in_both_halves": "labelled",
    "same_label": "agreeing",
    "sure_in_both_halves": "sure",
    "contradicting": "contradicting",
}


@dataclass(frozen=True, repr=False)
class Mixtures:
    """The fits by model. One that the data cannot support is absent, and `why_not` says why.

    `effect_fits` have covariates. They are separate, so that no label depends on a covariate.
    """

    fits: dict[str, MixtureFit] = field(default_factory=dict)
    why_not: str | None = None
    effect_fits: dict[str, MixtureFit] = field(default_factory=dict)
    why_no_effects: str | None = None
    comparison: Comparison | None = None
    agreements: dict[str, Agreement] = field(default_factory=dict)
    checks: list[PredictiveCheck] = field(default_factory=list)
    curves: list[GroupCurves] = field(default_factory=list)

    @property
    def converged(self) -> list[MixtureFit]:
        return [fit for fit in self.fits.values() if fit.converged]

    @property
    def converged_with_covariates(self) -> list[MixtureFit]:
        return [fit for fit in self.effect_fits.values() if fit.converged]

    @property
    def all_fits(self) -> dict[str, MixtureFit]:
        """Every fit, by the name of its folder."""
        return self.fits | {f"{model}-covariates": fit for model, fit in self.effect_fits.items()}

    @property
    def lead(self) -> tuple[float, float] | None:
        """The robust model's elpd minus the published model's, and its standard error over people."""
        if self.comparison is None:
            return None
        table = self.comparison.table.set_index("model")
        return table["elpd"]["robust"] - table["elpd"]["paper"], table["se_diff_by_person"].max()

    @property
    def lead_is_clear(self) -> bool:
        return self.lead is not None and abs(self.lead[0]) > CLEAR_LEAD * self.lead[1]

    @property
    def main(self) -> MixtureFit | None:
        """The fit whose labels to use: ours, unless it has not converged."""
        return next(iter(self.converged), None)

    @property
    def labels_repeat(self) -> bool | None:
        """Whether the halves of people's ratings bear the main fit's labels out; None if they cannot tell."""
        agreement = self.main and self.agreements.get(self.main.spec.name)
        if not agreement or not agreement.sure:
            return None
        return agreement.contradicting <= TOO_MANY_CONTRADICTIONS * agreement.sure

    @property
    def trust_table(self) -> pd.DataFrame:
        """For each converged model, how well it predicts and how well its labels repeat."""
        table = pd.DataFrame(index=pd.Index([fit.spec.name for fit in self.converged], name="model"))
        table["elpd"] = self.comparison.table.set_index("model")["elpd"] if self.comparison else math.nan
        table["share_covered"] = pd.Series(
            {c.fit.spec.name: c.share_covered for c in self.checks}, dtype=float
        )
        for column, count in _HALVES.items():
            counts = {model: getattr(halves, count) for model, halves in self.agreements.items()}
            table[column] = pd.Series(counts, dtype="Int64")
        return table.reset_index()

    @property
    def changed_priors(self) -> list[str]:
        fits = self.all_fits.values()
        used = (
            (fit, name) for fit in fits for name, _ in fit.spec.changed_priors if name in fit.draws.population
        )
        return sorted({f"{name} ~ {fit.spec.prior(name)}" for fit, name in used})


def analyse_mixtures(
    record: StudyRecord, outcomes: list[str], options: FitOptions, progress: Progress | None
) -> Mixtures:
    if EXPECTANCY not in outcomes:
        why = "The mixture model takes only bounded ratings of expectancy, trial by trial."
        return Mixtures(why_not=f"{why} This report is on other data.")
    if options.formula is not None:
        with collect_notes(quiet=True):  # A mistake in the formula must stop the run before the fits.
            covariate_design(record.trials, record.variables, options.formula)
    without_covariates = replace(record, people=pd.DataFrame()), replace(options, formula=None)
    mixtures = Mixtures(*_fit_both(*without_covariates, "", progress))
    if mixtures.fits and options.formula is not None:
        with collect_notes(quiet=True) as further:
            fits, why_not = _fit_both(record, options, " with covariates", progress)
        said = {text for fit in mixtures.fits.values() for text in fit.notes}
        bounds = {text for fit in fits.values() for text in fit.bound_notes}
        for text in further:
            if text not in said | bounds:
                note(f"With covariates: {text}")
        mixtures = replace(mixtures, effect_fits=fits, why_no_effects=why_not)
    return _with_checks(mixtures, options, progress)


def named_progress(progress: Progress | None, name: str) -> Progress:
    """Progress whose stages start with `name`."""
    return lambda stage, done: progress(f"{name}: {stage[0].lower()}{stage[1:]}", done) if progress else None


def _fit_both(
    record: StudyRecord, options: FitOptions, variant: str, progress: Progress | None
) -> tuple[dict[str, MixtureFit], str | None]:
    fits = {}
    for model in MODELS:
        try:
            announce = named_progress(progress, f"Model {model}{variant}")
            with collect_notes() as notes:
                keep_notes(record.notes)
                fit = fit_record(record, replace(options, model=model), announce)
            fits[model] = replace(fit, notes=notes)
        except TooLittleDataError as error:
            note(f"The mixture model{variant} was not fitted. {error}")
            return fits, str(error)
    return fits, None


def _with_checks(mixtures: Mixtures, options: FitOptions, progress: Progress | None) -> Mixtures:
    fits, sampling = mixtures.converged, options.sampling
    comparison, agreements, checks, curves = None, {}, [], []
    if len(fits) == len(MODELS):
        with if_supported("The comparison of the mixture models"):
            comparison = compare_models(fits, sampling=sampling, progress=progress)
    for fit in fits:
        with if_supported("The agreement between halves of the ratings"):
            announce = named_progress(progress, f"Halves of the ratings, model {fit.spec.name}")
            agreement = split_half_agreement(fit, sampling=sampling, progress=announce)
            if agreement.converged:
                agreements[fit.spec.name] = agreement
    with if_supported("The check of the mixture models' predictions"):
        checks, curves = [predictive_check(fit) for fit in fits], [group_curves(fit) for fit in fits]
    return replace(mixtures, comparison=comparison, agreements=agreements, checks=checks, curves=curves)
