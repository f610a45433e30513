"""Who and what a study holds."""

from dataclasses import dataclass, field

import pandas as pd

from feargen.analysis.gradients import GradientResults
from feargen.analysis.summaries import quality
from feargen.analysis.summaries.procedure import Procedure, procedures, session_table
from feargen.analysis.tables import StudyRecord
from feargen.records import CS_MINUS, CS_PLUS, PRACTICE


@dataclass(frozen=True)
class Sample:
    """A table of means has only the counts of people, and leaves the rest empty.

    Attributes
    ----------
    people, simulated, from_tables
        How many there are, how many of them a computer made, and how many have no session file.
    on_mock_hardware
        Real people who got no shock in all or part of a session.
    values, share_missed
        How often the main outcome was measured after practice, and how often a rating was missed.
    trials_by_phase
        The number of trials, by person (rows) and phase (columns).
    """

    people: int
    from_tables: int
    simulated: int = 0
    on_mock_hardware: list[str] = field(default_factory=list)
    values: int = 0
    share_missed: float = 0
    has_cs_minus: bool = False
    has_arms: bool = False
    trials_by_phase: pd.DataFrame = field(default_factory=pd.DataFrame)
    quality_by_phase: pd.DataFrame = field(default_factory=pd.DataFrame)
    quality_by_person: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(columns=["participant", "flags"])
    )
    procedures: list[Procedure] = field(default_factory=list)
    sessions: pd.DataFrame = field(default_factory=pd.DataFrame)
    flow: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def flagged(self) -> list[str]:
        people = self.quality_by_person
        return people["participant"][people["flags"] != ""].tolist()


def summarise_sample(record: StudyRecord, results: GradientResults) -> Sample:
    """`results` are those of the main outcome."""
    trials, people, measure = record.trials, record.participants, results.outcome
    if record.means is not None:
        return Sample(len(people), from_tables=len(people), simulated=len(people) if results.simulated else 0)
    sessions = record.sessions.values()
    mock = [s.header.participant for s in sessions if s.mock_hardware and not s.header.simulated]
    in_earnest = trials[trials["phase"] != PRACTICE]
    return Sample(
        people=len(people),
        simulated=int(trials.groupby("participant")["simulated"].any().sum()),
        from_tables=len(set(people) - {person for person, _ in record.sessions}),
        on_mock_hardware=list(dict.fromkeys(mock)),
        values=int(in_earnest[measure.name].count()),
        share_missed=float(quality.missed(in_earnest, measure.name).mean()),
        has_cs_minus=bool((trials["role"] == CS_MINUS).any()),
        has_arms=trials["physical"][trials["role"] == CS_PLUS].nunique() > 1,
        trials_by_phase=pd.crosstab(trials["participant"], trials["phase"])[trials["phase"].unique()],
        quality_by_phase=quality.quality_by_phase(trials, measure),
        quality_by_person=quality.quality_by_person(trials, measure),
        procedures=procedures(sessions),
        sessions=session_table(record),
        flow=pd.DataFrame(record.flow),
    )
