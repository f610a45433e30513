"""What a record may keep of files and sessions: facts for the Methods, without paths or free text."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from feargen.analysis.tables.record import FlowCount

if TYPE_CHECKING:
    from feargen.session_file import Session
    from feargen.study import FlowStep


def counts_only(flow: list["FlowStep"]) -> list[FlowCount]:
    """A study without rules, which lost nobody, has no flow to speak of."""
    steps = [FlowCount(step=s["step"], left_out=s["left_out"], remaining=s["remaining"]) for s in flow]
    return steps if len(steps) > 1 else []


def without_private_text(session: "Session") -> "Session":
    events = session.events.copy()
    events["detail"] = ""
    runs = tuple(replace(run, detail="", setup=replace(run.setup, rig_text="")) for run in session.runs)
    return replace(session, path=Path(session.path.name), runs=runs, events=events)
