"""Tests as the page shows them, and what several tests of one question add up to."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from feargen.analysis.gradients import GradientResults

SIGNIFICANT = 0.05

# A row of a result table, whose `label`, `p` and degrees of freedom are those that the page shows.
type Test = dict[str, Any]


@dataclass(frozen=True)
class Verdict:
    """The `tests` that answer a question, and the labels of the other tests of it that find something."""

    tests: list[Test]
    elsewhere: list[str]

    @property
    def found(self) -> list[Test]:
        return [test for test in self.tests if is_clear(test)]

    @property
    def missed(self) -> list[Test]:
        return [test for test in self.tests if not is_clear(test)]


def is_clear(test: Test | None) -> bool:
    return test is not None and bool(test["p"] < SIGNIFICANT)


def reported(anova: pd.DataFrame) -> pd.DataFrame:
    """The rows of the grouping to report. A covariate that is a number also has median splits."""
    return anova[anova["default_test"].astype(bool)].dropna(subset="F")


def anova_tests(anova: pd.DataFrame) -> list[Test]:
    """With corrected degrees of freedom beside the corrected p."""
    rows = reported(anova)
    rows = rows.assign(df1=rows["df1_corrected"], df2=rows["df2_corrected"], p=rows["p_greenhouse_geisser"])
    return rows.to_dict("records")


def adjusted(table: pd.DataFrame, label: str) -> list[Test]:
    rows = table.dropna(subset="p")
    return rows.assign(label=rows[label], p=rows["p_holm"], adjusted=True).to_dict("records")


def clear_labels(tests: list[Test], wording: str = "{}") -> list[str]:
    return list(dict.fromkeys(wording.format(test["label"]) for test in tests if is_clear(test)))


def contrast_tests(results: GradientResults, analysis: str, *kinds: str) -> list[Test]:
    """Of everyone, each group, or differences between people. By default all three."""
    rows = results.contrasts[results.contrasts["analysis"] == analysis]
    return adjusted(rows[rows["kind"].isin(kinds)] if kinds else rows, "contrast")


def shown_model_tests(results: GradientResults) -> pd.DataFrame:
    """By REML, where both methods were fitted."""
    tests = results.model_tests
    return tests[tests["method"] == tests["method"].max()] if len(tests) else tests
