"""Scoring a study: every recording is read, given to its session and scored, and then corrected."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from feargen.analysis.physiology import channels
from feargen.analysis.physiology.corrections import Correction, read_corrections
from feargen.analysis.physiology.formats import READERS, SUFFIXES, read_recording
from feargen.analysis.physiology.markers import marker_sources
from feargen.analysis.physiology.measures import (
    SCR,
    STARTLE,
    mark_breaks,
    measure_skin_conductance,
    measure_startle,
    trace_times_s,
)
from feargen.analysis.physiology.methods import RESULT
from feargen.analysis.physiology.ownership import Study
from feargen.analysis.physiology.results import RESULT_FILES, Scores
from feargen.analysis.physiology.settings import SETTINGS_FILE, ScoringSettings, load_settings
from feargen.analysis.physiology.tables import ScoredSession
from feargen.analysis.tables.sessions import screened_sessions
from feargen.analysis.tables.spelling import natural_key
from feargen.errors import FeargenError, log, name_some
from feargen.files import check_replaceable
from feargen.session_file import Session, find_sessions
from feargen.study.ledger import read_ledger
from feargen.study.physiology import CORRECTIONS_FILE, files_by_person
from feargen.study.screening import try_sessions


class _NotPhysiologyError(FeargenError):
    """A file without a signal to score."""


def score_study(
    sessions: Path | str,
    recordings: Path | str,
    out: Path | str | None = None,
    *,
    settings: Path | str | None = None,
    progress: Callable[[str, float], None] = lambda stage, done: None,
) -> Scores:
    """Score startle and skin conductance for every trial of a study.

    Parameters
    ----------
    sessions
        The study's folder, or one session file in it. Its exclusions, withdrawals, ``scoring.toml`` and
        ``corrections.csv`` apply.
    recordings
        The folder of the recorder's files. Subfolders are searched too.
    out
        A folder for ``scores.csv``, ``quality.csv``, ``scores.html`` and ``settings-used.toml``.
    settings
        A file to use in place of the study's ``scoring.toml``.
    progress
        Is called with a stage and the share of it that is done.

    Returns
    -------
    Scores
        With the tables `trials` and `quality`, and `refused`, which says why a recording was not scored.

    Raises
    ------
    FeargenError
        If no recording could be scored.
    """
    sessions, recordings = Path(sessions), Path(recordings)
    if not recordings.is_dir():
        raise FeargenError(f"{recordings} is not a folder. Give the folder that holds the recorder's files.")
    folder = sessions if sessions.is_dir() else sessions.parent
    if out is not None:
        check_replaceable(out, RESULT_FILES, RESULT)
    own_files = [CORRECTIONS_FILE] if settings else [CORRECTIONS_FILE, SETTINGS_FILE]
    _check_not_misplaced(own_files, folder, [recordings, Path(out or folder)])
    settings_path = Path(settings or folder / SETTINGS_FILE)
    rules = load_settings(settings_path) if settings or settings_path.exists() else ScoringSettings()

    kept = {session.path.resolve() for session in screened_sessions([sessions]).kept}
    study = Study(try_sessions(find_sessions(folder))[0])
    scored = {each: ScoredSession(each) for each in study.sessions if each.path.resolve() in kept}
    _check_each_once(scored.values())
    withdrawn = read_ledger(folder).withdrawn.values()
    everyone = {*(session.header.participant for session in study.sessions), *withdrawn}
    corrections = read_corrections(folder / CORRECTIONS_FILE, everyone)
    files = _files(recordings, everyone, out)
    if left := [path for path, owner in files.items() if owner in withdrawn]:
        log.warning(f"Not read, because the person withdrew: {name_some(left)}. Erase it.")
    wanted = {None, *(session.header.participant for session in scored)}
    files = {path: owner for path, owner in files.items() if owner in wanted}

    refused, passed_over = [], []
    for done, (path, owner) in enumerate(files.items()):
        progress("Scoring", done / len(files))
        try:
            _score_file(path, path.relative_to(recordings).as_posix(), owner, study, scored, rules)
        except FeargenError as error:
            is_unnamed_text = owner is None and path.suffix.lower() not in READERS
            if is_unnamed_text and isinstance(error, _NotPhysiologyError):
                passed_over.append(path)
            else:
                refused.append(" ".join(str(error).split()))
    if passed_over:
        log.warning(f"Passed over, with no ID in the name and no signal to score: {name_some(passed_over)}.")
    results = sorted(scored.values(), key=lambda each: (natural_key(each.key[0]), each.key[1]))
    if not any(each.measured for each in results):
        rest = [f"{len(refused) - 5} more recordings were refused."] if len(refused) > 5 else []
        none = f"{recordings} holds nothing to score ({', '.join(SUFFIXES)}) for anyone kept in {sessions}."
        raise FeargenError("\n".join([*refused[:5], *rest]) or none)
    if absent := [each.session.header.label for each in results if not each.fits]:
        log.warning(f"No recording was scored for {name_some(absent, 40)}.")
    _correct(results, corrections, rules)
    scores = Scores(results, rules, corrections, refused, recordings, sorted(everyone - set(withdrawn)))
    if out is not None:
        scores.save(out)
    return scores


def _check_each_once(sessions: Iterable[ScoredSession]) -> None:
    paths: dict[tuple[str, int], Path] = {}
    for each in sessions:
        if (first := paths.setdefault(each.key, each.session.path)) != each.session.path:
            raise FeargenError(
                f"{first} and {each.session.path} are the same person's session. Move one away."
            )


def _check_not_misplaced(names: Iterable[str], study: Path, elsewhere: Iterable[Path]) -> None:
    """Rules or corrections that lie in the wrong folder would silently do nothing."""
    for folder in elsewhere:
        for name in names:
            if (folder / name).exists() and folder.resolve() != study.resolve():
                raise FeargenError(f"{folder / name} is not read there. Move it to {study / name}.")


def _files(recordings: Path, everyone: set[str], out: Path | str | None) -> dict[Path, str | None]:
    """Each recording with the ID in its name. A recorder's own file comes before a text export of it."""
    ours = {(Path(out) / name).resolve() for name in RESULT_FILES} if out else set()
    owners = files_by_person(recordings, everyone)
    paths = [path for path in owners if path.suffix.lower() in SUFFIXES and path.name != CORRECTIONS_FILE]
    paths.sort(key=lambda path: path.suffix.lower() not in READERS)
    return {path: owners[path] for path in paths if path.resolve() not in ours}


