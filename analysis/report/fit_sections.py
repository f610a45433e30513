"""The sections on the mixture model's parameters, its fit to the ratings and its convergence."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from feargen.analysis import figures
from feargen.analysis.figures.fits import REPLICATIONS, PredictiveCheck, predictive_check
from feargen.analysis.figures.parameters import outcome_label
from feargen.analysis.mixture.diagnostics import MAX_GROUP_ERROR, MAX_R_HAT, MIN_ESS
from feargen.analysis.mixture.effects import NO_EFFECT
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.report.analyses import StudyAnalysis
from feargen.analysis.report.page import Page
from feargen.analysis.report.wording import (
    counted,
    estimates,
    excludes,
    listed,
    model_name,
    number,
    with_interval,
)
from feargen.errors import TooLittleDataError

GROUP_CURVES = (
    "Top: gradients. Middle: the associative strength of each CS before each presentation. Bottom: "
    "similarity to the CS+ at each person's median λ, over the distance, physical or perceived, by which "
    "they generalize. Thin lines are people, and thick lines their mean."
)
PERSON_RATES = (
    "Each person's rates: posterior medians with 95% credible intervals, over all the groups that they may "
    "belong to. A non-learner's rates are 0. Left of the dotted line lies overgeneralization."
)
PREDICTIVE_CHECK = (
    f"The mean and five quantiles of the ratings of each stimulus, beside those of {REPLICATIONS} data sets "
    "drawn from the fit, with 95% bands. The published model can predict ratings beyond the ends of the "
    "scale."
)


def predictive_checks(analysis: StudyAnalysis) -> list[PredictiveCheck]:
    """One for each converged fit; none without test ratings, which the gradients' section explains."""
    try:
        return [predictive_check(fit) for fit in analysis.converged_fits]
    except TooLittleDataError:
        return []


def mechanisms(page: Page, analysis: StudyAnalysis) -> None:
    if not (fits := analysis.converged_fits):
        return
    with page.section("rates", "Learning and generalization rates"):
        _rates(page, fits)
    with page.section("curves", "Curves by group"):
        for fit in fits:
            caption = f"The groups of the {model_name(fit)}. {GROUP_CURVES}"
            page.figure(f"group-curves-{fit.spec.name}", figures.plot_group_curves(fit), caption)


def _rates(page: Page, fits: list[MixtureFit]) -> None:
    means = [
        f"{with_interval(fit.population.set_index('parameter').loc['alpha_mu'], 'credible')} under the "
        f"{model_name(fit)}"
        for fit in fits
    ]
    page.finding("Learning rate", f"Among learners the mean learning rate α is {listed(means)}.")
    page.items(
        {
            "Learning rate α": "The share of each surprise that is learned, from 0 to 1.",
            "Generalization rate λ": "How fast similarity to a CS falls with each unit of distance. Below "
            f"{number(fits[0].record['lambda_cutoff'])}, it stays above {fits[0].spec.similarity_cutoff:.0%} "
            "across all stimuli.",
        }
    )
    page.figure(
        "population-rates",
        figures.plot_population_rates(*fits),
        "Posteriors for the population of learners. alpha_mu is the mean of α. lambda_mu is the centre of a "
        "Normal distribution that is cut off at each group's bounds, so most people's λ can lie above it.",
    )
    page.figures_of_people(
        "person-rates", fits[0].data.participants, partial(figures.plot_person_rates, *fits), PERSON_RATES
    )
    tables = {fit.spec.name: fit.population for fit in fits}
    shown = {
        model_name(fit).capitalize(): pd.Series(estimates(fit.population), fit.population["parameter"])
        for fit in fits
    }
    with page.folded("All population parameters"):
        page.table(
            "population",
            pd.concat(tables, names=["model"]).reset_index(level=0),
            "Posterior means with 95% credible intervals.",
            shown=pd.concat(shown, axis=1).reset_index(names="Parameter"),
        )


