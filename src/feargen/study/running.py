"""Whether a person's session is running, on this computer or on another that shares the study's folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from feargen.errors import FeargenError

# `is_running` takes the lock for an instant, and must not make a session fail to start.
_WAIT_S = 0.3


@contextmanager
def hold_participant(folder: Path | str, participant: str) -> Iterator[None]:
    """Keep every other feargen from running, renaming or erasing this person. A crash lets go.

    Raises
    ------
    FeargenError
        If their session is running.
    """
    from filelock import FileLock, Timeout

    path = _lock_path(folder, participant)
    try:
        held = FileLock(path, mode=0o666).acquire(timeout=_WAIT_S)
    except Timeout:
        raise FeargenError(
            f"The session of {participant} in {folder} is running, so nothing was changed. "
            "End it first: Escape stops it."
        ) from None
    with held:
        try:
            yield
        finally:
            # Windows refuses, and there the lock removes its own file.
            with suppress(OSError):
                path.unlink()


def is_running(folder: Path | str, participant: str) -> bool:
    if not _lock_path(folder, participant).exists():
        return False
    try:
        with hold_participant(folder, participant):
            return False
    except FeargenError:
        return True
    except OSError:
        return False  # A folder that cannot be written to.


def _lock_path(folder: Path | str, participant: str) -> Path:
    return Path(folder) / f".{participant.lower()}.running"