def _score_file(
    path: Path,
    name: str,
    owner: str | None,
    study: Study,
    scored: dict[Session, ScoredSession],
    rules: ScoringSettings,
) -> None:
    try:
        recording = read_recording(path, rate_hz=rules.recording.rate_hz)
    except FeargenError as error:
        raise _NotPhysiologyError(str(error)) from error
    present = [
        (measure, kind, section, score, channel)
        for measure, kind, section, score in (
            (STARTLE, channels.EMG, rules.startle, measure_startle),
            (SCR, channels.EDA, rules.skin_conductance, measure_skin_conductance),
        )
        if (channel := channels.find_channel(recording, kind, section))
    ]
    if not present:
        raise _NotPhysiologyError(
            f"{path} has no channel that is plainly EMG or skin conductance, only {recording.names}. Name "
            "the channels in scoring.toml, which you get with: feargen study scoring DIR"
        )
    sources = marker_sources(recording, rules.recording.markers, [channel.name for *_, channel in present])
    fits = {each: fit for each, fit in study.fits(recording, sources, owner).items() if each in scored}
    if owner is None and fits:
        person = next(iter(fits)).header.participant
        log.warning(
            f"{path} is {person}'s by its markers. For a withdrawal to find it, move it into a subfolder "
            f"called {person}."
        )
    # Nothing is kept until every measure has been scored, so that a refused file leaves no trace.
    found = []
    for measure, kind, section, score, channel in present if fits else []:
        signal = channels.signal(recording, channel, kind, section)
        for session, fit in fits.items():
            mark_breaks(signal, channel.rate_hz, fit, recording.breaks_s)
            events = study.events(session).assign(time_s=fit.times_s)
            try:
                measured = score(signal, channel.rate_hz, session, events, rules)
            except FeargenError as error:
                raise FeargenError(f'{path}, channel "{channel.name}": {error}') from error
            facts = {"channel": channel.name, "rate_hz": channel.rate_hz, **measured.facts}
            if measured.automatic:  # A session may have no probes.
                found.append((session, measure, replace(measured, facts=facts)))
        del signal
    for session, measure, measured in found:
        scored[session].fits[name] = fits[session]
        earlier = scored[session].measured.get(measure)
        scored[session].measured[measure] = earlier.completed_by(measured) if earlier else measured


def _correct(sessions: list[ScoredSession], corrections: list[Correction], rules: ScoringSettings) -> None:
    by_key = {scored.key: scored for scored in sessions}
    idle = []
    for correction in corrections:
        scored = by_key.get((correction.participant, correction.session))
        if scored is None or correction.measure not in scored.measured:
            idle.append(correction.where)
            continue
        measured = scored.measured[correction.measure]
        if correction.trial is not None and correction.trial not in measured.automatic:
            raise FeargenError(
                f"{correction.where}: trial {correction.trial} of {correction.participant} has no "
                f"{correction.measure} score. Correct the row, or delete it."
            )
        times_s = trace_times_s(correction.measure, rules)
        for trial in measured.automatic if correction.trial is None else [correction.trial]:
            measured.corrected[trial] = correction.applied(measured.automatic[trial], times_s)
    if idle:
        log.warning(f"Corrections for sessions that were not scored: {name_some(idle, 5)}.")
