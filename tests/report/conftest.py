import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from markupsafe import Markup

import feargen
from feargen.analysis.report import StudyAnalysis, page
from feargen.analysis.tables import StudyRecord
from tests.report.looking import text_faults

HOSTILE_IDS = ["<script>alert(1)</script>", "=1+1", "../x", r"$\bad{x}$", "W" * 60, '"><img src=x>']


@dataclass(frozen=True)
class Written:
    folder: Path
    analysis: StudyAnalysis
    faults: dict[str, list[str]]

    @property
    def html(self):
        return (self.folder / "report.html").read_text(encoding="utf-8")

    @property
    def findings(self):
        pairs = re.findall(r"<dt><a href=[^>]*>(.*?)</a></dt><dd>(.*?)</dd>", self.html)
        return {topic: Markup(text).striptags() for topic, text in pairs}

    @property
    def text(self):
        return Markup(
            re.sub(r"<style>.*?</style>", "", self.html, flags=re.DOTALL).replace("<", " <")
        ).striptags()

    def table(self, name):
        return pd.read_csv(self.folder / "tables" / f"{name}.csv", dtype={"participant": str})


def write_and_inspect(folder, write):
    """Call `write(folder)`, and note the clipped or overlapping text of each figure that it saves."""
    faults, save = {}, page.save_figure

    def save_and_inspect(figure, stem):
        save(figure, stem)
        figure.set_layout_engine("none")  # Another pass could mend what the files got wrong.
        faults[stem.name] = text_faults(figure)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(page, "save_figure", save_and_inspect)
        return Written(folder, write(folder), faults)


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A report on 12 simulated people with awkward IDs, one of them a learner who is very noisy."""
    people = feargen.paper_people(12, seed=2)
    people.index = [*HOSTILE_IDS, *people.index[len(HOSTILE_IDS) :]]
    people.iloc[0] = pd.Series(["physical", 0.3, 0.05, -1, 2, 3], people.columns)
    trials = feargen.simulate_trials(feargen.load_protocol("differential"), people, seed=2)
    record = StudyRecord(trials, notes=["<b>a note</b>"])
    folder = tmp_path_factory.mktemp("hostile") / "report"
    return write_and_inspect(folder, lambda out: feargen.write_report(record, out))
