"""Changed copies of a protocol, for tests."""

import tomllib
from pathlib import Path

import tomlkit

from feargen.protocols import load_protocol, parse_protocol

SHORT = Path(__file__).parents[1] / "fixtures" / "v1" / "protocol.toml"
GRATINGS = Path(__file__).parents[2] / "examples" / "gratings" / "protocol.toml"


def edited(base, changes):
    """The protocol `base` with dotted keys set to new values; None deletes a key.

    Phases count from 1, as in "phase.2.cs_plus".
    """
    protocol = load_protocol(base)
    settings = tomllib.loads(protocol.text)
    for dotted, value in changes.items():
        *sections, key = dotted.split(".")
        table = settings
        for section in sections:
            table = table[int(section) - 1] if isinstance(table, list) else table.setdefault(section, {})
        if value is None:
            del table[key]
        else:
            table[key] = value
    return parse_protocol(tomlkit.dumps(settings), "edited.toml", protocol.files)
