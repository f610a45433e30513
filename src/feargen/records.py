"""The words and the planned trial that the lab side and the analysis share."""

from dataclasses import dataclass
from typing import Final

HABITUATION: Final = "habituation"
PRACTICE: Final = "practice"
ACQUISITION: Final = "acquisition"
REACQUISITION: Final = "reacquisition"
GENERALIZATION: Final = "generalization"
EXTINCTION: Final = "extinction"
REINSTATEMENT: Final = "reinstatement"
RECALL: Final = "recall"
PHASES: Final = (
    HABITUATION,
    PRACTICE,
    ACQUISITION,
    REACQUISITION,
    GENERALIZATION,
    EXTINCTION,
    REINSTATEMENT,
    RECALL,
)

CS_PLUS: Final = "CS+"
CS_MINUS: Final = "CS-"
TEST_STIMULUS: Final = "TS"
ROLES: Final = (CS_PLUS, CS_MINUS, TEST_STIMULUS)


@dataclass(frozen=True, slots=True)
class PlannedTrial:
    """One trial of a schedule.

    Attributes
    ----------
    number
        Counts from 1, practice included.
    phase, role
        One of `PHASES` and one of `ROLES`.
    block
        Counts from 1 and rises at every change of phase and at every break.
    stimulus, diameter_mm
        The circle's name in the protocol, and its size.
    shock
        Whether a shock is due when the circle disappears.
    probe_s
        When the startle probe starts, from circle onset; None without a probe.
    interval_s
        How long the fixation cross follows the circle.
    break_before_s
        The rest before this trial; 0 for none.
    """

    number: int
    phase: str
    block: int
    role: str
    stimulus: str
    diameter_mm: float
    shock: bool
    probe_s: float | None
    interval_s: float
    break_before_s: float

    def __post_init__(self) -> None:
        if self.shock and (self.role != CS_PLUS or self.phase == PRACTICE):
            raise ValueError(f"trial {self.number}: a {self.role} in {self.phase} is never shocked")
