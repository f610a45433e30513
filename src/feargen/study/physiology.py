"""Finding a person among a study's recordings, and in the corrections to their scores."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

from feargen.atomic import replace_file
from feargen.text_files import read_text

CORRECTIONS_FILE = "corrections.csv"


def files_by_person(folder: Path, everyone: Collection[str]) -> dict[Path, str | None]:
    """Every file under `folder`, with the ID of its first subfolder or the only ID in its path, or None.

    A date or a day can look like an ID, so a path with two says nothing.
    """
    known = {person.lower(): person for person in everyone}
    # The longest first, so that P1_b's file is not P1's.
    choices = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![a-z0-9])({choices})(?![a-z0-9])")
    owners = {}
    for path in sorted(folder.rglob("*")):
        inner = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(".") for part in inner.parts):
            named = set(pattern.findall(inner.with_suffix("").as_posix().lower()))
            owners[path] = known.get(named.pop() if len(named) == 1 else inner.parts[0].lower())
    return owners


def recordings_of(folder: Path, participant: str, everyone: Collection[str]) -> list[Path]:
    owners = files_by_person(folder, [*everyone, participant])
    return [path for path, owner in owners.items() if owner == participant]


def forget_corrections(study: Path, participant: str, *, new_id: str | None = None) -> None:
    """Remove a person's corrections, or hand them to `new_id`."""
    path = study / CORRECTIONS_FILE
    if not path.is_file():
        return
    text = read_text(path)
    header = next((line for line in text.splitlines() if "decision" in line.lower()), "")
    separator = max(",;\t", key=header.count)
    rows, kept, column = list(csv.reader(io.StringIO(text), delimiter=separator)), [], None
    for row in rows:
        cells = [cell.strip().lower() for cell in row]
        if column is None:
            column = cells.index("participant") if "participant" in cells else None
        elif column < len(cells) and same_id(cells[column], participant):
            if new_id is None:
                continue
            row = [*row[:column], new_id, *row[column + 1 :]]
        kept.append(row)
    if kept != rows:
        written = io.StringIO()
        csv.writer(written, delimiter=separator, lineterminator="\n").writerows(kept)
        replace_file(path, written.getvalue().encode("utf-8-sig"))


def same_id(typed: str, participant: str) -> bool:
    """A spreadsheet turns 007 into 7."""
    return typed.lower() == participant.lower() or (participant.isdigit() and typed == str(int(participant)))
