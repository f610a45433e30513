"""Turn one sheet into trials, by its mapping, and name every row that cannot be one."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.measures import companions
from feargen.analysis.tables.order import phases_by_trial, trial_numbers
from feargen.analysis.tables.roles import NO_ROLE, read_roles
from feargen.analysis.tables.schema import COLUMNS, FILE, FLAGS, KEY, OPTIONAL_COLUMNS, ROW
from feargen.analysis.tables.sheet import Sheet
from feargen.analysis.tables.sources import trial_rows, without
from feargen.analysis.tables.spelling import TRUTH, label_key, meanings, name_key
from feargen.errors import FeargenError, name_some, note
from feargen.records import PHASES


def to_trials(sheet: Sheet, mapping: Mapping) -> pd.DataFrame:
    """The sheet's trials, in its own row order. `span` is NaN where nothing states it."""
    sheet, mapping, sources = trial_rows(sheet, mapping)
    conversion = _Conversion(sheet, mapping, sources)
    when = conversion.when()
    if (ignored := (when["phase"] == "ignore").to_numpy()).any():
        conversion, when = replace(conversion, sheet=without(sheet, ignored, "trial")), when[~ignored]
    table = pd.concat([when, conversion.what()], axis="columns")
    table = _without_duplicates(sheet, table, mapping)
    if not any("ignore" in section for section in (mapping.phases, mapping.phase_trials, mapping.roles)):
        _note_gaps(sheet.short_name, table)
    return table.assign(**{FILE: sheet.short_name, ROW: table.index}).reset_index(drop=True)


def ratings_on_scale(sheet: Sheet, column: str, lowest: Any, highest: Any, mapping: Mapping) -> np.ndarray:
    ratings = sheet.numbers(column)
    off_scale = (ratings < lowest) | (ratings > highest)
    if off_scale.any():
        problem = f"off the scale of {np.min(lowest):g} to {np.max(highest):g}"
        if mapping.off_scale == "stop":
            remedy = (
                "Correct it, or the scale. If it is a code, list it at the top of a mapping file, as in "
                'missing = [-99]; off_scale = "missing" there leaves out every such rating.'
            )
            sheet.refuse(column, off_scale, f"{problem}. {remedy}")
        note(f"{sheet.rows(column, off_scale)}: {problem}, so counted as missing.")
    return np.where(off_scale, np.nan, ratings)


def _note_gaps(name: str, table: pd.DataFrame) -> None:
    """Rows without a rating are often deleted, but people learn on those trials too."""
    person, people = pd.factorize(table["participant"])
    keys = np.column_stack([person, table["session"], table["trial"]])
    keys = keys[np.lexsort(keys.T[::-1])]
    steps = np.diff(keys, axis=0)
    gapped = people[np.unique(keys[1:, 0][~steps[:, :2].any(axis=1) & (steps[:, 2] > 1)])]
    advice = "Models learn only from the rows that are there, so keep a row whose rating was missed."
    if len(gapped) and table["shock"].notna().any():
        note(f"{name}: the trial numbers have gaps for participant {name_some(gapped)}. {advice}")


def _without_duplicates(sheet: Sheet, table: pd.DataFrame, mapping: Mapping) -> pd.DataFrame:
    repeated = table.loc[table.duplicated(KEY, keep=False), KEY]
    if repeated.empty:
        return table
    rows_of = repeated.groupby(KEY, sort=False).groups.items()
    listed = (
        f"participant {who}, trial {trial} (rows {name_some(rows, 4)})" for (who, _, trial), rows in rows_of
    )
    problem = f"has more than one row for {name_some(listed, 5)}."
    if mapping.duplicates == "stop":
        raise FeargenError(
            f"{sheet.name} {problem} If the numbers start again in each block or phase, put "
            'trial = ["block", "trial"] with your own names under [columns] in a mapping file. If these '
            'are two sessions, put session = "..." there. To keep one row of each, put duplicates = "first" '
            'or "last" at the top of a mapping file.'
        )
    note(f"{sheet.short_name} {problem} Kept the {mapping.duplicates} of each.")
    return table.drop_duplicates(KEY, keep=mapping.duplicates)


