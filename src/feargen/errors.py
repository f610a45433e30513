"""How feargen speaks of a user's mistake, and of what a user should know about their data."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("feargen")

# The lists of the open `collect_notes` blocks, outermost first, and whether the user hears of a note.
_collectors: ContextVar[tuple[list[str], ...]] = ContextVar("collectors", default=())
_quiet: ContextVar[bool] = ContextVar("quiet", default=False)


class FeargenError(Exception):
    """A mistake that the user can mend. The message says where, what is wrong and what to do."""


class TooLittleDataError(FeargenError):
    """Nothing is wrong with the data, but they cannot support this analysis. Others may go on."""


@contextmanager
def collect_notes(*, quiet: bool = False) -> Iterator[list[str]]:
    """Gather the notes of a block, each once. A `quiet` block tells neither the user nor outer blocks."""
    notes: list[str] = []
    outer = () if quiet else _collectors.get()
    with_notes, with_quiet = _collectors.set((*outer, notes)), _quiet.set(quiet or _quiet.get())
    try:
        yield notes
    finally:
        _collectors.reset(with_notes)
        _quiet.reset(with_quiet)


def note(text: str, private: str = "") -> None:
    """Tell the user now, and keep `text` for the results. They get mailed, so `private` stays out."""
    said = any(text in notes for notes in _collectors.get())
    if not said and not _quiet.get():
        log.warning(f"{text} {private}".strip())
    keep_notes([text])


def keep_notes(texts: Iterable[str]) -> None:
    """Keep for the results what the user has been told before."""
    for text in texts:
        for notes in _collectors.get():
            if text not in notes:
                notes.append(text)


@contextmanager
def if_supported(analysis: str) -> Iterator[None]:
    """Turn a `TooLittleDataError` in the block into a note that names `analysis`."""
    try:
        yield
    except TooLittleDataError as reason:
        note(f"{analysis} is left out: {str(reason).rstrip('.')}.")


def name_some(items: Iterable[object], most: int = 10) -> str:
    """List items in a message without flooding it."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
