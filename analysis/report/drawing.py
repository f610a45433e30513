"""Which figures a report has. The templates give each its place and its caption."""

from collections.abc import Callable, Sequence
from functools import partial

from matplotlib.figure import Figure

from feargen.analysis import figures
from feargen.analysis.report.analyses import StudyAnalysis
from feargen.analysis.report.findings import OutcomeFindings
from feargen.analysis.report.mixtures import Mixtures
from feargen.analysis.summaries.labels import differing_people, has_truth

PEOPLE_PER_FIGURE = 48

type Drawings = dict[str, Callable[[], Figure]]


def report_figures(analysis: StudyAnalysis, outcomes: Sequence[OutcomeFindings]) -> Drawings:
    """By file name, the call that draws each figure."""
    drawings: Drawings = {}
    for outcome in outcomes:
        drawings |= {f"{name}{outcome.suffix}": draw for name, draw in _of_outcome(outcome).items()}
    if analysis.perception:
        groups = analysis.gradients.groups
        drawings["perception"] = partial(figures.plot_perception, analysis.perception, groups=groups)
    for name, fit in analysis.mixtures.all_fits.items():
        if not fit.converged or fit is analysis.mixtures.main:
            drawings[f"traces-{name}"] = partial(figures.plot_traces, fit)
    return drawings | (_of_mixtures(analysis.mixtures) if analysis.mixtures.converged else {})


def sheets(name: str, people: Sequence[str], draw: Callable[..., Figure]) -> Drawings:
    """As many figures of people as it takes for each to fit a sheet of paper."""
    starts = range(0, len(people), PEOPLE_PER_FIGURE)
    return {
        f"{name}-{sheet}" if sheet > 1 else name: partial(
            draw, people=people[start : start + PEOPLE_PER_FIGURE]
        )
        for sheet, start in enumerate(starts, start=1)
    }


def _of_outcome(outcome: OutcomeFindings) -> Drawings:
    results = outcome.results
    drawings: Drawings = {}
    if len(outcome.means):
        drawings["gradients"] = partial(figures.plot_gradients, results)
        for number, factor in enumerate(results.within, start=1):
            drawings[f"gradients-factor-{number}"] = partial(figures.plot_gradients, results, within=factor)
    if outcome.phases:
        drawings["phases"] = partial(figures.plot_phases, results)
        for number, factor in enumerate(outcome.factors_of_phases, start=1):
            drawings[f"phases-factor-{number}"] = partial(figures.plot_phases, results, within=factor)
    if len(results.curve_lines):
        drawings["curves"] = partial(figures.plot_curves, results)
    if len(results.models):
        drawings["gradient-model"] = partial(figures.plot_gradient_model, results)
    return drawings


def _of_mixtures(mixtures: Mixtures) -> Drawings:
    fits, checks = mixtures.converged, mixtures.checks
    people = fits[0].data.participants
    drawings: Drawings = {
        "group-shares": partial(figures.plot_group_shares, *fits),
        "threshold": partial(figures.plot_threshold_sensitivity, *fits),
        "population-rates": partial(figures.plot_population_rates, *fits),
        **sheets("group-probabilities", people, partial(figures.plot_memberships, *fits)),
        **sheets("person-rates", people, partial(figures.plot_person_rates, *fits)),
    }
    for curves in mixtures.curves:
        drawings[f"group-curves-{curves.fit.spec.name}"] = partial(figures.plot_group_curves, curves)
    for fit in filter(has_truth, fits):
        drawings[f"recovery-{fit.spec.name}"] = partial(figures.plot_recovery, fit)
    if checks:
        drawings["predictive-check"] = partial(figures.plot_predictive_check, *checks)
        drawings |= sheets("person-checks", people, partial(figures.plot_person_checks, *checks))
    if len(checks) == 2:
        drawings |= sheets(
            "disagreements", differing_people(*fits), partial(figures.plot_disagreements, *checks)
        )
    if mixtures.converged_with_covariates:
        drawings["effects"] = partial(figures.plot_effects, *mixtures.converged_with_covariates)
    return drawings
