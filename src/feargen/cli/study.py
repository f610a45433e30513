from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from feargen.errors import FeargenError, name_some

if TYPE_CHECKING:
    from feargen.study import Withdrawal

study = typer.Typer(
    help="Keep a study's records: arms, status, exclusions, withdrawal.", no_args_is_help=True
)
app = typer.Typer()
app.add_typer(study, name="study")

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder of the study's session files.")]
Participant = Annotated[str, typer.Argument(metavar="ID")]
OutTable = Annotated[Path | None, typer.Option("--out", metavar="FILE.csv", help="Also save the table.")]


@study.command("next")
def next_(
    folder: Folder,
    stratum: Annotated[str | None, typer.Option(metavar="NAME", help="A group such as patient.")] = None,
    protocol: Annotated[
        str | None, typer.Option("--protocol", metavar="PROTOCOL", help="Needed before the first session.")
    ] = None,
) -> None:
    """Print the arm that `feargen run` would give the next person."""
    from feargen.study import next_arm

    typer.echo(next_arm(folder, protocol, stratum))


@study.command()
def status(folder: Folder, out: OutTable = None) -> None:
    """Show where each person stands, and how full each arm is."""
    from collections import Counter
    from dataclasses import asdict

    from feargen.study import study_status

    entries = study_status(folder)
    if not entries:
        raise FeargenError(
            f"{folder} holds no sessions yet. Give the folder that `feargen run --out` writes to."
        )
    rows = [asdict(entry) for entry in entries]
    if not any(entry.sessions for entry in entries):
        rows = [{key: value for key, value in row.items() if key != "sessions"} for row in rows]
    _print_table({key: value for key, value in row.items() if key != "holds_slot"} for row in rows)
    filled = Counter((entry.stratum or "", entry.arm) for entry in entries if entry.holds_slot)
    cells = sorted({(entry.stratum or "", entry.arm) for entry in entries if entry.arm})
    typer.echo()
    _print_table(
        {"stratum": stratum, "arm": arm, "slots filled": filled[stratum, arm]} for stratum, arm in cells
    )
    _save(rows, out, [entry.participant for entry in entries if entry.state != "withdrawn"])


@study.command()
def stratum(
    folder: Folder, participant: Participant, name: Annotated[str, typer.Argument(metavar="NAME")]
) -> None:
    """Record or correct a person's stratum."""
    from feargen.study import set_stratum

    set_stratum(folder, participant, name)
    typer.echo(f"{participant} is in stratum {name}.")


@study.command()
def rename(
    folder: Folder,
    old: Annotated[str, typer.Argument(metavar="OLD")],
    new: Annotated[str, typer.Argument(metavar="NEW")],
) -> None:
    """Correct a mistyped ID."""
    from feargen.study import rename_participant

    stale = rename_participant(folder, old, new)
    typer.echo(f"{old} is now {new}. Correct it yourself in recordings, backups and covariates files.")
    if stale:
        typer.echo(
            f"These still have the old ID. Rename recordings, and make results again: {name_some(stale)}"
        )


@study.command()
def rules(folder: Folder) -> None:
    """Write a file of exclusion rules to edit."""
    from feargen.study import write_rules

    typer.echo(f"Wrote {write_rules(folder)}. Every rule is off until you turn it on there.")


@study.command()
def flow(folder: Folder, out: OutTable = None) -> None:
    """Show who is left out of the analyses, and why."""
    from feargen.study import study_flow

    steps = study_flow(folder)
    rows = [{**step, "participants": ", ".join(step["participants"])} for step in steps]
    _print_table(rows)
    _save(rows, out, [person for step in steps for person in step["participants"]])


@study.command()
def withdraw(
    folder: Folder,
    participant: Participant,
    search: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Another folder in which to look for results.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
) -> None:
    """Erase a person's data, and name the results that hold it."""
    from feargen import study

    if not yes:
        plan = study.plan_withdrawal(folder, participant, search=search or ())
        typer.echo(
            f"This erases the records of {participant} for good. Files: {name_some(plan.files) or 'none'}."
        )
        if (
            typer.prompt(f"Type {participant} to confirm", "", show_default=False).strip().lower()
            != participant.lower()
        ):
            raise FeargenError("That is not the ID, so nothing was erased.")
    _print_withdrawal(study.withdraw(folder, participant, search=search or ()))


def _print_withdrawal(done: "Withdrawal") -> None:
    typer.echo(
        f"Erased {name_some(done.files) or 'no file'}. The study keeps only the ID {done.participant}."
    )
    if done.leftovers:
        typer.echo(f"Erased what interrupted commands had left: {name_some(done.leftovers)}.")
    if done.copies:
        typer.echo("These have the ID inside or in their name. Delete those that are this person's:")
        for path in done.copies:
            typer.echo(f"  {path}")
    if done.outputs:
        typer.echo("These results hold someone with this ID. Make those of this study again, or delete them:")
        for folder, names in done.outputs.items():
            typer.echo(f"  {folder}: {name_some(names)}")
    else:
        typer.echo("No result with their data was found.")
    typer.echo(f"Looked under {name_some(done.searched)}; --search adds a folder.")
    typer.echo("Backups and recordings elsewhere, and their rows in your own tables, are yours to erase.")


def _print_table(rows: Iterable[Mapping[str, object]]) -> None:
    """Aligned columns, without those that are empty."""
    texts = [{key: "" if value is None else str(value) for key, value in row.items()} for row in rows]
    keys = [key for key in (texts[0] if texts else ()) if any(row[key] for row in texts)]
    lines = [[key.replace("_", " ") for key in keys], *([row[key] for key in keys] for row in texts)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        typer.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def _save(rows: Iterable[Mapping[str, object]], out: Path | None, participants: list[str]) -> None:
    if out is not None:
        if out.suffix.lower() != ".csv":
            raise FeargenError(f"The table is saved as CSV. Give a name that ends in .csv, not {out}.")
        import pandas as pd

        from feargen.files import result_folder, write_table

        with result_folder(out.parent, out.name, participants=participants) as scratch:
            write_table(pd.DataFrame(rows), scratch / out.name)
