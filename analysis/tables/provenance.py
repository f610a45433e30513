"""What a record may keep of files and sessions: facts for the Methods, without paths or free text."""

import hashlib
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from feargen.analysis.tables.record import FlowCount, InputFile

if TYPE_CHECKING:
    from feargen.session_file import Session
    from feargen.study import FlowStep

# Any other text in a rig file was typed by someone, and may name a person, room or computer.
_RIG_CHOICES = ("driver", "source")


def input_file(path: Path, kind: Any) -> InputFile:
    return InputFile(path.name, hashlib.sha256(path.read_bytes()).hexdigest(), kind)


def counts_only(flow: list["FlowStep"]) -> list[FlowCount]:
    """A study without rules, which lost nobody, has no flow to speak of."""
    steps = [FlowCount(step=s["step"], left_out=s["left_out"], remaining=s["remaining"]) for s in flow]
    return steps if len(steps) > 1 else []


def without_private_text(session: "Session") -> "Session":
    events = session.events.copy()
    events["detail"] = ""
    runs = tuple(replace(run, detail="", setup=replace(run.setup, rig_text="")) for run in session.runs)
    return replace(session, path=Path(session.path.name), runs=runs, events=events)


def rig_facts(sessions: Iterable["Session"]) -> list[dict[str, Any]]:
    """The numbers and choices of each different rig, by "section.key"."""
    rigs = []
    for text in dict.fromkeys(run.setup.rig_text for session in sessions for run in session.runs):
        facts = {
            f"{section}.{key}": value
            for section, entries in tomllib.loads(text).items()
            if isinstance(entries, dict)
            for key, value in entries.items()
            if key in _RIG_CHOICES or (isinstance(value, int | float) and key != "address")
        }
        if facts and facts not in rigs:
            rigs.append(facts)
    return rigs
