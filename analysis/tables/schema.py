"""What a trial table holds, in which order, and how large it may be."""

import numpy as np
import pandas as pd

from feargen.analysis.tables.spelling import natural_key

COLUMNS = (
    "participant",
    "session",
    "trial",
    "phase",
    "role",
    "physical",
    "perceived",
    "expectancy",
    "shock",
    "scale_min",
    "scale_max",
    "span",
    "protocol",
    "simulated",
)
KEY = ["participant", "session", "trial"]
LABEL_COLUMNS = ("block", "stimulus", "stimulus_class", "pair", "arm", "stratum")
# Another lab's `period` or `rated` may mean anything, so only our own table gives these.
DESIGN_COLUMNS = ("dimension", "dimension_unit", "period", "learning_continues", "rated")
OPTIONAL_COLUMNS = (*LABEL_COLUMNS, "mock_hardware", "fingerprint", *DESIGN_COLUMNS)
# Columns of True and False, and what holds for a source without them.
FLAGS = {"mock_hardware": False, "rated": True}
# Where a row stood, until the checks are done. No column that is read can start with a space.
FILE, ROW = " file", " row"

# Values closer than this share of the span are one stimulus, rounded in two ways.
SAME_STIMULUS = 0.002

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".rds", ".sav", ".zsav")
SESSION_SUFFIXES = (".h5", ".hdf5")

HOLDS_NO_TRIALS = (
    "holds one gradient a person (participant, d, y), not trials. "
    "Give it on its own to `feargen gradients`; other commands need one row a trial."
)

MAX_FILE_MB = 100
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_PEOPLE = 5_000
MAX_TRIALS_A_PERSON = 10_000


def in_order(table: pd.DataFrame, *within: str) -> pd.DataFrame:
    """Sort by participant, with "2" before "10", then by the columns `within`."""
    person, people = pd.factorize(table["participant"])
    rank = pd.Index(sorted(people, key=natural_key)).get_indexer(people)[person]
    order = np.lexsort([*(table[column].to_numpy() for column in reversed(within)), rank])
    return (table if (np.diff(order) > 0).all() else table.iloc[order]).reset_index(drop=True)


def learning_units(table: pd.DataFrame) -> list[str]:
    """The columns within which there is one CS+."""
    return [column for column in ("participant", "session", "pair") if column in table]
