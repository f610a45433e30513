"""scores.html: each person's quality and every trial's trace. page.js draws the traces."""

import base64
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from feargen.analysis.physiology.corrections import COLUMNS, Correction
from feargen.analysis.physiology.events import shown_trials
from feargen.analysis.physiology.measures import SCR, STARTLE, trace_times_s
from feargen.analysis.physiology.responses import Response
from feargen.analysis.physiology.settings import ScoringSettings
from feargen.analysis.physiology.tables import ScoredSession

_HEADINGS = {
    "Alignment": {
        "markers_matched": "Markers",
        "drift_ppm": "Drift (ppm)",
        "alignment_error_ms": "Error (ms)",
    },
    "Startle": {
        "startle_responses": "Blinks",
        "startle_rejected": "Rejected",
        "startle_clipped": "Clipped",
        "startle_noise_uv": "Noise (µV)",
        "startle_hum_uv": "Hum (µV)",
    },
    "Skin conductance": {
        "scr_responses": "Responses",
        "scr_rejected": "Rejected",
        "scr_clipped": "Clipped",
        "scr_level_us": "Level (µS)",
    },
}


def render_page(
    sessions: Sequence[ScoredSession],
    quality: pd.DataFrame,
    settings: ScoringSettings,
    corrections: Sequence[Correction],
    refused: Sequence[str],
    methods: str,
) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    windows_s = {STARTLE: np.divide(settings.startle.onset_ms, 1000), SCR: settings.skin_conductance.onset_s}
    measures = {
        measure: {"span": trace_times_s(measure, settings)[[0, -1]].tolist(), "window": list(window_s)}
        for measure, window_s in windows_s.items()
    }
    decided = [[asdict(correction)[name] for name in COLUMNS] for correction in corrections]
    return pages.get_template("page.html").render(
        headings={group: names for group, names in _HEADINGS.items() if next(iter(names)) in quality},
        rows=quality.astype(object).where(quality.notna(), "").to_dict("records"),
        several_sessions=quality["session"].max() > 1,
        traces=[_session(scored) for scored in sessions],
        study={"measures": measures, "columns": COLUMNS, "corrections": decided},
        simulated=any(scored.session.header.simulated for scored in sessions),
        refused=refused,
        methods=methods,
        version=version("feargen"),
    )


def _session(scored: ScoredSession) -> dict[str, Any]:
    trials = shown_trials(scored.session).set_index("trial").to_dict("index")
    measures = {
        measure: {
            "source": f"{measured.facts['channel']} of {', '.join(scored.fits)}",
            "trials": [
                _trial(number, trials[number], measure, response)
                for number, response in sorted(measured.automatic.items())
            ],
        }
        for measure, measured in scored.measured.items()
    }
    return {"participant": scored.key[0], "session": scored.key[1], "measures": measures}


def _trial(number: int, trial: dict[str, Any], measure: str, response: Response) -> dict[str, Any]:
    is_between = measure == STARTLE and trial["probe"] == "interval"
    shown = {
        "trial": number,
        "label": "interval" if is_between else f"{trial['stimulus']} {trial['role']}",
        "phase": trial["phase"],
        "rejected": response.rejected,
    }
    values = {"amplitude": response.amplitude, "onset": response.onset_s, "peak": response.peak_s}
    if len(response.trace):
        # Two bytes a point keep the page small.
        low, high = float(response.trace.min()), float(response.trace.max())
        levels = np.rint((response.trace - low) / ((high - low) or 1) * 65535).astype("<u2")
        shown["trace"] = base64.b64encode(levels.tobytes()).decode()
        values |= {"low": low, "high": high}
    return shown | {name: round(float(value), 4) for name, value in values.items() if np.isfinite(value)}
