"""The means that figures show, with their error bars, by group and by each factor."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from feargen.analysis.gradients.cells import Analysis
from feargen.analysis.gradients.moments import Array


def mean_rows(analysis: Analysis, groups: pd.Series | None) -> Iterator[dict[str, Any]]:
    """Means of people's own means, from everyone who has that cell. An empty factor or group means all."""
    for factor in ("", *analysis.factors):
        cells = analysis.cells([factor] if factor else [])
        members = {"": np.ones(len(cells.people), bool)}
        if groups is not None:
            own = groups.reindex(cells.people)
            members |= {name: (own == name).to_numpy() for name in groups.cat.categories}
        for group, chosen in members.items():
            columns = _summary(cells.y[chosen])
            for cell in map(tuple, np.argwhere(columns["participants"])):
                row = {"analysis": analysis.name, "factor": factor, "group": group}
                row["level"] = cells.levels[factor][cell[-1]] if factor else ""
                row["stimulus"] = cells.levels["stimulus"][cell[0]]
                yield row | _place(analysis, cells.levels, cell) | {k: v[cell] for k, v in columns.items()}


def _place(analysis: Analysis, levels: dict[str, list[str]], cell: tuple[int, ...]) -> dict[str, Any]:
    if analysis.positions is not None:
        return {"position": analysis.positions[cell[0]]}
    label = levels[str(analysis.time)][cell[1]]
    return {"time": cell[1] + 1, "time_label": label, "time_unit": analysis.time_unit}


def _summary(y: Array) -> dict[str, Array]:
    people = np.isfinite(y).sum(axis=0)
    df = np.where(people > 1, people - 1, np.nan)
    mean = np.nansum(y, axis=0) / np.maximum(people, 1)
    se = np.sqrt(np.nansum((y - mean) ** 2, axis=0) / df / (df + 1))
    margin = special.stdtrit(df, 0.975) * se
    return {"participants": people, "mean": mean, "se": se, "ci_low": mean - margin, "ci_high": mean + margin}
