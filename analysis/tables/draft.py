"""Draft a mapping from someone's files. What only they can know is left for them to fill in."""

import json
import re
import textwrap
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from feargen.analysis.tables.codes import suspect_numbers, suspect_texts
from feargen.analysis.tables.formats import open_sheet
from feargen.analysis.tables.guesses import (
    PSYCHOPY_ANSWER,
    USUAL_COLUMNS,
    USUAL_PHASES,
    USUAL_ROLES,
    guess_column,
    guess_file_name,
)
from feargen.analysis.tables.layouts import is_gradient_table
from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.reading import input_paths
from feargen.analysis.tables.reshaping import from_psychopy, is_psychopy, with_name_parts
from feargen.analysis.tables.sheet import Sheet
from feargen.analysis.tables.spelling import TRUTH, label_key, natural_key
from feargen.analysis.tables.table_files import tables_in
from feargen.errors import FeargenError, name_some
from feargen.records import PHASES
from feargen.text_files import write_new

FILL_IN = "FILL IN"
_OPTIONAL = ("session", "perceived", "shock", "arm")
_MOST_LABELS = 40


def draft_mapping(
    inputs: str | Path | Iterable[str | Path], out: str | Path, *, sheet: str | None = None
) -> list[str]:
    """Write a commented mapping with the columns and labels that these tables have.

    Parameters
    ----------
    inputs
        Tables of one layout, or a folder of them.
    out
        The TOML file to write. An existing one is never overwritten.
    sheet
        The worksheet, if a workbook has several with data.

    Returns
    -------
    list of str
        What is left to fill in. The rating scale always is.
    """
    paths = [file for path in input_paths(inputs) for file in tables_in(path) or [path]]
    if any(path.is_dir() or path.suffix.lower() == ".h5" for path in paths):
        raise FeargenError("Give tables, or a folder of them. feargen's own session files need no mapping.")
    names = [name for _, usual in USUAL_COLUMNS.values() for name in usual.split()]
    sheets = [open_sheet(path, [*names, "psychopyVersion"], sheet) for path in paths]
    if is_gradient_table(sheets[0], Mapping()):
        raise FeargenError(f"{paths[0]} has participant, d and y, so `feargen gradients` needs no mapping.")
    sheets = [
        from_psychopy(s, list(filter(PSYCHOPY_ANSWER.fullmatch, s.cells))) if is_psychopy(s) else s
        for s in sheets
    ]
    named = [*guess_column(sheets[0], "phase"), *guess_column(sheets[0], "role")]
    sheets = [each.with_codes(each.codes.keys() - named) for each in sheets]
    file_name = guess_file_name(paths, sheets[0])
    sheets = [with_name_parts(each, file_name) if file_name else each for each in sheets]
    cells = pd.concat([each.cells[each.others([])] for each in sheets], ignore_index=True)
    joined = Sheet(str(paths[0]), cells, sheets[0].separator)
    lines = _Draft(joined, paths, sheet, file_name, len(sheets[0].cells)).lines()
    write_new(Path(out), "\n".join(lines) + "\n", "Choose another name with --out.")
    return [line.removeprefix(f"# {FILL_IN} ") for line in lines if line.startswith(f"# {FILL_IN} ")]


def _quoted(values: str | list[str]) -> str:
    return json.dumps(
        values[0] if isinstance(values, list) and len(values) == 1 else values, ensure_ascii=False
    )


def _comment(text: str) -> list[str]:
    return textwrap.wrap(
        " ".join(filter(str.isprintable, text.split())), 100, initial_indent="# ", subsequent_indent="# "
    )


def _to_fill(what: str, *examples: str) -> list[str]:
    return [f"# {FILL_IN} {what}", *(f"# {example}" for example in examples)]


