"""Find a group that was typed in two ways, and would be analysed as two."""

import re
import unicodedata
from difflib import SequenceMatcher
from itertools import combinations

import pandas as pd

from feargen.analysis.tables.spelling import label_key

_MOST_GROUPS = 20  # A column with more labels holds remarks.
_ACCENTS_AND_JOINS = re.compile(r"[\u0300-\u036f]|(?<=[^\W\d])[-_.](?=\w)|\.$")


def twin_labels(labels: pd.Series, people: pd.Series) -> tuple[str, str] | None:
    """A label, and the more common one that it seems to stand for."""
    if not 1 < labels.nunique() <= _MOST_GROUPS:
        return None
    sizes = people.groupby(labels).nunique().sort_values(kind="stable").to_dict()
    keys = {label: _bare(label) for label in sizes}
    for rare, common in combinations(sizes, 2):
        is_alone = sizes[rare] == 1 and sizes[common] >= 3
        if keys[rare] == keys[common] or (is_alone and _is_one_slip(keys[rare], keys[common])):
            return rare, common
    return None


def _bare(label: str) -> str:
    """Equal for `Wait-list` and `wait list`, or `Thérapie` and `therapie`."""
    return _ACCENTS_AND_JOINS.sub("", unicodedata.normalize("NFD", label_key(label)))


def _is_one_slip(first: str, second: str) -> bool:
    """A letter missing, added, changed or swapped. Labels that differ in a digit or sign are meant to."""
    same_signs = re.findall(r"[\W\d]", first) == re.findall(r"[\W\d]", second)
    alike = sum(block.size for block in SequenceMatcher(None, first, second).get_matching_blocks())
    return same_signs and alike >= 4 and alike == max(len(first), len(second)) - 1
