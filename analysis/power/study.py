"""One simulated study, from its people to its estimates. This is what a worker runs."""

from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from feargen.analysis.gradients import fit_model, gradient_table
from feargen.analysis.mixture.fitting import fit_record
from feargen.analysis.mixture.groups import UNKNOWN
from feargen.analysis.mixture.options import FitOptions, Sampling
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.power.effects import population_at, true_effects
from feargen.analysis.power.plan import Study
from feargen.analysis.simulation import simulate_trials
from feargen.analysis.tables import StudyRecord
from feargen.errors import TooLittleDataError, collect_notes

type Rows = list[dict[str, Any]]
type Outcome = dict[str, Rows]

# People differ far more than schedules do, and the reference has many batches.
_REFERENCE_SCHEDULES = 5
_GRADIENT_UNITS = {"d": "rating points a step", "u": "rating points", "d:u": "rating points a step"}


@collect_notes(quiet=True)  # What a single fit would note is counted in the results.
def run_study(study: Study) -> Outcome:
    """This study's rows of each table, as plain data."""
    plan = study.plan
    # Other studies use the other cores, and the order of a sum must not depend on the machine.
    with threadpool_limits(1):
        trials = simulate_trials(
            plan.protocol,
            study.people,
            study.ratings_seed,
            plan.population.spec,
            on_scale=plan.on_scale,
            schedules_an_arm=_REFERENCE_SCHEDULES if study.key.reference else len(study.people),
        )
        gradient = _gradient_estimates(study, trials)
        if study.key.reference:
            return {"estimates": gradient}
        fit = fit_study(study, trials)
        truth = trials.groupby("participant").first().loc[fit.data.participants]
        summary = {"analysed": len(truth), "converged": fit.converged, "sweeps": fit.draws.sweeps}
        return {
            "studies": [summary | {"gradient_converged": gradient[0]["converged"]}],
            "estimates": _mixture_estimates(study, fit) + gradient,
            "allocation": _allocation(fit, truth["true_group"]),
            "people": _person_recovery(fit, truth),
        }


def fit_study(study: Study, trials: pd.DataFrame) -> MixtureFit:
    """`fit_mixture` without its reader, which refuses ratings that are off the scale."""
    spec = study.plan.population.spec
    if not spec.perceives:
        trials = trials.assign(perceived=np.nan)
    record = StudyRecord(trials, people=study.people[["u"] if study.plan.covariate else []])
    options = FitOptions(
        spec.name,
        effects_on=spec.effects_on,
        similarity=spec.similarity,
        similarity_cutoff=spec.similarity_cutoff,
        seed=study.fit_seed,
        sampling=Sampling(max_sweeps=study.plan.max_sweeps, cores=1),
    )
    return fit_record(record, options)


def _mixture_estimates(study: Study, fit: MixtureFit) -> Rows:
    population, covariate, tables = study.plan.population, study.plan.covariate, []
    interval = ["mean", "lower_95", "upper_95"]
    if covariate:
        effects = true_effects(population, covariate).join(fit.effects.set_index("outcome")[interval])
        tables.append(effects.assign(kind="effect"))
        population = population_at(population, study.people["u"].mean())
    values = pd.Series(population.in_units(fit.data.units), name="truth").to_frame()
    tables.append(values.join(fit.population.set_index("parameter")[interval]).assign(kind="population"))
    table = pd.concat(tables).reset_index(names="quantity").rename(columns={"mean": "estimate"})
    return table.assign(analysis="mixture", converged=fit.converged).to_dict("records")


def _gradient_estimates(study: Study, trials: pd.DataFrame) -> Rows:
    """Model 3 of Vanbrabant et al. (2015), or without a covariate Model 2. The truth is filled in later."""
    scale = study.plan.protocol.expectancy_scale
    on_scale = trials.assign(expectancy=trials["expectancy"].clip(scale.minimum, scale.maximum))
    table = gradient_table(StudyRecord(on_scale))
    model, terms = 2, ["d"]
    if study.plan.covariate:
        model, terms = 3, list(_GRADIENT_UNITS)
        table = table.assign(u=table["participant"].map(study.people["u"]))
    names = {"estimate": "estimate", "ci_low": "lower_95", "ci_high": "upper_95"}
    try:
        rows = fit_model(table, model).loc[terms, list(names)].rename(columns=names).assign(converged=True)
    except TooLittleDataError:
        rows = pd.DataFrame(np.nan, terms, list(names.values())).assign(converged=False)
    rows = rows.assign(
        analysis="gradient", kind="effect", unit=rows.index.map(_GRADIENT_UNITS), no_effect=0.0
    )
    return rows.reset_index(names="quantity").to_dict("records")


def _allocation(fit: MixtureFit, true_groups: pd.Series) -> Rows:
    labels = fit.allocate()
    outcomes = pd.DataFrame(
        {
            "people": True,
            "correct": labels == true_groups,
            "misclassified": labels.isin(fit.spec.group_names) & (labels != true_groups),
            "unknown": labels == UNKNOWN,
            "not_converged": labels.isna(),
        }
    )
    counts = outcomes.groupby(true_groups).sum().reindex(fit.spec.group_names, fill_value=0)
    return counts.reset_index(names="true_group").to_dict("records")


def _person_recovery(fit: MixtureFit, truth: pd.DataFrame) -> Rows:
    """For each parameter, how well it is estimated in the people who have it."""
    rows = []
    for name, holds in fit.spec.holders.items():
        having = np.array(fit.spec.group_names)[holds]
        true = truth.loc[truth["true_group"].isin(having), f"true_{name}"]
        estimates = fit.participants.set_index("participant").loc[true.index]
        mean, lower, upper = (estimates[f"{name}_{part}"] for part in ("mean", "lower_95", "upper_95"))
        rows.append(
            {
                "parameter": name,
                "people": len(true),
                "covered": int(true.between(lower, upper).sum()),
                "correlation": float(true.corr(mean)) if len(true) > 2 and mean.nunique() > 1 else np.nan,
            }
        )
    return rows
