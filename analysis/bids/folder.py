"""The folder of a data set: fit to be published, and keeping what its authors added to an earlier export."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from feargen.errors import FeargenError, log, name_some
from feargen.files import files_of
from feargen.study.ledger import LEDGER

RESULT = "bids"
_PARTICIPANTS = "participants.tsv"
_THEIR_KEYS = {"Name"}


def check_holds_no_raw_data(out: Path, inputs: object) -> None:
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    paths = [Path(path) for path in given if isinstance(path, str | Path)]
    raw = [path for path in paths if path.resolve().is_relative_to(out.resolve())]
    raw += [*out.rglob("*.h5", case_sensitive=False), *out.rglob(LEDGER)]
    if raw:
        raise FeargenError(
            f"{out} holds the study's own records ({name_some(raw, 3)}), which would be published with the "
            "data set. Give the export a folder of its own."
        )


def editable_files(out: Path) -> list[str]:
    """The top-level files of an earlier export, to which authors add their names, a licence or ages."""
    return [name for name in files_of(out, RESULT) if "/" not in name and (out / name).is_file()]


def carry_over_edits(out: Path, scratch: Path) -> None:
    for name in editable_files(out):
        if not (scratch / name).exists():
            continue
        try:
            if name == _PARTICIPANTS:
                _keep_columns(out / name, scratch / name)
            elif name.endswith(".json"):
                _keep_keys(out / name, scratch / name)
            else:
                shutil.copyfile(out / name, scratch / name)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FeargenError(
                f"{out / name} is no longer valid, so your edits cannot be kept ({error}). Nothing was "
                "overwritten. Correct that file, or delete it."
            ) from error


def _keep_keys(earlier: Path, new: Path) -> None:
    ours = json.loads(new.read_bytes())
    merged = ours | json.loads(earlier.read_bytes())
    for key in ours.keys() - _THEIR_KEYS:
        # A scale's ends must follow the data, and a description that the authors reworded stays.
        is_column = isinstance(ours[key], dict)
        merged[key] = merged[key] | ours[key] | _wording(merged[key]) if is_column else ours[key]
    new.write_text(json.dumps(merged, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _wording(column: dict[str, object]) -> dict[str, object]:
    return {key: text for key, text in column.items() if key == "Description"}


def _keep_columns(earlier: Path, new: Path) -> None:
    """Such as age, for the people who are still in the study."""
    theirs, ours = (
        pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, index_col="participant_id")
        for path in (earlier, new)
    )
    added = theirs.drop(columns=ours.columns, errors="ignore").reindex(ours.index)
    ours.join(added).to_csv(new, sep="\t", na_rep="n/a", lineterminator="\n")


def tidy_subjects(out: Path, subjects: Iterable[str]) -> None:
    """An export after a withdrawal has removed that person's files, but not their folders."""
    for folder in sorted(out.glob("sub-*/**/"), reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()
    if left := sorted({path.name for path in out.glob("sub-*")} - set(subjects)):
        log.warning(f"{name_some(left)} left the data set, but {out} still holds your own files of theirs.")
