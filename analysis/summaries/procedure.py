"""What the session files record of how a study was run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from feargen.analysis.tables import StudyRecord
from feargen.protocols import Protocol, describe, parse_protocol
from feargen.session_file import Outcome, Session


@dataclass(frozen=True)
class Procedure:
    """The sessions that followed one protocol."""

    protocol: Protocol
    sessions: list[Session]

    @property
    def description(self) -> str:
        arms = {session.header.participant: session.header.arm for session in self.sessions}
        return describe(self.protocol, Counter(arms.values()))

    @property
    def real(self) -> list[Session]:
        return [s for s in self.sessions if not s.header.simulated and not s.mock_hardware]

    @property
    def levels_ma(self) -> list[float]:
        return [session.level_ma for session in self.real if session.level_ma is not None]

    @property
    def resumed(self) -> int:
        return sum(len(session.runs) > 1 for session in self.sessions)

    @property
    def simulation_seeds(self) -> list[int]:
        seeds = (session.header.simulation_seed for session in self.sessions)
        return sorted({seed for seed in seeds if seed is not None})

    @property
    def unusual_speeds(self) -> list[float]:
        return sorted(
            {run.setup.speed for s in self.sessions if not s.header.simulated for run in s.runs} - {1}
        )

    @property
    def programs(self) -> list[str]:
        names = {"feargen": "feargen"} | ({"psychopy-lib": "PsychoPy"} if self.real else {})
        versions = [run.setup.versions for session in self.sessions for run in session.runs]
        return sorted(
            {f"{name} {each[key]}" for key, name in names.items() for each in versions if key in each}
        )

    def sent(self, event: str) -> list[int]:
        """How many of "shock" or "probe" the trials of each real session delivered."""
        return [int((session.trials[f"{event}_outcome"] == Outcome.SENT).sum()) for session in self.real]


def procedures(sessions: Iterable[Session]) -> list[Procedure]:
    by_protocol: dict[str, list[Session]] = {}
    for session in sessions:
        by_protocol.setdefault(session.header.protocol_fingerprint, []).append(session)
    return [
        Procedure(parse_protocol(alike[0].header.protocol_text, alike[0].path.name), alike)
        for alike in by_protocol.values()
    ]


def session_table(record: StudyRecord) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "participant": participant,
            "session": number,
            "protocol": session.header.protocol_name,
            "arm": session.header.arm,
            "schedule_seed": str(session.header.seed),
            "ending": str(session.ending),
            "level_ma": session.level_ma,
            "feargen": session.runs[-1].setup.versions.get("feargen"),
        }
        for (participant, number), session in record.sessions.items()
    )
