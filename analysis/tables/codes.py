"""Find codes for a missing value, such as 999 or MV, that nobody has declared.

A code lies beyond the real values. The more it looks like a code, the smaller the gap that gives it away.
"""

import re
from collections.abc import Iterable
from itertools import product

import numpy as np
import pandas as pd

from feargen.analysis.tables.labels import twin_labels
from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.schema import FILE, ROW
from feargen.analysis.tables.sheet import AMBIGUOUS, LEADING_ZERO, cells_named
from feargen.analysis.tables.spelling import cell_text, label_key, name_key, number
from feargen.errors import name_some

_MOST_CODES_A_SIDE = 3
# The gap that gives a number of this look away, as a share of the range of the other values.
_GAP_BY_LOOK = (
    (re.compile(r"-?(9{2,}[89]|9{2,}\.9+)|-(9[6-9]|([678])\3+|9\.9+)"), 0.2),
    (re.compile(r"99|9\.99+"), 0.33),
    (re.compile(r"-?(9{2,}7|([678])\2{2,})"), 0.7),
    (re.compile(r"9[78]|77|88|9{2,}6|-?([1-5])\1{2,}|-([1-5])\2|-10+"), 2.0),
)
_WORDS_FOR_MISSING = {"missing", "miss", "mv", "unknown", "refused", "?", "??", "fehlend", "onbekend", "k.a."}


