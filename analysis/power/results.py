"""The tables of a power simulation, and its files."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from feargen.analysis.power import summaries
from feargen.analysis.power.plan import Plan, StudyKey
from feargen.analysis.power.study import Outcome
from feargen.errors import note
from feargen.files import result_folder, write_table

TABLES = ("power", "allocation", "recovery", "person_recovery", "studies", "estimates")
POWER_FILES = (*(f"{name}.csv" for name in TABLES), "power.json", "power.png", "power.svg")
_ESTIMATE_COLUMNS = ["participants", "study", "analysis", "kind", "quantity", "unit", "no_effect", "truth"]
_ESTIMATE_COLUMNS += ["estimate", "lower_95", "upper_95", "converged"]


@dataclass(frozen=True, repr=False)
class PowerResults:
    """What `simulate_power` returns. `participants` is the number recruited, before dropout.

    Attributes
    ----------
    power
        How often each effect was detected. Where `null` is true, that is the false-positive rate.
    allocation
        The shares of each true group's people who got the right label, a wrong one, or none.
    recovery
        Bias, error and interval coverage of the effects and the population parameters.
    person_recovery
        Correlation with the truth, and interval coverage, of people's own parameters.
    studies, estimates
        One row a study, and one for each of its estimates.
    record
        The settings, as plain data.
    """

    power: pd.DataFrame
    allocation: pd.DataFrame
    recovery: pd.DataFrame
    person_recovery: pd.DataFrame
    studies: pd.DataFrame
    estimates: pd.DataFrame
    record: dict[str, Any]
    notes: list[str]

    def __repr__(self) -> str:
        return f"<PowerResults: model {self.record['model']}, {len(self.studies)} studies>"

    def save(self, out: str | Path) -> None:
        """Write each table as CSV, the settings as `power.json`, and `power.png` and `power.svg`."""
        from feargen.analysis.figures import save_figure
        from feargen.analysis.power.figure import power_figure

        with result_folder(out, "power") as folder:
            tables = {name: getattr(self, name) for name in TABLES}
            for name, table in tables.items():
                write_table(table, folder / f"{name}.csv", float_format="%.6g")
            record = json.dumps(self.record | {"notes": self.notes}, indent=2)
            (folder / "power.json").write_text(record + "\n", encoding="utf-8")
            save_figure(power_figure(tables, self.record), folder / "power")


def summarise(plan: Plan, outcomes: Mapping[StudyKey, Outcome]) -> PowerResults:
    def table(name: str, *, reference: bool = False) -> pd.DataFrame:
        keys = sorted(key for key in outcomes if key.reference == reference)
        return pd.DataFrame(
            {"participants": key.participants, "study": key.number} | row
            for key in keys
            for row in outcomes[key][name]
        )

    studies, estimates = table("studies"), table("estimates")[_ESTIMATE_COLUMNS]
    estimates = summaries.judged(_with_gradient_truth(estimates, table("estimates", reference=True)))
    if failed := (~studies["converged"]).sum():
        note(
            f"{failed} of {len(studies)} mixture fits did not converge, and count as detecting nothing and "
            "labelling nobody. Try a larger --max-sweeps.",
        )
    if failed := (~studies["gradient_converged"]).sum():
        note(f"{failed} of {len(studies)} gradient fits failed, and count as detecting nothing.")
    extent = {
        "participants": studies["participants"].unique().tolist(),
        "studies": int(studies["study"].max()),
    }
    return PowerResults(
        summaries.power_table(estimates),
        summaries.allocation_table(table("allocation")),
        summaries.recovery_table(estimates),
        summaries.person_recovery_table(table("people")),
        studies,
        estimates,
        plan.record | extent,
        notes=[],
    )


def _with_gradient_truth(estimates: pd.DataFrame, reference: pd.DataFrame) -> pd.DataFrame:
    """The gradient model did not make the ratings, so its truth is what a very large sample gives."""
    variances = ((reference["upper_95"] - reference["lower_95"]) / (2 * summaries.Z_95)) ** 2
    batches = reference.assign(variance=variances).groupby("quantity")
    truth, error = (
        batches["estimate"].mean(),
        (batches["variance"].mean() / batches["estimate"].count()) ** 0.5,
    )
    gradient = estimates["analysis"] == "gradient"
    effects = estimates[~gradient & (estimates["kind"] == "effect")]
    if (effects["truth"] == effects["no_effect"]).all():
        truth, error = (each.where(each.index == "d", 0.0) for each in (truth, error))
    return estimates.assign(
        truth=estimates["truth"].mask(gradient, estimates["quantity"].map(truth)),
        truth_mc_error=estimates["quantity"].map(error).where(gradient, 0.0),
    )
