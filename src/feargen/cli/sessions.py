from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer

from feargen.cli.options import OutFolder
from feargen.errors import FeargenError
from feargen.words import counted

app = typer.Typer()

ProtocolName = Annotated[
    str, typer.Argument(metavar="PROTOCOL", help="simple, differential, rings, extinction or a TOML file.")
]
DrawnSeed = Annotated[
    int | None,
    typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Without it, one is drawn and recorded."),
]


@app.command("dry-run")
def dry_run(
    protocol: ProtocolName,
    out: OutFolder,
    participants: Annotated[
        int | None, typer.Option(metavar="N", help="How many people to simulate.  [default: 40]")
    ] = None,
    seed: DrawnSeed = None,
    recordings: Annotated[
        Literal["gradient", "flat"] | None,
        typer.Option(
            help="Also write synthetic recordings to OUT/recordings, with a startle gradient planted or none."
        ),
    ] = None,
    window: Annotated[
        bool,
        typer.Option("--window", help="Rehearse one session yourself, on the screen with mock hardware."),
    ] = False,
    speed: Annotated[
        float | None, typer.Option(metavar="X", help="With --window: run this many times faster.")
    ] = None,
    rig: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --window: use this rig's screen and limits.")
    ] = None,
    arm: Annotated[str | None, typer.Option(help="With --window: the arm.  [default: the first]")] = None,
    session: Annotated[
        int | None, typer.Option(metavar="N", help="With --window: the session.  [default: 1]")
    ] = None,
) -> None:
    """Run a study with simulated people and no hardware, or rehearse a session."""
    if window:
        if participants not in (None, 1) or recordings:
            raise FeargenError("--window rehearses one session. Leave out --participants and --recordings.")
        from feargen.experiment.summary import summarize_session
        from feargen.workflows.run import rehearse

        speed, session = 1.0 if speed is None else speed, 1 if session is None else session
        rehearsed = rehearse(protocol, out, rig=rig, speed=speed, seed=seed, arm=arm, session=session)
        typer.echo(summarize_session(rehearsed))
        return
    if (speed, rig, arm, session) != (None, None, None, None):
        raise FeargenError(
            "--speed, --rig, --arm and --session are for a rehearsal. Add --window, or leave them out."
        )
    from feargen.session_file import read_session
    from feargen.workflows.dry_run import dry_run as simulate

    paths = simulate(protocol, 40 if participants is None else participants, out, seed)
    seed = read_session(paths[0]).header.simulation_seed
    typer.echo(f"Wrote {counted(len(paths), 'simulated session')} to {out} (seed {seed}).")
    if recordings:
        from feargen.analysis.physiology.synthetic import write_recordings

        write_recordings(paths, out / "recordings", gradient=recordings == "gradient")
        typer.echo(f"Wrote their recordings to {out / 'recordings'}.")


@app.command()
def run(
    protocol: ProtocolName,
    rig: Annotated[Path, typer.Option(metavar="FILE", help="The rig file; start one with: feargen rig new")],
    participant: Annotated[str, typer.Option(metavar="ID", help="A code such as P001, never a name.")],
    out: OutFolder,
    resume: Annotated[bool, typer.Option("--resume", help="Continue this participant's session.")] = False,
    session: Annotated[
        int | None,
        typer.Option(metavar="N", help="If the protocol has several.  [default: this person's next]"),
    ] = None,
    arm: Annotated[str | None, typer.Option(help="Without it, the next arm that balances the study.")] = None,
    stratum: Annotated[
        str | None, typer.Option(help="Balance the arms within this group, such as patient or control.")
    ] = None,
    seed: DrawnSeed = None,
) -> None:
    """Run one participant in the lab. P pauses and Escape stops."""
    from feargen.experiment.engine import SessionFault
    from feargen.experiment.summary import summarize_session
    from feargen.workflows.run import run_session

    try:
        recorded = run_session(
            protocol,
            rig,
            participant,
            out,
            resume=resume,
            session=session,
            arm=arm,
            stratum=stratum,
            seed=seed,
        )
    except SessionFault as fault:
        # The disk that holds the file may be what failed.
        with suppress(FeargenError, OSError):
            typer.echo(summarize_session(fault.path))
        raise
    typer.echo(summarize_session(recorded))
    if not recorded.finished:
        raise typer.Exit(1)
