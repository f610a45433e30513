"""What happened to each CS in the phases other than the test."""

from dataclasses import dataclass

import pandas as pd

from feargen.analysis.gradients import TEST, GradientResults
from feargen.analysis.gradients.cells import MINUS, PLUS, RETURN_OF_FEAR
from feargen.analysis.report.verdicts import Test, Verdict, anova_tests, clear_labels, contrast_tests
from feargen.records import HABITUATION


@dataclass(frozen=True)
class Course:
    """One CS from the start to the end of a phase. `change` tests the difference."""

    name: str
    start: float
    end: float
    change: Test | None


@dataclass(frozen=True)
class PhaseFindings:
    """`by_group` is the CS+ in each group, and `cs_differences` the CS+ minus the CS− at each time."""

    name: str
    courses: list[Course]
    by_group: list[Course]
    cs_differences: pd.Series
    effects: Verdict

    @property
    def tells_apart(self) -> bool:
        return any(test["effect"] in ("stimulus", "stimulus:time") for test in self.effects.found)


def phase_findings(results: GradientResults) -> list[PhaseFindings]:
    means = results.means[(results.means["analysis"] != TEST) & (results.means["factor"] == "")]
    return [_of_phase(results, str(name), own) for name, own in means.groupby("analysis", sort=False)]


def for_first_screen(phases: list[PhaseFindings]) -> list[PhaseFindings]:
    """A return of fear says more than the phase in which it shows."""
    returns = [each.name for each in phases if each.name.startswith(RETURN_OF_FEAR)]
    return [
        each
        for each in phases
        if not each.name.startswith(HABITUATION)
        and not any(name.endswith(f" to {each.name}") for name in returns)
    ]


def _of_phase(results: GradientResults, name: str, means: pd.DataFrame) -> PhaseFindings:
    contrasts, everyone = contrast_tests(results, name), means[means["group"] == ""]

    def course(label: object, own: pd.DataFrame) -> Course:
        first, last = own.iloc[0], own.iloc[-1]
        wanted = (
            f"{last['time_label']} − {first['time_label']}, {first['stimulus']}",
            first["group"] or "everyone",
        )
        change = next((test for test in contrasts if (test["label"], test["between"]) == wanted), None)
        return Course(str(label), first["mean"], last["mean"], change)

    groups = means[(means["group"] != "") & (means["stimulus"] == PLUS)]
    by_cs = everyone.pivot_table(index="time_label", columns="stimulus", values="mean", sort=False)
    by_cs = by_cs.reindex(columns=[PLUS, MINUS])
    tests = anova_tests(results.phase_anova[results.phase_anova["analysis"] == name])
    return PhaseFindings(
        name,
        [course(*each) for each in everyone.groupby("stimulus", sort=False)],
        [course(*each) for each in groups.groupby("group", sort=False)],
        (by_cs[PLUS] - by_cs[MINUS]).dropna(),
        Verdict(tests, clear_labels(contrasts, "the contrast {}")),
    )
