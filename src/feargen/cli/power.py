"""The command that plans a study's size."""

from pathlib import Path
from typing import Annotated

import typer

from feargen.cli.display import progress_display, show_table
from feargen.cli.mixture import ALL_EFFECTS, Cores, EffectsOn, MaxSweeps
from feargen.cli.options import OutFolder, Seed
from feargen.errors import FeargenError

app = typer.Typer()


# An option takes one word, so in `--participants 20 40 60` the later sizes arrive as extra arguments.
@app.command(context_settings={"allow_extra_args": True})
def power(
    context: typer.Context,
    protocol: Annotated[str, typer.Argument(metavar="PROTOCOL", help="A built-in protocol or a TOML file.")],
    out: OutFolder,
    participants: Annotated[
        list[str] | None,
        typer.Option(metavar="N...", help="Sample sizes to recruit, as in 20 40 60.  [default: 40]"),
    ] = None,
    studies: Annotated[int, typer.Option(metavar="K", help="Studies to simulate of each size.")] = 100,
    dropout: Annotated[float, typer.Option(metavar="SHARE", help="The share who give no usable data.")] = 0.0,
    population: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A TOML file, or the folder of an earlier feargen fit."),
    ] = None,
    effect: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=SIZE",
            help="overgeneralizer=20 (percentage points of any latent group), alpha=-0.1 (difference in "
            "learning rate), lambda=0.5 (ratio of generalization rates) or perceptual_weight=0.1 "
            "(difference). Give it again for more.",
        ),
    ] = None,
    covariate: Annotated[
        str | None,
        typer.Option(
            metavar="KIND", help="groups (two of equal size; the default) or continuous (effects of one SD)."
        ),
    ] = None,
    effects_of: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take this covariate's effects from the earlier fit.")
    ] = None,
    effects_on: EffectsOn = ALL_EFFECTS,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="As for feargen fit.  [default: the earlier fit's, or robust]"),
    ] = None,
    unrounded: Annotated[
        bool,
        typer.Option("--unrounded", help="Neither round nor clip ratings, as the published model assumes."),
    ] = False,
    max_sweeps: MaxSweeps = 16_000,
    cores: Cores = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    ] = None,
    seed: Seed = 0,
) -> None:
    """Simulate many studies, for power and recovery by sample size."""
    sizes, effects = _sizes([*(participants or []), *context.args]), _effects(effect or [])
    from feargen.analysis.power import simulate_power

    try:
        with progress_display() as progress:
            results = simulate_power(
                protocol,
                sizes,
                out,
                studies=studies,
                dropout=dropout,
                population=population,
                effects=effects,
                covariate=covariate,
                effects_of=effects_of,
                effects_on=effects_on,
                model=model,
                on_scale=not unrounded,
                max_sweeps=max_sweeps,
                seed=seed,
                cores=cores,
                scheduler=scheduler,
                progress=progress,
            )
    except KeyboardInterrupt:
        typer.echo("Finished studies are kept: run the same command again to resume.", err=True)
        raise
    typer.echo("Power, which is the false-positive rate where null is True:")
    power_columns = ["participants", "analysis", "quantity", "truth", "null", "power", "power_mc_error"]
    show_table(results.power[[*power_columns, "not_converged"]])
    typer.echo("Shares of people by their label:")
    everyone = results.allocation.query("true_group == 'all'")
    show_table(
        everyone[["participants", "correct", "correct_mc_error", "misclassified", "unknown", "not_converged"]]
    )
    if not results.record["covariate"]:
        typer.echo("For the power to detect a difference between people, state it with --effect.")
    typer.echo(f"Wrote the results to {out}. Start with power.png.")


def _sizes(words: list[str]) -> list[int]:
    sizes = " ".join(words).replace(",", " ").split() or ["40"]
    if wrong := [size for size in sizes if not size.isdecimal()]:
        raise FeargenError(
            f"{wrong[0]} is not a sample size. Write, for example: --participants 20 40 --effect alpha=0.1 "
            "--effect lambda=0.5"
        )
    return [int(size) for size in sizes]


def _effects(statements: list[str]) -> dict[str, float]:
    effects: dict[str, float] = {}
    for statement in statements:
        name, _, size = statement.partition("=")
        if name in effects:
            raise FeargenError(f"The effect on {name} is given twice. Remove one.")
        try:
            effects[name] = float(size.replace("−", "-"))
        except ValueError:
            raise FeargenError(
                f"--effect {statement} needs a name and a number, as in overgeneralizer=20 or lambda=0.5."
            ) from None
    return effects
