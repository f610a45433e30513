"""The commands of the mixture model."""

from pathlib import Path
from typing import Annotated

import typer

from feargen.analysis.mixture.options import EFFECT_TARGETS, FitOptions, Sampling
from feargen.cli.display import progress_display, show_table
from feargen.cli.options import CovariatesFile, Inputs, MappingFile, OutFolder, Pool, Seed
from feargen.errors import FeargenError

app = typer.Typer()

_MODELS = "robust, paper, physical-only or no-learning"
Model = Annotated[str, typer.Option("--model", metavar="NAME", help=f"{_MODELS}.")]
Priors = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file with priors of your own.")]
Similarity = Annotated[str, typer.Option(metavar="NAME", help="exponential or gaussian.")]
EffectsOn = Annotated[str, typer.Option(help="What the covariates act on.")]
ALL_EFFECTS = ",".join(EFFECT_TARGETS)
MaxSweeps = Annotated[int, typer.Option(min=8, metavar="N", help="The longest that a chain may run.")]
Cores = Annotated[int | None, typer.Option(min=1, metavar="N", help="How many cores to use; all by default.")]


@app.command()
def fit(
    inputs: Inputs,
    out: OutFolder,
    model: Model = FitOptions.model,
    mapping: MappingFile = None,
    covariates: CovariatesFile = None,
    formula: Annotated[str | None, typer.Option(help='The covariates to use, as in "stai + group".')] = None,
    effects_on: EffectsOn = ALL_EFFECTS,
    priors: Priors = None,
    similarity: Similarity = FitOptions.similarity,
    similarity_cutoff: Annotated[
        float, typer.Option(help="The similarity that an overgeneralizer keeps across all stimuli.")
    ] = FitOptions.similarity_cutoff,
    allocation_threshold: Annotated[
        float, typer.Option(help="The probability that a label needs.")
    ] = FitOptions.allocation_threshold,
    predictions: Annotated[bool, typer.Option("--predictions", help="Also write predictions.csv.")] = False,
    chains: Annotated[int, typer.Option(min=2, max=64, metavar="N", help="Markov chains.")] = Sampling.chains,
    draws: Annotated[
        int, typer.Option(min=8, max=20_000, metavar="N", help="Draws to keep a chain.")
    ] = Sampling.draws,
    max_sweeps: MaxSweeps = Sampling.max_sweeps,
    cores: Cores = None,
    seed: Seed = 0,
    pool: Pool = False,
) -> None:
    """Fit the Bayesian mixture model: who is in which group."""
    from feargen.analysis.mixture.fitting import fit_mixture
    from feargen.analysis.mixture.results import FIT_FILES
    from feargen.files import check_replaceable

    optional = {"effects.csv": covariates or formula, "predictions.csv": predictions}
    check_replaceable(out, [*FIT_FILES, *(name for name, wanted in optional.items() if wanted)], "fit")
    with progress_display() as progress:
        result = fit_mixture(
            inputs,
            model=model,
            mapping=mapping,
            pool=pool,
            covariates=covariates,
            formula=formula,
            effects_on=effects_on,
            priors=priors,
            similarity=similarity,
            similarity_cutoff=similarity_cutoff,
            allocation_threshold=allocation_threshold,
            seed=seed,
            sampling=Sampling(chains, draws, max_sweeps, cores),
            progress=progress,
        )
        result.save(out, predictions=predictions)
    if not result.converged:
        raise FeargenError(
            f"The fit has not converged, so nobody has a group label. Do not report the numbers in {out}. "
            "Try a larger --max-sweeps."
        )
    typer.echo(f"Converged after {result.draws.sweeps} sweeps a chain: {result.diagnostics}.\n")
    counts = result.allocate().value_counts().reindex([*result.spec.group_names, "unknown"], fill_value=0)
    show_table(counts.rename("people").reset_index())
    if result.design.contrasts:
        show_table(result.effects.drop(columns="sd"))
    typer.echo(f"Wrote the results to {out}.")


@app.command()
def compare(
    inputs: Inputs,
    out: OutFolder,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="NAME",
            help=f"Once for each model: {_MODELS}, or with its similarity as in robust:gaussian. "
            "By default paper and robust.",
        ),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=2, max=50, metavar="K", help="Use K-fold for all ratings, not PSIS-LOO.")
    ] = None,
    mapping: MappingFile = None,
    priors: Priors = None,
    max_sweeps: MaxSweeps = Sampling.max_sweeps,
    cores: Cores = None,
    seed: Seed = 0,
    pool: Pool = False,
) -> None:
    """Compare mixture models on held-out ratings."""
    from feargen.analysis.mixture.comparison import compare_models
    from feargen.analysis.mixture.fitting import fit_mixture
    from feargen.analysis.mixture.spec import model_spec
    from feargen.analysis.tables import read_record
    from feargen.files import check_replaceable

    check_replaceable(out, ["comparison.csv", "pointwise.csv"], "compare")
    named = [name.partition(":") for name in models or ["paper", "robust"]]
    specs = [
        model_spec(name, similarity=similarity or FitOptions.similarity) for name, _, similarity in named
    ]
    if len(specs) < 2:
        raise FeargenError("Give --model once for each of two or more models.")
    sampling = Sampling(max_sweeps=max_sweeps, cores=cores)
    record = read_record(inputs, mapping=mapping, pool=pool)
    with progress_display() as progress:
        fits = [
            fit_mixture(
                record,
                model=spec.name,
                similarity=spec.similarity,
                priors=priors,
                seed=seed,
                sampling=sampling,
                progress=progress,
            )
            for spec in specs
        ]
        comparison = compare_models(fits, folds=folds, sampling=sampling, progress=progress)
    comparison.save(out)
    typer.echo(comparison.table.drop(columns="seed").round(2).to_string(index=False))
    typer.echo(f"\nA higher elpd is a better prediction. Wrote the results to {out}.")


@app.command()
def prior_check(
    inputs: Inputs,
    out: OutFolder,
    model: Model = FitOptions.model,
    priors: Priors = None,
    similarity: Similarity = FitOptions.similarity,
    mapping: MappingFile = None,
    seed: Seed = 0,
    pool: Pool = False,
) -> None:
    """Show the gradients that the mixture model's priors expect."""
    from feargen.analysis.prior_check import check_priors

    check = check_priors(
        inputs, model=model, priors=priors, similarity=similarity, mapping=mapping, pool=pool, seed=seed
    )
    check.save(out)
    show_table(check.table.drop(columns="seed"))
    typer.echo(
        f"{check.off_scale_share:.0%} of the simulated ratings are off the scale. Wrote the results to {out}."
    )