@dataclass
class _Draft:
    sheet: Sheet
    paths: list[Path]
    worksheet: str | None
    file_name: str | None
    rows_of_first_file: int

    def __post_init__(self) -> None:
        self.found = {ours: guess_column(self.sheet, ours) for ours in USUAL_COLUMNS}
        answers = [
            name for name in self.sheet.cells if PSYCHOPY_ANSWER.fullmatch(name) and self._has_numbers(name)
        ]
        # Sliders that never share a row are one rating, asked in several loops.
        if answers and np.sum([~self.sheet.empty(name) for name in answers], axis=0).max() == 1:
            self.found["expectancy"] = self.found["expectancy"] or answers
        self.found["role"] = self._with_cs_labels() or self.found["role"] or self.found["physical"]
        self.found["physical"] = self.found["physical"] or self.found["role"]
        for ours in ("session", "arm"):
            if len(self._labels(ours)) < 2:
                self.found[ours] = []
        self.wide_labels: list[str] = []
        self.wide_patterns: list[str] = []
        self.wide = [] if self.found["expectancy"] else self._wide_columns()

    def lines(self) -> list[str]:
        lines = _comment(
            f"A draft for {name_some((path.name for path in self.paths), 3)}. Names were matched by their "
            f'look, so check each line. Below each "{FILL_IN}", remove the # and replace the ?.'
        )
        sections = (
            self._top(),
            self._columns(),
            self._sessions(),
            self._phases(),
            self._roles(),
            self._stimuli(),
            self._shock(),
        )
        return lines + [line for section in sections if section for line in ["", *section]]

    def _has_numbers(self, column: str) -> bool:
        return bool(np.isfinite(self.sheet.try_numbers(column)[0]).any())

    def _texts(self, column: str) -> list[str]:
        return sorted(set(self.sheet.only(~self.sheet.empty(column)).distinct(column)[1]), key=natural_key)

    def _labels(self, ours: str) -> list[str]:
        return [text for column in self.found[ours] for text in self._texts(column)]

    def _with_cs_labels(self) -> list[str]:
        plus = re.compile(USUAL_ROLES["CS+"])
        columns = dict.fromkeys([*self.found["role"], *self.sheet.cells])
        return [c for c in columns if any(map(plus.fullmatch, set(self.sheet.keys(c))))][:1]

    def _wide_columns(self) -> list[str]:
        """With one row a person, the numeric columns that are named alike."""
        if not self.found["participant"] or len(self._labels("participant")) < len(self.sheet.cells):
            return []
        numeric = [column for column in self.sheet.cells if self._has_numbers(column)]
        is_cs = re.compile("|".join(USUAL_ROLES.values()))
        if any("_" in column and is_cs.fullmatch(label_key(column.rpartition("_")[0])) for column in numeric):
            blocks = Counter(column.rpartition("_")[2] for column in numeric if "_" in column)
            columns = [c for c in numeric if "_" in c and blocks[c.rpartition("_")[2]] > 1]
            self.wide_labels = list(dict.fromkeys(column.rpartition("_")[0] for column in columns))
            self.wide_patterns = ["{stimulus}_{block}"]
            return columns
        stems = {column: re.sub(r"\d+", "#", column) for column in numeric}
        counts = Counter(stems.values())
        columns = [c for c, stem in stems.items() if counts[stem] > 2 or is_cs.fullmatch(label_key(c))]
        self.wide_labels = self.wide_patterns = columns
        return columns

    def _top(self) -> list[str]:
        rated = self.wide or self.found["expectancy"]
        ratings = np.concatenate([[], *(self.sheet.try_numbers(column)[0] for column in rated)])
        codes: list = [int(code) if not code % 1 else code for code in suspect_numbers(ratings)]
        given = ratings[np.isfinite(ratings) & ~np.isin(ratings, codes)]
        seen = (
            f" The ratings that were given run from {given.min():g} to {given.max():g}." if len(given) else ""
        )
        lines = _to_fill(f"the lowest and highest point of the rating scale.{seen}", "scale = [?, ?]")
        codes += dict.fromkeys(word for column in rated for word in suspect_texts(self._texts(column)))
        if codes:
            lines += _to_fill("whether these stand for a missing rating.", f"missing = {json.dumps(codes)}")
        if self.worksheet:
            lines.append(f"sheet = {_quoted(self.worksheet)}")
        if self.file_name:
            lines += ["# What each file's name says.", f"file_name = {_quoted(self.file_name)}"]
        if self.wide:
            lines += [
                "# One row a person, and one column a stimulus.",
                f"wide = {_quoted(self.wide_patterns)}",
            ]
        if not self.found["phase"]:
            lines += _to_fill(
                "the phase: here if all rows are test trials, or else under [columns] or [phase_trials].",
                'only_phase = "generalization"',
            )
        return lines

    def _columns(self) -> list[str]:
        lines = ["[columns]", *_comment(f"The columns are {name_some(self.sheet.cells, 200)}.")]
        for ours, (what, _) in USUAL_COLUMNS.items():
            if ours == "trial" and self.found[ours] and self._trials_restart():
                order = _quoted([*self.found["phase"], *self.found[ours]])
                lines.append(f"trial = {order}  # the numbers start again in each phase")
            elif self.found[ours]:
                lines.append(f"{ours} = {_quoted(self.found[ours])}  # {what}")
            elif ours == "trial":
                lines.append("trial = []  # the rows are taken to be in the order of the trials")
            elif ours == "shock" and not self.wide:
                lines += _to_fill("the column of shocks, if any. The mixture model needs it.", 'shock = "?"')
            elif ours in (*_OPTIONAL, "phase"):
                lines += [] if self.wide else [f'# {ours} = "?"  # {what}, if there is a column']
            elif not self.wide:
                lines += _to_fill(f"the column with {what}.", f'{ours} = "?"')
        return lines

    def _trials_restart(self) -> bool:
        names = [name for ours in ("participant", "session", "trial") for name in self.found[ours]]
        first = (
            self.sheet.cells.head(self.rows_of_first_file)
            .replace("", None)
            .dropna(subset=self.found["trial"])
        )
        return first.duplicated(names).any() and not first.duplicated([*names, *self.found["phase"]]).any()

    def _sessions(self) -> list[str]:
        labels = self._labels("session")
        if all(label.isdecimal() and int(label) for label in labels):
            return []
        examples = (f"{_quoted(label)} = ?" for label in labels[:_MOST_LABELS])
        return ["[sessions]", *_to_fill("each session's number, from 1.", *examples)]

    def _phases(self) -> list[str]:
        if not self.found["phase"]:
            by_trial = ["# [phase_trials]", '# acquisition = "1-24"', '# generalization = "25-72"']
            return [] if self.wide else by_trial
        labels = self._labels("phase")
        known = {
            phase: [x for x in labels if re.match(start, label_key(x))]
            for phase, start in USUAL_PHASES.items()
        }
        lines = ["[phases]", *(f"{phase} = {_quoted(own)}" for phase, own in known.items() if own)]
        if rest := [label for label in labels if not any(label in own for own in known.values())]:
            lines += _to_fill(
                "the phase of the other labels.", *(f"? = {_quoted(x)}" for x in rest[:_MOST_LABELS])
            )
            lines += _comment(f"Choose from {name_some(PHASES)}, or ignore.")
        return lines

    def _roles(self) -> list[str]:
        labels = self.wide_labels or self._labels("role")
        known = {
            role: [x for x in labels if re.fullmatch(look, label_key(x))]
            for role, look in USUAL_ROLES.items()
        }
        lines = ["[roles]", *(f"{_quoted(role)} = {_quoted(own)}" for role, own in known.items() if own)]
        if not known["CS+"]:
            lines += _to_fill(
                "the label of the CS+, and of the CS- if there was one.", '"CS+" = "?"', '"CS-" = "?"'
            )
            lines += _comment(
                'If the CS+ differs between people, give it by arm, as in "CS+" = { small = "S1", large = '
                '"S10" }, or put roles_from_shocks = true at the top of this file.'
            )
        return lines + _comment(
            "Every other label is a test stimulus. The labels are "
            f"{name_some(labels, _MOST_LABELS) or 'unknown'}."
        )

    def _stimuli(self) -> list[str]:
        named = any(self.sheet.try_numbers(column)[1].any() for column in self.found["physical"])
        labels = self.wide_labels or (self._labels("physical") if named else [])
        examples = (f"{_quoted(label)} = ?" for label in labels[:_MOST_LABELS])
        return (
            ["[stimuli]", *_to_fill("each stimulus's value on the dimension.", *examples)] if labels else []
        )

    def _shock(self) -> list[str]:
        labels = self._labels("shock")
        if all(label_key(label) in TRUTH for label in labels):
            return []
        asked = _to_fill("which labels mean that there was a shock.", 'yes = "?"', 'no = "?"')
        return ["[shock]", *asked, *_comment(f"The labels are {name_some(labels, _MOST_LABELS)}.")]
