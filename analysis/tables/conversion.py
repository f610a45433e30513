"""Turn one sheet into trials, by its mapping, and name every row that cannot be one."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.tables.mapping import Labels, Mapping
from feargen.analysis.tables.schema import COLUMNS, OPTIONAL_COLUMNS
from feargen.analysis.tables.sheet import Sheet
from feargen.analysis.tables.spelling import TRUTH, label_key, name_key
from feargen.errors import FeargenError, name_some, note
from feargen.records import CS_MINUS, CS_PLUS, PHASES, REACQUISITION, ROLES, TEST_STIMULUS

_REQUIRED = ("participant", "phase", "role", "physical", "expectancy")
_OTHER_SPELLINGS = {"generalization": ["generalisation"], "reacquisition": ["re-acquisition"]}


def to_trials(sheet: Sheet, mapping: Mapping) -> pd.DataFrame:
    """The sheet's trials, in its own row order. `span` is NaN where nothing states it."""
    sheet = sheet.read_by(mapping.decimal, mapping.missing)
    sources = _find_sources(sheet, mapping)
    for ours, labels in (("phase", mapping.phases), ("role", mapping.roles)):
        if "ignore" in labels and ours in sources:
            sheet = sheet.only(~np.isin(sheet.keys(sources[ours]), [label_key(x) for x in labels["ignore"]]))
    if not len(sheet.cells):
        raise FeargenError(f"The mapping ignores every row of {sheet.name}. Check its `ignore` lists.")
    table = _Conversion(sheet, mapping, sources).table()
    if not mapping.phases.get("ignore") and not mapping.roles.get("ignore"):
        _note_gaps(sheet.short_name, table)
    return table


def _note_gaps(name: str, table: pd.DataFrame) -> None:
    """Rows without a rating are often deleted, but people learn on those trials too."""
    trials = table.groupby("participant", sort=False)["trial"].agg(["min", "max", "size"])
    gapped = trials.index[trials["max"] - trials["min"] >= trials["size"]]
    advice = "Models learn only from the rows that are there, so keep a row whose rating was missed."
    if len(gapped) and table["shock"].notna().any():
        note(f"{name}: the trial numbers have gaps for participant {name_some(gapped)}. {advice}")


def _find_sources(sheet: Sheet, mapping: Mapping) -> dict[str, str]:
    """For each of our columns, the sheet's. One that the mapping does not mention has our name."""
    sources = {}
    for ours in (*COLUMNS, *OPTIONAL_COLUMNS):
        for name in mapping.columns.get(ours, [ours]):
            if column := sheet.find(name):
                sources[ours] = column
            elif ours in mapping.columns:
                raise FeargenError(
                    f"{sheet.name} has no column '{name}', which the mapping gives for {ours}. "
                    f"Its columns are {name_some(sheet.cells, 20)}."
                )
    needed = dict.fromkeys(_REQUIRED, "")
    needed["phase"] = ' If all rows are test trials, put only_phase = "generalization" at its top instead.'
    if mapping.only_phase:
        del needed["phase"]
    if "trial" not in mapping.columns:
        needed["trial"] = " If the rows are in the order of the trials, put trial = [] there."
    for ours, alternative in needed.items():
        if ours not in sources:
            raise FeargenError(
                f"{sheet.name} has no column '{ours}'. Its columns are {name_some(sheet.cells, 20)}. "
                f'Put {ours} = "..." under [columns] in a mapping file.{alternative}'
            )
    return sources


def _meanings(own: Iterable[str], labels: dict[str, Labels]) -> dict[str, str]:
    spellings = [(text, name) for name in own for text in [name, *_OTHER_SPELLINGS.get(name, [])]]
    declared = [(label, name) for name, listed in labels.items() for label in listed]
    return {label_key(label): name for label, name in [*spellings, *declared]}


