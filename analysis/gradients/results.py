"""The result of the gradient analyses, and the files that hold it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from feargen.analysis.gradients.summary import summary_text
from feargen.analysis.tables import Measure
from feargen.errors import FeargenError
from feargen.files import result_folder, write_table

_ANOVA = (
    "grouping effect participants group_sizes F df1 df2 p partial_eta_squared epsilon_gg "
    "p_greenhouse_geisser epsilon_hf p_huynh_feldt mauchly_w mauchly_p df1_corrected df2_corrected "
    "eta_low_90 eta_high_90 generalized_eta_squared label default_test"
)
_ESTIMATE = "participants estimate se ci_low ci_high"
_EFFECT_SIZE = "effect_size_name effect_size effect_size_low effect_size_high"
_GROUP_TEST = f"between {_ESTIMATE} F df1 df2 p p_holm {_EFFECT_SIZE} meaning"
_INDICES = "level difference linear_deviation"
_CURVE = " ".join(
    f"{name} {name}_lower_95 {name}_upper_95" for name in ("peak", "height", "width_minus", "width_plus")
)

# Each table is a field below and a file NAME.csv. FACTORS stands for those within people.
TABLES = {
    "models": "model method minus_2_loglik aic bic parameters participants observations singular "
    "residual_var r2_marginal r2_conditional formula covariate description",
    "coefficients": "model method term estimate se t p_wald satterthwaite_df p_satterthwaite ci_low ci_high "
    "default_test label",
    "model_tests": "model method term F df1 df2 p label",
    "comparisons": "model method baseline chi_square df p",
    "random_covariances": "model method term with_term covariance",
    "variance_explained": "model method baseline term baseline_variance variance explained",
    "predictions": "model method participant FACTORS position d y predicted population",
    "anova": _ANOVA,
    "contrasts": f"analysis family contrast between kind {_ESTIMATE} t df p p_holm {_EFFECT_SIZE} weights",
    "means": "analysis factor level group stimulus position time time_label time_unit participants mean se "
    "ci_low ci_high",
    "indices": f"participant {_INDICES}",
    "reliability": "index participants r_halves reliability",
    "stimulus_means": "participant position d y u",
}
# These belong to some studies only, and get a file only if they have rows.
OPTIONAL_TABLES = {
    "phase_anova": f"analysis {_ANOVA}",
    "shape": f"aspect {_GROUP_TEST} weights",
    "index_tests": f"index label {_GROUP_TEST}",
    "group_pairs": f"table measure {_GROUP_TEST}",
    "cell_means": "participant FACTORS position d y u",
    "session_indices": f"participant session {_INDICES}",
    "retest": "index label group sessions participants r icc icc_low icc_high icc_consistency",
    "curves": f"participant group {_CURVE}",
    "curve_effects": "parameter label between kind estimate lower_95 upper_95 p_direction r_hat ess_bulk",
    "curve_lines": "group position fitted lower_95 upper_95",
}


@dataclass(frozen=True)
class GradientResults:
    """The tables of `fit_gradients`. One that the data cannot support is empty, and `notes` says why.

    Attributes
    ----------
    means
        What figures show: means with 95% intervals, by `analysis` (the phase), factor and group.
    anova, phase_anova, contrasts
        The repeated-measures ANOVAs of the test and of the other phases, and their follow-up tests.
    shape, index_tests, group_pairs
        How level, width and tilt, and the indices, differ with the covariate.
    models, coefficients, model_tests, comparisons, random_covariances, variance_explained, predictions
        The mixed models, by `model` (the paper's 1 to 7, then your formulas) and `method` ("ML", "REML").
    indices, reliability, session_indices, retest
        Each person's level, difference and linear deviation, and their split-half and retest reliability.
    curves, curve_effects, curve_lines
        Each person's peak, height and widths, those of the groups, and the fitted mean gradients.
    stimulus_means, cell_means
        Everyone's `y` by stimulus, and also by the factors. `position` is the signed step from the CS+.
    outcome
        The measure that the tables call `y`.
    covariate
        The name of the variable that the tables call `u`, or None.
    groups
        Each person's group in `means`. A numeric covariate is split at its median there.
    within
        The factors within people by which the test is split.
    sides
        Where the negative and the positive positions lie, in words.
    participants
        Everyone whom the tables or notes can name.
    simulated
        Whether any of the ratings were simulated.
    notes
        What was left out and why, and which fits are singular.
    """

    means: pd.DataFrame
    anova: pd.DataFrame
    phase_anova: pd.DataFrame
    contrasts: pd.DataFrame
    shape: pd.DataFrame
    index_tests: pd.DataFrame
    group_pairs: pd.DataFrame
    models: pd.DataFrame
    coefficients: pd.DataFrame
    model_tests: pd.DataFrame
    comparisons: pd.DataFrame
    random_covariances: pd.DataFrame
    variance_explained: pd.DataFrame
    predictions: pd.DataFrame
    indices: pd.DataFrame
    reliability: pd.DataFrame
    session_indices: pd.DataFrame
    retest: pd.DataFrame
    curves: pd.DataFrame
    curve_effects: pd.DataFrame
    curve_lines: pd.DataFrame
    stimulus_means: pd.DataFrame
    cell_means: pd.DataFrame
    outcome: Measure
    covariate: str | None
    groups: pd.Series
    within: tuple[str, ...]
    sides: tuple[str, str]
    participants: list[str]
    simulated: bool
    notes: list[str]

    @property
    def outcome_label(self) -> str:
        """The outcome as an axis would name it."""
        name = "response" if self.outcome.name == "y" else self.outcome.name
        name = re.sub("_after$", " after each phase", name).replace("_", " ")
        name = re.sub(r"^(scr\b|.)", lambda start: start[0].upper(), name)
        if not (unit := self.outcome.unit):
            return name
        return f"{name}, {unit}" if "(" in unit else f"{name} ({unit})"

    def save(self, out: str | Path) -> None:
        """Write each table as NAME.csv, and the notes as gradient_notes.txt, in the folder `out`."""
        save_outcomes([self], out)

    def write_into(self, folder: Path) -> None:
        """`save` without its care for what is in the folder, for use inside another result."""
        folder.mkdir(parents=True, exist_ok=True)
        for name in [*TABLES, *(name for name in OPTIONAL_TABLES if len(getattr(self, name)))]:
            write_table(getattr(self, name), folder / f"{name}.csv")
        notes = "".join(f"{text}\n" for text in self.notes)
        (folder / "gradient_notes.txt").write_text(notes, encoding="utf-8")

    def summary(self) -> str:
        """The main tests as plain text."""
        return summary_text(self)


def save_outcomes(results: Sequence[GradientResults], out: str | Path) -> None:
    """Save the results of one study. With several outcomes, each gets a folder of its own in `out`."""
    folders = [re.sub(r"\W", "_", each.outcome.name) for each in results]
    if len({folder.casefold() for folder in folders}) < len(folders):
        raise FeargenError("Two outcomes would share a folder name. Give each its own run and --out.")
    with result_folder(out, "gradients", participants=results[0].participants) as scratch:
        for each, folder in zip(results, folders, strict=True):
            each.write_into(scratch / folder if len(results) > 1 else scratch)


def as_frames(tables: Mapping[str, Any], factors: Sequence[str]) -> dict[str, pd.DataFrame]:
    """Every table with its own columns, even when it has no rows."""
    has_covariate = "u" in tables["stimulus_means"]
    frames = {}
    for name, layout in (TABLES | OPTIONAL_TABLES).items():
        columns = [
            each for column in layout.split() for each in (factors if column == "FACTORS" else [column])
        ]
        columns = [column for column in columns if column != "u" or has_covariate]
        rows = tables.get(name, ())
        # pandas would make an empty table column by column, which is slow.
        frames[name] = pd.DataFrame(
            rows if len(rows) else np.empty((0, len(columns)), object), columns=columns
        )
    return frames
