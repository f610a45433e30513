"""The command line. Each command imports its work when it runs, so that `--help` answers at once."""

import atexit
import gc
import io
import logging
import os
import sys
from importlib import import_module
from threading import Event
from typing import Annotated

import typer

from feargen.cli.groups import export, reproduce
from feargen.errors import FeargenError

_INTERRUPTED = 130  # typer's exit code for Ctrl-C, of which it says nothing.

# The files of this folder, and the commands that each one defines or adds to.
COMMANDS = {
    "sessions": ("dry-run", "run"),
    "protocol": ("protocol",),
    "rig": ("rig",),
    "study": ("study",),
    "trials": ("trials", "mapping", "export"),
    "physiology": ("score", "recording", "study"),
    "mixture": ("fit", "compare", "prior-check"),
    "gradients": ("gradients", "reproduce"),
    "power": ("power",),
    "report": ("demo", "report", "reproduce"),
}


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"feargen {import_module('importlib.metadata').version('feargen')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_print_version)
    ] = False,
) -> None:
    """Declares the options that come before any command."""


def command_line(command: str = "") -> typer.Typer:
    """All commands, or only enough for the one that is named, which starts sooner."""
    app = typer.Typer(
        help="Fear-generalization studies from the lab bench to the paper. Start with: feargen demo",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        callback=_options,
    )
    for file in [file for file, commands in COMMANDS.items() if command in commands] or COMMANDS:
        app.add_typer(import_module(f"feargen.cli.{file}").app)
    app.add_typer(reproduce, name="reproduce")
    app.add_typer(export, name="export")
    return app


def main() -> None:
    # Importing the libraries makes half a million objects that live to the end, so searching them is waste.
    gc.set_threshold(1_000_000)
    succeeded = Event()
    atexit.register(_leave_at_once, succeeded)  # First, so that it runs after the libraries' own clean-up.
    # Else pydantic searches every installed package for plug-ins, of which feargen uses none.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # The matrices are small, and BLAS's idle threads would spin on the cores that the chains need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Redirected output on Windows is not UTF-8, and a Greek letter must not end a command.
            stream.reconfigure(errors="replace")
    notes = logging.StreamHandler()
    notes.setFormatter(logging.Formatter("Note: %(message)s"))
    logging.getLogger("feargen").addHandler(notes)
    logging.getLogger("feargen").propagate = False
    try:
        command_line(*sys.argv[1:2])(prog_name="feargen")
    except (FeargenError, OSError) as error:
        sys.exit(f"Error: {error}")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            typer.echo("Stopped by Ctrl-C.", err=True)
        if not stop.code:
            succeeded.set()
        raise


def _leave_at_once(succeeded: Event) -> None:
    """Every file is closed by now, and freeing the memory would take a twentieth of a command's time."""
    if succeeded.is_set():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(0)
