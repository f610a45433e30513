"""Naming the settings in which two protocols differ."""

import tomllib
from collections.abc import Iterator
from typing import Any

from feargen.errors import name_some

_WORDING = ("question", "_label", "instructions")


def differing_settings(text: str, other_text: str) -> str:
    """The keys, as " (a.b, c.d)" to follow a sentence, or nothing if only their files differ."""
    one, other = (dict(_settings(tomllib.loads(each), "")) for each in (text, other_text))
    keys = [key for key in one | other if one.get(key) != other.get(key)]
    keys = [key for key in keys if not key.startswith("texts.") and not key.endswith(_WORDING)]
    return f" ({name_some(keys, 3)})" if keys else ""


def _settings(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = dict(enumerate(value, start=1))
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _settings(inner, f"{key}.{name}".removeprefix("."))
    else:
        yield key, value
