"""A page of sections, figures and tables, written into a folder with the files behind it."""

import base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from feargen.analysis.figures.style import save_figure
from feargen.analysis.report.wording import number
from feargen.errors import TooLittleDataError
from feargen.files import write_table

PAGE_FILE = "report.html"
PEOPLE_PER_FIGURE = 48

type Block = dict[str, Any]


@dataclass
class Section:
    anchor: str
    title: str
    blocks: list[Block] = field(default_factory=list)


class Page:
    """Collects plain text, never markup: the template escapes all of it."""

    def __init__(self, folder: Path, title: str, subtitle: str) -> None:
        self.folder, self.title, self.subtitle = folder, title, subtitle
        self.warnings: list[tuple[str, str]] = []
        self.findings: list[Block] = []
        self.sections: list[Section] = []
        self._blocks: list[Block] = []
        self._counts = {"figure": 0, "table": 0}
        for name in ("figures", "tables"):
            (folder / name).mkdir(exist_ok=True)

    def warn(self, heading: str, text: str) -> None:
        """Put something above everything else."""
        self.warnings.append((heading, text))

    def finding(self, topic: str, text: str) -> None:
        """Add to the opening summary, with a link to the present section."""
        self.findings.append({"topic": topic, "text": text, "anchor": self.sections[-1].anchor})

    @contextmanager
    def section(self, anchor: str, title: str) -> Iterator[None]:
        """A section. If the data cannot support the rest of it, it says why and the page goes on."""
        self.sections.append(Section(anchor, title))
        self._blocks = self.sections[-1].blocks
        try:
            yield
        except TooLittleDataError as error:
            self.notice(f"Not shown. {error}")

    @contextmanager
    def folded(self, title: str) -> Iterator[None]:
        """Detail that opens on a click."""
        outer, self._blocks = self._blocks, []
        outer.append({"kind": "fold", "title": title, "blocks": self._blocks})
        try:
            yield
        finally:
            self._blocks = outer

    def text(self, text: str) -> None:
        self._blocks.append({"kind": "text", "text": text})

    def notice(self, text: str) -> None:
        self._blocks.append({"kind": "notice", "text": text})

    def items(self, items: Sequence[str] | Mapping[str, str]) -> None:
        """A list, or terms with their meanings."""
        self._blocks.append({"kind": "terms" if isinstance(items, Mapping) else "list", "entries": items})

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        stem = self.folder / "figures" / name
        save_figure(figure, stem)
        picture = base64.b64encode(stem.with_suffix(".svg").read_bytes()).decode("ascii")
        self._add("figure", name, caption, picture=picture)

    def figures_of_people(
        self, name: str, people: Sequence[str], draw: Callable[..., Figure], caption: str
    ) -> None:
        """As many figures as it takes for each to fit a sheet of paper; all but the first are folded."""
        starts = range(0, len(people), PEOPLE_PER_FIGURE)
        first, *rest = (people[start : start + PEOPLE_PER_FIGURE] for start in starts)
        self.figure(name, draw(people=first), caption)
        if rest:
            with self.folded(f"The other {len(people) - len(first)} of {len(people)} people"):
                for sheet, some in enumerate(rest, start=2):
                    self.figure(f"{name}-{sheet}", draw(people=some), f"Continued: {some[0]} to {some[-1]}.")

    def save_table(self, name: str, table: pd.DataFrame) -> None:
        write_table(table, self.folder / "tables" / f"{name}.csv", float_format="%.6g")

    def table(
        self,
        name: str,
        table: pd.DataFrame,
        caption: str,
        *,
        shown: pd.DataFrame | None = None,
        marked: Sequence[bool] | pd.Series | None = None,
    ) -> None:
        """Save `table`, and show it or its readable form `shown`, with the `marked` rows standing out."""
        self.save_table(name, table)
        shown = table if shown is None else shown
        cells = [[_cell(value) for value in row] for row in shown.itertuples(index=False)]
        self._add(
            "table",
            name,
            caption,
            header=[str(column) for column in shown.columns],
            numeric=[all(_is_figure(row[index]) for row in cells) for index in range(shown.shape[1])],
            rows=list(zip(cells, [False] * len(cells) if marked is None else marked, strict=True)),
        )

    def write(self) -> None:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("feargen.analysis.report", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        pieces = templates.get_template("page.html").stream(page=self, version=version("feargen"))
        pieces.dump(str(self.folder / PAGE_FILE), encoding="utf-8")

    def _add(self, kind: str, name: str, caption: str, **content: Any) -> None:
        self._counts[kind] += 1
        self._blocks.append(
            {"kind": kind, "name": name, "caption": caption, "number": self._counts[kind], **content}
        )


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value) if isinstance(value, float) else str(value)


def _is_figure(cell: str) -> bool:
    return not any(letter.isalpha() for letter in cell.replace(" to ", ""))
