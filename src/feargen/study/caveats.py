"""What the reader of an analysis should know about sessions that are in it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from feargen.errors import name_some
from feargen.session_file import Session, TrialStatus


def caveats(sessions: Sequence[Session]) -> list[str]:
    """Notes on trials that were cut short, and on wording that changed during the study."""
    return [*_cut_short(sessions), *_reworded(sessions)]


def _cut_short(sessions: Sequence[Session]) -> Iterator[str]:
    people = []
    for session in sessions:
        trials = session.trials
        numbers = trials["number"][np.isin(trials["status"], [TrialStatus.ABORTED, TrialStatus.STARTED])]
        if len(numbers):
            people.append(f"{session.header.label} (trial {name_some(numbers)})")
    if people:
        yield (
            "Cut short by a stop, pause or crash, and kept with the ratings and shock that they had: "
            f"{name_some(people, 40)}."
        )


def _reworded(sessions: Sequence[Session]) -> Iterator[str]:
    """Such sessions share a fingerprint, so nothing else tells them apart."""
    designs: dict[str, dict[str, list[Session]]] = defaultdict(lambda: defaultdict(list))
    for session in sessions:
        designs[session.header.protocol_fingerprint][session.header.protocol_text].append(session)
    for by_text in (by_text for by_text in designs.values() if len(by_text) > 1):
        from feargen.protocols import parse_protocol  # Slow to import, and seldom needed.

        by_wording: dict[str, list[str]] = defaultdict(list)
        for text, group in by_text.items():
            protocol = parse_protocol(text, str(group[0].path))
            by_wording[protocol.wording] += [session.header.label for session in group]
        if len(by_wording) > 1:
            yield (
                f"Protocol {protocol.name} was run in {len(by_wording)} wordings, analysed together: "
                f"{name_some(f'({name_some(people)})' for people in by_wording.values())}. "
                "If the wording is a condition of the study, give each its own protocol name."
            )
