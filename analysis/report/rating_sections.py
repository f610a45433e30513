"""The sections on the sample and on its ratings as they were given."""

import pandas as pd

from feargen.analysis.figures import plot_acquisition, plot_gradients, plot_perception, summaries
from feargen.analysis.report.analyses import StudyAnalysis
from feargen.analysis.report.page import Page
from feargen.analysis.report.wording import counted, excludes, number, with_interval
from feargen.errors import name_some
from feargen.records import CS_MINUS, CS_PLUS, PRACTICE

MANY_MISSING, MOSTLY_ONE_RATING = 0.2, 0.9


def sample(page: Page, analysis: StudyAnalysis) -> None:
    trials = analysis.trials[analysis.trials["phase"] != PRACTICE]
    people = _quality_by_person(analysis.trials)
    flagged = people["flags"] != ""
    with page.section("sample", "Sample and data quality"):
        text = f"{counted(len(people))} gave {counted(trials['expectancy'].count(), 'expectancy rating')}"
        text += f"; {trials['expectancy'].isna().mean():.1%} were missed." if len(trials) else "."
        if flow := analysis.record.flow:
            excluded = sum(step["left_out"] for step in flow)
            text += f" Of {flow[0]['remaining']} who took part, this leaves out {excluded}."
        if flagged.any():
            text += f" Flagged for a look: participant {name_some(people['participant'][flagged], 8)}."
        page.finding("Sample", text)
        if flow:
            table = pd.DataFrame(flow)
            shown = table.set_axis(["Step", "Left out", "Remaining"], axis=1)
            page.table("exclusions", table, "How many were left out, by rule.", shown=shown)
        phases = _quality_by_phase(analysis.trials)
        page.table("phases", phases, "Trials and ratings by phase.", shown=_readable(phases))
        with page.folded(f"Data quality for each person ({flagged.sum()} flagged)"):
            page.table(
                "data-quality",
                people,
                f"Without practice. A flag means over {MANY_MISSING:.0%} of ratings missed, one rating on "
                f"over {MOSTLY_ONE_RATING:.0%} of trials, or fewer trials than most people. It excludes "
                "nobody.",
                shown=_readable(people),
                marked=flagged,
            )
        if analysis.notes:
            page.text("Notes from reading and fitting these data:")
            page.items(analysis.notes)


def _quality(trials: pd.DataFrame, by: str) -> pd.DataFrame:
    ratings = trials["expectancy"]
    at_an_end = (ratings == trials["scale_min"]) | (ratings == trials["scale_max"])
    shares = {
        "missed_expectancy": ratings.isna(),
        "at_scale_ends": at_an_end.astype(float).where(ratings.notna()),
    }
    if trials["perceived"].notna().any():
        shares["missed_size"] = trials["perceived"].isna()
    grouped = trials.groupby(by, sort=False)
    counts = pd.DataFrame(
        {"trials": grouped.size(), "shocks": grouped["shock"].sum(min_count=1).astype("Int64")}
    )
    return counts.join((100 * pd.DataFrame(shares).groupby(trials[by]).mean()).add_suffix("_percent"))


def _quality_by_phase(trials: pd.DataFrame) -> pd.DataFrame:
    people = trials.groupby("phase", sort=False)["participant"].nunique().to_frame("people")
    return people.join(_quality(trials, "phase")).reset_index()


def _quality_by_person(trials: pd.DataFrame) -> pd.DataFrame:
    everyone = pd.Index(trials["participant"].unique(), name="participant")
    trials = trials[trials["phase"] != PRACTICE]
    table = _quality(trials, "participant").reindex(everyone).fillna({"trials": 0}).astype({"trials": int})
    repeats = trials.groupby(["participant", "expectancy"]).size().groupby("participant")
    flags = pd.DataFrame(
        {
            "many missed": table.filter(like="missed").max(axis=1) > 100 * MANY_MISSING,
            "one rating": (repeats.max() / repeats.sum()).reindex(everyone) > MOSTLY_ONE_RATING,
            "fewer trials": table["trials"] < table["trials"].median(),
        }
    )
    return table.assign(flags=[", ".join(flags.columns[row]) for row in flags.to_numpy()]).reset_index()


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    percents = {name: table[name].map("{:.1f}".format, "ignore") for name in table.filter(like="_percent")}
    return table.assign(**percents).rename(
        columns=lambda name: name.replace("_percent", " (%)").replace("_", " ").capitalize()
    )


