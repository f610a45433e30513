from pathlib import Path
from typing import Annotated

import typer

from feargen.cli.display import progress_display, show_table
from feargen.cli.options import OutFolder
from feargen.cli.study import Folder, study
from feargen.errors import FeargenError

app = typer.Typer()


@app.command()
def score(
    sessions: Annotated[Path, typer.Argument(metavar="SESSIONS", help="The folder of the session files.")],
    recordings: Annotated[Path, typer.Option(metavar="DIR", help="The folder of the recorder's files.")],
    out: OutFolder,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Scoring rules in place of the study's scoring.toml.")
    ] = None,
) -> None:
    """Score startle and skin conductance from a recorder's files."""
    from feargen.analysis.physiology.results import PAGE_FILE, SCORES_FILE
    from feargen.analysis.physiology.scoring import score_study

    with progress_display() as progress:
        scores = score_study(sessions, recordings, out, settings=settings, progress=progress)
    typer.echo(
        f"{scores.summary()}\n\nThe scores are in {out / SCORES_FILE}. Check them in {out / PAGE_FILE}"
    )
    if scores.refused:
        raise FeargenError(
            "\n".join(["These recordings were refused. The others were scored.", *scores.refused])
        )


@app.command()
def recording(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recorder's file.")],
    rate: Annotated[
        float | None, typer.Option(metavar="HZ", min=1, help="For a text file without a time column.")
    ] = None,
) -> None:
    """List a recording's channels and markers."""
    from feargen.analysis.physiology.contents import channel_table, marker_table
    from feargen.analysis.physiology.formats import read_recording

    opened = read_recording(file, rate_hz=rate)
    show_table(channel_table(opened))
    if len(markers := marker_table(opened)):
        show_table(markers)
    typer.echo(" ".join(opened.notes) or f"Markers in all: {markers['count'].sum()}.")


@study.command()
def scoring(folder: Folder) -> None:
    """Write a file of rules for `feargen score` to edit."""
    from feargen.analysis.physiology.settings import write_template
    from feargen.study.ledger import study_folder

    typer.echo(f"Wrote {write_template(study_folder(folder))}. It holds the defaults until you change them.")
