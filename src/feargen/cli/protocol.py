from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def protocol(
    name_or_path: Annotated[
        str,
        typer.Argument(metavar="PROTOCOL", help="simple, differential, rings, extinction or a TOML file."),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also draw one schedule here, as a table and a figure.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The seed of that schedule.")] = 1,
    arm: Annotated[str | None, typer.Option(help="The arm of that schedule.  [default: the first]")] = None,
    session: Annotated[int, typer.Option(metavar="N", help="The session of that schedule.")] = 1,
    copy: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a copy to edit.")] = None,
    as_phases: Annotated[
        bool, typer.Option("--as-phases", help="Write the copy as a list of phases, for other designs.")
    ] = False,
) -> None:
    """Check a protocol and print its exposure sheet: duration, shocks and probes."""
    from feargen.errors import FeargenError
    from feargen.protocols import copy_protocol, exposure_sheet, load_protocol

    if out is None and (arm is not None or seed != 1 or session != 1):
        raise FeargenError(
            "--seed, --arm and --session choose the schedule to draw. Add --out with a folder."
        )
    if as_phases and copy is None:
        raise FeargenError("--as-phases is for a copy. Add --copy with a file for it.")
    design = load_protocol(name_or_path)
    written = []
    if out is not None:
        from feargen.protocols.drawing import draw_schedule

        schedule = draw_schedule(design, out, seed=seed, arm=arm, session=session)
        written.append(f"Drew arm {schedule.arm} with seed {seed} in {out}: schedule.csv, .png and .svg")
    if copy is not None:
        copy_protocol(design, copy, as_phases=as_phases)
        written.append(f"Wrote a copy to edit: {copy}")
    typer.echo(exposure_sheet(design))
    for line in written:
        typer.echo(f"\n{line}", err=True)
