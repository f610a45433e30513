"""A simulated study from dry run to report."""

from pathlib import Path

from feargen.analysis.mixture.options import Progress, Sampling
from feargen.analysis.report.analyses import StudyAnalysis, analyse_study
from feargen.analysis.report.writing import check_page_replaceable, write_page
from feargen.files import result_folder
from feargen.workflows.dry_run import dry_run


def demo(
    out: str | Path = "feargen-demo",
    *,
    participants: int = 40,
    seed: int = 0,
    sampling: Sampling | None = None,
    progress: Progress | None = None,
) -> StudyAnalysis:
    """Dry-run the differential protocol, analyse its session files, and write the report.

    Parameters
    ----------
    out
        Gets `report.html`, the files beside it and `sessions`. Only an earlier demo's files are replaced.
    participants, seed
        How many people to simulate, and the seed of both the simulation and the fits.
    sampling, progress
        As for `fit_mixture`.
    """
    check_page_replaceable(out, "demo")
    with result_folder(out, "demo") as folder:
        if progress:
            progress(f"Running {participants} simulated people through the experiment", 0)
        sessions = dry_run("differential", participants, folder / "sessions", seed)
        analysis = analyse_study(sessions, seed=seed, sampling=sampling, progress=progress)
        write_page(analysis, folder, progress)
    return analysis
