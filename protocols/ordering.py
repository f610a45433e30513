"""Random orders with exact counts, built step by step so that no draw is ever rejected.

Only `Random.random` is called: it is the one method whose sequence Python keeps from release to release.
"""

from bisect import bisect
from collections.abc import Iterable
from itertools import accumulate
from random import Random

# A stimulus waits once it would be this many trials ahead of an even pace through the block.
_LEAD = 1.5


def shuffled[T](items: Iterable[T], rng: Random) -> list[T]:
    return sorted(items, key=lambda _: rng.random())


def order_stimuli[T](counts: dict[T, int], most_in_a_row: int, rng: Random) -> list[T]:
    """Order a block with no longer run than `most_in_a_row`, and each stimulus spread over it."""
    total = sum(counts.values())
    if len(counts) == 1:
        return list(counts) * total
    left = dict(counts)
    order: list[T] = []
    run = 0
    for done in range(total):
        # A stimulus that the others could no longer split up has to come now.
        choices = [name for name, count in left.items() if count > most_in_a_row * (total - done - count)]
        if not choices:
            barred = order[-1] if run == most_in_a_row else None
            allowed = [name for name, count in left.items() if count and name != barred]
            pace = (done + 1) / total
            choices = [name for name in allowed if counts[name] * (1 - pace) - left[name] + 1 <= _LEAD]
            choices = choices or allowed
        weights = list(accumulate(left[name] for name in choices))
        name = choices[bisect(weights, rng.random() * weights[-1])]
        run = run + 1 if order and name == order[-1] else 1
        order.append(name)
        left[name] -= 1
    return order


def spread(chosen: int, total: int, rng: Random) -> list[bool]:
    """Choose `chosen` of `total` places: the rarer outcome falls once in each of equal stretches."""
    rare = min(chosen, total - chosen)
    places = set()
    for stretch in range(rare):
        start, end = stretch * total // rare, (stretch + 1) * total // rare
        places.add(start + int(rng.random() * (end - start)))
    return [(place in places) == (rare == chosen) for place in range(total)]


def sample_evenly[T](items: list[T], chosen: int, rng: Random) -> list[T]:
    """Take items at equal steps from a random start, so that every stretch of the list gets its share."""
    start = int(rng.random() * len(items))
    return [items[(start + step * len(items)) // chosen] for step in range(chosen)]
