"""The layouts that are recognised without a mapping file."""

from dataclasses import replace

from feargen.analysis.tables.mapping import Mapping
from feargen.analysis.tables.schema import COLUMNS, HOLDS_NO_TRIALS
from feargen.analysis.tables.sheet import Sheet
from feargen.errors import FeargenError, name_some

_YU2023 = Mapping(
    scale=(1, 10),
    perceived_scale=(0, 200),
    span=68.62,
    columns={
        "participant": ["participant"],
        "trial": ["trials"],
        "phase": ["block number"],
        "role": ["stimulus"],
        "physical": ["Phy_size"],
        "perceived": ["Per_size"],
        "expectancy": ["US_expect"],
        "shock": ["US"],
        "block": ["block number"],
    },
    phases={"acquisition": [3], "reacquisition": [5, 8, 10], "generalization": [4, 6, 9, 11]},
    roles={"TS": [f"S{step}" for step in range(1, 11)]},
)
# The stored distances count a missed rating as 0 mm. The other columns repeat what the table already says.
_YU2023_DERIVED = (
    *("dphy", "dper", "d_phy_m", "d_phy_p", "d_per_m", "d_per_p", "trial number", "Total_trial_nr"),
    *("CStrials", "CSptrials", "CSmtrials", "USp", "USm", "CS_phy", "CS_phy_p", "CS_phy_m"),
    *("Unnamed: 0", "X"),
)
_FOR_ANY_TABLE = (
    "off_scale",
    "duplicates",
    "missing",
    "missing_in",
    "real_values",
    "meant",
    "roles_from_shocks",
)
_STATEMENTS = ("name", "scale", "perceived_scale", "span", "period", "dimension", "dimension_unit", "decimal")
GRADIENT_COLUMNS = ("participant", "d", "y")


def header_names(mapping: Mapping) -> list[str]:
    """Column names by which a header row can be told from a title."""
    return [*mapping.column_names(), *mapping.wide, *COLUMNS, *_YU2023.column_names(), *GRADIENT_COLUMNS]


def is_gradient_table(sheet: Sheet, mapping: Mapping) -> bool:
    return sheet.has(GRADIENT_COLUMNS) and not _has_trials(sheet, mapping)


def _has_trials(sheet: Sheet, mapping: Mapping) -> bool:
    return (
        bool(mapping.columns or mapping.wide) or sheet.has(["expectancy"]) or sheet.has(["role", "physical"])
    )


def recognise(sheet: Sheet, mapping: Mapping) -> tuple[Sheet, Mapping]:
    """The columns to read, and the mapping that reads them."""
    if sheet.has(set(COLUMNS) - {"session"}):
        # Our table is already in our words. Its source's mapping may be given again, and must not act twice.
        if not mapping.columns:
            return sheet, mapping.only(*_FOR_ANY_TABLE, *_STATEMENTS)
        if sheet.has(mapping.column_names()):
            return sheet, mapping.only(*_FOR_ANY_TABLE, "columns")
        return sheet, mapping.only(*_FOR_ANY_TABLE)
    if _has_trials(sheet, mapping):
        return sheet, mapping
    if sheet.has(_YU2023.column_names()):
        return _yu2023(sheet, mapping)
    if is_gradient_table(sheet, mapping):
        raise FeargenError(f"{sheet.name} {HOLDS_NO_TRIALS}")
    raise FeargenError(
        f"{sheet.name} is in no layout that feargen knows. Its columns are {name_some(sheet.cells, 20)}. "
        "Say which is which under [columns] in a mapping file, and give that with --mapping. "
        "`feargen mapping` drafts one from your files."
    )


def _yu2023(sheet: Sheet, mapping: Mapping) -> tuple[Sheet, Mapping]:
    differential = "cs-" in sheet.keys(str(sheet.find("stimulus")))
    optional = {"stimulus": "stimulus_phy", "arm": "group"}
    layout = replace(
        _YU2023,
        name=f"yu2023-{'differential' if differential else 'simple'}",
        columns=_YU2023.columns
        | {ours: [theirs] for ours, theirs in optional.items() if sheet.has([theirs])},
    )
    derived = [column for name in _YU2023_DERIVED if (column := sheet.find(name))]
    return replace(sheet, cells=sheet.cells.drop(columns=derived)), replace(mapping, name=None).over(layout)
