"""Notes on what was left out, kept short enough for a report."""

from collections.abc import Callable, Collection, Iterable

from feargen.errors import TooLittleDataError, name_some, note


def each_supported[K, V](what: str, names: Iterable[K], analyse: Callable[[K], V]) -> dict[K, V]:
    """Run an analysis for each name. Those that the data cannot support share one note."""
    results, reasons = {}, {}
    for name in names:
        try:
            results[name] = analyse(name)
        except TooLittleDataError as reason:
            reasons[name] = str(reason)
    if reasons:
        first = next(iter(reasons))
        which = "" if len(set(reasons.values())) == 1 else f"for {first}, "
        note(f"Left out: {what} {name_some(reasons)}. The reason: {which}{reasons[first]}.")
    return results


def name_people(people: Collection[str]) -> str:
    return f"{'participant' if len(people) == 1 else 'participants'} {name_some(people, 20)}"