def ratings(page: Page, trials: pd.DataFrame) -> None:
    with page.section("acquisition", "Acquisition"):
        _acquisition(page, trials)
    with page.section("gradients", "Generalization gradients"):
        _gradients(page, trials)
    with page.section("perception", "Perception"):
        _perception(page, trials)


def _mean_of(by_person: pd.Series) -> pd.Series:
    return summaries.mean_intervals(by_person.to_frame()).iloc[0]


def _acquisition(page: Page, trials: pd.DataFrame) -> None:
    curves = summaries.acquisition_curves(trials)
    late = {role: each.iloc[:, each.shape[1] // 2 :].mean(axis=1) for role, each in curves.items()}
    if CS_PLUS in curves:
        against = "for the CS−" if CS_MINUS in curves else "on its first presentation"
        baseline = late[CS_MINUS] if CS_MINUS in curves else curves[CS_PLUS].iloc[:, 0]
        pairs = pd.DataFrame({"late": late[CS_PLUS], "baseline": baseline}).dropna()
        change = _mean_of(pairs["late"] - pairs["baseline"])
        learned = excludes(change) and change["mean"] > 0
        if len(pairs) and curves[CS_PLUS].shape[1] > 1:
            page.finding(
                "Learning",
                f"{'On average people learned' if learned else 'The mean ratings show no clear learning'}. "
                f"In the second half of acquisition the CS+ was rated {number(pairs['late'].mean())} on the "
                f"scale of {trials['scale_min'].iloc[0]:g} to {trials['scale_max'].iloc[0]:g}, against "
                f"{number(pairs['baseline'].mean())} {against}: a difference of {with_interval(change)}.",
            )
    page.figure(
        "acquisition",
        plot_acquisition(trials),
        "Mean expectancy during acquisition, with 95% confidence intervals across people.",
    )
    means = {role: summaries.mean_intervals(each) for role, each in curves.items()}
    page.save_table("acquisition", pd.concat(means, names=["role"]).reset_index())


def _gradients(page: Page, trials: pd.DataFrame) -> None:
    rows = summaries.generalization_rows(trials)
    by_person = summaries.by_position(rows)
    steps = by_person.columns.to_series().abs()
    if 0 in by_person and steps.max() > 0:
        farthest = by_person.loc[:, steps == steps.max()].mean(axis=1)
        pairs = pd.DataFrame({"near": by_person[0], "far": farthest}).dropna()
        drop = _mean_of(pairs["near"] - pairs["far"])
        falls = excludes(drop) and drop["mean"] > 0
        page.finding(
            "Generalization",
            f"Expectancy {'fell' if falls else 'did not clearly fall'} with distance from the CS+. In the "
            f"test blocks it was {number(pairs['near'].mean())} at the CS+ and "
            f"{number(pairs['far'].mean())} at {counted(int(steps.max()), 'step')} from it: a difference of "
            f"{with_interval(drop)}.",
        )
    page.figure(
        "gradients",
        plot_gradients(trials),
        "Expectancy in the test blocks, without reacquisition. Counterbalancing arms that are mirror "
        "images are laid over each other. A flat gradient can mean wide generalization, or that nothing "
        "was learned.",
    )
    page.save_table("gradients", summaries.mean_intervals(by_person).reset_index())


def _perception(page: Page, trials: pd.DataFrame) -> None:
    people = summaries.perception_by_person(summaries.size_ratings(trials))
    means = summaries.mean_intervals(people)
    error, drift = means.loc["mean_error"], means.loc["drift_per_100_trials"]
    text = (
        f"Size ratings were on average {number(abs(error['mean']))} "
        f"{'above' if error['mean'] > 0 else 'below'} the physical size, and a person's ratings of one "
        f"stimulus had an SD of {number(people['sd'].mean())}."
    )
    if drift["people"]:
        verdict = (
            f"drifted {'up' if drift['mean'] > 0 else 'down'}" if excludes(drift) else "had no clear drift"
        )
        text += f" They {verdict}: the change in 100 trials was {with_interval(drift)}."
    page.finding("Perception", text)
    page.figure(
        "perception",
        plot_perception(trials),
        "Left: perceived against physical size. Right: how far ratings lay from the person's own mean "
        "rating of the same stimulus, as the session went on.",
    )
    page.save_table("perception", people.reset_index())
