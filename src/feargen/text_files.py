"""Text and TOML files that people edit in Excel or Notepad."""

import io
import re
import tomllib
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from feargen.errors import FeargenError, name_some

_MOST_TOML_MB = 1
# A string or comment of TOML, or else a no-break space, which text pasted from a web page brings.
_NO_BREAK_SPACE = re.compile(
    r"""( "{3} (?:\\.|[^\\])*? (?:"{3,5}|\\?\Z) | '{3} .*? (?:'{3,5}|\Z)
        | " (?:\\.|[^"\n])* "? | ' [^'\n]* '? | \# [^\n]* ) | \u00a0""",
    re.DOTALL | re.VERBOSE,
)


def check_file(path: Path, most_mb: int) -> None:
    if not path.is_file():
        raise FeargenError(
            f"{path} is a folder. Give a file." if path.is_dir() else f"{path} does not exist."
        )
    if path.stat().st_size > most_mb * 1e6:
        raise FeargenError(f"{path} is over the limit of {most_mb} MB. Check that it is the file you mean.")


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, with plain line ends."""
    from charset_normalizer import from_path

    readings = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10)
    # Unicode if it can be.
    text = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if text is None or "\0" in str(text):
        raise FeargenError(f"{path} is not a text file, or has an unusual encoding. Save it as UTF-8.")
    return io.StringIO(str(text), newline=None).read()


def write_new(path: Path, text: str, remedy: str) -> None:
    """Give the user a file to edit, unless that would overwrite one."""
    if path.exists():
        raise FeargenError(f"{path} exists, and was not overwritten. {remedy}")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_toml_text(path), str(path))


def read_toml_text(path: Path) -> str:
    check_file(path, _MOST_TOML_MB)
    return _NO_BREAK_SPACE.sub(lambda match: match[1] or " ", read_text(path))


def parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise FeargenError(
            f"{source} is not valid TOML: {error}. "
            'Text needs straight quotes ("CS+"), and numbers a decimal point.'
        ) from None


def known_keys(
    path: Path, entries: dict[str, Any], keys: Collection[str], section: str = ""
) -> dict[str, Any]:
    """The entries under our spelling of their keys. A key that we do not know is a slip, and is refused."""
    known = {key.casefold(): key for key in keys}
    respelled = {}
    for typed, value in entries.items():
        key = known.get(typed.strip().casefold().replace("−", "-").replace("–", "-"))
        where = f"{path}, key {section}.{typed}" if section else f"{path}, key {typed}"
        if key is None:
            close = get_close_matches(typed, keys, n=1, cutoff=0.8)
            remedy = f"Did you mean {close[0]}?" if close else f"The keys here are {name_some(keys, 20)}."
            if section and not close:
                remedy += " A setting for the whole file goes above the first [section]."
            raise FeargenError(f"{where}: there is no such key. {remedy}")
        if key in respelled:
            raise FeargenError(f"{where}: it is given twice. Remove one.")
        respelled[key] = value
    return respelled
