"""Which tests answer each of a reader's questions, and which other tests on the page disagree with them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from feargen.analysis.gradients import TEST, GradientResults
from feargen.analysis.gradients.cells import PLUS, RETURN_OF_FEAR
from feargen.analysis.gradients.retest import CHANGE
from feargen.analysis.report.phase_findings import PhaseFindings, for_first_screen, phase_findings
from feargen.analysis.report.verdicts import (
    SIGNIFICANT,
    Test,
    Verdict,
    adjusted,
    anova_tests,
    clear_labels,
    contrast_tests,
    is_clear,
    shown_model_tests,
)
from feargen.words import listed

# Tests come from models fixed in advance, and not from the one that the data happen to favour.
STRAIGHT_LINE = 2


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
    def shifted_peak(self) -> Test | None:
        """The stimulus with the highest mean, with its `mean`, if that is clearly above the CS+."""
        means = self.means_by("stimulus")
        if means.empty or self.slope is None or self.slope["estimate"] > 0:
            return None
        peak = {"stimulus": means.idxmax(), "mean": means.max()}
        against_cs = self._contrast_for_everyone(f"{means.idxmax()} − {PLUS}")
        return against_cs | peak if against_cs and is_clear(against_cs) else None

    @property
    def lean(self) -> Test | None:
        """The linear trend across both sides of the CS+, if it is clear."""
        trend = self._contrast_for_everyone("linear trend")
        balanced = self.results.means["position"].min() == -self.results.means["position"].max()
        return trend if balanced and is_clear(trend) else None

    def means_by(self, column: str, factor: str = "", group: str = "") -> pd.Series:
        """The mean in the test for each "stimulus", or for each "level" of a factor."""
        means = self.results.means
        own = means[(means["analysis"] == TEST) & (means["factor"] == factor) & (means["group"] == group)]
        return own.groupby(column, sort=False)["mean"].mean()

    def pairs(self, aspect: str) -> list[Test]:
        """Among three or more groups, those that clearly differ in this aspect of shape."""
        pairs = self.results.group_pairs
        tests = adjusted(pairs[(pairs["table"] == "shape") & (pairs["measure"] == aspect)], "between")
        return list(filter(is_clear, tests))

    def involves_groups(self, verdict: Verdict) -> bool:
        return any(map(self._is_between, verdict.found))

    @property
    def gradient(self) -> Verdict:
        contrasts = contrast_tests(self.results, TEST, "everyone", "group")
        of_stimuli = [test for test in contrasts if not self._factors_in(test["family"])]
        elsewhere = clear_labels(of_stimuli, "the contrast {}")
        elsewhere += self._mixed_model_terms(lambda parts: parts <= {"d", "I(d^2)"})
        return Verdict([test for test in (self.slope, self.stimulus) if test], elsewhere)

    @cached_property
    def shape(self) -> Verdict:
        """Whether level, width and tilt go with the covariate."""
        results = self.results
        aspects = results.shape[results.shape["aspect"] != "any"]
        between = [test for test in self.anova if self._is_between(test) and not self._within_of(test)]
        uncorrected = aspects[(aspects["p"] < SIGNIFICANT) & (aspects["p_holm"] >= SIGNIFICANT)]
        curves = results.curve_effects.query("kind == 'difference' and (lower_95 > 0 or upper_95 < 0)")
        contrasts = contrast_tests(results, TEST, "difference")
        elsewhere = [
            *(f"{aspect} before correction" for aspect in uncorrected["aspect"]),
            *clear_labels(between, "{} in the ANOVA"),
            *self._mixed_model_terms(lambda parts: "u" in parts and not parts & set(results.within)),
            *clear_labels(adjusted(results.index_tests, "label"), "the index “{}”"),
            *(f"the curves' {label}" for label in curves["label"].unique()),
            *clear_labels([t for t in contrasts if not self._factors_in(t["family"])], "the contrast at {}"),
        ]
        return Verdict(adjusted(aspects, "aspect"), elsewhere)

    @property
    def curves_differ_in_width(self) -> bool:
        return any(label.lower().startswith("the curves' width") for label in self.shape.elsewhere)

    @property
    def overall_shape(self) -> Test | None:
        return next(
            iter(self.results.shape.query("aspect == 'any'").dropna(subset="p").to_dict("records")), None
        )

    @cached_property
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
        in_phases = (means["analysis"] != TEST) & ~means["analysis"].str.startswith(RETURN_OF_FEAR)
        return [factor for factor in means["factor"][in_phases].unique() if factor]

    @property
    def is_two_sided(self) -> bool:
        return self.results.means["position"].min() < 0 < self.results.means["position"].max()

    @cached_property
    def phases(self) -> list[PhaseFindings]:
        return phase_findings(self.results)

    @property
    def main_phases(self) -> list[PhaseFindings]:
        return for_first_screen(self.phases)

    @property
    def index_changes(self) -> pd.DataFrame:
        return self.results.contrasts[self.results.contrasts["family"] == CHANGE]

    @property
    def changes(self) -> list[Test]:
        """The tests of `index_changes`."""
        return adjusted(self.index_changes, "contrast")

    @property
    def changed(self) -> bool:
        """Whether any test finds a difference between sessions."""
        verdict = self._factor("session")
        return bool(verdict.found or verdict.elsewhere)

    @property
    def changed_by_group(self) -> bool:
        differences = [test for test in self.changes if test["kind"] == "difference"]
        return self.involves_groups(self._factor("session")) or bool(clear_labels(differences))

    def _contrast_for_everyone(self, label: str) -> Test | None:
        tests = contrast_tests(self.results, TEST, "everyone")
        return next((test for test in tests if test["label"].removeprefix("step ") == label), None)

    def _factor(self, factor: str) -> Verdict:
        contrasts = [
            test for test in contrast_tests(self.results, TEST) if factor in self._factors_in(test["family"])
        ]
        elsewhere = self._mixed_model_terms(lambda parts: factor in parts)
        elsewhere += clear_labels(contrasts, "the contrast {}")
        return Verdict([test for test in self.anova if factor in self._within_of(test)], elsewhere)

    def _mixed_model_terms(self, wanted: Callable[[set[str]], bool]) -> list[str]:
        tests = shown_model_tests(self.results).to_dict("records")
        models: dict[str, list[int]] = {}
        for test in tests:
            if is_clear(test) and wanted(set(test["term"].split(":"))):
                models.setdefault(test["label"], []).append(test["model"])
        # Model 1 gives everyone one slope, which makes it too sure, so what only it finds is named last.
        return [
            f"{label} in mixed {'Model' if len(numbers) == 1 else 'Models'} {listed(numbers)}"
            for label, numbers in sorted(models.items(), key=lambda item: item[1] == [1])
        ]

    def _within_of(self, test: Test) -> set[str]:
        return set(test["effect"].split(":")) & set(self.results.within)

    def _is_between(self, test: Test) -> bool:
        return bool(
            set(test["effect"].split(":")) - {"stimulus", "time", "presentation", *self.results.within}
        )

    def _factors_in(self, family: str) -> list[str]:
        if family == CHANGE:
            return ["session"]
        return [name for name in self.results.within if family == name or family.startswith(f"{name} ")]
