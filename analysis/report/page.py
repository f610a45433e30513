"""A page made from a template, written into a folder with the figures and tables behind it."""

import base64
import platform
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from feargen.analysis.figures.style import save_figure
from feargen.analysis.mixture import diagnostics
from feargen.analysis.mixture.options import Progress
from feargen.analysis.report import findings, verdicts, wording
from feargen.analysis.summaries import fits, labels, predictive, quality, ratings
from feargen.files import write_table

PAGE_FILE = "report.html"

# Where templates look numbers and limits up.
_MODULES = {
    module.__name__.rpartition(".")[2]: module
    for module in (diagnostics, findings, fits, labels, predictive, quality, ratings, verdicts)
}


@dataclass(frozen=True)
class ShownTable:
    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]


class Page:
    """Figures are added first. The template then places them, and saves each table that it shows.

    Templates escape all text, so users' IDs and labels never become markup.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.figures: list[str] = []
        self._counts: Counter[tuple[str, bool]] = Counter()
        self._folds = 0
        self._texts: dict[str, list[str]] = {}
        for name in ("figures", "tables"):
            (folder / name).mkdir(exist_ok=True)

    def add_figures(self, drawings: Mapping[str, Callable[[], Figure]], progress: Progress | None) -> None:
        for done, (name, draw) in enumerate(drawings.items()):
            if progress:
                progress("Drawing the figures", done / len(drawings))
            save_figure(draw(), self.folder / "figures" / name)
            self.figures.append(name)

    def write(self, template: str, **content: Any) -> None:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("feargen.analysis.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            extensions=["jinja2.ext.do"],
        )
        templates.filters |= wording.FILTERS | {"map": _map}
        templates.tests["clear"] = verdicts.is_clear
        templates.globals |= _MODULES | content | {"page": self, "contents": []}
        templates.globals |= {"version": version, "python_version": platform.python_version()}
        html = templates.get_template(template).render()
        (self.folder / PAGE_FILE).write_text(html, encoding="utf-8")
        for name, paragraphs in self._texts.items():
            (self.folder / name).write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")

    # The rest is for the macros in templates/parts.html.

    def picture(self, name: str) -> str:
        return base64.b64encode((self.folder / "figures" / f"{name}.svg").read_bytes()).decode("ascii")

    def enter_fold(self, step: int) -> None:
        self._folds += step

    def next_number(self, kind: str) -> str:
        """Folded figures and tables count apart, as S1 and so on, so that a print skips no number."""
        folded = self._folds > 0
        self._counts[kind, folded] += 1
        return f"S{self._counts[kind, folded]}" if folded else str(self._counts[kind, folded])

    def keep_text(self, file: str, html: Markup) -> None:
        self._texts.setdefault(file, []).append(html.striptags())

    def save_table(self, name: str, table: pd.DataFrame) -> None:
        write_table(table, self.folder / "tables" / f"{name}.csv", float_format="%.6g")

    def lay_out(self, columns: Mapping[str, Iterable[Any]]) -> ShownTable:
        """Columns without any entry are left out."""
        cells = {header: [wording.cell(value) for value in values] for header, values in columns.items()}
        cells = {header: texts for header, texts in cells.items() if any(texts)}
        numeric = [all(map(_is_figure, texts)) for texts in cells.values()]
        return ShownTable(list(cells), numeric, [list(row) for row in zip(*cells.values(), strict=True)])


@jinja2.pass_context
def _map(context: jinja2.runtime.Context, values: Iterable[Any], *args: Any, **options: Any) -> list[Any]:
    """Jinja's own `map` asks whether its input is true, which a pandas column refuses to say."""
    return list(jinja2.filters.do_map(context, list(values), *args, **options))


def _is_figure(cell: str) -> bool:
    return not any(letter.isalpha() for letter in cell.replace(" to ", ""))
