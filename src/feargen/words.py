"""Counts and lists in running text."""

from collections.abc import Iterable


def counted(count: int, one: str = "person", several: str | None = None) -> str:
    several = several or ("people" if one == "person" else f"{one}s")
    return f"{count:,} {one if count == 1 else several}"


def listed(items: Iterable[object]) -> str:
    *first, last = (str(item) for item in items)
    return f"{', '.join(first)} and {last}" if first else last
