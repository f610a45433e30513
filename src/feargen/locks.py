"""One owner at a time for a port, a session file or a folder."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from feargen.errors import FeargenError


@contextmanager
def sole_owner(name: str | Path, refusal: str, *, wait_s: float = 0) -> Iterator[None]:
    """Hold `name` against every other feargen on this computer. A crash releases it."""
    from filelock import FileLock, Timeout

    # A port or file may be reached through a link, or in another letter case.
    place = Path(name).resolve() if isinstance(name, Path) or Path(name).is_absolute() else name
    digest = hashlib.sha256(str(place).casefold().encode()).hexdigest()[:16]
    lock = FileLock(Path(tempfile.gettempdir()) / f"feargen-{digest}.lock", mode=0o666)
    try:
        held = lock.acquire(timeout=wait_s)
    except Timeout:
        raise FeargenError(refusal) from None
    with held:
        yield
