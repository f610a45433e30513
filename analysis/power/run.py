"""A power simulation from its settings to its results."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from pathlib import Path

from feargen.analysis.mixture.options import EFFECT_TARGETS, Progress, Sampling
from feargen.analysis.power.effects import choose_effects, with_effects
from feargen.analysis.power.plan import Plan, StudyKey, recruit
from feargen.analysis.power.population import protocol_units, read_population
from feargen.analysis.power.results import POWER_FILES, PowerResults, summarise
from feargen.analysis.power.store import StudyStore
from feargen.analysis.power.study import Outcome
from feargen.analysis.power.workers import cluster_workers, finished, local_workers
from feargen.errors import FeargenError, collect_notes, note
from feargen.files import check_replaceable
from feargen.protocols import Protocol, load_protocol

FEWEST_ANALYSED, MOST_PARTICIPANTS, MOST_STUDIES = 4, 2000, 100_000
_REFERENCE_BATCH, _REFERENCE_MULTIPLE = 200, 50


def simulate_power(
    protocol: Protocol | str | Path,
    participants: int | Iterable[int],
    out: str | Path,
    *,
    studies: int = 100,
    dropout: float = 0.0,
    population: str | Path | None = None,
    effects: Mapping[str, float] | None = None,
    covariate: str | None = None,
    effects_of: str | None = None,
    effects_on: Iterable[str] = EFFECT_TARGETS,
    model: str | None = None,
    on_scale: bool = True,
    max_sweeps: int = 16_000,
    seed: int = 0,
    cores: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> PowerResults:
    """Simulate many studies of a protocol, and fit the mixture model and the gradient model to each.

    Parameters
    ----------
    protocol
        A built-in protocol's name, a TOML file or a loaded protocol.
    participants, studies
        One or more sample sizes as recruited, and how many studies to simulate of each.
    out
        Gets each study as it finishes, and then the results. The same call resumes an interrupted run, and
        may add sizes or studies.
    dropout
        The share of the people recruited who give no usable data.
    population
        A TOML file, or the folder of an earlier fit. The default resembles Experiment 2 of Yu et al. (2023).
    effects
        The covariate's effects, such as ``{"overgeneralizer": 20, "alpha": -0.1, "lambda": 0.5}``: percentage
        points of a latent group, a difference in mean learning rate, and a ratio of generalization rates.
        ``"perceptual_weight"`` is a difference in the mean weight.
    covariate
        ``"groups"``: two equal groups, of which `population` describes the first. ``"continuous"``: a Normal
        score, with effects for one SD. By default groups, or without `effects` no covariate.
    effects_of
        Take the covariate of this name, and its effects, from the fit in `population`.
    effects_on
        The effects that each fit estimates, as for `fit_mixture`.
    model
        The model that makes the ratings and is fitted to them. By default that of the earlier fit, or robust.
    on_scale
        Round and clip the ratings as a real scale does, although only the robust model describes that.
    max_sweeps
        A fit that has not converged after this many sweeps a chain is counted as such.
    seed
        A study's numbers depend on the seed, its size and its number, and not on where or when it runs.
    cores, scheduler
        Use this many local cores (all by default), or the Dask cluster at this address.
    progress
        Called now and then with what is going on, and the share of that which is done.
    """
    protocol, sampling = load_protocol(protocol), Sampling(max_sweeps=max_sweeps, cores=cores)
    with collect_notes() as notes:
        people = read_population(population, model, protocol_units(protocol)).for_protocol(protocol)
    predictor, stated = choose_effects(effects or {}, covariate, effects_of, population)
    if predictor:
        people = with_effects(people, predictor, stated, effects_on)
    if people.spec.variant.robust and not on_scale:
        raise FeargenError(
            f"The model {people.spec.name} describes ratings on a scale. "
            "Leave out --unrounded, or add --model paper."
        )
    if scheduler and cores:
        raise FeargenError("--cores is for this computer, and a cluster uses all its workers. Leave one out.")
    plan = Plan(protocol, people, predictor, float(dropout), on_scale, sampling.max_sweeps, int(seed))
    keys = _keys(plan, participants, studies)
    store = StudyStore(Path(out), plan.record)
    check_replaceable(out, POWER_FILES, "power")
    outcomes = _outcomes(plan, keys, store, cores, scheduler, progress or (lambda stage, done: None))
    with collect_notes() as later_notes:
        if on_scale and not people.spec.variant.robust:
            note(
                f"Ratings were rounded and clipped as on a real scale, which model {people.spec.name} "
                "ignores. That lowers its coverage, above all of sigma and w0. Compare --model robust or "
                "--unrounded."
            )
        results = summarise(plan, outcomes)
    results = replace(results, notes=notes + later_notes)
    results.save(out)
    return results


def _keys(plan: Plan, participants: int | Iterable[int], studies: int) -> list[StudyKey]:
    sizes = sorted(set(participants)) if isinstance(participants, Iterable) else [participants]
    if not sizes or not all(isinstance(size, Integral) and size <= MOST_PARTICIPANTS for size in sizes):
        raise FeargenError(f"Give sample sizes as whole numbers of at most {MOST_PARTICIPANTS}.")
    if not 0 <= plan.dropout < 1:
        raise FeargenError(f"Dropout is a share such as 0.1 for 10%, not {plan.dropout:g}.")
    if (left := plan.analysed(StudyKey(sizes[0], 1))) < FEWEST_ANALYSED:
        raise FeargenError(
            f"A study needs at least {FEWEST_ANALYSED} people after dropout, and one has {left}."
        )
    if not 1 <= studies * len(sizes) <= MOST_STUDIES:
        raise FeargenError(f"Simulate 1 to {MOST_STUDIES:,} studies in all, not {studies * len(sizes):,}.")
    batches = math.ceil(_REFERENCE_MULTIPLE * sizes[-1] / _REFERENCE_BATCH)
    # Sizes take turns, so that progress is even and an interrupted run has some of each.
    keys = [StudyKey(int(size), number) for number in range(1, studies + 1) for size in sizes]
    return keys + [StudyKey(_REFERENCE_BATCH, number, reference=True) for number in range(1, batches + 1)]


def _outcomes(
    plan: Plan,
    keys: list[StudyKey],
    store: StudyStore,
    cores: int | None,
    scheduler: str | None,
    progress: Progress,
) -> dict[StudyKey, Outcome]:
    outcomes = {key: outcome for key in keys if (outcome := store.load(key))}
    left = [key for key in keys if key not in outcomes]
    if not left:
        return outcomes
    total = sum(not key.reference for key in keys)
    done = sum(not key.reference for key in outcomes)
    if scheduler:
        progress("Waiting for the cluster", 0)
    workers = cluster_workers(scheduler) if scheduler else local_workers(cores)
    with workers as submit:
        start = f"Resuming after {done} of {total} studies" if done else f"Starting {total} studies"
        progress(f"{start} (the first fit ever also compiles, for up to half a minute)", done / total)
        for key, outcome in finished(submit, (recruit(plan, key) for key in left)):
            store.save(key, outcome)
            outcomes[key] = outcome
            done += not key.reference
            stage = f"Finished {done} of {total} studies" if done < total else "Finding the true gradient"
            progress(stage, done / total)
    return outcomes
