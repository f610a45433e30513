"""Which stimulus is whose CS+: by its label, by the person's arm, or from the shocks."""

import numpy as np
import pandas as pd

from feargen.analysis.tables.mapping import Labels, Mapping
from feargen.analysis.tables.schema import FILE, learning_units
from feargen.analysis.tables.sheet import Sheet
from feargen.analysis.tables.spelling import cell_text, label_key, meanings
from feargen.errors import FeargenError, name_some
from feargen.records import ACQUISITION, CS_MINUS, CS_PLUS, ROLES, TEST_STIMULUS

NO_ROLE = "none"
_REMEDY = f"({name_some(ROLES)}). Correct it, or list it under one of those in the [roles] of a mapping file."


def read_roles(sheet: Sheet, mapping: Mapping, sources: dict[str, str]) -> np.ndarray:
    """Each row's role, or `NO_ROLE`."""
    no_value = sheet.empty(sources["physical"])
    if mapping.roles_from_shocks:
        blank = [label_key(label) for label in mapping.roles_in(None).get(NO_ROLE, [])]
        no_value |= np.isin(sheet.keys(sources.get("role", sources["physical"])), blank)
        return np.where(no_value, NO_ROLE, TEST_STIMULUS)
    roles = np.full(len(sheet.cells), NO_ROLE, dtype=object)
    shown = ~(no_value & sheet.empty(sources["role"]))
    arms = np.full(len(roles), "")
    if mapping.arms():
        remedy = f"the mapping's [roles] know only the arms {name_some(mapping.arms())}. Add this one there."
        arms = sheet.translate(sources["arm"], {label_key(arm): arm for arm in mapping.arms()}, remedy)
    for arm in mapping.arms() or [""]:
        if (rows := shown & (arms == arm)).any():
            roles[rows] = _by_label(sheet.only(rows), sources, mapping.roles_in(arm))
    return roles


def _by_label(sheet: Sheet, sources: dict[str, str], listed: dict[str, Labels]) -> np.ndarray:
    column, known = sources["role"], meanings(ROLES, listed)
    unlisted = set()
    if CS_PLUS in listed and TEST_STIMULUS not in listed:
        unlisted = set(sheet.keys(column)[~sheet.empty(column)]) - known.keys()
    known |= dict.fromkeys(unlisted, TEST_STIMULUS)
    roles = sheet.translate(column, known, f"this is not a role {_REMEDY}")
    if unlisted:
        parts = [ours for ours in ("participant", "session", "pair", "physical") if ours in sources]
        stimulus = pd.MultiIndex.from_arrays([sheet.keys(sources[ours]) for ours in parts])
        mistyped = (roles == TEST_STIMULUS) & stimulus.isin(stimulus[np.isin(roles, [CS_PLUS, CS_MINUS])])
        sheet.refuse(column, mistyped, f"this has the value of a CS, but no role {_REMEDY}")
    return roles


def check_labels_found(trials: pd.DataFrame, mapping: Mapping) -> None:
    """A label that the mapping misspells would make test stimuli of a CS."""
    for arm in mapping.arms() or [""]:
        roles = trials["role"][trials["arm"].map(label_key) == label_key(arm)] if arm else trials["role"]
        for role in (CS_PLUS, CS_MINUS):
            labels = mapping.roles_in(arm).get(role)
            if labels and (roles == TEST_STIMULUS).any() and not (roles == role).any():
                raise FeargenError(
                    f"{trials[FILE].dropna().iloc[0]} has no {name_some(map(cell_text, labels))}, which the "
                    f"mapping gives for the {role}{f' of arm {arm}' if arm else ''}. Correct it under "
                    "[roles]; `feargen mapping` lists the labels."
                )
    if CS_MINUS in mapping.roles and TEST_STIMULUS not in mapping.roles:
        learning = trials[trials["phase"] == ACQUISITION]
        minus, test = (
            set(learning["participant"][learning["role"] == role]) for role in (CS_MINUS, TEST_STIMULUS)
        )
        if minus and test and minus.isdisjoint(test):
            raise FeargenError(
                f"Participant {name_some(sorted(test), 40)} has no CS- in acquisition, unlike the others, "
                'but a stimulus with another label. Correct it, or list it under "CS-" or TS in the '
                "mapping's [roles]."
            )


def roles_from_shocks(trials: pd.DataFrame) -> pd.Series:
    """The CS+ is what was shocked in acquisition, and the CS- whatever else was shown there."""
    unit = learning_units(trials)
    stimulus = trials["physical"].where(trials["phase"] == ACQUISITION)
    shocked = stimulus.where(trials["shock"] == 1).groupby([trials[c] for c in unit], dropna=False)
    # A session without acquisition has the CS+ of the session before.
    person = [trials[column] for column in unit if column != "session"]
    lowest, highest = (shocked.transform(end).groupby(person, dropna=False).ffill() for end in ("min", "max"))
    shown = trials["physical"].notna()
    for unclear, why in ((lowest.isna(), "no stimulus"), (lowest < highest, "more than one stimulus")):
        if len(people := trials["participant"][unclear & shown].unique()):
            raise FeargenError(
                f"The shocks do not give the CS+ of participant {name_some(people, 40)}: {why} was shocked "
                "in acquisition. Check the shock column, or replace roles_from_shocks by [roles]."
            )
    seen = pd.MultiIndex.from_arrays([*person, lowest, trials["physical"]])
    roles = np.select(
        [trials["physical"] == lowest, seen.isin(seen[stimulus.notna()])], [CS_PLUS, CS_MINUS], TEST_STIMULUS
    )
    return pd.Series(roles, index=trials.index, dtype="str").where(shown)