@dataclass(frozen=True)
class _Conversion:
    sheet: Sheet
    mapping: Mapping
    sources: dict[str, str]

    def table(self) -> pd.DataFrame:
        sheet, mapping, sources = self.sheet, self.mapping, self.sources
        people = sheet.participants(sources["participant"])
        phase, physical, (lowest, highest) = self._phase(), self._physical(), self._scale()
        columns = {
            "participant": people,
            "trial": self._trial(people, phase),
            "phase": phase,
            "role": self._role(people, physical),
            "physical": physical,
            "perceived": self._ratings("perceived", *(mapping.perceived_scale or (-np.inf, np.inf))),
            "expectancy": self._ratings("expectancy", lowest, highest),
            "shock": self._shock(),
            "scale_min": lowest,
            "scale_max": highest,
            "span": self._span(),
            "protocol": self._protocol(),
            "simulated": self._flag("simulated"),
        }
        table = pd.DataFrame(columns | self._others(), index=sheet.cells.index)
        return self._without_duplicates(table)

    def _phase(self) -> np.ndarray:
        if self.mapping.only_phase:
            return np.full(len(self.sheet.cells), self.mapping.only_phase)
        return self.sheet.translate(
            self.sources["phase"],
            _meanings(PHASES, self.mapping.phases),
            f"this is not a phase ({name_some(PHASES)}). Correct it, or list it under one of those "
            "or under `ignore` in the [phases] of a mapping file.",
        )

    def _role(self, people: Any, physical: np.ndarray) -> np.ndarray:
        sheet, column, listed = self.sheet, self.sources["role"], self.mapping.roles
        meanings = _meanings(ROLES, listed)
        unlisted = set(sheet.keys(column)) - meanings.keys() - sheet.missing if CS_PLUS in listed else set()
        if TEST_STIMULUS not in listed:
            meanings |= dict.fromkeys(unlisted, TEST_STIMULUS)
        remedy = "Correct it, or list it under one of those in the [roles] of a mapping file."
        role = sheet.translate(column, meanings, f"this is not a role ({name_some(ROLES)}). {remedy}")
        if unlisted:
            for declared in listed.keys() & {CS_PLUS, CS_MINUS}:
                if listed[declared] and declared not in role:
                    raise FeargenError(
                        f"{sheet.name}, column '{column}', has no {name_some(listed[declared])}, which the "
                        f"mapping gives for the {declared}. It has {name_some(sheet.distinct(column)[1])}."
                    )
            stimulus = pd.MultiIndex.from_arrays([people, physical])
            mistyped = (role == TEST_STIMULUS) & stimulus.isin(stimulus[role != TEST_STIMULUS])
            sheet.refuse(
                column, mistyped, f"this has the value of a CS, but no role ({name_some(ROLES)}). {remedy}"
            )
        return role

    def _physical(self) -> np.ndarray:
        column = self.sources["physical"]
        if not self.mapping.stimuli:
            return self.sheet.numbers(column, required=True)
        values = {label_key(label): float(value) for label, value in self.mapping.stimuli.items()}
        return self.sheet.translate(
            column, values, "the mapping's [stimuli] gives this no value. Add it there."
        )

    def _trial(self, people: Any, phase: np.ndarray) -> np.ndarray:
        names = self.mapping.columns.get("trial", ["trial"])
        if len(names) == 1:
            trial = self.sheet.numbers(self.sources["trial"], required=True)
            self.sheet.refuse(
                self.sources["trial"],
                (trial != np.round(trial)) | (np.abs(trial) > 2**53),
                "a trial's number must be a whole number. Correct it.",
            )
            return trial.astype(np.int64)
        order = [self._order(str(self.sheet.find(name)), phase) for name in names] or [np.arange(len(phase))]
        position = pd.Series(np.unique(np.column_stack(order), axis=0, return_inverse=True)[1].ravel())
        return position.groupby(people).rank(method="dense").to_numpy(dtype=np.int64)

    def _order(self, column: str, phase: np.ndarray) -> np.ndarray:
        if column != self.sources.get("phase") or not self.sheet.try_numbers(column)[1].any():
            return self.sheet.numbers(column, required=True)
        if REACQUISITION in phase and column == self.sheet.find(self.mapping.columns["trial"][0]):
            raise FeargenError(
                f"{self.sheet.name}: reacquisition alternates with test blocks, so column '{column}' does "
                "not give the order of the trials. In the mapping's `trial`, name a column that does."
            )
        return pd.Index(PHASES).get_indexer(phase)

    def _scale(self) -> tuple[Any, Any]:
        if self.mapping.scale:
            return float(self.mapping.scale[0]), float(self.mapping.scale[1])
        if not {"scale_min", "scale_max"} <= self.sources.keys():
            raise FeargenError(
                f"Nothing says on which scale the ratings of {self.sheet.name} were given. "
                "Put its lowest and highest point at the top of a mapping file, as in scale = [1, 10]."
            )
        lowest, highest = (
            self.sheet.numbers(self.sources[end], required=True) for end in ("scale_min", "scale_max")
        )
        self.sheet.refuse(self.sources["scale_max"], highest <= lowest, "this must be above scale_min.")
        return lowest, highest

    def _span(self) -> Any:
        if self.mapping.span or "span" not in self.sources:
            return float(self.mapping.span or np.nan)
        span = self.sheet.numbers(self.sources["span"])
        self.sheet.refuse(self.sources["span"], span <= 0, "the span of the stimuli must be above 0.")
        return span

    def _protocol(self) -> Any:
        name = self.mapping.name or (
            Path(self.sheet.name).stem if Path(self.sheet.name).suffix else "unnamed"
        )
        return self.sheet.text(self.sources["protocol"]).fillna(name) if "protocol" in self.sources else name

    def _ratings(self, ours: str, lowest: Any, highest: Any) -> Any:
        if ours not in self.sources:
            return np.nan
        column = self.sources[ours]
        ratings = self.sheet.numbers(column)
        off_scale = (ratings < lowest) | (ratings > highest)
        if off_scale.any():
            problem = f"off the scale of {np.min(lowest):g} to {np.max(highest):g}"
            if self.mapping.off_scale == "stop":
                remedy = (
                    'Correct it, or put off_scale = "missing" at the top of a mapping file to leave it out.'
                )
                self.sheet.refuse(column, off_scale, f"{problem}. {remedy}")
            note(f"{self.sheet.rows(column, off_scale)}: {problem}, so counted as missing.")
        return np.where(off_scale, np.nan, ratings)

    def _shock(self) -> Any:
        if "shock" not in self.sources:
            return np.nan
        declared = {key: float(sent == "yes") for key, sent in _meanings([], self.mapping.shock).items()}
        return self.sheet.translate(
            self.sources["shock"],
            dict.fromkeys(self.sheet.missing, np.nan) | TRUTH | declared,
            "a shock is 1, 0, or empty for unknown. Correct it, or list the label under `yes` or `no` "
            "in the [shock] of a mapping file.",
        )

    def _flag(self, ours: str) -> Any:
        if ours not in self.sources:
            return False
        return self.sheet.translate(self.sources[ours], TRUTH | {"": 0.0}, "this must be True or False.") == 1

    def _others(self) -> dict[str, Any]:
        sheet, sources = self.sheet, self.sources
        others = {}
        for ours in (name for name in OPTIONAL_COLUMNS if name in sources):
            read = sheet.numbers_or_text if ours == "block" else sheet.text
            others[ours] = self._flag(ours) if ours == "mock_hardware" else read(sources[ours])
        reserved = {name_key(name) for name in (*COLUMNS, *OPTIONAL_COLUMNS)}
        for column in sheet.others(sources.values()):
            others[f"original_{column}" if name_key(column) in reserved else column] = sheet.numbers_or_text(
                column
            )
        return others

    def _without_duplicates(self, table: pd.DataFrame) -> pd.DataFrame:
        keys = ["participant", "trial"]
        repeated = table.loc[table.duplicated(keys, keep=False), keys]
        if repeated.empty:
            return table
        rows_of = repeated.groupby(keys, sort=False).groups
        listed = name_some(
            (
                f"participant {who}, trial {trial} (rows {name_some(rows, 4)})"
                for (who, trial), rows in rows_of.items()
            ),
            5,
        )
        problem = f"has more than one row for {listed}."
        if self.mapping.duplicates == "stop":
            raise FeargenError(
                f"{self.sheet.name} {problem} If the numbers start again in each block, "
                'put trial = ["block", "trial"] '
                "with your own names under [columns] in a mapping file. If these are two sessions, give "
                'each its own ID. To keep one row of each, put duplicates = "first" or "last" at the top '
                "of a mapping file."
            )
        note(f"{self.sheet.short_name} {problem} Kept the {self.mapping.duplicates} of each.")
        return table.drop_duplicates(keys, keep=self.mapping.duplicates)
