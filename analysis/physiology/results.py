"""A study's scores, and the files that they are saved in."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd
import tomlkit

from feargen.analysis.physiology.corrections import Correction
from feargen.analysis.physiology.methods import RESULT, SETTINGS_USED_FILE, methods_paragraph
from feargen.analysis.physiology.page import render_page
from feargen.analysis.physiology.settings import ScoringSettings
from feargen.analysis.physiology.tables import MEASURE_NAMES, ScoredSession, quality_table, score_table
from feargen.files import result_folder, write_table

SCORES_FILE, QUALITY_FILE, PAGE_FILE = "scores.csv", "quality.csv", "scores.html"
RESULT_FILES = (SCORES_FILE, QUALITY_FILE, PAGE_FILE, SETTINGS_USED_FILE)


@dataclass(frozen=True)
class Scores:
    """What `score_study` found. `refused` has a message for each recording that was not scored."""

    sessions: list[ScoredSession]
    settings: ScoringSettings
    corrections: list[Correction]
    refused: list[str]
    recordings: Path
    everyone: list[str]

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial, as in scores.csv."""
        return score_table(self.sessions, self.settings)

    @cached_property
    def quality(self) -> pd.DataFrame:
        """A row for each session, as in quality.csv."""
        return quality_table(self.sessions)

    @property
    def methods(self) -> str:
        """A paragraph for a paper."""
        return methods_paragraph(self.trials, self.settings)

    def summary(self) -> str:
        scored = sum(bool(each.measured) for each in self.sessions)
        lines = [f"Scored {scored} of {len(self.sessions)} sessions."]
        for measure, name in MEASURE_NAMES.items():
            if f"{measure}_trials" in self.quality:
                trials, responses, rejected = (
                    self.quality[f"{measure}_{count}"].sum() for count in ("trials", "responses", "rejected")
                )
                lines.append(
                    f"{name.capitalize()}: {trials} trials, {responses} responses, {rejected} rejected."
                )
        if self.corrections:
            lines.append(f"Corrections by hand: {len(self.corrections)}.")
        warnings = zip(self.sessions, self.quality["warnings"], strict=True)
        lines += [f"{each.session.header.label}: {text}." for each, text in warnings if text and each.fits]
        return "\n".join(lines)

    def save(self, out: Path | str) -> None:
        """Write scores.csv, quality.csv, scores.html and settings-used.toml."""
        # The page may be passed on, so it names files without the folders above them.
        refused = [message.replace(str(self.recordings / "_")[:-1], "", 1) for message in self.refused]
        page = render_page(
            self.sessions, self.quality, self.settings, self.corrections, refused, self.methods
        )
        settings = tomlkit.dumps(self.settings.model_dump(mode="json", exclude_none=True))
        with result_folder(out, RESULT, participants=self.everyone) as folder:
            write_table(self.trials, folder / SCORES_FILE)
            write_table(self.quality, folder / QUALITY_FILE)
            (folder / PAGE_FILE).write_text(page, encoding="utf-8")
            (folder / SETTINGS_USED_FILE).write_text(settings, encoding="utf-8")
