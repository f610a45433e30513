"""Settings that are allowed, since some study means them, but that are more often a slip."""

from collections.abc import Iterator

from feargen.protocols.protocol import Protocol
from feargen.records import ACQUISITION, REINSTATEMENT


def doubts(protocol: Protocol) -> Iterator[str]:
    for number, phase in enumerate(protocol.phases, start=1):
        name = phase.kind if protocol.is_upgraded else f"phase {number} ({phase.kind})"
        if phase.kind == ACQUISITION and not phase.reinforced:
            yield f"no CS+ is reinforced in {name}."
        if phase.kind == REINSTATEMENT and not phase.unsignalled:
            yield f"nothing is unsignalled in {name}."
        if phase.reacquisition and phase.blocks == 1:
            yield f"{name} has one block, so its reacquisition never runs."
    for session in protocol.session_numbers[1:]:
        learns = any(phase.reinforced for phase in protocol.phases if session in phase.session)
        if not learns and not protocol.learning_continues(session):
            yield f"session {session} starts afresh, and no CS+ is reinforced in it."
    if len({frozenset(arm.pair) for arm in protocol.arm.values()}) > 1:
        yield "the arms have different pairs, which the analysis will keep apart by name."
