"""The command line. Each command imports its work when it runs, so that `--help` answers at once."""

import atexit
import gc
import io
import logging
import os
import sys

import typer

from feargen.cli import gradients, mixture, physiology, power, protocol, report, rig, sessions, study, trials
from feargen.cli.groups import export, reproduce
from feargen.errors import FeargenError

_INTERRUPTED = 130  # typer's exit code for Ctrl-C, of which it says nothing.

app = typer.Typer(
    help="Fear-generalization studies from the lab bench to the paper. Start with: feargen demo",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (sessions, protocol, rig, study, trials, physiology, mixture, gradients, power, report):
    app.add_typer(commands.app)
app.add_typer(reproduce, name="reproduce")
app.add_typer(export, name="export")


def main() -> None:
    # Importing the libraries makes a million objects that live to the end, so searching them is waste.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Else pydantic searches every installed package for plug-ins, of which feargen uses none.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected output on Windows is not UTF-8, and a Greek letter must not end a command.
            stream.reconfigure(errors="replace")
    notes = logging.StreamHandler()
    notes.setFormatter(logging.Formatter("Note: %(message)s"))
    logging.getLogger("feargen").addHandler(notes)
    logging.getLogger("feargen").propagate = False
    try:
        app(prog_name="feargen")
    except (FeargenError, OSError) as error:
        sys.exit(f"Error: {error}")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            typer.echo("Stopped by Ctrl-C.", err=True)
        raise
