"""The repeated-measures ANOVAs of one data set: its complete cases, grouped in each way that applies."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.gradients.covariate import as_groups
from feargen.analysis.gradients.data import by_stimulus
from feargen.analysis.gradients.repeated_measures import median_split, repeated_measures_anova
from feargen.errors import TooLittleDataError, if_supported, name_some, note

TIE_RULES = {"median_goes_high": True, "median_goes_low": False}


def anova_rows(means: pd.DataFrame, u: pd.Series | None) -> list[dict[str, Any]]:
    everyone = by_stimulus(means)
    complete = everyone.dropna()
    if len(incomplete := everyone.index.difference(complete.index, sort=False)):
        note(
            f"The ANOVA uses the {len(complete)} of {len(everyone)} people who rated every stimulus, "
            f"so not participant {name_some(incomplete)}.",
        )
    rows: list[dict[str, Any]] = []
    if u is not None and len(complete):
        for grouping, groups in _groupings(u[complete.index]).items():
            with if_supported(f"The ANOVA by {u.name} ({grouping})"):
                if groups.nunique() < 2:
                    raise TooLittleDataError("everyone falls in one group")
                rows += _tests(complete, groups, grouping)
    if not rows:
        with if_supported("The ANOVA"):
            rows += _tests(complete, pd.Series("all", index=complete.index), "none")
    if len(complete.columns) > 2 and any(
        row["effect"] == "stimulus" and np.isnan(row["mauchly_w"]) for row in rows
    ):
        note("Mauchly's test is left out: too few people, or too little variation, for the stimuli.")
    return rows


def _groupings(u: pd.Series) -> dict[str, pd.Series]:
    if not pd.api.types.is_numeric_dtype(u) or u.nunique() <= 2:
        return {"groups": as_groups(u.sort_values())}
    ordered = u.sort_values()
    return {
        rule: pd.Series(
            np.where(median_split(ordered.to_numpy(), median_goes_high=high), "high", "low"), ordered.index
        )
        for rule, high in TIE_RULES.items()
    }


def _tests(complete: pd.DataFrame, groups: pd.Series, grouping: str) -> Iterator[dict[str, Any]]:
    codes, names = pd.factorize(groups)
    anova = repeated_measures_anova(complete.loc[groups.index].to_numpy()[None], codes[None])
    sizes = ", ".join(f"{name}: {size}" for name, size in zip(names, np.bincount(codes), strict=True))
    for name, effect in anova.effects.items():
        # Sphericity concerns only the effects within people.
        sphericity = (anova.epsilon_gg[0], anova.epsilon_hf[0], anova.mauchly_w[0], anova.mauchly_p[0])
        gg, hf, mauchly_w, mauchly_p = (np.nan,) * 4 if name == "group" else sphericity
        yield {
            "grouping": grouping,
            "effect": name,
            "participants": len(complete),
            "group_sizes": sizes,
            "F": effect.f[0],
            "df1": effect.df1,
            "df2": effect.df2,
            "p": effect.p()[0],
            "partial_eta_squared": effect.f[0] * effect.df1 / (effect.f[0] * effect.df1 + effect.df2),
            "epsilon_gg": gg,
            "p_greenhouse_geisser": effect.p(1 if name == "group" else gg)[0],
            "epsilon_hf": hf,
            "p_huynh_feldt": effect.p(1 if name == "group" else hf)[0],
            "mauchly_w": mauchly_w,
            "mauchly_p": mauchly_p,
        }
