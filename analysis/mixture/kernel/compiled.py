"""Compiling with numba, and keeping the machine code between runs."""

import functools
import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
import platformdirs

# Enough freedom to vectorise sums, without assuming that NaN and infinity never occur.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
_ONE_AT_A_TIME = threading.Lock()


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Compile into the caller: a call would stop its loop from being vectorised."""
    return cast(F, numba.njit(forceinline=True, **_OPTIONS)(function))


def compiled[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, for the types of that call. It frees the GIL, so threads run it on all cores."""
    ready: list[Any] = []

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if not ready:
            with _ONE_AT_A_TIME:
                if not ready:
                    ready.append(_load(function, tuple(map(numba.typeof, arguments))))
        return ready[0](*arguments)

    return cast(F, call)


@functools.cache
def _source_key() -> str:
    # numba notices an edit to a function's own file only, so an update could leave stale machine code.
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(sources) + f"{numba.__version__} {np.__version__}".encode()).hexdigest()


def _load(function: Callable[..., Any], types: tuple[Any, ...]) -> Any:
    """A damaged cache is rebuilt, and one that cannot be written is done without."""
    root = os.environ.get("FEARGEN_CACHE") or platformdirs.user_cache_dir("feargen", appauthor=False)
    folder = Path(root) / _source_key()[:12] / function.__name__
    for _ in range(2):
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            return _through_cache(function, types, folder)
        shutil.rmtree(folder, ignore_errors=True)
    return numba.njit(types, nogil=True, **_OPTIONS)(function)


def _through_cache(function: Callable[..., Any], types: tuple[Any, ...], folder: Path) -> Any:
    folder.mkdir(parents=True, exist_ok=True)
    # Where it cannot write, numba would turn to a folder that our key does not guard.
    tempfile.TemporaryFile(dir=folder).close()
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)  # type: ignore[attr-defined]
    try:
        dispatcher = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = usual  # type: ignore[attr-defined]
    try:
        dispatcher.compile(types)
    except OSError:
        if not dispatcher.signatures:  # Otherwise only saving failed, as on a full disk.
            raise
    dispatcher.disable_compile()
    return dispatcher
