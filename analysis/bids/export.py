"""The files of a BIDS data set. Only listed columns are written, so nothing else can slip out."""

import json
import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from feargen.analysis.bids import folder as data_set
from feargen.analysis.bids.events import run_events
from feargen.analysis.tables import Source, read_record
from feargen.errors import log, name_some
from feargen.files import result_folder
from feargen.protocols import Protocol, parse_protocol
from feargen.session_file import Session

TASK = "task-generalization"
_OF_A_TRIAL = (
    *("trial", "phase", "block", "role", "stimulus", "physical", "perceived", "expectancy"),
    *("shock", "perceived_rt_s", "expectancy_rt_s", "level_ma"),
)
_OF_A_PERSON = ("arm", "fingerprint", "simulated", "mock_hardware")
# In another lab's table these could hold any text.
_TEXT = ("stimulus", "arm", "fingerprint")
_README = """Fear generalization: trial-by-trial ratings, exported by feargen {version}.

Each participant's _beh.tsv has a row for every trial that was shown. Where timing was recorded, _events.tsv
has a row for every stimulus, scale, shock and probe, in seconds since the start marker of that run.
The .json files in this folder describe every column.
"""


def export_bids(
    inputs: Source, out: Path | str, *, mapping: str | Path | None = None, pool: bool = False
) -> list[str]:
    """Write a BIDS behavioural data set, without dates, names of operators or computers, or free text.

    Parameters
    ----------
    inputs, mapping, pool
        As for `read_trials`, so a study's exclusions and withdrawals hold. Tables have no onsets, and so
        give ratings but no events.
    out
        The data set's folder. What you added to the top-level files of an earlier export there is kept.

    Returns
    -------
    list of str
        The subjects that were written, such as "sub-P001".
    """
    out = Path(out)
    data_set.check_holds_no_raw_data(out, inputs)
    record = read_record(inputs, mapping=mapping, pool=pool)
    trials, sessions = record.trials, {person: session for (person, _), session in record.sessions.items()}
    subjects = _subjects(trials["participant"].unique())
    trials = _exportable(trials, trials["participant"].isin(sessions))
    codebook = _codebook(trials, in_mm=len(sessions) == len(subjects))
    ratings = trials[[column for column in _OF_A_TRIAL if column in trials]]
    people = trials.drop_duplicates("participant")
    people = people[[column for column in _OF_A_PERSON if column in people]]
    editable = data_set.editable_files(out)
    # The hidden list of files is published too, so it gets the subjects' labels and not their IDs.
    with result_folder(out, data_set.RESULT, participants=subjects.values(), merged=editable) as scratch:
        event_columns: list[str] = []
        for person, rows in ratings.groupby(trials["participant"], sort=False):
            stem = scratch / subjects[person] / "beh" / f"{subjects[person]}_{TASK}"
            stem.parent.mkdir(parents=True)
            _write_tsv(rows, Path(f"{stem}_beh.tsv"))
            if person in sessions:
                event_columns = _write_events(sessions[person], stem)
        _write_tsv(
            people.assign(participant_id=list(subjects.values()))[["participant_id", *people]],
            scratch / "participants.tsv",
        )
        task = {"TaskName": TASK.removeprefix("task-")}
        _write_json({column: codebook[column] for column in people}, scratch / "participants.json")
        _write_json(task | {column: codebook[column] for column in ratings}, scratch / f"{TASK}_beh.json")
        if sessions:
            _write_json(
                task | {column: codebook[column] for column in event_columns}, scratch / f"{TASK}_events.json"
            )
        _describe(scratch)
        data_set.carry_over_edits(out, scratch)
    data_set.tidy_subjects(out, subjects.values())
    return list(subjects.values())


def _subjects(participants: Iterable[str]) -> dict[str, str]:
    """BIDS labels have only letters and digits. An ID that is one already keeps it."""
    plain = {person: re.sub(r"[^A-Za-z0-9]", "", person)[:40] for person in participants}
    taken = {label.lower() for person, label in plain.items() if label == person}
    renamed = {}
    for person, label in plain.items():
        if label != person:
            unique, count = label, 1
            while not unique or unique.lower() in taken:
                count += 1
                unique = f"{label}x{count}"
            taken.add(unique.lower())
            renamed[person] = unique
    if renamed:
        # Every changed ID is listed, since nothing in the data set records it.
        changes = (f"{person} is sub-{label}" for person, label in renamed.items())
        log.warning(f"BIDS allows only letters and digits in an ID, so {name_some(changes, len(renamed))}.")
    return {person: f"sub-{renamed.get(person, person)}" for person in plain}


def _exportable(trials: pd.DataFrame, from_session: pd.Series) -> pd.DataFrame:
    """Numbers, our own words, and the names that a protocol gives its stimuli and arms."""
    numbers = trials.select_dtypes(["number", "bool"])
    names = {
        column: trials[column].where(from_session)
        for column in _TEXT
        if column in trials and from_session.any()
    }
    flags = numbers.select_dtypes("bool").astype(int)
    return trials[["participant", "phase", "role"]].assign(**dict(numbers) | dict(flags) | names)


def _codebook(trials: pd.DataFrame, in_mm: bool) -> dict[str, dict[str, Any]]:
    codebook = tomllib.loads((files("feargen.analysis.bids") / "codebook.toml").read_text("utf-8"))
    codebook["expectancy"] |= {"Minimum": trials["scale_min"].iloc[0], "Maximum": trials["scale_max"].iloc[0]}
    if not in_mm:
        del codebook["physical"]["Units"], codebook["perceived"]["Units"]
    return codebook


def _write_events(session: Session, stem: Path) -> list[str]:
    protocol = _protocol(session.header.protocol_text)
    for run in session.runs:
        events = run_events(session, run, protocol)
        if len(events):
            _write_tsv(events, Path(f"{stem}{f'_run-{run.number}' * (len(session.runs) > 1)}_events.tsv"))
    return list(events)


@cache
def _protocol(text: str) -> Protocol:
    return parse_protocol(text, "The protocol in a session file")


def _describe(folder: Path) -> None:
    description = {
        "Name": "Fear generalization",
        "BIDSVersion": "1.10.1",
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "feargen", "Version": version("feargen")}],
    }
    _write_json(description, folder / "dataset_description.json")
    (folder / "README").write_text(_README.format(version=version("feargen")), encoding="utf-8")


def _write_tsv(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, sep="\t", index=False, na_rep="n/a", float_format="%.15g", lineterminator="\n")


def _write_json(content: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
