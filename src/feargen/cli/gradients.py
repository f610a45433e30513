from typing import Annotated

import typer

from feargen.cli.groups import reproduce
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
from feargen.errors import collect_notes

app = typer.Typer()

Covariate = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN",
        help="The person-level variable u: a column of the covariates file or of the input. "
        "By default the file's only column, or a column named u.",
    ),
]
Factor = Annotated[
    bool, typer.Option("--factor", help="Read the covariate's numbers as groups. Text always is.")
]
Curves = Annotated[
    bool,
    typer.Option("--curves", help="Also fit each person's peak, height and two widths. Takes half a minute."),
]


@app.command()
def gradients(
    inputs: Inputs,
    out: OutFolder,
    mapping: MappingFile = None,
    covariates: CovariatesFile = None,
    covariate: Covariate = None,
    factor: Factor = False,
    within: Within = None,
    outcome: Outcomes = None,
    scores: ScoresFiles = None,
    method: Annotated[
        str | None, typer.Option(metavar="ml|reml", help="Fit by one method only. By default, both.")
    ] = None,
    formula: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help='Add a model of your own, as in "y ~ d * u + (1 | participant)". Repeatable.'
        ),
    ] = None,
    signed: Annotated[
        bool, typer.Option("--signed", help="Keep the side of the CS+ in the mixed models' d.")
    ] = False,
    curves: Curves = False,
    seed: Seed = 1,
    pool: Pool = False,
) -> None:
    """Test the gradients and the other phases: ANOVAs, contrasts, shape, indices and mixed models."""
    from feargen.analysis.gradients import fit_gradients, save_outcomes
    from feargen.analysis.tables import read_record

    record = read_record(
        inputs, mapping=mapping, pool=pool, covariates=covariates, scores=scores, allow_means=True
    )
    names = dict.fromkeys(record.outcome(name).name for name in outcome or []) or [record.outcome().name]
    with collect_notes():  # So that a note on several outcomes is printed once.
        results = [
            fit_gradients(
                record,
                covariate=covariate,
                factor=factor,
                within=within or (),
                outcome=name,
                method=method,
                formula=formula or (),
                signed=signed,
                curves=curves,
                seed=seed,
            )
            for name in names
        ]
    save_outcomes(results, out)
    for each in results:
        typer.echo(f"{each.summary()}\n")
    typer.echo(f"All tables, with the contrasts and the indices, are in {out}")


@reproduce.command()
def vanbrabant2015(
    out: OutFolder,
    studies: Annotated[int, typer.Option(metavar="N", help="Studies in each of the 9 conditions.")] = 1500,
    seed: Seed = 1,
) -> None:
    """Simulate mixed models against the ANOVA, as in Tables 1 and 2."""
    from feargen.analysis.reproduce.vanbrabant2015 import reproduce_vanbrabant2015

    results = reproduce_vanbrabant2015(out, studies=studies, seed=seed)
    typer.echo(f"{results.summary()}\n\nThe tables are in {out}")
