"""Fitting the mixture model to a trial table."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from feargen.analysis.mixture.covariates import Design, covariate_design
from feargen.analysis.mixture.data import ModelData, model_data
from feargen.analysis.mixture.priors import DEFAULT_PRIORS, PriorChanges
from feargen.analysis.mixture.results import MixtureFit, check_threshold
from feargen.analysis.mixture.sampler import Progress, Sampling, sample
from feargen.analysis.mixture.spec import EFFECT_TARGETS, ModelSpec, model_spec
from feargen.analysis.tables import Source, StudyRecord, read_record
from feargen.errors import FeargenError, TooLittleDataError, collect_notes, name_some, note


def fit_mixture(
    inputs: Source,
    *,
    model: str = "paper",
    mapping: str | Path | None = None,
    pool: bool = False,
    covariates: str | Path | pd.DataFrame | None = None,
    formula: str | None = None,
    effects_on: Iterable[str] = EFFECT_TARGETS,
    priors: PriorChanges = None,
    similarity: str = "exponential",
    similarity_cutoff: float = 0.7,
    allocation_threshold: float = 0.75,
    seed: int = 0,
    sampling: Sampling | None = None,
    progress: Progress | None = None,
) -> MixtureFit:
    """Fit the mixture model of Yu et al. (2023, equations 1 to 8), or one of its variants.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`.
    model
        ``"paper"``, ``"robust"``, ``"physical-only"`` or ``"no-learning"``.
    covariates, formula
        A table with one row a person, and the right-hand side of a formula such as ``"stai + group"``. The
        formula may also name person-level columns of the trial table.
    effects_on
        What the covariates act on: any of ``"group"``, ``"alpha"`` and ``"lambda"``.
    priors
        A TOML file or a mapping, such as ``{"alpha_kappa": {"upper": 20}}``.
    similarity
        ``"exponential"`` (equation 3) or ``"gaussian"``.
    similarity_cutoff
        An overgeneralizer keeps at least this similarity across the whole span of the stimuli.
    allocation_threshold
        A person gets the label of a group that is at least this probable, and is otherwise ``unknown``.
    seed
        The same seed gives the same draws, on any number of cores.
    sampling
        Chains, draws, cores and the limit on the length of the run.
    progress
        Called now and then with what is going on, and the share of that which is done.

    Returns
    -------
    MixtureFit
        Check `converged`: a fit that has not converged has no group labels.
    """
    check_threshold(allocation_threshold)
    spec = model_spec(model, similarity=similarity, similarity_cutoff=similarity_cutoff, priors=priors)
    with collect_notes() as notes:
        record = read_record(inputs, mapping=mapping, pool=pool, covariates=covariates)
        data, design = prepare(record, spec, formula, effects_on)
        if not data.table["fitted"].any():
            raise TooLittleDataError(f"These data have no expectancy ratings that the model {model} can use.")
        draws = sample(data, design.matrix.to_numpy(), sampling or Sampling(), seed, progress)
        changed = [name for name, prior in spec.priors if prior != DEFAULT_PRIORS[name]]
        if idle := [name for name in changed if name not in draws.population]:
            note(f"This {model} fit has no {name_some(idle)}, so your prior for that has no effect.")
        if not draws.diagnostics.converged:
            note(f"The {model} fit has not converged after {draws.sweeps} sweeps: {draws.diagnostics}.")
    return MixtureFit(data, design, draws, seed, allocation_threshold, notes)


def pymc_model(inputs: Source, *, model: str = "paper", priors: PriorChanges = None) -> Any:
    """The `pymc.Model` whose posterior `fit_mixture` samples, to inspect or to evaluate."""
    from feargen.analysis.mixture.model import full_model

    data, design = prepare(read_record(inputs), model_spec(model, priors=priors), None, ())
    return full_model(data, design.matrix.to_numpy())


def prepare(
    record: StudyRecord, spec: ModelSpec, formula: str | None, effects_on: Iterable[str]
) -> tuple[ModelData, Design]:
    """The trials and the design matrix of the people whom the model can take."""
    if unknown := set(effects_on := tuple(effects_on)) - set(EFFECT_TARGETS):
        raise FeargenError(f"Covariates act on {', '.join(EFFECT_TARGETS)}, not on {unknown.pop()}.")
    table = record.trials
    data = model_data(table, spec)
    design = covariate_design(data.table, record.variables, formula)
    if design.matrix.columns.empty:
        return data, design
    targets = [
        name for name in EFFECT_TARGETS if name in effects_on and (name != "alpha" or spec.variant.learning)
    ]
    if not targets:
        raise FeargenError(f"The covariates have nothing to act on in the model {spec.name}.")
    spec = replace(data.spec, covariate_count=design.matrix.shape[1], effects_on=tuple(targets))
    return model_data(table[table["participant"].isin(design.matrix.index)], spec), design
