"""Copies of a protocol to edit."""

from pathlib import Path
from typing import Any

from feargen.errors import FeargenError
from feargen.protocols.protocol import Protocol
from feargen.protocols.reading import load_protocol, version_2_settings
from feargen.text_files import write_new


def copy_protocol(protocol: Protocol | str | Path, path: str | Path, *, as_phases: bool = False) -> None:
    """Write a protocol to a new file for editing, with its images and its sound beside it.

    With `as_phases`, a protocol in format 1 is written in format 2, without its comments.
    """
    protocol, path = load_protocol(protocol), Path(path)
    beside = {path.parent / name: content for name, content in protocol.files.items()}
    for file, content in beside.items():
        if file.exists() and file.read_bytes() != content:
            raise FeargenError(f"{file} exists, and was not overwritten. Put the copy in another folder.")
    text = _as_phases(protocol) if as_phases and protocol.is_upgraded else protocol.text
    write_new(path, text, "Give the copy another name.")
    for file, content in beside.items():
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)


def _as_phases(protocol: Protocol) -> str:
    import tomlkit

    def legible(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: legible(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(legible, value))
        return tomlkit.string(value, multiline=True) if isinstance(value, str) and "\n" in value else value

    settings, _ = version_2_settings(protocol.text, protocol.name)
    return "# After editing, check this file with: feargen protocol FILE\n\n" + tomlkit.dumps(
        legible(settings)
    )
