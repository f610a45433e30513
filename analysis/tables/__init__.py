"""The study record, which is the one input of every analysis, and the files that it is read from."""

from feargen.analysis.tables.measures import Measure
from feargen.analysis.tables.record import StudyRecord
from feargen.analysis.tables.schema import COLUMNS
from feargen.analysis.tables.trials import Source, read_record, read_trials, write_trials

__all__ = ["COLUMNS", "Measure", "Source", "StudyRecord", "read_record", "read_trials", "write_trials"]
