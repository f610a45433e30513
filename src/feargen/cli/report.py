"""The commands that end in an HTML page."""

from pathlib import Path
from typing import Annotated

import typer

from feargen.analysis.mixture.options import FitOptions, Sampling
from feargen.cli.display import progress_display, show_table
from feargen.cli.gradients import Covariate, Curves, Factor
from feargen.cli.groups import reproduce
from feargen.cli.mixture import Cores, MaxSweeps, Priors
from feargen.cli.options import (
    CovariatesFile,
    Inputs,
    MappingFile,
    Outcomes,
    OutFolder,
    Pool,
    ScoresFiles,
    Seed,
    Within,
)
from feargen.errors import FeargenError

app = typer.Typer()

People = Annotated[int, typer.Option("--participants", min=1, metavar="N", help="People to simulate.")]


@app.command()
def demo(out: OutFolder = Path("feargen-demo"), participants: People = 40, seed: Seed = 0) -> None:
    """Simulate a study, from dry run to report."""
    from feargen.analysis.report.wording import recovery
    from feargen.analysis.summaries.labels import confusion
    from feargen.workflows import demo as workflow

    with progress_display() as progress:
        analysis = workflow.demo(out, participants=participants, seed=seed, progress=progress)
    for fit in analysis.mixtures.converged:
        typer.echo(f"\n{recovery(fit)}\n")
        show_table(confusion(fit).rename_axis(index="true", columns="recovered"), index=True)
    _say_where(out)


@app.command()
def report(
    inputs: Inputs,
    out: OutFolder,
    mapping: MappingFile = None,
    covariates: CovariatesFile = None,
    covariate: Covariate = None,
    factor: Factor = False,
    within: Within = None,
    outcome: Outcomes = None,
    scores: ScoresFiles = None,
    curves: Curves = False,
    formula: Annotated[
        str | None, typer.Option(help='Other covariates for the mixture models, as in "stai + group".')
    ] = None,
    priors: Priors = None,
    allocation_threshold: Annotated[
        float, typer.Option(help="The probability that a label needs.")
    ] = FitOptions.allocation_threshold,
    max_sweeps: MaxSweeps = Sampling.max_sweeps,
    cores: Cores = None,
    seed: Seed = 0,
    pool: Pool = False,
) -> None:
    """Analyse a study and write it up as one HTML page."""
    from feargen.analysis.report import write_report

    with progress_display() as progress:
        write_report(
            inputs,
            out,
            mapping=mapping,
            pool=pool,
            covariates=covariates,
            covariate=covariate,
            factor=factor,
            within=within or (),
            outcome=outcome or (),
            scores=scores,
            curves=curves,
            formula=formula,
            priors=priors,
            allocation_threshold=allocation_threshold,
            seed=seed,
            sampling=Sampling(max_sweeps=max_sweeps, cores=cores),
            progress=progress,
        )
    _say_where(out)


@reproduce.command()
def yu2023(
    data: Annotated[Path, typer.Argument(metavar="DATA_DIR", help="The authors' files, from osf.io/sxjak.")],
    out: OutFolder,
    participants: People = 200,
    max_sweeps: MaxSweeps = Sampling.max_sweeps,
    cores: Cores = None,
    seed: Seed = 0,
) -> None:
    """Refit both experiments and the simulation study."""
    from feargen.analysis.reproduce.yu2023 import findings, reproduce_yu2023

    sampling = Sampling(max_sweeps=max_sweeps, cores=cores)
    with progress_display() as progress:
        result = reproduce_yu2023(
            data, out, participants=participants, seed=seed, sampling=sampling, progress=progress
        )
    for table in (result.counts, result.intervals, result.lambda_bias):
        if len(table):
            show_table(table)
    for topic, text in findings(result).items():
        typer.echo(f"{topic}: {text}")
    _say_where(out)
    if stuck := [name for name, fit in result.all_fits.items() if not fit.converged]:
        raise FeargenError(f"Not converged, and so left out: {', '.join(stuck)}. Try a larger --max-sweeps.")


def _say_where(out: Path) -> None:
    typer.echo(f"Open the report in a browser: {out / 'report.html'}")
