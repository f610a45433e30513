from pathlib import Path
from typing import Annotated

import typer

from feargen.cli.groups import export
from feargen.cli.options import Inputs, MappingFile, OutFolder, Pool, ScoresFiles

app = typer.Typer()


@app.command()
def trials(
    inputs: Inputs,
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
    mapping: MappingFile = None,
    pool: Pool = False,
    scores: ScoresFiles = None,
) -> None:
    """Write one table with a row for every trial."""
    from feargen.analysis.tables import write_trials

    table = write_trials(inputs, out, mapping=mapping, pool=pool, scores=scores)
    typer.echo(f"Wrote {out}. People: {table['participant'].nunique()}. Trials: {len(table)}.")


@app.command("mapping")
def draft(
    tables: Annotated[
        list[Path], typer.Argument(metavar="TABLE...", help="Your tables, or a folder of them.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.toml", help="The mapping to write.")] = Path(
        "mapping.toml"
    ),
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The worksheet with the trials.")] = None,
) -> None:
    """Look at your own tables, and draft the mapping that reads them."""
    from feargen.analysis.tables.draft import draft_mapping

    to_fill = draft_mapping(tables, out, sheet=sheet)
    typer.echo(f"Wrote {out}. Open it in a text editor, check each line, and fill in:")
    typer.echo("\n".join(f"  - {what}" for what in to_fill))
    typer.echo(f"Then give it to any analysis with --mapping {out}, or see the result with `feargen trials`.")


@export.command()
def bids(inputs: Inputs, out: OutFolder, mapping: MappingFile = None, pool: Pool = False) -> None:
    """Write a BIDS behavioural data set, with onsets for physiology software."""
    from feargen.analysis.bids import export_bids

    subjects = export_bids(inputs, out, mapping=mapping, pool=pool)
    typer.echo(f"Wrote {out}. Subjects: {len(subjects)}.")
