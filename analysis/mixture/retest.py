"""Retest and treatment: how people's parameters and groups differ between two occasions."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import fdtri, stdtr, stdtrit

from feargen.analysis.mixture.data import fresh_starts
from feargen.analysis.mixture.fitting import fit_record
from feargen.analysis.mixture.groups import STEEP, UNKNOWN
from feargen.analysis.mixture.options import FitOptions, Progress
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.tables import Source, StudyRecord, read_record
from feargen.errors import FeargenError, TooLittleDataError, collect_notes, note
from feargen.files import result_folder, write_table
from feargen.records import ACQUISITION

EVERYONE = "everyone"
_UNITS = {"alpha": "difference", "lambda": "ratio", "perceptual_weight": "difference"}
_FEWEST_PEOPLE, MOST_GROUPS = 3, 6
_CHANGE_COLUMNS = [
    "parameter",
    "group",
    "between_groups",
    "unit",
    "people",
    "change",
    "lower_95",
    "upper_95",
    "p",
]


@dataclass(frozen=True, repr=False)
class Retest:
    """What `fit_retest` returns. `changes` and `reliability` are empty if the fit has not converged.

    Attributes
    ----------
    changes
        For α, λ and the perceptual weight: each group's mean change from the first occasion to the second,
        and where `between_groups` is true, the difference between two groups' changes. λ changes by a ratio.
    reliability
        For each parameter, the ICC(3,1) of people's estimates, apart from their group's mean change.
    people
        One row a person: their `group`, their label on each occasion, whether they `moved` from one latent
        group to another, and the probability `p_moved` that they did.
    fit
        The fit behind these, in which each person stands twice.
    """

    changes: pd.DataFrame
    reliability: pd.DataFrame
    people: pd.DataFrame
    fit: MixtureFit
    notes: list[str]

    @property
    def labelled_twice(self) -> int:
        """How many people have a label other than unknown both times. Only they can have `moved`."""
        return int(_is_labelled(self.people).sum())

    def save(self, out: str | Path) -> None:
        """Write `retest_changes.csv`, `retest_reliability.csv` and `retest_people.csv`."""
        with result_folder(out, "retest", participants=self.people["participant"]) as folder:
            self.write_into(folder)

    def write_into(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for name in ("changes", "reliability", "people"):
            write_table(getattr(self, name), folder / f"retest_{name}.csv", float_format="%.6g")


def fit_retest(
    inputs: Source,
    *,
    group: str | None = None,
    mapping: str | Path | None = None,
    pool: bool = False,
    covariates: str | Path | pd.DataFrame | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Retest:
    """Compare the first two occasions of everyone who learned afresh in a later session.

    Parameters
    ----------
    group
        A person-level column with each person's group, such as their treatment.
    inputs, mapping, pool, covariates, progress, **options
        As for `fit_mixture`, without a `formula`.
    """
    checked = FitOptions(**options)
    if checked.formula:
        raise FeargenError("A retest takes no formula. Name the column of people's groups with `group`.")
    with collect_notes() as notes:
        record = read_record(inputs, mapping=mapping, pool=pool, covariates=covariates)
        trials, groups = _twice_tested(record, group)
        names = trials["participant"] + trials["occasion"].map({1: " (first)", 2: " (second)"})
        design = trials.assign(participant=names, group=trials["participant"].map(groups))
        design = design.groupby("participant", sort=False)[["occasion", "group"]].first()
        # Each group and occasion has a population of its own, so that shrinkage hides no change.
        formula = "occasion * group" if groups.nunique() > 1 else "occasion"
        separate = StudyRecord(trials.assign(participant=names).drop(columns="occasion"), people=design)
        fit = fit_record(separate, replace(checked, formula=formula), progress)
    changes, reliability = [], []
    for name in fit.spec.holders if fit.converged else []:
        means, variances = _estimates(fit, name, groups)
        reliability += _reliability(means, groups, name)
        if name in _UNITS:
            changes += _changes(means, variances, groups, name)
    return Retest(
        pd.DataFrame(changes, columns=_CHANGE_COLUMNS),
        pd.DataFrame(reliability, columns=["parameter", "people", "icc", "lower_95", "upper_95"]),
        _moves(fit, groups),
        fit,
        notes,
    )


def _twice_tested(record: StudyRecord, group: str | None) -> tuple[pd.DataFrame, pd.Series]:
    """The trials of both occasions, and their people's groups in the same order."""
    trials = record.trials
    trials = trials.assign(occasion=fresh_starts(trials).groupby(trials["participant"]).cumsum()).query(
        "occasion <= 2"
    )
    learned = trials[trials["phase"] == ACQUISITION].groupby("participant", sort=False)["occasion"].nunique()
    groups = pd.Series(EVERYONE, learned.index[learned == 2])
    if group is not None:
        values = record.variables.values(group).reindex(groups.index).dropna()
        groups = values.map(lambda value: f"{value:g}" if isinstance(value, float) else str(value))
    if len(groups) < _FEWEST_PEOPLE:
        raise TooLittleDataError(
            f"A retest needs at least {_FEWEST_PEOPLE} people with two sessions that each start afresh and "
            f"have acquisition trials, and there are {len(groups)}."
        )
    if groups.nunique() > MOST_GROUPS:
        raise FeargenError(
            f"Column '{group}' has {groups.nunique()} values. Give one with at most {MOST_GROUPS} groups."
        )
    if left_out := len(record.participants) - len(groups):
        note(
            f"The retest leaves out {left_out} of {len(record.participants)} people, "
            "who lack a second occasion or a group."
        )
    return trials[trials["participant"].isin(groups.index)], groups


