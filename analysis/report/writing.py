"""From a study's data to report.html and the files beside it."""

from pathlib import Path
from typing import Any

from feargen.analysis.mixture.sampler import Progress
from feargen.analysis.report import fit_sections, gradient_section, group_sections, methods, rating_sections
from feargen.analysis.report.analyses import StudyAnalysis, analyse_study
from feargen.analysis.report.page import PAGE_FILE, Page
from feargen.analysis.report.wording import counted, listed, model_name
from feargen.analysis.tables import Source
from feargen.errors import FeargenError, name_some
from feargen.files import check_replaceable, read_manifest, result_folder

FEW_PEOPLE = 10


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
    with result_folder(out, "report", participants=analysis.named_people) as folder:
        write_page(analysis, folder, progress)
    return analysis


def check_page_replaceable(out: str | Path, result: str) -> None:
    """Refuse before the fits what would be refused after them, and keep a demo off a study's report."""
    out = Path(out)
    if out.is_file():
        raise FeargenError(f"{out} is a file. Give a folder for the report.")
    manifest = read_manifest(out)
    others = [name for name, entry in manifest.items() if name != result and PAGE_FILE in entry["files"]]
    if others and (out / PAGE_FILE).exists():
        raise FeargenError(
            f"{out} already holds the {PAGE_FILE} of another command ({others[0]}). Nothing was overwritten. "
            "Choose another folder with --out."
        )
    check_replaceable(out, [PAGE_FILE, *manifest.get(result, {"files": {}})["files"]])


def write_page(analysis: StudyAnalysis, folder: Path, progress: Progress | None) -> None:
    """Fill a scratch folder with the report."""
    page = Page(folder, "Fear generalization report", _subtitle(analysis))
    _add_warnings(page, analysis)
    checks = fit_sections.predictive_checks(analysis)
    steps = (
        lambda: rating_sections.sample(page, analysis),
        lambda: rating_sections.ratings(page, analysis.trials),
        lambda: group_sections.allocation(page, analysis, checks),
        lambda: fit_sections.mechanisms(page, analysis),
        lambda: fit_sections.effects(page, analysis),
        lambda: fit_sections.model_fit(page, checks),
        lambda: gradient_section.gradient_models(page, analysis.gradients),
        lambda: fit_sections.convergence(page, analysis.all_fits),
        lambda: methods.methods(page, analysis),
    )
    for done, step in enumerate(steps):
        if progress:
            progress("Drawing the report", done / len(steps))
        step()
    for name, fit in analysis.all_fits.items():
        fit.write_into(folder / name)
    analysis.gradients.save(folder / "gradients")
    page.write()


def _subtitle(analysis: StudyAnalysis) -> str:
    trials, sessions = analysis.trials, analysis.sessions
    sources = [source.name for source in analysis.record.sources if source.kind == "table"]
    origin = [name_some(sources, 3)] * bool(sources) + [counted(len(sessions), "session file")] * bool(
        sessions
    )
    people = counted(trials["participant"].nunique())
    return f"{people} · from {listed(origin)}" if origin else people


def _add_warnings(page: Page, analysis: StudyAnalysis) -> None:
    simulated = analysis.trials.groupby("participant")["simulated"].any()
    if simulated.all():
        page.warn("Simulated data", "A computer made these ratings. Nothing here is a finding about people.")
    elif simulated.any():
        page.warn(
            "Simulated data",
            f"A computer made the ratings of {simulated.sum()} of these {len(simulated)} people. "
            "Every result mixes them with the real ones.",
        )
    if mock := [
        s.header.participant for s in analysis.sessions if s.mock_hardware and not s.header.simulated
    ]:
        page.warn(
            "Mock hardware", f"No shock was delivered in all or part of the session of {name_some(mock)}."
        )
    if stuck := [f"the {model_name(fit)}" for fit in analysis.all_fits.values() if not fit.converged]:
        page.warn(
            "Not converged",
            f"Sampling did not converge for {listed(stuck)}. Such a fit gives no group labels and no "
            "estimates here. Try a larger --max-sweeps.",
        )
    if len(simulated) < FEW_PEOPLE:
        page.warn(
            "Too few people",
            f"With {counted(len(simulated))}, tests are unreliable, and what a model says of the population "
            "comes largely from its priors.",
        )
