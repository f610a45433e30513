"""Fitting the mixture model to a trial table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from feargen.analysis.mixture.bounds import on_bounds
from feargen.analysis.mixture.covariates import Design, covariate_design
from feargen.analysis.mixture.data import ModelData, model_data
from feargen.analysis.mixture.levelling import with_best_levelling
from feargen.analysis.mixture.options import DEFAULT_MODEL, FitOptions, Progress, Sampling
from feargen.analysis.mixture.posterior import Posterior
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.mixture.sampler import sample
from feargen.analysis.mixture.spec import PriorChanges
from feargen.analysis.tables import Source, StudyRecord, read_record
from feargen.errors import TooLittleDataError, collect_notes, name_some, note


def fit_mixture(
    inputs: Source,
    *,
    mapping: str | Path | None = None,
    pool: bool = False,
    covariates: str | Path | pd.DataFrame | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> MixtureFit:
    """Fit the robust mixture model, that of Yu et al. (2023, equations 1 to 8), or a variant of theirs.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`.
    covariates
        A table with one row a person.
    progress
        Called now and then with what is going on, and the share of that which is done.
    **options
        `model`, `formula`, `effects_on`, `priors`, `similarity`, `similarity_cutoff`, `allocation_threshold`,
        `seed` and `sampling`, which `FitOptions` describes.

    Returns
    -------
    MixtureFit
        Check `converged`: a fit that has not converged has no group labels.
    """
    checked = FitOptions(**options)
    with collect_notes() as notes:
        fit = fit_record(
            read_record(inputs, mapping=mapping, pool=pool, covariates=covariates), checked, progress
        )
    return replace(fit, notes=notes)


def fit_record(record: StudyRecord, options: FitOptions, progress: Progress | None = None) -> MixtureFit:
    """Fit a record as it stands, without reading or checking it."""
    data, design = prepare(record, options)
    if not data.table["fitted"].any():
        raise TooLittleDataError(
            f"These data have no expectancy ratings that the model {options.model} can use."
        )
    sampling = options.sampling or Sampling()
    if progress:
        progress("Warming up (the first fit ever also compiles, for up to half a minute)", 0)
    data = with_best_levelling(data, sampling.cores)
    posterior = Posterior(data, design.matrix.to_numpy())
    draws = sample(posterior, sampling, options.seed, progress)
    fit = MixtureFit(data, design, draws, options.seed, options.allocation_threshold, [], record.participants)
    if idle := [name for name, _ in data.spec.changed_priors if name not in draws.population]:
        note(f"This {options.model} fit has no {name_some(idle)}, so your prior for that has no effect.")
    for name, text in on_bounds(data, draws).items():
        note(text, private=f"(The parameter is {name}.)")
    if not fit.converged:
        note(f"The {options.model} fit has not converged after {draws.sweeps} sweeps: {draws.diagnostics}.")
    return fit


def pymc_model(inputs: Source, *, model: str = DEFAULT_MODEL, priors: PriorChanges = None) -> Any:
    """The `pymc.Model` whose posterior `fit_mixture` samples, to inspect or to evaluate."""
    from feargen.analysis.mixture.model import full_model

    data = model_data(read_record(inputs).trials, FitOptions(model, priors=priors).spec)
    return full_model(with_best_levelling(data, None), pd.DataFrame(index=data.participants).to_numpy(float))


def prepare(record: StudyRecord, options: FitOptions) -> tuple[ModelData, Design]:
    """The trials and the design matrix of the people whom the model can take."""
    table = record.trials
    data = model_data(table, options.spec)
    design = covariate_design(data.table, record.variables, options.formula)
    if design.matrix.columns.empty:
        return data, design
    # Those who remain may have no perception ratings, and then the model has fewer parameters.
    data = model_data(table[table["participant"].isin(design.matrix.index)], data.spec)
    return replace(data, spec=data.spec.with_covariates(design.matrix.shape[1], options.effects_on)), design