def _estimates(fit: MixtureFit, name: str, groups: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Posterior means and variances by person and occasion, where the parameter can be measured."""
    has = np.array(fit.spec.holders[name])[fit.draws.groups]
    values = np.ma.array(fit.person_draws(name), mask=~has)
    values = np.ma.log(values) if name in ("lambda", "w1", "sigma", "carry_over") else values
    measured = (has.mean(axis=(0, 1)) > 0.5).reshape(-1, 2).all(axis=1)
    if name in ("lambda", "perceptual_weight"):
        # A gradient that is flat both times says next to nothing about either.
        steep = np.array([each.decay == STEEP for each in fit.spec.groups])[fit.draws.groups]
        measured &= (steep.mean(axis=(0, 1)) > 0.5).reshape(-1, 2).any(axis=1)
    if name == "perceptual_weight":
        measured &= fit.data.possible.reshape(len(groups), -1).all(axis=1)
    means, variances = (
        pd.DataFrame(each.filled(np.nan).reshape(-1, 2), groups.index)[measured]
        for each in (values.mean(axis=(0, 1)), values.var(axis=(0, 1)))
    )
    return means, variances


def _changes(
    means: pd.DataFrame, variances: pd.DataFrame, groups: pd.Series, name: str
) -> list[tuple[Any, ...]]:
    """Paired t intervals. Estimates are shrunk toward their group's mean, so their spread is scaled up."""
    centred = means - means.groupby(groups).transform("mean")
    unshrunk = centred * (1 + variances.mean() / centred.var())
    cells = pd.DataFrame({"change": means[1] - means[0], "spread": unshrunk[1] - unshrunk[0]}).groupby(groups)
    table = cells.agg(people=("change", "size"), change=("change", "mean"), error=("spread", "sem"))
    table = table[table["people"] >= _FEWEST_PEOPLE]
    contrasts = {label: {label: 1} for label in table.index}
    contrasts |= {
        f"{high} vs {low}": {high: 1, low: -1} for low, high in itertools.combinations(table.index, 2)
    }
    rows = []
    for label, signs in contrasts.items():
        parts = table.loc[list(signs)]
        change, squares = parts["change"] @ np.array(list(signs.values())), parts["error"] ** 2
        error = np.sqrt(squares.sum())
        freedom = squares.sum() ** 2 / (squares**2 / (parts["people"] - 1)).sum()  # Welch's
        interval = change + np.array([0, -1, 1]) * error * stdtrit(freedom, 0.975)
        interval = np.exp(interval) if _UNITS[name] == "ratio" else interval
        p = 2 * stdtr(freedom, -abs(change) / error)
        rows.append((name, label, len(signs) > 1, _UNITS[name], parts["people"].sum(), *interval, p))
    return rows


def _reliability(means: pd.DataFrame, groups: pd.Series, name: str) -> list[tuple[Any, ...]]:
    centred = means - means.groupby(groups).transform("mean")
    freedom = len(means) - groups[means.index].nunique()
    if freedom < _FEWEST_PEOPLE - 1:
        return []
    ratio = (centred[0] + centred[1]).var() / (centred[0] - centred[1]).var()
    reach = fdtri(freedom, freedom, 0.975)
    ratios = ratio * np.array([1, 1 / reach, reach])
    return [(name, len(means), *((ratios - 1) / (ratios + 1)))]


def _is_labelled(people: pd.DataFrame) -> pd.Series:
    return (people[["first_label", "second_label"]].fillna(UNKNOWN) != UNKNOWN).all(axis=1)


def _moves(fit: MixtureFit, groups: pd.Series) -> pd.DataFrame:
    labels = pd.DataFrame(
        fit.allocate().to_numpy().reshape(-1, 2), groups.index, ["first_label", "second_label"]
    )
    moved = _is_labelled(labels) & (labels["first_label"] != labels["second_label"])
    chance = (fit.draws.groups[..., ::2] != fit.draws.groups[..., 1::2]).mean(axis=(0, 1))
    return labels.assign(group=groups, moved=moved, p_moved=chance).reset_index(names="participant")
