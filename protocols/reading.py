"""Finding and reading protocol files."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic_core import ErrorDetails

from feargen.errors import FeargenError
from feargen.protocols.checks import check_protocol
from feargen.protocols.phases import Phase
from feargen.protocols.protocol import Protocol, Source
from feargen.protocols.version1 import Version1, in_its_own_words
from feargen.settings import check_version, validate
from feargen.stimuli.kinds import Stimulus, find_kind, kind_names
from feargen.text_files import check_file, parse_toml, read_toml_text
from feargen.words import listed

BUILT_IN = ("simple", "differential", "rings", "extinction")
FORMAT_VERSION = 2
_MOST_FILE_MB = 50
_NEW_IN_FORMAT_2 = {
    "phase": "[[phase]]",
    "sessions": "[sessions]",
    "dimension": "[dimension]",
    "sound": "[sound]",
}


def load_protocol(name_or_path: Protocol | str | Path) -> Protocol:
    """Load a built-in protocol or a TOML file, with the images and the sound that it names.

    Parameters
    ----------
    name_or_path
        ``"simple"``, ``"differential"``, ``"rings"``, ``"extinction"`` or the path of a file. A loaded
        protocol passes through.

    Raises
    ------
    FeargenError
        If a file is absent or invalid, or no schedule can meet the protocol.
    """
    if isinstance(name_or_path, Protocol):
        return name_or_path
    path = Path(name_or_path)
    if (name := str(name_or_path).lower()) in BUILT_IN:
        if path.is_file():
            raise FeargenError(f"{path} is both a built-in protocol and a file here. Rename it {path}.toml.")
        return parse_protocol(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"), name)
    if not path.is_file():
        raise FeargenError(
            f"There is no protocol file {path}. Give a TOML file, or one of {listed(BUILT_IN)}."
        )
    text = read_toml_text(path)
    unchecked = _parsed(text, str(path), {}, {})
    checks: list[tuple[str, Callable[[bytes], object]]] = [
        (stimulus.file, stimulus.check_file) for stimulus in unchecked.stimuli.values() if stimulus.file
    ]
    if unchecked.outcome == "sound":
        from feargen.stimuli.sounds import SoundFile  # NumPy is slow to import.

        checks.append((unchecked.sound.file, SoundFile))
    return parse_protocol(text, str(path), {name: _read(path, name, check) for name, check in checks})


def parse_protocol(
    text: str, source: str, contents: Mapping[str, bytes] = {}, *, hashes: Mapping[str, str] | None = None
) -> Protocol:
    """Validate a protocol's TOML text. `source` names it in messages.

    `contents` holds the files that it names. Without them it can be described and scheduled, but not shown,
    and it needs their `hashes` for its fingerprint.
    """
    hashes = hashes or {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    protocol = _parsed(text, source, contents, hashes)
    try:
        check_protocol(protocol)
    except ValueError as error:
        message = in_its_own_words(str(error)) if protocol.is_upgraded else str(error)
        raise FeargenError(f"{source}: {message}.") from None
    return protocol


def version_2_settings(text: str, source: str) -> tuple[dict[str, Any], str]:
    """A file's settings in today's format and, if they were upgraded, the fingerprint that they keep."""
    settings = parse_toml(text, source)
    check_version(settings, source, "protocol", FORMAT_VERSION, "feargen protocol rings --copy mine.toml")
    if settings["format_version"] != 1:
        return settings, ""
    if newer := [name for key, name in _NEW_IN_FORMAT_2.items() if key in settings]:
        raise FeargenError(
            f"{source}: format 1 has no {newer[0]}. Take that out, and write the protocol as a list of "
            f"phases with: feargen protocol {source} --copy NEW.toml --as-phases"
        )
    old = validate(Version1, settings, source, complain=_complain)
    return old.upgraded(), old.fingerprint


def _parsed(text: str, source: str, contents: Mapping[str, bytes], hashes: Mapping[str, str]) -> Protocol:
    settings, fingerprint = version_2_settings(text, source)
    # Phases and stimuli are read one by one, so that a message can say which one is wrong.
    phases, stimuli = settings.get("phase"), settings.get("stimuli")
    if not isinstance(phases, list) or not all(isinstance(phase, dict) for phase in phases):
        raise FeargenError(
            f"{source}: format 2 is a list of phases. Begin each with [[phase]], in double brackets. "
            "To rewrite a circle study so, keep format_version = 1 and copy it with --copy FILE --as-phases."
        )
    settings["phase"] = [
        validate(Phase, phase, f"{source}, phase {number}", complain=_complain)
        for number, phase in enumerate(phases, start=1)
    ]
    if isinstance(stimuli, dict):
        settings["stimuli"] = {
            name: _stimulus(entry, f"{source}, stimulus {name[:40]}") for name, entry in stimuli.items()
        }
    context: Any = Source(text, fingerprint, contents, hashes)
    return validate(Protocol, settings, source, complain=_complain, context=context)


def _stimulus(entry: Any, source: str) -> Stimulus:
    if type(entry) in (int, float):
        return validate(find_kind("circle"), {"circle": entry}, source)
    kinds = [kind for kind in kind_names() if isinstance(entry, dict) and kind in entry]
    if len(kinds) != 1:
        raise FeargenError(
            f"{source}: give a circle's diameter in mm, or one kind ({', '.join(kind_names())}) and a value, "
            'as in { image = "1.png", value = 1 }.'
        )
    return validate(find_kind(kinds[0]), entry, source)


def _read(protocol_path: Path, name: str, check: Callable[[bytes], object]) -> bytes:
    path = protocol_path.parent / name
    if not path.exists():
        raise FeargenError(
            f"{protocol_path} names {name}, and there is no {path}. Put the file there, or mend its name."
        )
    check_file(path, _MOST_FILE_MB)
    content = path.read_bytes()
    try:
        check(content)
    except ValueError as error:
        raise FeargenError(f"{protocol_path}: {name} {error}.") from None
    return content


def _complain(key: str, problem: ErrorDetails) -> str | None:
    if problem["type"] == "extra_forbidden" and key == "shocks":
        return "is not a setting; a [[phase]] counts its shocks with reinforced or unsignalled"
    if problem["type"] != "string_pattern_mismatch":
        return None
    if key.startswith("display."):
        return 'must be a colour such as "#000000"'
    return "must be a name of up to 40 letters, digits, spaces and _ . + -, a letter or digit first"
