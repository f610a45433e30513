"""The words and the planned trial that the lab side and the analysis share."""

import math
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
# Only in these can a shock follow a CS+.
REINFORCED_PHASES: Final = (ACQUISITION, REACQUISITION, GENERALIZATION)

CS_PLUS: Final = "CS+"
CS_MINUS: Final = "CS-"
TEST_STIMULUS: Final = "TS"
ROLES: Final = (CS_PLUS, CS_MINUS, TEST_STIMULUS)
# The role of a planned trial in which the fixation cross stays.
NO_STIMULUS: Final = ""

EXPECTANCY: Final = "expectancy"
PERCEIVED: Final = "perceived"


def rating_column(scale: str) -> str:
    """Where the ratings on a protocol's scale stand in tables."""
    return PERCEIVED if scale == "size" else scale


@dataclass(frozen=True, slots=True)
class PlannedTrial:
    """One trial of a schedule.

    Attributes
    ----------
    number
        Counts from 1, practice included.
    phase, role
        One of `PHASES`, and one of `ROLES` or `NO_STIMULUS`.
    block
        Counts from 1 and rises at every change of phase and at every break.
    stimulus, diameter_mm
        The stimulus's name in the protocol and, for a circle, its size.
    shock
        Whether the outcome, a shock or a sound, is due when the stimulus disappears.
    probe_s
        When the startle probe starts, from the trial's onset; None without a probe.
    interval_s
        How long the fixation cross follows the stimulus.
    break_before_s
        The rest before this trial; 0 for none.
    value, pair, stimulus_class
        The stimulus's place on the dimension, and the CS pair and the class that it belongs to, if any.
    phase_number
        The place of its phase in the protocol, from 1.
    ratings
        The names of the scales that it shows, in order.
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
    value: float = math.nan
    pair: str = ""
    stimulus_class: str = ""
    phase_number: int = 1
    ratings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        reinforces = self.role == CS_PLUS and self.phase in REINFORCED_PHASES
        reinstates = self.role == NO_STIMULUS and not self.stimulus and self.phase == REINSTATEMENT
        if self.shock and not (reinforces or reinstates):
            shown = self.role or "trial without a stimulus"
            raise ValueError(f"trial {self.number}: a {shown} in {self.phase} is never shocked")


@dataclass(frozen=True, slots=True)
class PlannedRating:
    """A stimulus to rate after a phase, which ends with `after_trial` and last shows it in `trial`."""

    after_trial: int
    phase: str
    stimulus: str
    trial: int
    scale: str
