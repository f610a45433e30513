"""What a protocol asks of a participant, in numbers."""

from dataclasses import dataclass, fields
from pathlib import Path

from feargen.protocols.protocol import Protocol
from feargen.protocols.reading import load_protocol
from feargen.protocols.schedule import check_session_number


@dataclass(frozen=True)
class Exposure:
    """Totals for one person, practice included. They hold for every seed.

    Attributes
    ----------
    trials, shocks, sounds, probes
        Of the trials, without calibration. Trials without a stimulus count too.
    unsignalled
        How many of the shocks or sounds come without a stimulus.
    most_calibration_shocks
        The limit that calibration enforces.
    breaks, breaks_s
        The number of breaks, and their total length.
    mean_s, shortest_s, longest_s
        Trials and breaks. Calibration, instructions and ratings after a phase go at the participant's pace,
        and are not counted.
    least_shock_gap_s
        No two shocks of the trials start closer together.
    """

    trials: int
    shocks: int
    most_calibration_shocks: int
    probes: int
    breaks: int
    breaks_s: float
    mean_s: float
    shortest_s: float
    longest_s: float
    least_shock_gap_s: float
    sounds: int
    unsignalled: int

    @property
    def most_shocks(self) -> int:
        """Trials and calibration together."""
        return self.shocks + self.most_calibration_shocks


def exposure(protocol: Protocol | str | Path, session: int | None = None) -> Exposure:
    """Count a person's trials, shocks, probes and time. Where arms differ, each figure is the worst case.

    Parameters
    ----------
    protocol
        A loaded protocol, the name of a built-in one, or a TOML file.
    session
        Count only this session. By default all are added up.
    """
    protocol = load_protocol(protocol)
    if session is not None:
        check_session_number(protocol, session)
    sessions = protocol.session_numbers if session is None else range(session, session + 1)
    by_arm = [_of_arm(protocol, arm, sessions) for arm in protocol.arms]
    least = ("shortest_s", "least_shock_gap_s")
    return Exposure(
        *(
            (min if field.name in least else max)(getattr(totals, field.name) for totals in by_arm)
            for field in fields(Exposure)
        )
    )


def _of_arm(protocol: Protocol, arm: str, sessions: range) -> Exposure:
    blocks = [block for session in sessions for block in protocol.blocks(arm, session)]
    breaks_s = [block.break_before_s for block in blocks if block.break_before_s]
    shortest_s = longest_s = sum(breaks_s)
    gaps_s = []
    for block in blocks:
        least_s, most_s = protocol.interval_s(protocol.phase(block.phase_number))
        shortest_s += block.length * (protocol.timing.stimulus_s + least_s)
        longest_s += block.length * (protocol.timing.stimulus_s + most_s)
        # A shock is followed by its own trial's interval, so only blocks with shocks matter.
        gaps_s.append((not block.outcomes, protocol.timing.stimulus_s + least_s))
    outcomes = sum(block.outcomes for block in blocks)
    return Exposure(
        trials=sum(block.length for block in blocks),
        shocks=outcomes if protocol.outcome == "shock" else 0,
        most_calibration_shocks=sum(
            protocol.calibration.most_shocks for session in sessions if protocol.calibrates(session)
        ),
        probes=sum(block.probes for block in blocks),
        breaks=len(breaks_s),
        breaks_s=sum(breaks_s),
        mean_s=(shortest_s + longest_s) / 2,
        shortest_s=shortest_s,
        longest_s=longest_s,
        least_shock_gap_s=min(gaps_s)[1],
        sounds=outcomes if protocol.outcome == "sound" else 0,
        unsignalled=sum(block.unsignalled for block in blocks),
    )