def suspect_numbers(values: np.ndarray, *, by_look_only: bool = False) -> list[float]:
    """The values that are most likely codes."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    found: list[float] = []
    # One code can hide another, so the outermost few are tried together.
    for low, high in product(range(_MOST_CODES_A_SIDE + 1), repeat=2):
        inner = slice(low, len(distinct) - high)
        if len(found) < low + high < len(distinct):
            outer = [*range(low), *range(len(distinct) - high, len(distinct))]
            rest = distinct[inner], counts[inner]
            if all(_is_code(distinct[i], counts[i], *rest, len(outer), by_look_only) for i in outer):
                found = distinct[outer].tolist()
    return found


def _is_code(
    value: float, count: int, rest: np.ndarray, counts: np.ndarray, suspects: int, by_look_only: bool
) -> bool:
    """`rest` and `counts` are the other distinct values, and how often each occurs."""
    width, others = rest[-1] - rest[0], counts.sum()
    gap = max(value - rest[-1], rest[0] - value)
    needed = next((share for look, share in _GAP_BY_LOOK if look.fullmatch(f"{value:.15g}")), np.inf)
    if not width:  # Two groups may have any two numbers.
        return needed < 0.5 and gap > abs(value) / 2
    # Few values leave wide gaps by chance.
    if gap > needed * width * (1 + 8 / others**1.5):
        return True
    if by_look_only or value % 1 or count >= others:
        return False
    has_two_decimals = (np.round(rest * 10, 6) % 1 > 0).mean() > 0.5
    if has_two_decimals and len(rest) >= 8 and gap > width:
        return True  # A real value would hardly be whole.
    if value == 0 and rest[0] > 0.6 * width and len(rest) >= 6 and count < others / 5:
        return True
    if value < 0 <= rest[0] and _is_impossibly_negative(value, rest, counts):
        return True
    if value in (8, 9, 77, 88, 97, 98) and _is_beyond_a_short_scale(value, rest, counts):
        return True
    if count > max(2, counts[0], counts[-1]) and len(rest) >= 20 and gap > 0.6 * width:
        return True  # A heap beyond a thin tail.
    if count > 1 and len(rest) > 0.6 * others > 4:  # Real values that far out do not coincide.
        return bool(gap > 2 * width and abs(value) > 2 * rest[-1])
    is_a_level = count > others / 4 and len(rest) <= 4  # Such as doses of 0, 10 and 100.
    return not is_a_level and (suspects == 1 or count > 1) and _is_far_out(value, rest, others)


def _is_impossibly_negative(value: float, rest: np.ndarray, counts: np.ndarray) -> bool:
    """Most scores and sizes cannot be negative. A score of change can, but then comes close to 0."""
    gap, width, others = rest[0] - value, rest[-1] - rest[0], counts.sum()
    has_fractions = counts[rest % 1 > 0].sum() > others / 2
    is_far = gap > width * (1 + 20 / others) or (rest[0] >= max(15, width / 4) and others >= 4)
    if value not in (-1, -2, -7, -8, -9):
        return bool(is_far or (has_fractions and others >= 20))
    below_a_short_scale = value == -1 and rest[0] == 1 and rest[-1] <= 7 and others >= 11
    enough = others >= (7 if value in (-1, -9) else 20)
    return bool((is_far and gap >= 8) or (enough and (has_fractions or gap >= 8 or below_a_short_scale)))


def _is_beyond_a_short_scale(value: float, rest: np.ndarray, counts: np.ndarray) -> bool:
    """A rating scale starts at 1 or has a well-used top. A count starts at 0 and has a thin tail."""
    others = counts.sum()
    if (rest % 1).any() or rest[-1] > 10 or value - rest[-1] < (2 if value == 9 else 3):
        return False
    top_is_used = counts[-1] >= max(3, others / 8) and counts[0] < 0.75 * others
    return bool((rest[0] == 1 and others >= 7) or (rest[0] == 0 and top_is_used and value > 8))


def _is_far_out(value: float, rest: np.ndarray, others: int) -> bool:
    """Any number can be a code, if even a skewed variable would not reach it."""
    width, gap = rest[-1] - rest[0], max(value - rest[-1], rest[0] - value)
    by_chance = 100 / (others - 1) ** 2
    if value < rest[0] or rest[0] < 0:
        return bool(gap > (6 + by_chance) * width)
    if gap < (3 + by_chance) * width or value < 3 * rest[-1]:
        return False
    positive = rest[rest > 0]
    log_width = np.log(positive[-1] / positive[0]) + (rest[0] == 0) * 2
    return bool(np.log(value / positive[-1]) > (0.9 + by_chance) * log_width)


def suspect_texts(texts: Iterable[str]) -> list[str]:
    """Words among numbers, a number among words, and words that say "missing"."""
    distinct = list(texts)
    numbers = [text for text in distinct if number(text, ".") is not None or number(text, ",") is not None]
    words = [text for text in distinct if text not in set(numbers)] if numbers else distinct
    if numbers and words:
        return words if len(numbers) >= len(words) or len(numbers) > 2 else numbers
    return [word for word in words if label_key(word) in _WORDS_FOR_MISSING]


def doubts(table: pd.DataFrame, columns: Iterable[str], mapping: Mapping) -> dict[str, str]:
    """For each of these columns that seems to hold codes or slips, the message that stops its use."""
    found = {}
    person = pd.factorize(table["participant"])[0]
    firsts = np.unique(person, return_index=True)[1]
    for column in (column for column in columns if not is_vouched_for(column, mapping)):
        cells = table[column]
        codes: list[float] | list[str] = []
        if cells.dtype == float:
            values = cells.to_numpy()
            one_a_person = np.array_equal(values, values[firsts][person], equal_nan=True)
            codes = suspect_numbers(values[firsts] if one_a_person else values)
            if not codes and cells.min() >= 0 and (odd := _in_other_units(cells.groupby(person).max())):
                who = name_some(table["participant"].iloc[firsts[odd]], 40)
                found[column] = (
                    f"The values of '{column}' of participant {who} are on another scale than the others', "
                    "by a factor of 40 or more. Convert them to the same unit. If they are real, put "
                    f'real_values = ["{column}"] at the top of a mapping file (--mapping).'
                )
        elif cells.dtype == "str":
            texts = cells.dropna().unique().tolist()
            codes = suspect_texts(texts)
            if not codes and (unclear := _ambiguous(texts)):
                found[column] = f"{point_at(table, column, cells.isin(unclear), mapping)}: {AMBIGUOUS}"
            elif not codes and (twins := twin_labels(cells, table["participant"])):
                found[column] = (
                    f'{point_at(table, column, cells == twins[0], mapping)}: "{twins[0]}" looks like another '
                    f'spelling of "{twins[1]}", and would be a group of its own. Write both in one way. If '
                    f'they differ, put real_values = ["{column}"] at the top of a mapping file (--mapping).'
                )
        if codes:
            found[column] = complaint(table, column, codes, mapping)
    return found


def _in_other_units(sizes: pd.Series) -> list[int]:
    """The smaller of two clusters of people, if a gap far wider than the larger one lies between them."""
    logs = np.log(sizes[sizes > 0].sort_values())
    if len(logs) < 6:
        return []
    split = int(np.diff(logs).argmax()) + 1
    low, high, gap = logs.iloc[:split], logs.iloc[split:], np.diff(logs).max()
    if gap < np.log(40):
        return []
    if len(low) >= len(high):
        return sorted(high.index) if gap > 2 * (low.max() - low.median()) else []
    # Some people hardly respond, so small values are odd only among others that are all alike.
    is_odd = np.ptp(high) < np.log(2) or len(low) > max(3, len(logs) / 4)
    return sorted(low.index) if is_odd else []


def is_vouched_for(column: str, mapping: Mapping) -> bool:
    names = {name_key(name) for name in [column, *_typed_names(column, mapping)]}
    return not names.isdisjoint(map(name_key, mapping.real_values))


def complaint(table: pd.DataFrame, column: str, codes: list[float] | list[str], mapping: Mapping) -> str:
    rows = table[column].isin(codes)
    rest = table[column][~rows].dropna()
    if isinstance(codes[0], str):
        listed = name_some(f'"{code}"' for code in codes)
        problem = f"{listed} is unlike the other entries, such as {name_some(rest.unique(), 3)}"
        safe_anywhere = True
    else:
        listed = name_some(f"{float(code):.12g}" for code in codes)
        verb = "lie" if len(codes) > 1 else "lies"
        place = "between the steps of" if rest.min() < float(codes[0]) < rest.max() else "apart from"
        problem = f"{listed} {verb} {place} the other values ({rest.min():g} to {rest.max():g})"
        safe_anywhere = all(not -9 < float(code) < 777 for code in codes)
    declare = (
        f"missing = [{listed}] at the top of"
        if safe_anywhere
        else f'"{column}" = [{listed}] under [missing_in] in'
    )
    return (
        f"{point_at(table, column, rows, mapping)}: {problem}. If it is a slip, correct it. If it stands for "
        f"a missing value, put {declare} a mapping file (--mapping). If it is real, put "
        f'real_values = ["{column}"] at the top of that file.'
    )


def _ambiguous(texts: list[str]) -> list[str]:
    """Numbers that stayed text because they can be read in two ways."""
    readings = [(number(text, "."), number(text, ",")) for text in texts]
    if any(pair == (None, None) for pair in readings) or any(map(LEADING_ZERO.fullmatch, texts)):
        return []
    return [
        text for text, pair in zip(texts, readings, strict=True) if None not in pair and len(set(pair)) > 1
    ]


def _typed_names(column: str, mapping: Mapping) -> list[str]:
    outcome = mapping.outcomes.get(column)
    return (outcome.column if outcome else mapping.columns.get(column)) or [column]


def point_at(table: pd.DataFrame, column: str, rows: pd.Series, mapping: Mapping) -> str:
    cells = table.loc[rows, ["participant", FILE, ROW]]
    first = cells[cells[FILE] == cells[FILE].iloc[0]]
    listed = (f"{cell_text(row)} (participant {who})" for who, _, row in first.itertuples(index=False))
    elsewhere = f", and {len(cells) - len(first)} in other files" if len(cells) > len(first) else ""
    name = " or ".join(_typed_names(column, mapping))
    return cells_named(first[FILE].iloc[0], name, listed, len(first)) + elsewhere
