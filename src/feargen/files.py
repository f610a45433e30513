"""Writing results: whole or not at all, and never over a file that is the user's own."""

from __future__ import annotations

import csv
import errno
import hashlib
import json
import os
import re
import secrets
import shutil
import signal
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from feargen.errors import FeargenError, log, name_some
from feargen.locks import sole_owner

if TYPE_CHECKING:
    import pandas as pd

MANIFEST = ".feargen-results.json"
SCRATCH = ".feargen-partial-"

_TURN_WAIT_S = 120
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

# A spreadsheet runs a cell that starts like this. Leading apostrophes count, so guarding is reversible.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def guard_text(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguard_text(cell: Any) -> Any:
    """Undo `guard_text`."""
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell) else cell


def write_table(table: pd.DataFrame, path: Path, float_format: str | None = None) -> None:
    """Write a CSV file in which text stays text when a spreadsheet opens it."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(guard_text, table.columns))
        writer.writerows(zip(*(_cells(column, float_format) for _, column in table.items()), strict=True))


def _cells(column: pd.Series, float_format: str | None) -> list[Any]:
    """Each distinct value is spelt once, which makes this several times faster than `to_csv`."""
    if column.dtype == object:  # There 1 and True would count as one value.
        return [guard_text(cell) for cell in column.where(column.notna(), "")]
    codes, values = column.factorize()
    if column.dtype.kind != "f":
        texts = [guard_text(value) for value in values.tolist()]
    else:
        texts = [float_format % value if float_format else str(value) for value in values.to_numpy()]
    texts.append("")  # A missing value has the code -1.
    return [texts[code] for code in codes.tolist()]


def read_manifest(folder: Path) -> dict[str, Any]:
    """What feargen wrote in `folder`: for each result its `files` (name: SHA-256) and `participants`."""
    path = folder / MANIFEST
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise FeargenError(f"{path} is damaged. Delete it, or choose another output folder.") from error


def files_of(out: Path, result: str) -> dict[str, str]:
    """The files of the last `result` in `out`, with their SHA-256."""
    return dict(read_manifest(out).get(result, {"files": {}})["files"])


@contextmanager
def result_folder(
    out: Path | str,
    result: str,
    *,
    expected: Iterable[str] = (),
    participants: Iterable[str] = (),
    merged: Collection[str] = (),
) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `out` when the block ends without an error.

    They replace the files of an earlier `result` of the same name, and no others.

    Parameters
    ----------
    expected
        File names to check before the work starts.
    participants
        Everyone whom the files can name, in a note too, so that a withdrawal can find them.
    merged
        Files that may replace an edited one, because the caller has carried the edits over.
    """
    out = Path(out)
    check_replaceable(out, expected, result)
    with writing_in(out, wait_s=_TURN_WAIT_S):
        made_here = not out.exists()
        # Not from tempfile: on Windows that retries without end in a folder that forbids writing.
        scratch = out / f"{SCRATCH}{secrets.token_hex(4)}"
        try:
            erase_leftovers(out)
            scratch.mkdir(parents=True)
            yield scratch
            _publish(scratch, out, result, sorted(set(participants)), merged)
        except OSError as error:
            if error.errno not in _NO_ROOM:
                raise
            raise FeargenError(
                f"There is no room for the results in {out} ({os.strerror(error.errno)}), and nothing there "
                "was changed. Free some space, or choose another folder."
            ) from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            if made_here and out.is_dir() and not any(out.iterdir()):
                out.rmdir()


def writing_in(out: Path, *, wait_s: float = 0) -> AbstractContextManager[None]:
    """Keep other commands on this computer from writing in `out`."""
    refusal = f"Another feargen command is writing in {out}. Let it finish, or choose another folder."
    return sole_owner(out, refusal, wait_s=wait_s)


def erase_leftovers(out: Path) -> None:
    """Erase the scratch folders of commands that were killed. Call it within `writing_in(out)`."""
    for leftover in out.glob(f"{SCRATCH}*"):
        shutil.rmtree(leftover, ignore_errors=True)


def check_replaceable(out: Path | str, names: Iterable[str], result: str) -> None:
    """Refuse if `out` is a file, or holds one of these files that is not as the last `result` wrote it."""
    out = Path(out)
    if file := next((path for path in (out, *out.parents) if path.is_file()), None):
        raise FeargenError(f"{file} is a file. Give a folder for the results.")
    present = [name for name in names if (out / name).exists() and (out / name).stat().st_size]
    digests = {name: _digest(out / name) for name in present if (out / name).is_file()}
    writers = {
        name: writer
        for writer, entry in sorted(read_manifest(out).items(), key=lambda item: item[0] == result)
        for name, digest in entry["files"].items()
        if digests.get(name) == digest
    }
    if foreign := [name for name in present if name not in writers]:
        why = f"{name_some(foreign)}, which feargen did not write or which changed since"
    elif others := [name for name in present if writers[name] != result]:
        why = f"the {name_some(others)} of another command ({writers[others[0]]})"
    else:
        return
    raise FeargenError(
        f"{out} already holds {why}. Nothing was overwritten. "
        "Choose another output location, or move that away."
    )


def _publish(scratch: Path, out: Path, result: str, people: list[str], merged: Collection[str]) -> None:
    written = [path for path in sorted(scratch.rglob("*")) if path.is_file() and path.name != MANIFEST]
    files = {path.relative_to(scratch).as_posix(): _digest(path) for path in written}
    manifest, earlier = read_manifest(out), files_of(out, result)
    check_replaceable(out, [name for name in files if not (name in merged and name in earlier)], result)
    for name in files.keys() & earlier.keys():
        if (out / name).exists():
            # Windows locks a table that is open in Excel. Fail now, not with half of the files replaced.
            (out / name).open("ab").close()
    stale = [name for name in earlier if name not in files and _is_file_in(out, name)]
    edited = {name: earlier[name] for name in stale if _digest(out / name) != earlier[name]}
    if edited:
        # They stay, and so a withdrawal must still find them.
        log.warning(f"{out} still holds {name_some(edited)} of an earlier run, because you edited that.")
        manifest[f"{result}, edited {secrets.token_hex(2)}"] = manifest[result] | {"files": edited}
    manifest[result] = {"files": files, "participants": people, "lists_everyone": True}
    (scratch / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
    for name in files:
        (out / name).parent.mkdir(parents=True, exist_ok=True)  # Even a folder can be too much for a disk.
    with _uninterrupted():
        for name in stale:
            if name not in edited:
                (out / name).unlink()
        for name in [*files, MANIFEST]:
            (scratch / name).replace(out / name)


def _is_file_in(out: Path, name: str) -> bool:
    return (out / name).is_file() and out.resolve() in (out / name).resolve().parents


@contextmanager
def _uninterrupted() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
