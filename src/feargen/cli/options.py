"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT...",
        help="Session files, folders of them, or tables (CSV, TSV, xlsx, sav, rds).",
        show_default=False,
    ),
]
MappingFile = Annotated[
    Path | None,
    typer.Option("--mapping", metavar="FILE", help="A TOML file that says how to read your own table."),
]
CovariatesFile = Annotated[
    Path | None,
    typer.Option("--covariates", metavar="FILE", help="A table with one row a person, joined by their ID."),
]
ScoresFiles = Annotated[
    list[Path] | None,
    typer.Option("--scores", metavar="FILE", help="Further outcomes, with one row a trial. May be repeated."),
]
Within = Annotated[
    list[str] | None,
    typer.Option(
        "--within",
        metavar="COLUMN",
        help="A factor that varies within people, such as block, or 'third' for thirds of the test. "
        "May be repeated.",
    ),
]
Outcomes = Annotated[
    list[str] | None,
    typer.Option(
        "--outcome", metavar="COLUMN", help="The measure to analyse, by default expectancy. May be repeated."
    ),
]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
Seed = Annotated[
    int,
    typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result."),
]
Pool = Annotated[
    bool,
    typer.Option(
        "--pool",
        help="Analyse unlike sessions together: two protocols, simulated and real, or one ID twice.",
    ),
]
