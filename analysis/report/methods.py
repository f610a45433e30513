"""The methods section, from what the session files and the fits record and nothing else."""

import platform
from collections.abc import Iterable
from importlib.metadata import version

import numpy as np
import pandas as pd

from feargen.analysis.gradients import GradientResults
from feargen.analysis.mixture.priors import DEFAULT_PRIORS
from feargen.analysis.mixture.results import MixtureFit
from feargen.analysis.report.analyses import StudyAnalysis
from feargen.analysis.report.page import Page
from feargen.analysis.report.wording import counted, listed, model_name
from feargen.protocols import Protocol, describe, parse_protocol
from feargen.records import CS_MINUS
from feargen.session_file import Outcome, Session

_REFERENCES = (
    "Vanbrabant et al. (2015). A new approach for modeling generalization gradients.",
    "Yu, Tuerlinckx, Vanpaemel & Zaman (2023). doi:10.1038/s44271-023-00005-0",
)


def methods(page: Page, analysis: StudyAnalysis) -> None:
    paragraphs = methods_text(analysis)
    (page.folder / "methods.txt").write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")
    with page.section("methods", "Methods"):
        page.notice(
            "A draft for a paper, also in methods.txt. It holds only what the files record: add recruitment, "
            "consent, ethical approval and apparatus yourself."
        )
        for paragraph in paragraphs:
            page.text(paragraph)
        page.items(_REFERENCES)
        if analysis.sessions:
            table = _session_table(analysis.sessions)
            shown = table.rename(columns=lambda name: name.replace("_ma", " (mA)").replace("_", " "))
            with page.folded("Each session's arm and seed"):
                page.table("sessions", table, "The sessions in this report.", shown=shown)


def methods_text(analysis: StudyAnalysis) -> list[str]:
    """Paragraphs on the participants, each protocol, and the analyses."""
    by_protocol: dict[str, list[Session]] = {}
    for session in analysis.sessions:
        by_protocol.setdefault(session.header.protocol_fingerprint, []).append(session)
    paragraphs = [_participants(analysis), *map(_procedure, by_protocol.values())]
    if analysis.fits:
        paragraphs.append(_mixture(analysis))
    versions = [f"{name} {version(name.lower())}" for name in ("PyMC", "Numba", "ArviZ") if analysis.fits]
    versions += [f"NumPy {np.__version__}", f"Python {platform.python_version()}"]
    software = f"Analyses were run in feargen {version('feargen')}, with {listed(versions)}."
    return [*paragraphs, f"{_gradients(analysis.gradients)} {software}".strip()]


def _span(values: Iterable[float]) -> str:
    low, high = min(values := list(values)), max(values)
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"


def _participants(analysis: StudyAnalysis) -> str:
    trials = analysis.trials
    simulated = trials.groupby("participant")["simulated"].any()
    who = "simulated participant" if simulated.all() else "participant"
    text = f"The analysis includes {counted(len(simulated), who)}"
    text += f", of whom {simulated.sum()} simulated." if 0 < simulated.sum() < len(simulated) else "."
    if flow := analysis.record.flow:
        lost = [f"{step['step']}: {step['left_out']}" for step in flow if step["left_out"]]
        excluded = sum(step["left_out"] for step in flow)
        text += f" Of {flow[0]['remaining']} who took part, the analysis leaves out {excluded}"
        text += f" ({'; '.join(lost)})." if lost else "."
    counts = trials.groupby(["phase", "participant"], sort=False).size().groupby("phase", sort=False)
    text += (
        f" Each has {_span(trials.groupby('participant').size())} trials "
        f"({listed(f'{_span(own)} of {phase}' for phase, own in counts)}), with "
        f"{'a CS+ and a CS−' if (trials['role'] == CS_MINUS).any() else 'no CS−'}. Ratings were on a scale "
        f"of {trials['scale_min'].iloc[0]:g} to {trials['scale_max'].iloc[0]:g}, and the stimuli had "
        f"physical values of {_span(trials['physical'])}."
    )
    if analysis.record.edited:
        text += " A script changed or removed trials after they were read."
    if analysis.record.lost:
        text += (
            " The data came from a script's data frame, which records neither exclusions nor the procedure."
        )
    elif (from_tables := len(simulated) - len(analysis.sessions)) > 0:
        text += f" The data of {counted(from_tables)} came from a table, which does not record the procedure."
    return text


