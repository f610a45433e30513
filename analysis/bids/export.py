"""The files of a BIDS data set. Only listed columns are written, so nothing else can slip out."""

import csv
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
from feargen.analysis.bids.events import has_own_events, run_events
from feargen.analysis.tables import Source, read_record
from feargen.errors import log, name_some
from feargen.files import result_folder
from feargen.protocols import Protocol, parse_protocol
from feargen.session_file import Session

TASK = "task-generalization"
_OF_A_TRIAL = (
    *("trial", "phase", "block", "role", "stimulus", "physical", "perceived", "expectancy"),
    *("shock", "perceived_rt_s", "expectancy_rt_s", "level_ma", "pair", "stimulus_class", "rated"),
)
_OF_A_PERSON = ("arm", "fingerprint", "simulated", "mock_hardware")
# In another lab's table these could hold any text.
_TEXT = ("stimulus", "pair", "stimulus_class", "arm", "fingerprint")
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
    trials, sessions = record.trials, record.sessions
    subjects = _subjects(trials["participant"].unique())
    from_session = trials["participant"].isin([person for person, _ in sessions])
    codebook, others = _codebook(trials, sessions.values(), only_sessions=from_session.all())
    in_folders = (trials["session"] > 1).any() or any(s.header.sessions > 1 for s in sessions.values())
    trials = _exportable(trials, from_session)
    ratings = trials[[column for column in (*_OF_A_TRIAL, *others) if column in trials]]
    people = trials.drop_duplicates("participant")
    people = people[[column for column in _OF_A_PERSON if column in people]]
    editable = data_set.editable_files(out)
    # The hidden list of files is published too, so it gets the subjects' labels and not their IDs.
    with result_folder(out, data_set.RESULT, participants=subjects.values(), merged=editable) as scratch:
        event_columns: dict[str, None] = {}
        for (person, number), rows in ratings.groupby([trials["participant"], trials["session"]], sort=False):
            entities = [subjects[person], f"ses-{number}"] if in_folders else [subjects[person]]
            stem = scratch.joinpath(*entities, "beh", "_".join([*entities, TASK]))
            stem.parent.mkdir(parents=True)
            _write_tsv(rows, Path(f"{stem}_beh.tsv"))
            if (person, number) in sessions:
                event_columns |= dict.fromkeys(_write_events(sessions[person, number], stem))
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


def _codebook(
    trials: pd.DataFrame, sessions: Iterable[Session], only_sessions: bool
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """The description of each column, and the columns of the protocols' further scales."""
    codebook = tomllib.loads((files("feargen.analysis.bids") / "codebook.toml").read_text("utf-8"))
    if trials["scale_min"].notna().any():
        codebook["expectancy"] |= {"Minimum": trials["scale_min"].min(), "Maximum": trials["scale_max"].max()}
    fixed = set(codebook)
    for header in {session.header.protocol_text: session.header for session in sessions}.values():
        protocol = _protocol(header.protocol_text)
        if only_sessions and header.dimension_unit:
            codebook["physical"]["Units"] = codebook["perceived"]["Units"] = header.dimension_unit
        for scale in protocol.rating_windows:
            if has_own_events(protocol, scale):
                codebook["trial_type"]["Levels"][f"{scale}_scale"] = f"The {scale} scale appeared."
        for column, ends in header.other_scales.items():
            name = column.removesuffix("_after")
            when = "" if name == column else " after the phase, on the stimulus's last trial in it"
            codebook[column] = {
                "Description": f"The {name} rating{when}; n/a if missed or not asked.",
                "Minimum": ends["minimum"],
                "Maximum": ends["maximum"],
            }
            if not when:
                codebook[f"{column}_rt_s"] = {
                    "Description": f"The response time of the {name} rating.",
                    "Units": "s",
                }
    return codebook, [column for column in codebook if column not in fixed]


def _write_events(session: Session, stem: Path) -> list[str]:
    protocol = _protocol(session.header.protocol_text)
    for run in session.runs:
        events = run_events(session, run, protocol)
        if len(events):
            name = f"{stem}_run-{run.number}" if len(session.runs) > 1 else stem
            _write_tsv(events, Path(f"{name}_events.tsv"))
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
    # Not with to_csv, whose float_format takes half of an export's time.
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(table.columns)
        writer.writerows(zip(*(_texts(column) for _, column in table.items()), strict=True))


def _texts(column: pd.Series) -> list[str]:
    codes, values = column.factorize()
    texts = [f"{value:.15g}" if isinstance(value, float) else str(value) for value in values.tolist()]
    texts.append("n/a")  # A missing value has the code -1.
    return [texts[code] for code in codes.tolist()]


def _write_json(content: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
