"""A small table in a lab's own layout, and its mapping."""

import csv
import io

import numpy as np
import pandas as pd

HEADER = ["subject", "nr", "part", "cue", "size", "seen", "rating", "us", "group"]
ROWS = [
    ["10", "1", "Acq", "CS+", "50.8", "48", "5", "1", "patiënt"],
    ["10", "2", "Acq", "CS-", "119.42", "", "2.5", "0", "patiënt"],
    ["10", "3", "Test", "G1", "81.3", "77", "", "0", "patiënt"],
    ["007", "2", "Acq", "CS-", "119.42", "120", "1", "0", "control"],
    ["007", "1", "Acq", "CS+", "50.8", "55.5", "10", "", "control"],
    ["007", "3", "Test", "G1", "81.3", "80", "4", "0", "control"],
]
MAPPING = """
[columns]
participant = "subject"
trial = "nr"
phase = "part"
role = "cue"
physical = "size"
perceived = "seen"
expectancy = "rating"
shock = "us"

[phases]
acquisition = "Acq"
generalization = ["Test"]

[roles]
"CS+" = "CS+"
"CS-" = "CS-"
"""


def as_text(rows=None, separator=",", header=HEADER):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows([header, *(rows or ROWS)])
    return text.getvalue()


def changed(row, column, value):
    """The rows with one cell changed. `row` counts as a spreadsheet does, with the header as row 1."""
    rows = [list(cells) for cells in ROWS]
    rows[row - 2][HEADER.index(column)] = value
    return rows


def write_mapping(folder, top="scale = [1, 10]", body=MAPPING):
    (folder / "lab.toml").write_text(f"{top}\n{body}", encoding="utf-8")
    return folder / "lab.toml"


def study(people=12, seed=0):
    """Trials in our own words: two arms, and every fourth person a non-learner."""
    rng = np.random.default_rng(seed)
    rows = []
    for person in range(people):
        steps = [*rng.permutation([0, 5] * 8), *rng.permutation([*range(6)] * 4)]
        for trial, step in enumerate(steps, start=1):
            size = 50 + 14 * (5 - step if person % 2 else step)
            mean = 4 if person % 4 == 3 else 9 - 1.5 * step
            rows.append(
                {
                    "participant": f"P{person + 1:02d}",
                    "trial": trial,
                    "phase": "acquisition" if trial <= 16 else "generalization",
                    "role": {0: "CS+", 5: "CS-"}.get(step, "TS"),
                    "physical": size,
                    "perceived": round(size * rng.normal(0.7, 0.08)),
                    "expectancy": np.clip(round(rng.normal(mean, 1.2)), 1, 10),
                    "shock": int(step == 0 and trial % 5 > 0),
                }
            )
    return pd.DataFrame(rows)