def _procedure(sessions: list[Session]) -> str:
    header = sessions[0].header
    protocol = parse_protocol(header.protocol_text, str(sessions[0].path))
    real = [s for s in sessions if not s.header.simulated and not s.mock_hardware]
    arms = pd.Series([session.header.arm for session in sessions]).value_counts()
    sentences = [
        f"{counted(len(sessions), 'session')} followed the protocol “{protocol.name}” (fingerprint "
        f"{header.protocol_fingerprint[:12]}); {sum(session.finished for session in sessions)} reached its "
        "end.",
        describe(protocol, arms.to_dict()),
        "Trial order was drawn from a seed for each session (listed in tables/sessions.csv).",
    ]
    if real:
        sentences.append(_stimulation(protocol, real))
    if len(real) < len(sessions):
        sentences.append(f"{len(sessions) - len(real)} ran on mock hardware, which delivers no shock.")
    if seeds := sorted({s.header.simulation_seed for s in sessions if s.header.simulation_seed is not None}):
        sentences.append(f"Simulated participants were drawn with seed {listed(seeds)}.")
    if resumed := sum(len(session.runs) > 1 for session in sessions):
        sentences.append(f"{counted(resumed, 'session')} had to be resumed after an interruption.")
    setups = [run.setup for session in sessions for run in session.runs]
    if speeds := sorted(
        {run.setup.speed for s in sessions if not s.header.simulated for run in s.runs} - {1}
    ):
        sentences.append(f"Some or all ran at {listed(f'{speed:g}' for speed in speeds)} times these speeds.")
    programs = {"feargen": "feargen"} | ({"psychopy-lib": "PsychoPy"} if real else {})
    used = {
        f"{name} {s.versions[key]}" for key, name in programs.items() for s in setups if key in s.versions
    }
    return " ".join(sentences + [f"Sessions were run in {listed(sorted(used))}." for _ in range(bool(used))])


def _stimulation(protocol: Protocol, sessions: list[Session]) -> str:
    shock, pain = protocol.shock, protocol.pain_scale
    text = (
        f"The protocol set a shock at {counted(shock.pulses, 'pulse')} of {shock.pulse_width_ms:g} ms, "
        f"calibrated toward a pain rating of {protocol.calibration.target_rating} on a scale of "
        f"{pain.minimum} to {pain.maximum}."
    )
    if levels := [session.level_ma for session in sessions if session.level_ma is not None]:
        text += (
            f" The currents that the operator entered were {_span(levels)} mA (mean {np.mean(levels):.1f})."
        )
    for name, column in (("shocks", "shock_outcome"), ("startle probes", "probe_outcome")):
        sent = [int((session.trials[column] == Outcome.SENT).sum()) for session in sessions]
        text += f" The trials of a session delivered {_span(sent)} {name}." * any(sent)
    return text


def _mixture(analysis: StudyAnalysis) -> str:
    first = next(iter(analysis.fits.values()))
    record, fits = first.record, analysis.all_fits.values()
    own_priors = {
        f"{name} ~ {prior}"
        for fit in fits
        for name, prior in fit.record["priors"].items()
        if prior != str(DEFAULT_PRIORS[name])
    }
    sentences = [
        f"The ratings of {counted(record['participants'], 'participant')}, from acquisition on, were fitted "
        "with the Bayesian mixture model of Yu et al. (2023), with the groups "
        f"{listed(name.replace('_', '-') for name in record['groups'])}.",
        "It was fitted as published, and in a robust form in which each person has their own response "
        "noise and "
        "ratings are rounded and censored at the ends of the scale." * ("robust" in analysis.fits),
        f"Priors were feargen's defaults, except {listed(sorted(own_priors))}."
        if own_priors
        else "Priors were feargen's defaults, which are the paper's wherever it has one.",
        f"Overgeneralizers had λ below {record['lambda_cutoff']:.3g}, and a participant was allocated to a "
        f"group with a posterior probability of at least {record['allocation_threshold']:g}.",
    ]
    for fit in list(analysis.effect_fits.values())[:1]:
        sentences.append(
            f"Separate fits of {counted(len(fit.data.participants), 'participant')} let "
            f"{str(fit.design.formula).replace('`', '')} act on {listed(fit.spec.effects_on)}."
        )
    sentences.append(
        f"Each fit kept {record['draws']:,} draws from each of {record['chains']} Markov chains (seed "
        f"{record['seed']})."
    )
    return " ".join(filter(None, [*sentences, *map(_convergence, fits)]))


def _convergence(fit: MixtureFit) -> str:
    diagnostics = fit.diagnostics
    return (
        f"The {model_name(fit)} {'converged' if fit.converged else 'had not converged'} after "
        f"{fit.draws.sweeps:,} sweeps a chain (largest R-hat {diagnostics.r_hat.max():.3f}, least bulk ESS "
        f"{diagnostics.ess_bulk.min():.0f}, largest Monte Carlo error of a group probability "
        f"{diagnostics.group_error.max():.3f})."
    )


def _gradients(results: GradientResults) -> str:
    if results.models.empty:
        return ""
    covariate = f", with {results.covariate} as the covariate" * bool(results.covariate)
    return (
        "Mean ratings of each stimulus in the test blocks, of "
        f"{counted(results.models['participants'].max())}, were fitted with mixed models "
        f"{listed(results.models['model'].unique())} of Vanbrabant et al. (2015){covariate}. Models were "
        "compared by maximum likelihood, and coefficients tested by REML with Satterthwaite's degrees of "
        "freedom."
    )


def _session_table(sessions: list[Session]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "participant": session.header.participant,
            "protocol": session.header.protocol_name,
            "arm": session.header.arm,
            "schedule_seed": str(session.header.seed),
            "ending": str(session.ending),
            "level_ma": session.level_ma,
            "feargen": session.runs[-1].setup.versions.get("feargen"),
        }
        for session in sessions
    )
