"""A study's records, kept in the folder of its session files: arms, exclusions and withdrawals."""

from feargen.study.arms import assign_arm, next_arm, set_stratum
from feargen.study.renaming import rename_participant
from feargen.study.rules import write_rules
from feargen.study.screening import FlowStep, Screening, screen, study_flow
from feargen.study.status import Entry, study_status
from feargen.study.withdrawal import Withdrawal, plan_withdrawal, withdraw

__all__ = [
    "Entry",
    "FlowStep",
    "Screening",
    "Withdrawal",
    "assign_arm",
    "next_arm",
    "plan_withdrawal",
    "rename_participant",
    "screen",
    "set_stratum",
    "study_flow",
    "study_status",
    "withdraw",
    "write_rules",
]