@dataclass(frozen=True)
class _Conversion:
    sheet: Sheet
    mapping: Mapping
    sources: dict[str, str]

    def when(self) -> pd.DataFrame:
        """Whose trial each row is, and its place in the study."""
        sheet, mapping = self.sheet, self.mapping
        people, session = sheet.participants(self.sources["participant"]), self._session()
        phase = None if mapping.phase_trials else self._phase()
        trial = trial_numbers(sheet, mapping, self.sources, [people, session], phase)
        if phase is None:
            phase = phases_by_trial(sheet.name, trial, mapping)
        columns = {"participant": people, "session": session, "trial": trial, "phase": phase}
        return pd.DataFrame(columns, index=sheet.cells.index).astype({"phase": "str"})

    def what(self) -> pd.DataFrame:
        """What was shown, answered and delivered."""
        mapping = self.mapping
        role = read_roles(self.sheet, mapping, self.sources)
        shown = role != NO_ROLE
        physical = np.full(len(role), np.nan)
        physical[shown] = self._physical(self.sheet.only(shown))
        lowest, highest = self._scale
        expectancy = self._ratings("expectancy", lowest, highest)
        perceived = self._ratings("perceived", *(mapping.perceived_scale or (-np.inf, np.inf)))
        columns = {
            "role": pd.Series(role, dtype="str").where(shown).array,
            "physical": physical * (mapping.physical_factor or 1),
            "perceived": perceived * (mapping.perceived_factor or 1),
            "expectancy": lowest + highest - expectancy if mapping.reverse else expectancy,
            "shock": self._shock(),
            "scale_min": lowest,
            "scale_max": highest,
            "span": self._span(),
            "protocol": self._protocol(),
            "simulated": self._flag("simulated"),
        }
        columns |= self._optional() | self._outcomes()
        return pd.DataFrame(columns | self._others(list(columns)), index=self.sheet.cells.index)

    def _session(self) -> np.ndarray:
        if "session" not in self.sources:
            return np.ones(len(self.sheet.cells), dtype=np.int64)
        return self.sheet.read_by(self.mapping.decimal).session_numbers(
            self.sources["session"], self.mapping.sessions
        )

    def _phase(self) -> np.ndarray:
        if self.mapping.only_phase:
            return np.full(len(self.sheet.cells), self.mapping.only_phase)
        return self.sheet.translate(
            self.sources["phase"],
            meanings(PHASES, self.mapping.phases),
            f"this is not a phase ({name_some(PHASES)}). Correct it, or list it under one of those in the "
            '[phases] of a mapping file, as in acquisition = "Learning". The column has '
            f"{name_some(self.sheet.distinct(self.sources['phase'])[1])}. Rows that are no trials go under "
            "`ignore` there.",
        )

    def _physical(self, sheet: Sheet) -> np.ndarray:
        column = self.sources["physical"]
        if self.mapping.stimuli:
            values = {label_key(label): float(value) for label, value in self.mapping.stimuli.items()}
            return sheet.translate(
                column, values, "the mapping's [stimuli] gives this no value. Add it there."
            )
        sheet.refuse(
            column,
            sheet.try_numbers(column)[1],
            "this is not a number. Correct it or, if it is a stimulus's name, give each name its value "
            "under [stimuli] in a mapping file.",
        )
        return sheet.numbers(column, required=True)

    @cached_property
    def _scale(self) -> tuple[Any, Any]:
        sheet, sources = self.sheet, self.sources
        if self.mapping.scale:
            return float(self.mapping.scale[0]), float(self.mapping.scale[1])
        rated = "expectancy" in sources and not sheet.empty(sources["expectancy"]).all()
        if not {"scale_min", "scale_max"} <= sources.keys():
            if not rated:
                return np.nan, np.nan
            raise FeargenError(
                f"Nothing says on which scale the ratings of {sheet.name} were given. "
                "Put its lowest and highest point at the top of a mapping file, as in scale = [1, 10]."
            )
        plain = sheet.read_by(self.mapping.decimal)
        lowest, highest = (plain.numbers(sources[end], required=rated) for end in ("scale_min", "scale_max"))
        sheet.refuse(sources["scale_max"], highest <= lowest, "this must be above scale_min.")
        return lowest, highest

    def _span(self) -> Any:
        if self.mapping.span or "span" not in self.sources:
            return float(self.mapping.span or np.nan)
        span = self.sheet.read_by(self.mapping.decimal).numbers(self.sources["span"])
        self.sheet.refuse(self.sources["span"], span <= 0, "the span of the stimuli must be above 0.")
        return span

    def _protocol(self) -> Any:
        path = Path(self.sheet.name)
        name = self.mapping.name or (path.stem if path.suffix else "unnamed")
        return self.sheet.text(self.sources["protocol"]).fillna(name) if "protocol" in self.sources else name

    def _ratings(self, ours: str, lowest: Any, highest: Any) -> Any:
        if ours not in self.sources:
            return np.nan
        return ratings_on_scale(self.sheet, self.sources[ours], lowest, highest, self.mapping)

    def _shock(self) -> Any:
        if "shock" not in self.sources:
            return np.nan
        column = self.sources["shock"]
        declared = {key: float(sent == "yes") for key, sent in meanings([], self.mapping.shock).items()}
        return self.sheet.translate(
            column,
            dict.fromkeys(self.sheet.missing_codes(column), np.nan) | TRUTH | declared,
            "a shock is 1, 0, or empty for unknown. Correct it, or list the label under `yes` or `no` "
            "in the [shock] of a mapping file.",
        )

    def _flag(self, ours: str) -> Any:
        if ours not in self.sources:
            return False
        truth = TRUTH | {"": float(FLAGS.get(ours, False))}
        return self.sheet.translate(self.sources[ours], truth, "this must be True or False.") == 1

    def _optional(self) -> dict[str, Any]:
        # Block 9 and arm 0 are no missing values, whatever the codes of the ratings.
        sheet = self.sheet.read_by(self.mapping.decimal)
        columns = {}
        for ours in OPTIONAL_COLUMNS:
            if ours in ("period", "dimension", "dimension_unit") and getattr(self.mapping, ours):
                columns[ours] = getattr(self.mapping, ours)
            elif ours in (*FLAGS, "learning_continues") and ours in self.sources:
                columns[ours] = self._flag(ours)
            elif ours in self.sources:
                read = {"block": sheet.numbers_or_text, "period": sheet.numbers}.get(ours, sheet.text)
                columns[ours] = read(self.sources[ours])
        return columns

    def _outcomes(self) -> dict[str, Any]:
        columns = {}
        for name, outcome in self.mapping.outcomes.items():
            columns[name] = self._ratings(name, *(outcome.scale or (-np.inf, np.inf)))
            stated = zip(companions(name), (*(outcome.scale or (None, None)), outcome.unit), strict=True)
            columns |= {column: value for column, value in stated if value is not None}
        return columns

    def _others(self, made: list[str]) -> dict[str, Any]:
        reserved = {name_key(name) for name in (*COLUMNS, *OPTIONAL_COLUMNS)}
        others = {}
        for column in self.sheet.others(self.sources.values()):
            if name_key(column) in reserved:
                others[f"original_{column}"] = self.sheet.numbers_or_text(column)
            elif column not in made:
                others[column] = self.sheet.numbers_or_text(column)
        return others