def effects(page: Page, analysis: StudyAnalysis) -> None:
    if not analysis.effect_fits and not analysis.no_effects:
        return
    with page.section("covariates", "Covariate effects"):
        fits = [fit for fit in analysis.effect_fits.values() if fit.converged]
        if not fits:
            why = analysis.no_effects or "No mixture model with covariates has converged."
            page.finding("Covariates", why)
            raise TooLittleDataError(why)
        page.finding("Covariates", " ".join(map(_effects_sentence, fits)))
        page.text(
            f"These effects come from separate fits of {counted(len(fits[0].data.participants))} with the "
            f"formula {str(fits[0].design.formula).replace('`', '')}. They carry the uncertainty about "
            "everyone's group, which a test on the labels would lose. They are associations, and the "
            "intervals are not adjusted for their number."
        )
        page.figure(
            "effects",
            figures.plot_effects(*fits),
            "Posterior means with 95% credible intervals. The dotted line is no effect.",
        )
        table = pd.concat({fit.spec.name: fit.effects for fit in fits}, names=["model"]).reset_index(level=0)
        shown = {
            "Model": table["model"].replace("paper", "published"),
            "Comparison": table["covariate"] + ": " + table["contrast"],
            "Outcome": table["outcome"].map(outcome_label) + " (" + table["unit"] + ")",
            "Effect (95% interval)": estimates(table),
            "Probability of an increase": table["p_increase"].map("{:.2f}".format),
        }
        page.table("effects", table, "Covariate effects.", shown=pd.DataFrame(shown))


def _effects_sentence(fit: MixtureFit) -> str:
    clear = [
        f"{row['covariate']} {row['contrast']} goes with a "
        f"{'higher' if row['p_increase'] > 0.5 else 'lower'} "
        + outcome_label(row["outcome"]).lower()
        + " share" * row["outcome"].startswith("p_")
        for _, row in fit.effects.iterrows()
        if excludes(row, NO_EFFECT[row["unit"]])
    ]
    if not clear:
        names = listed(fit.effects["covariate"].unique())
        return f"The {model_name(fit)} shows no clear link of {names} with group or rates."
    return f"In the {model_name(fit)}, {listed(clear)} ({len(clear)} of {len(fit.effects)} effects examined)."


def model_fit(page: Page, checks: list[PredictiveCheck]) -> None:
    if not checks:
        return
    with page.section("checks", "Posterior predictive checks"):
        shares = [
            f"{check.people.eval('lower_95 <= observed <= upper_95').mean():.0%} "
            f"under the {model_name(check.fit)}"
            for check in checks
        ]
        page.finding(
            "Fit",
            "The share of people's mean ratings of a stimulus that lie within their 95% predictive "
            f"interval is {listed(shares)}. Well under 95% means that a model misses part of the pattern.",
        )
        page.figure("predictive-check", figures.plot_predictive_check(*checks), PREDICTIVE_CHECK)
        page.figures_of_people(
            "person-checks",
            checks[0].fit.data.participants,
            partial(figures.plot_person_checks, *checks),
            "Each person's mean rating of each stimulus, with each model's prediction and its 95% band.",
        )
        for name, part in (("predictive-check", "statistics"), ("person-checks", "people")):
            tables = {check.fit.spec.name: getattr(check, part) for check in checks}
            page.save_table(name, pd.concat(tables, names=["model"]).reset_index(level=0))


def convergence(page: Page, fits: Mapping[str, MixtureFit]) -> None:
    if not fits:
        return
    with page.section("convergence", "Convergence"):
        good = sum(fit.converged for fit in fits.values())
        page.finding("Convergence", f"{good} of {counted(len(fits), 'mixture fit')} converged.")
        convergence_table(page, fits)
        for name, fit in fits.items():
            with page.folded(f"Chains of the {model_name(fit)}"):
                page.figure(
                    f"traces-{name}",
                    figures.plot_traces(fit),
                    "The three population parameters with the least effective sample size. Each colour is a "
                    "chain, and converged chains lie on top of each other.",
                )


def convergence_table(page: Page, fits: Mapping[str, MixtureFit]) -> None:
    table = pd.DataFrame(
        {
            "fit": name,
            "converged": fit.converged,
            "sweeps": fit.draws.sweeps,
            "largest_r_hat": fit.diagnostics.r_hat.max(),
            "least_ess": fit.diagnostics.ess_bulk.min(),
            "largest_probability_error": fit.diagnostics.group_error.max(),
        }
        for name, fit in fits.items()
    )
    shown = table.assign(
        largest_r_hat=table["largest_r_hat"].map("{:.3f}".format),
        largest_probability_error=table["largest_probability_error"].map("{:.3f}".format),
    )
    header = ["Fit", "Converged", "Sweeps a chain", "Largest R-hat", "Least ESS", "Largest probability error"]
    page.table(
        "convergence",
        table,
        f"A fit has converged when every population parameter has an R-hat of at most {MAX_R_HAT} and a "
        f"bulk effective sample size (ESS) of at least {MIN_ESS}, and every group probability has a Monte "
        f"Carlo error of at most {MAX_GROUP_ERROR}.",
        shown=shown.set_axis(header, axis=1),
        marked=~table["converged"],
    )
