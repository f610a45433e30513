"""Finding a person outside their own session files: in results, and in copies."""

import json
import re
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from feargen.errors import FeargenError, log
from feargen.files import MANIFEST, SCRATCH, read_manifest
from feargen.session_file import Session
from feargen.study.screening import try_sessions

SEARCH_DEPTH = 4
_HDF5_START = b"\x89HDF"


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """`Path.walk` to `SEARCH_DEPTH` levels. Hidden folders are listed, and not entered."""
    for folder, subfolders, names in root.walk():
        yield folder, list(subfolders), names
        too_deep = len(folder.relative_to(root).parts) >= SEARCH_DEPTH
        subfolders[:] = [] if too_deep else [name for name in subfolders if not name.startswith(".")]


def mentions(text: str, participant: str) -> bool:
    """Whether the ID stands in the text as a word: P1 does in "P1_day2.acq", and not in "P10.acq"."""
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(participant)}(?![a-z0-9])", text, re.IGNORECASE))


def sessions_among(paths: list[Path]) -> tuple[list[Session], list[Path]]:
    """The session files, whatever they are called, and the other files."""
    sessions, _ = try_sessions(path for path in paths if _is_hdf5(path))
    found = {session.path for session in sessions}
    return sessions, [path for path in paths if path not in found]


def _is_hdf5(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_HDF5_START)) == _HDF5_START
    except OSError:
        return False


def copies_under(root: Path, participant: str, known: Collection[Path]) -> list[Path]:
    """Session files with this ID inside, except those `known`, and whatever else has it in its name."""
    copies = []
    for folder, subfolders, names in walk(root):
        paths = [folder / name for name in names]
        sessions, others = sessions_among([path for path in paths if path.is_file() and path not in known])
        copies += [s.path for s in sessions if s.header.participant.lower() == participant.lower()]
        others += [folder / name for name in subfolders]
        copies += [p for p in others if p.suffix != ".running" and mentions(_names_in(p), participant)]
    return sorted(copies)


def _names_in(path: Path) -> str:
    """Its own name, and those of the files in a zip archive."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return " ".join([path.name, *archive.namelist()])
    return path.name


def results_under(root: Path, participant: str) -> tuple[dict[Path, list[str]], list[Path]]:
    """The files of results that hold the person, by folder; and the scratch folders of unfinished results."""
    results, unfinished = {}, []
    for folder, subfolders, names in walk(root):
        unfinished += [folder / name for name in subfolders if name.startswith(SCRATCH)]
        if MANIFEST in names and (files := _holding(folder, participant)):
            results[folder] = files
    return results, unfinished


def _holding(out: Path, participant: str) -> list[str]:
    try:
        results = read_manifest(out).values()
    except (FeargenError, OSError):
        log.warning(f"The list of results in {out} cannot be read. Check that folder yourself.")
        return []
    theirs = [
        result
        for result in results
        if _lists(result["participants"], participant) or _notes_name(out, result, participant)
    ]
    return sorted({name for result in theirs for name in result["files"] if (out / name).exists()})


def _lists(people: list[str], participant: str) -> bool:
    letters = re.sub(r"[^A-Za-z0-9]", "", participant)
    # A pooled second session is analysed as "P01 (2)". BIDS knows P_01 as sub-P01, or else as sub-P01x2.
    subject = f"sub-{letters}" if letters == participant else rf"sub-{letters}(x\d+)?"
    pattern = re.compile(rf"{re.escape(participant)}( \(\d+\))?|{subject}", re.IGNORECASE)
    return any(map(pattern.fullmatch, people))


def _notes_name(out: Path, result: dict[str, Any], participant: str) -> bool:
    """Results of release 0.1.0 do not list the people who were left out, but their notes name them."""
    if result.get("lists_everyone"):
        return False
    for path in (out / name for name in result["files"]):
        if path.suffix in (".json", ".txt") and path.is_file():
            text = path.read_text(encoding="utf-8", errors="replace")
            if mentions(_without_numbers(text) if path.suffix == ".json" else text, participant):
                return True
    return False


def _without_numbers(json_text: str) -> str:
    """An ID such as 4 is not the number of chains."""
    try:
        return str(json.loads(json_text)["notes"])
    except (ValueError, KeyError, TypeError):
        return json_text
