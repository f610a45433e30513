"""From a study's data to report.html and the files beside it: analyse, draw, and fill the templates."""

import re
from pathlib import Path
from typing import Any

from feargen.analysis.mixture.options import Progress
from feargen.analysis.report import findings
from feargen.analysis.report.analyses import StudyAnalysis, analyse_study
from feargen.analysis.report.drawing import report_figures
from feargen.analysis.report.page import PAGE_FILE, Page
from feargen.analysis.tables import Source
from feargen.files import check_replaceable, files_of, result_folder


def write_report(
    inputs: Source, out: str | Path, *, progress: Progress | None = None, **options: Any
) -> StudyAnalysis:
    """Analyse a study, and write `report.html` with its figures, tables and fits in the folder `out`.

    Parameters
    ----------
    inputs, progress, **options
        As for `analyse_study`.
    out
        An earlier report there is replaced, and no other file. An interrupted run changes nothing.

    Returns
    -------
    StudyAnalysis
        The tables and fits behind the page.
    """
    check_page_replaceable(out, "report")
    analysis = analyse_study(inputs, progress=progress, **options)
    with result_folder(out, "report", participants=analysis.record.participants) as folder:
        write_page(analysis, folder, progress)
    return analysis


def check_page_replaceable(out: str | Path, result: str) -> None:
    """Refuse before the fits what would be refused after them."""
    check_replaceable(out, [PAGE_FILE], result)
    check_replaceable(out, files_of(Path(out), result), result)


def write_page(analysis: StudyAnalysis, folder: Path, progress: Progress | None) -> None:
    """Fill a scratch folder with the report."""
    outcomes = [
        findings.OutcomeFindings(results, suffix)
        for results, suffix in zip(
            analysis.outcomes.values(), _suffixes(list(analysis.outcomes)), strict=True
        )
    ]
    page = Page(folder)
    page.add_figures(report_figures(analysis, outcomes), progress)
    page.write(
        "report.html",
        analysis=analysis,
        sample=analysis.sample,
        mixtures=analysis.mixtures,
        outcomes=outcomes,
    )
    for name, fit in analysis.mixtures.all_fits.items():
        fit.write_into(folder / name)
    if analysis.retest:
        analysis.retest.write_into(folder / "retest")
    for outcome in outcomes:
        outcome.results.write_into(folder / f"gradients{outcome.suffix}")


def _suffixes(outcomes: list[str]) -> list[str]:
    """The first outcome's files have plain names. The others' names must be safe, and differ."""
    suffixes = [""]
    for number, name in enumerate(outcomes[1:], start=2):
        safe = "-" + re.sub(r"[^a-z0-9_]", "", name.lower())[:30]
        suffixes.append(f"{safe}-{number}" if safe in (*suffixes, "-") else safe)
    return suffixes
