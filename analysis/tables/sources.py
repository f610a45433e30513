"""Find the sheet's column for each of ours, and the rows that are trials."""

from dataclasses import replace

import numpy as np

from feargen.analysis.tables.mapping import REQUIRED_COLUMNS, Mapping
from feargen.analysis.tables.reshaping import from_psychopy, from_wide, is_psychopy, merged
from feargen.analysis.tables.schema import COLUMNS, DESIGN_COLUMNS, OPTIONAL_COLUMNS
from feargen.analysis.tables.sheet import Sheet
from feargen.analysis.tables.spelling import label_key
from feargen.errors import FeargenError, name_some, note
from feargen.records import PHASES, ROLES

_OR_ELSE = {
    "participant": ' If the ID is in the file\'s name, put file_name = "{participant}_*" at its top instead.',
    "phase": (
        ' If it is in the file\'s name, put file_name = "{participant}_{phase}" at its top instead.'
        ' If all rows are test trials, put only_phase = "generalization" at its top instead; '
        'if the trial numbers give the phase, put acquisition = "1-24" and so on under [phase_trials].'
    ),
    "role": " If the CS+ is the stimulus that was shocked, put roles_from_shocks = true at its top instead.",
    "trial": " If the rows are in the order of the trials, put trial = [] there.",
    "expectancy": " If another outcome was measured, remove `scale` and describe it under [outcomes.NAME].",
}


def trial_rows(sheet: Sheet, mapping: Mapping) -> tuple[Sheet, Mapping, dict[str, str]]:
    """The rows to read, the mapping with what the layout implies, and the sheet's name for each column."""
    psychopy = is_psychopy(sheet) and not sheet.has(COLUMNS)
    if psychopy:
        sheet = from_psychopy(sheet, ["expectancy", "perceived", *mapping.column_names()])
    if mapping.wide:
        sheet = from_wide(sheet, mapping)
    if (psychopy or mapping.wide) and not sheet.has(["trial"]):
        mapping = replace(mapping, columns={"trial": []} | mapping.columns)
    sheet, sources = _find(sheet, mapping)
    _check_required(sheet, mapping, sources)
    codes = {sources.get(name, name): listed for name, listed in mapping.missing_in.items()}
    sheet = _spss_codes(sheet, mapping, sources).read_by(mapping.decimal, mapping.missing, codes)
    if psychopy:
        # PsychoPy also saves a row for each page of instructions.
        filled = [~sheet.empty(sources[ours]) for ours in ("role", "physical") if ours in sources]
        if "shock" in sources:
            filled.append(np.isin(sheet.keys(sources["shock"]), ["1", "true"]))
        if not np.any(filled):
            raise FeargenError(
                f"{sheet.name} has no row with a stimulus. If that run was aborted, move it elsewhere."
            )
        sheet = sheet.only(np.any(filled, axis=0))
    for ours, labels in (("phase", mapping.phases), ("role", mapping.roles_in(None))):
        if "ignore" in labels and ours in sources:
            listed = [label_key(label) for label in labels["ignore"]]
            sheet = without(sheet, np.isin(sheet.keys(sources[ours]), listed), ours)
    return sheet, mapping, sources


def without(sheet: Sheet, ignored: np.ndarray, by: str) -> Sheet:
    if ignored.all():
        raise FeargenError(f"The mapping ignores every row of {sheet.name}. Check its `ignore` lists.")
    if ignored.any():
        note(f"{sheet.short_name}: the mapping ignores {ignored.sum()} row(s) by their {by}.")
    return sheet.only(~ignored)


def _find(sheet: Sheet, mapping: Mapping) -> tuple[Sheet, dict[str, str]]:
    """A column that the mapping does not mention has our name."""
    is_ours = sheet.has(COLUMNS)
    stated = mapping.columns | {name: outcome.column for name, outcome in mapping.outcomes.items()}
    sources: dict[str, str] = {}
    shared: dict[tuple[str, ...], str] = {}
    for ours in (*COLUMNS, *OPTIONAL_COLUMNS, *mapping.outcomes):
        names = tuple(stated.get(ours, ()))
        if ours == "trial" and names:
            sources[ours] = [merged(sheet, ours, [name])[1] for name in names][-1]
        elif names:
            if names not in shared:
                sheet, shared[names] = merged(sheet, ours, list(names))
            sources[ours] = shared[names]
        elif ours not in stated and (is_ours or ours not in DESIGN_COLUMNS) and (column := sheet.find(ours)):
            sources[ours] = column
    if "stimulus" in sources:
        if mapping.stimuli or mapping.wide:
            sources.setdefault("physical", sources["stimulus"])
        if mapping.roles:
            sources.setdefault("role", sources["stimulus"])
    if "session" in sources and "session" not in stated and not mapping.sessions:
        numbers, unreadable, _ = sheet.try_numbers(sources["session"])
        # Many programs have a `session` of their own, such as a date.
        if unreadable.any() or not ((numbers >= 1) & (numbers < 1000) & (numbers % 1 == 0)).all():
            del sources["session"]
    return sheet, sources


def _check_required(sheet: Sheet, mapping: Mapping, sources: dict[str, str]) -> None:
    needed = dict.fromkeys(REQUIRED_COLUMNS, True) | {
        "phase": not mapping.only_phase and not mapping.phase_trials,
        "role": not mapping.roles_from_shocks,
        "expectancy": bool(mapping.scale) and "expectancy" not in mapping.columns,
        "trial": "trial" not in mapping.columns,
        "arm": bool(mapping.arms()),
    }
    for ours, is_needed in needed.items():
        if is_needed and ours not in sources:
            raise FeargenError(
                f"{sheet.name} has no column '{ours}'. Its columns are {name_some(sheet.cells, 20)}. "
                f'Put {ours} = "..." under [columns] in a mapping file.{_OR_ELSE.get(ours, "")}'
            )


def _spss_codes(sheet: Sheet, mapping: Mapping, sources: dict[str, str]) -> Sheet:
    """SPSS has a code and a label for a value. Take the labels where the mapping or feargen knows them."""
    if not sheet.codes:
        return sheet
    sections = [mapping.phases, mapping.shock, *map(mapping.roles_in, [None, *mapping.arms()])]
    words = [label for section in sections for labels in section.values() for label in labels]
    words += [*PHASES, *ROLES, *mapping.stimuli, *mapping.sessions, *mapping.arms()]
    known = {label_key(word) for word in words}
    names = {sources.get(ours) for ours in ("stimulus", "stimulus_class", "pair", "block")}
    if not mapping.arms():
        names.add(sources.get("arm"))
    names -= {sources.get(ours) for ours in ("phase", "role", "physical")}
    return sheet.with_codes(c for c in set(sources.values()) - names if known.isdisjoint(sheet.keys(c)))
