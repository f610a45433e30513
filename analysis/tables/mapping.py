"""A mapping: how the columns and labels of some table become those of the trial table."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar, Literal

from feargen.analysis.tables.schema import COLUMNS, OPTIONAL_COLUMNS
from feargen.analysis.tables.spelling import label_key, name_key
from feargen.errors import FeargenError, name_some
from feargen.records import PHASES, ROLES
from feargen.text_files import known_keys, read_toml

type Labels = list[str | float]

REQUIRED_COLUMNS = ("participant", "phase", "role", "physical")
MAPPED_COLUMNS = (
    *("participant", "session", "trial", "phase", "role", "physical", "perceived", "expectancy", "shock"),
    *("block", "stimulus", "stimulus_class", "pair", "arm"),
)
# What `meant` can list, and how results then word it. Each turns off one check on the meaning of the data.
ODDITIES = {
    "several_cs_plus": "some people have more than one CS+",
    "other_stimuli_shocked": "stimuli other than the CS+ were shocked",
    "no_shocks": "some or all people had no shock in acquisition",
    "reversed": "ratings are lowest at the CS+",
    "narrow_ratings": "the ratings use a small part of their scale",
    "units": "stimuli or their estimates differ greatly in size",
    "split_phases": "some people have only acquisition and others only what follows it",
}
_LABEL_SECTIONS = {
    "columns": MAPPED_COLUMNS,
    "phases": (*PHASES, "ignore"),
    "phase_trials": (*PHASES, "ignore"),
    "roles": (*ROLES, "none", "ignore"),
    "shock": ("yes", "no"),
}
_LISTS = ("missing", "real_values", "meant", "wide", "phase_order")
_RANGE = re.compile(r"(\d+)(?:-(\d+))?")
_FINITE = {"allow_inf_nan": False}


@dataclass(frozen=True)
class Outcome:
    __pydantic_config__: ClassVar[Any] = _FINITE

    column: list[str] = field(default_factory=list)
    scale: tuple[float, float] | None = None
    unit: str | None = None


@dataclass(frozen=True)
class CovariatesFile:
    sheet: str | None = None
    participant: str | None = None
    missing: Labels = field(default_factory=list)


@dataclass(frozen=True)
class Mapping:
    """The keys of a mapping file, which docs/mapping.md describes. The defaults read our own table."""

    __pydantic_config__: ClassVar[Any] = _FINITE

    name: str | None = None
    scale: tuple[float, float] | None = None
    reverse: bool = False
    perceived_scale: tuple[float, float] | None = None
    physical_factor: float | None = None
    perceived_factor: float | None = None
    span: float | None = None
    period: float | None = None
    dimension: str | None = None
    dimension_unit: str | None = None
    only_phase: str | None = None
    phase_order: list[str] = field(default_factory=list)
    learning_continues: bool | None = None
    roles_from_shocks: bool = False
    off_scale: Literal["stop", "missing"] = "stop"
    duplicates: Literal["stop", "first", "last"] = "stop"
    missing: Labels = field(default_factory=list)
    real_values: list[str] = field(default_factory=list)
    meant: list[str] = field(default_factory=list)
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    file_name: str | None = None
    wide: list[str] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)
    phases: dict[str, Labels] = field(default_factory=dict)
    phase_trials: dict[str, Labels] = field(default_factory=dict)
    roles: dict[str, Labels | dict[str, Labels]] = field(default_factory=dict)
    shock: dict[str, Labels] = field(default_factory=dict)
    stimuli: dict[str, float] = field(default_factory=dict)
    sessions: dict[str, int] = field(default_factory=dict)
    missing_in: dict[str, Labels] = field(default_factory=dict)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    covariates: CovariatesFile = CovariatesFile()

    def column_names(self) -> list[str]:
        listed = [*self.columns.values(), *(outcome.column for outcome in self.outcomes.values())]
        return [name for names in listed for name in names]

    def over(self, base: "Mapping") -> "Mapping":
        """These choices, and those of `base` where there are none."""
        unset = vars(Mapping())
        return replace(base, **{key: value for key, value in vars(self).items() if value != unset[key]})

    def only(self, *keys: str) -> "Mapping":
        return Mapping(**{key: getattr(self, key) for key in keys})

    def arms(self) -> list[str]:
        """The arms that have roles of their own."""
        by_arm = [labels for labels in self.roles.values() if isinstance(labels, dict)]
        return list(dict.fromkeys(arm for labels in by_arm for arm in labels))

    def roles_in(self, arm: str | None) -> dict[str, Labels]:
        return {
            role: labels.get(str(arm), []) if isinstance(labels, dict) else labels
            for role, labels in self.roles.items()
        }


def trial_range(text: object) -> tuple[int, int] | None:
    """The first and last trial of "1-24", or of "25"."""
    found = _RANGE.fullmatch(label_key(text))
    return (int(found[1]), int(found[2] or found[1])) if found else None


def load_mapping(path: Path | str | None) -> Mapping:
    if path is None:
        return Mapping()
    from feargen.settings import validate  # pydantic is slow to import, and most inputs need no mapping.

    path = Path(path)
    entries = known_keys(path, read_toml(path), vars(Mapping()))
    sections = {key: value for key, value in entries.items() if isinstance(value, dict)}
    for name, keys in _LABEL_SECTIONS.items():
        if name in sections:
            entries[name] = _listed(known_keys(path, sections[name], keys, name))
    if "missing_in" in sections:
        entries["missing_in"] = _listed(sections["missing_in"])
    if "covariates" in sections:
        section = known_keys(path, sections["covariates"], vars(CovariatesFile()), "covariates")
        entries["covariates"] = section | {"missing": _listed(section.get("missing", []))}
    for name, outcome in sections.get("outcomes", {}).items():
        stated = outcome if isinstance(outcome, dict) else {"column": outcome}
        section = known_keys(path, stated, vars(Outcome()), f"outcomes.{name}")
        entries["outcomes"][name] = section | {"column": _listed(section.get("column", name))}
    for key in entries.keys() & _LISTS:
        entries[key] = _listed(entries[key])
    for key in entries.keys() & {"off_scale", "duplicates", "only_phase"}:
        entries[key] = label_key(str(entries[key]))
    mapping = validate(Mapping, entries, str(path))
    for problem, found in (_number_problems(mapping) | _word_problems(mapping)).items():
        if found:
            raise FeargenError(f"{path}, key {problem}.")
    return replace(mapping, name=mapping.name or path.stem)


def _listed(value: Any) -> Any:
    """One label may stand for a list of one."""
    if isinstance(value, dict):
        return {key: _listed(inner) for key, inner in value.items()}
    items = value if isinstance(value, list) else [value]
    return [str(item) if isinstance(item, bool) else item for item in items]


def _number_problems(mapping: Mapping) -> dict[str, bool]:
    scales = {"scale": mapping.scale, "perceived_scale": mapping.perceived_scale}
    scales |= {f"outcomes.{name}.scale": outcome.scale for name, outcome in mapping.outcomes.items()}
    problems = {
        f"{key}: give the lowest rating first, as in [1, 10]": ends[0] >= ends[1]
        for key, ends in scales.items()
        if ends
    }
    for key in ("span", "period", "physical_factor", "perceived_factor"):
        problems[f"{key}: give a number above 0"] = (
            getattr(mapping, key) is not None and getattr(mapping, key) <= 0
        )
    problems["sessions: number them from 1"] = any(number < 1 for number in mapping.sessions.values())
    problems["reverse: it needs the `scale` too"] = mapping.reverse and not mapping.scale
    ranges = [trial_range(text) for texts in mapping.phase_trials.values() for text in texts]
    problems['phase_trials: write each range like "1-24"'] = any(not r or r[0] > r[1] for r in ranges)
    ordered = sorted(filter(None, ranges))
    for (_, last), (first, _) in pairwise(ordered):
        problems[f"phase_trials: trial {first} is in two ranges. Keep one"] = first <= last
    return problems


def _word_problems(mapping: Mapping) -> dict[str, bool]:
    phases = name_some(PHASES)
    problems = {
        f"only_phase: choose from {phases}": mapping.only_phase not in (None, *PHASES),
        f"phase_order: choose from {phases}": not set(mapping.phase_order) <= set(PHASES),
        f"meant: choose from {name_some(ODDITIES)}": not set(mapping.meant) <= set(ODDITIES),
        "phase_trials: remove it, or remove only_phase": bool(mapping.phase_trials and mapping.only_phase),
    }
    for key, names in mapping.columns.items():
        problems[f"columns.{key}: name one column"] = key in REQUIRED_COLUMNS and not names
    problems["roles.ignore: it holds for every arm. Give a list"] = isinstance(
        mapping.roles.get("ignore"), dict
    )
    ours = {name_key(column) for column in (*COLUMNS, *OPTIONAL_COLUMNS)}
    for name, outcome in mapping.outcomes.items():
        problems[f"outcomes.{name}: name its column"] = not outcome.column
        problems[f"outcomes.{name}: the trial table has this column. Choose another name"] = (
            name_key(name) in ours
        )
    roles = [("roles", mapping.roles_in(arm)) for arm in mapping.arms() or [""]]
    for section, listed in [("phases", mapping.phases), ("shock", mapping.shock), *roles]:
        meanings: dict[str, str] = {}
        for meaning, labels in listed.items():
            for label in labels:
                if (earlier := meanings.setdefault(label_key(label), meaning)) != meaning:
                    problems[f"{section}: {label} is under {earlier} and {meaning}. Keep one"] = True
    return problems
