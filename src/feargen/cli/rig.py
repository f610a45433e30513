from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
rig = typer.Typer(help="Set up and test the lab's equipment.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(rig, name="rig")

RigFile = Annotated[Path, typer.Argument(metavar="FILE", help="The rig file.")]


@rig.command()
def new(file: RigFile) -> None:
    """Write a commented rig file to fill in."""
    from feargen.hardware.rig_editing import new_rig

    new_rig(file)
    typer.echo(f"Wrote {file}. Fill it in, then run: feargen rig check {file}")


@rig.command("list")
def list_() -> None:
    """List drivers, serial ports and speakers."""
    from feargen.workflows.rig_checks import list_devices

    typer.echo(list_devices())


@rig.command()
def screen(
    file: RigFile,
    index: Annotated[int | None, typer.Option(min=0, max=15, help="Which monitor, counting from 0.")] = None,
    fullscreen: Annotated[
        bool | None, typer.Option("--fullscreen/--windowed", help="[default: as before, or fullscreen]")
    ] = None,
) -> None:
    """Calibrate the screen with a ruler."""
    from feargen.workflows.rig_checks import measure_screen

    px_per_mm = measure_screen(file, index=index, fullscreen=fullscreen)
    typer.echo(f"Recorded {px_per_mm:.3f} pixels per mm in {file}.")


@rig.command()
def noise(
    file: RigFile,
    protocol: Annotated[str | None, typer.Option(help="Measure this protocol's sound file instead.")] = None,
) -> None:
    """Play the probe's noise, and record the sound meter's reading."""
    from feargen.workflows.rig_checks import measure_noise

    typer.echo(f"Recorded {measure_noise(file, _confirm, _read_meter, protocol):g} dB in {file}.")


@rig.command()
def lines(file: RigFile) -> None:
    """Pulse each line and marker in turn, with nobody connected."""
    from feargen.workflows.rig_checks import pulse_each_line

    pulse_each_line(file, _confirm)


@rig.command()
def timing(
    file: RigFile, trials: Annotated[int, typer.Option(metavar="N", help="How many short trials.")] = 30
) -> None:
    """Measure flips and triggers, with nobody connected."""
    from feargen.workflows.rig_timing import measure_timing

    typer.echo(measure_timing(file, _confirm, trials))


@rig.command()
def check(
    file: RigFile,
    protocol: Annotated[str, typer.Option(help="A built-in protocol or a TOML file.")] = "simple",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also check this folder's disk.")] = None,
) -> None:
    """Say what would keep a session from starting."""
    from feargen.workflows.rig_checks import check_rig

    check_rig(file, protocol, out)
    typer.echo(
        f"{file} is ready for {protocol}. The window and the open port are checked as a session starts."
    )


def _confirm(request: str) -> None:
    typer.confirm(f"{request} Go on?", abort=True)


def _read_meter() -> float:
    while True:
        try:
            return float(typer.prompt("The meter's reading in dB").replace(",", "."))
        except ValueError:
            typer.echo("Type a number, such as 104.5")
