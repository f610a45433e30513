"""The many ways in which people and spreadsheets write one name, label or number."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

# Word and Excel turn a typed hyphen into one of these dashes; pasted text brings the invisible characters.
_PLAIN = str.maketrans(dict.fromkeys("−–—‐‑", "-") | dict.fromkeys("\u200b\u200e\u200f\ufeff\u00ad", ""))
_INVISIBLE = " \t\r\n\u00a0\u202f\u200b\u200e\u200f\ufeff"
_EXCEL_TEXT = re.compile(r'="(.*)"')
_WHOLE = re.compile(r"([+-]?\d+)[.,]00?")
_NUMBER = {
    decimal: re.compile(
        rf"[+-]?((\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)(\{decimal}\d*)?|\{decimal}\d+)(e[+-]?\d+)?",
        re.ASCII | re.IGNORECASE,
    )
    for decimal, thousands in (".,", ",.")
}
_OTHER_SPELLINGS = {"generalization": ["generalisation"], "reacquisition": ["re-acquisition"]}

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "<na>", "#n/a", "#nv", "#n/b", "#null!", "null", ".", "-"}
)
TRUTH = dict.fromkeys(
    ["1", "true", "t", "yes", "y", "ja", "waar", "wahr", "vrai", "oui"], 1.0
) | dict.fromkeys(["0", "false", "f", "no", "n", "nee", "nein", "onwaar", "falsch", "faux", "non"], 0.0)


def cell_text(cell: object) -> str:
    """A cell as the text that its writer meant."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    text = str(cell).strip(_INVISIBLE)
    kept_as_text = _EXCEL_TEXT.fullmatch(text)
    return unicodedata.normalize("NFC", kept_as_text[1] if kept_as_text else text)


@lru_cache(maxsize=10_000, typed=True)
def label_key(label: object) -> str:
    """Equal for two spellings of one label, such as `cs −` and `CS-`, or `2` and `2.0`."""
    key = "".join(unicodedata.normalize("NFKC", cell_text(label)).translate(_PLAIN).casefold().split())
    whole = _WHOLE.fullmatch(key)
    return whole[1] if whole else key


def meanings(own: Iterable[str], labels: Mapping[str, Iterable[object]]) -> dict[str, str]:
    """What each spelling means: our `own` words, and the `labels` that a mapping lists for them."""
    spellings = [(text, name) for name in own for text in [name, *_OTHER_SPELLINGS.get(name, [])]]
    declared = [(label, name) for name, listed in labels.items() for label in listed]
    return {label_key(label): name for label, name in [*spellings, *declared]}


def without_point_zero(texts: list[str]) -> list[str]:
    """A program that held IDs or labels as floats wrote every one of them like 7.0."""
    wholes = [_WHOLE.fullmatch(text) for text in texts]
    if not all(whole or not text for whole, text in zip(wholes, texts, strict=True)):
        return texts
    return [whole[1] if whole else "" for whole in wholes]


@lru_cache(maxsize=10_000, typed=True)
def name_key(name: object) -> str:
    """Equal for two spellings of one column name, such as `Block Number` and R's `block.number`."""
    return re.sub(r"[_.\-]", "", label_key(name))


def natural_key(text: str) -> tuple[list[str | tuple[int, str]], str]:
    """Sort "P2" before "P10"."""
    parts = re.split(r"([0-9]+)", text.casefold())
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else p for i, p in enumerate(parts)], text


def number(text: str, decimal: str) -> float | None:
    """The number that `text` spells with this decimal mark, if any."""
    if not text.isascii():
        text = " ".join(text.translate(_PLAIN).split())
    if not _NUMBER[decimal].fullmatch(text):
        return None
    for grouping in ("," if decimal == "." else ".") + " '’":
        text = text.replace(grouping, "")
    value = float(text.replace(",", "."))
    return value if abs(value) < float("inf") else None
