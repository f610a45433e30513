"""From the studies' rows to rates and averages, each with its Monte Carlo error."""

from typing import Any

import numpy as np
import pandas as pd

ALLOCATION_OUTCOMES = ("correct", "misclassified", "unknown", "not_converged")
EVERYONE = "all"
Z_95 = 1.959964
_QUANTITY = ["participants", "analysis", "kind", "quantity"]


def rate(name: str, hits: pd.Series, out_of: pd.Series | None = None) -> dict[str, float]:
    """A share over all studies and its standard error. Studies are independent, but people in one are not."""
    totals = np.ones(len(hits)) if out_of is None else out_of.to_numpy(float)
    if not totals.sum():
        return {name: np.nan, f"{name}_mc_error": np.nan}
    share, count = hits.sum() / totals.sum(), len(hits)
    misses = hits.to_numpy(float) - share * totals
    error = np.sqrt((misses**2).sum() * count / (count - 1)) / totals.sum() if count > 1 else np.nan
    return {name: share, f"{name}_mc_error": error}


def wilson_interval(share: float, count: int) -> tuple[float, float]:
    """A 95% interval that, unlike the standard error, does not vanish at a share of 0 or 1."""
    from scipy.stats import binomtest

    return binomtest(round(share * count), int(count)).proportion_ci(method="wilson")


def judged(estimates: pd.DataFrame) -> pd.DataFrame:
    """Add `covered`, and for effects `detected`: a converged interval lies wholly on the truth's side."""
    truth, null = estimates["truth"], estimates["no_effect"]
    above, below = estimates["lower_95"] > null, estimates["upper_95"] < null
    detected = estimates["converged"] & ((above & (truth >= null)) | (below & (truth <= null)))
    return estimates.assign(
        covered=truth.between(estimates["lower_95"], estimates["upper_95"]),
        detected=detected.astype("boolean").where(null.notna()),
    )


def power_table(estimates: pd.DataFrame) -> pd.DataFrame:
    def summarise(rows: pd.DataFrame) -> dict[str, Any]:
        first, power = rows.iloc[0], rate("power", rows["detected"])
        lower, upper = wilson_interval(power["power"], len(rows))
        effect = {
            "unit": first["unit"],
            "truth": first["truth"],
            "null": first["truth"] == first["no_effect"],
        }
        return effect | power | {"power_lower_95": lower, "power_upper_95": upper} | _counts(rows)

    effects = estimates[estimates["kind"] == "effect"]
    return _by(effects, ["participants", "analysis", "quantity"], summarise)


def recovery_table(estimates: pd.DataFrame) -> pd.DataFrame:
    def summarise(rows: pd.DataFrame) -> dict[str, Any]:
        error = rows["estimate"] - rows["truth"]
        rmse = np.sqrt((error**2).mean())
        return {
            "truth": rows["truth"].mean(),
            "estimate": rows["estimate"].mean(),
            "bias": error.mean(),
            "bias_mc_error": np.hypot(error.sem(), rows["truth_mc_error"].iloc[0]),
            "rmse": rmse,
            "rmse_mc_error": (error**2).sem() / (2 * rmse),
            "interval_width": (rows["upper_95"] - rows["lower_95"]).mean(),
            **rate("coverage", rows["covered"]),
            **_counts(rows),
        }

    return _by(estimates, _QUANTITY, summarise)


def allocation_table(counts: pd.DataFrame) -> pd.DataFrame:
    def summarise(rows: pd.DataFrame) -> dict[str, Any]:
        rates = [rate(name, rows[name], rows["people"]) for name in ALLOCATION_OUTCOMES]
        return {"people": rows["people"].sum()} | {
            key: value for each in rates for key, value in each.items()
        }

    everyone = counts.groupby(["participants", "study"], as_index=False).sum(numeric_only=True)
    together = pd.concat([everyone.assign(true_group=EVERYONE), counts])
    return _by(together, ["participants", "true_group"], summarise)


def person_recovery_table(people: pd.DataFrame) -> pd.DataFrame:
    def summarise(rows: pd.DataFrame) -> dict[str, Any]:
        correlation = {
            "correlation": rows["correlation"].mean(),
            "correlation_mc_error": rows["correlation"].sem(),
        }
        return (
            {"people": rows["people"].sum()} | correlation | rate("coverage", rows["covered"], rows["people"])
        )

    return _by(people, ["participants", "parameter"], summarise)


def _counts(rows: pd.DataFrame) -> dict[str, int]:
    return {"studies": len(rows), "not_converged": int((~rows["converged"]).sum())}


def _by(table: pd.DataFrame, keys: list[str], summarise: Any) -> pd.DataFrame:
    rows = [
        dict(zip(keys, key, strict=True)) | summarise(part) for key, part in table.groupby(keys, sort=False)
    ]
    return pd.DataFrame(rows).sort_values("participants", kind="stable", ignore_index=True)
