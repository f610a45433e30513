"""Participant IDs, and the file names that come from them."""

import re
from collections.abc import Iterable
from pathlib import Path

from feargen.errors import FeargenError

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_MISSING_VALUE = re.compile(r"na|nan|null|none", re.IGNORECASE)


def check_participant_id(text: str) -> str:
    """Return the ID if it is safe in file names, tables and pages on every system.

    Raises
    ------
    FeargenError
        If it is not, with the rule that it breaks.
    """
    if not _ID.fullmatch(text):
        problem = "use 1 to 40 of A-Z, a-z, 0-9, - and _, starting with a letter or digit"
    elif _WINDOWS_DEVICE.fullmatch(text):
        problem = "Windows keeps that name for a device, so choose another"
    elif _MISSING_VALUE.fullmatch(text):
        problem = "statistics programs read it as a missing value, so choose another"
    else:
        return text
    raise FeargenError(f"{text[:60]!r} cannot be a participant ID: {problem} (for example P001).")


def make_session_folder(folder: Path | str) -> Path:
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise FeargenError(f"{folder} is a file. Give a folder for the session files.")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def session_path(folder: Path | str, participant: str, session: int = 1) -> Path:
    """The participant's file in `folder`. One whose name differs only in letter case is the same file."""
    wanted = Path(folder) / file_name(check_participant_id(participant), session)
    return next(Path(folder).glob(wanted.name, case_sensitive=False), wanted)


def file_name(participant: str, session: int) -> str:
    return f"{participant}.h5" if session == 1 else f"{participant}.session{session}.h5"


def named_participant(path: Path) -> str:
    """Whose file this is, going by its name. An ID has no dot."""
    return path.name.partition(".")[0]


def new_session_path(folder: Path | str, participant: str, session: int = 1) -> Path:
    """Where a new participant's file goes; refuses an ID that is already used, in any letter case."""
    path = session_path(folder, participant, session)
    if path.exists():
        raise FeargenError(
            f"The ID {participant} is already used: {path} exists, and nothing was overwritten. "
            "Choose another ID, or add --resume to continue that session."
        )
    return path


def find_sessions(paths: Path | str | Iterable[Path | str]) -> list[Path]:
    """List session files, each once.

    Parameters
    ----------
    paths
        Files, which are taken as they are, and folders, which give their `.h5` files (not those of
        subfolders). A folder may give none.
    """
    found: dict[Path, Path] = {}
    for path in map(Path, [paths] if isinstance(paths, Path | str) else paths):
        if not path.exists():
            raise FeargenError(f"{path} does not exist. Give a session file or a folder of them.")
        # macOS leaves a hidden "._NAME.h5" beside each file on a USB stick.
        files = sorted(path.glob("[!.]*.h5", case_sensitive=False)) if path.is_dir() else [path]
        folder = (path if path.is_dir() else path.parent).resolve()
        for file in files:
            found.setdefault(file.resolve() if file.is_symlink() else folder / file.name, file)
    return list(found.values())
