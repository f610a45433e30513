"""Which tests answer each of a reader's questions, and which other tests on the page disagree with them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from feargen.analysis.gradients import GradientResults
from feargen.analysis.gradients.between import is_number
from feargen.analysis.gradients.cells import MINUS, PLUS, TEST
from feargen.records import HABITUATION, REACQUISITION

SIGNIFICANT = 0.05
# Tests come from models fixed in advance, and not from the one that the data happen to favour.
STRAIGHT_LINE = 2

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


@dataclass(frozen=True)
class Course:
    """One CS from the start to the end of a phase. `change` tests the difference."""

    stimulus: str
    start: float
    end: float
    change: Test | None


@dataclass(frozen=True)
class PhaseFindings:
    """`cs_differences` is the CS+ minus the CS− at each time."""

    name: str
    courses: list[Course]
    cs_differences: pd.Series
    effects: Verdict

    @property
    def tells_apart(self) -> bool:
        return any(test["effect"] in ("stimulus", "stimulus:time") for test in self.effects.found)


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


def _adjusted(table: pd.DataFrame, label: str) -> list[Test]:
    rows = table.dropna(subset="p")
    return rows.assign(label=rows[label], p=rows["p_holm"], adjusted=True).to_dict("records")


def _clear_labels(tests: list[Test], wording: str = "{}") -> list[str]:
    return list(dict.fromkeys(wording.format(test["label"]) for test in tests if is_clear(test)))


@dataclass(frozen=True)
class OutcomeFindings:
    """The findings on one outcome. `suffix` sets the names of its files apart from those of the first."""

    results: GradientResults
    suffix: str

    @cached_property
    def anova(self) -> list[Test]:
        return anova_tests(self.results.anova)

    @cached_property
    def means(self) -> pd.Series:
        """Everyone's mean in the test, by steps from the CS+."""
        means = self.results.means.query(f"analysis == '{TEST}' and factor == '' and group == ''")
        return means.groupby(means["position"].abs())["mean"].mean()

    @property
    def stimulus(self) -> Test | None:
        return next((test for test in self.anova if test["effect"] == "stimulus"), None)

    @property
    def slope(self) -> Test | None:
        """The change with each step from the CS+."""
        rows = self.results.coefficients.query(
            f"default_test == True and model == {STRAIGHT_LINE} and term == 'd'"
        )
        rows = rows.assign(df=rows["satterthwaite_df"], p=rows["p_satterthwaite"]).dropna(subset="p")
        return next(iter(rows.to_dict("records")), None)

    @property
    def gradient(self) -> Verdict:
        contrasts = self._contrasts(TEST, "kind != 'difference'")
        of_stimuli = [test for test in contrasts if not self._factors_in(test["family"])]
        elsewhere = _clear_labels(of_stimuli, "the contrast {}")
        elsewhere += self._mixed_model_terms(lambda parts: parts - {"d", "d2"} == set())
        return Verdict([test for test in (self.slope, self.stimulus) if test], elsewhere)

    @cached_property
    def shape(self) -> Verdict:
        """Whether level, width and tilt go with the covariate."""
        results = self.results
        aspects = results.shape[results.shape["aspect"] != "any"]
        between = [test for test in self.anova if self._is_between(test) and not self._within_of(test)]
        uncorrected = aspects[(aspects["p"] < SIGNIFICANT) & (aspects["p_holm"] >= SIGNIFICANT)]
        curves = results.curve_effects.query("kind == 'difference' and (lower_95 > 0 or upper_95 < 0)")
        contrasts = self._contrasts(TEST, "kind == 'difference'")
        elsewhere = [
            *(["the overall test of shape"] if is_clear(self.overall_shape) and not self._any_aspect else []),
            *(f"{aspect} before correction" for aspect in uncorrected["aspect"]),
            *_clear_labels(between, "{} in the ANOVA"),
            *self._mixed_model_terms(lambda parts: "u" in parts and not parts & set(results.within)),
            *_clear_labels(_adjusted(results.index_tests, "label"), "the index “{}”"),
            *(f"the curves' {label}" for label in curves["label"].unique()),
            *_clear_labels([t for t in contrasts if not self._factors_in(t["family"])], "the contrast at {}"),
        ]
        return Verdict(_adjusted(aspects, "aspect"), elsewhere)

    @property
    def overall_shape(self) -> Test | None:
        return next(
            iter(self.results.shape.query("aspect == 'any'").dropna(subset="p").to_dict("records")), None
        )

    @property
    def factors(self) -> dict[str, Verdict]:
        return {factor: self._factor(factor) for factor in self.results.within}

    @property
    def within_effects(self) -> Verdict:
        """Of all the factors together."""
        elsewhere = [label for verdict in self.factors.values() for label in verdict.elsewhere]
        return Verdict([test for test in self.anova if self._within_of(test)], list(dict.fromkeys(elsewhere)))

    @property
    def factors_of_phases(self) -> list[str]:
        means = self.results.means
        in_phases = (means["analysis"] != TEST) & ~means["analysis"].str.startswith("return of fear")
        return [factor for factor in means["factor"][in_phases].unique() if factor]

    @property
    def is_two_sided(self) -> bool:
        return self.results.means["position"].min() < 0 < self.results.means["position"].max()

    @cached_property
    def phases(self) -> list[PhaseFindings]:
        means = self.results.means.query(f"analysis != '{TEST}' and factor == '' and group == ''")
        return [self._phase(str(name), own) for name, own in means.groupby("analysis", sort=False)]

    @property
    def main_phases(self) -> list[PhaseFindings]:
        """Those for the first screen. A return of fear says more than the phase in which it shows."""
        returns = [each.name for each in self.phases if each.name.startswith("return of fear")]
        return [
            each
            for each in self.phases
            if not each.name.startswith((HABITUATION, REACQUISITION))
            and not any(name.endswith(f" to {each.name}") for name in returns)
        ]

    @property
    def changes(self) -> list[Test]:
        """Of the indices between sessions."""
        return _adjusted(self.results.contrasts.query("family == 'change between sessions'"), "contrast")

    @property
    def _any_aspect(self) -> bool:
        return bool((self.results.shape.query("aspect != 'any'")["p_holm"] < SIGNIFICANT).any())

    def _factor(self, factor: str) -> Verdict:
        contrasts = [test for test in self._contrasts(TEST) if factor in self._factors_in(test["family"])]
        elsewhere = self._mixed_model_terms(lambda parts: factor in parts)
        elsewhere += _clear_labels(contrasts, "the contrast {}")
        return Verdict([test for test in self.anova if factor in self._within_of(test)], elsewhere)

    def _phase(self, name: str, means: pd.DataFrame) -> PhaseFindings:
        contrasts = self._contrasts(name)
        courses = []
        for stimulus in (PLUS, MINUS):
            if len(own := means[means["stimulus"] == stimulus]):
                first, last = own.iloc[0], own.iloc[-1]
                label = f"{last['time_label']} − {first['time_label']}, {stimulus}"
                change = next((t for t in contrasts if t["label"] == label and t["kind"] == "everyone"), None)
                courses.append(Course(stimulus, first["mean"], last["mean"], change))
        tests = anova_tests(self.results.phase_anova[self.results.phase_anova["analysis"] == name])
        by_cs = means.pivot_table(index="time_label", columns="stimulus", values="mean", sort=False)
        differences = by_cs.reindex(columns=[PLUS, MINUS]).diff(-1, axis=1)[PLUS].dropna()
        return PhaseFindings(
            name, courses, differences, Verdict(tests, _clear_labels(contrasts, "the contrast {}"))
        )

    def _contrasts(self, analysis: str, condition: str = "kind == kind") -> list[Test]:
        contrasts = self.results.contrasts
        return _adjusted(contrasts[contrasts["analysis"] == analysis].query(condition), "contrast")

    def _mixed_model_terms(self, wanted: Callable[[set[str]], bool]) -> list[str]:
        tests = shown_model_tests(self.results).to_dict("records")
        chosen = [test for test in tests if wanted(set(test["term"].split(":")))]
        return _clear_labels(chosen, "{} in a mixed model")

    def _within_of(self, test: Test) -> set[str]:
        return set(test["effect"].split(":")) & set(self.results.within)

    def _is_between(self, test: Test) -> bool:
        return bool(set(test["effect"].split(":")) - {"stimulus", *self.results.within})

    def _factors_in(self, family: str) -> list[str]:
        return [name for name in self.results.within if family == name or family.startswith(f"{name} ")]


def shown_model_tests(results: GradientResults) -> pd.DataFrame:
    """By REML, where both methods were fitted."""
    tests = results.model_tests
    return tests[tests["method"] == tests["method"].max()] if len(tests) else tests
