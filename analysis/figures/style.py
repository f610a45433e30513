"""The look that all figures share, and how they are saved."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from feargen.analysis.mixture import groups
from feargen.records import CS_MINUS, CS_PLUS

WIDTH_IN = 7.5  # The text width of a journal page.
PNG_DPI = 200
LEGEND_LETTERS = 60
_LEGEND_ROW_LETTERS = 112
INK, MUTED, FAINT, WASH = "#1d2329", "#78828c", "#e3e7ea", "#f3f5f6"

_RC = {
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # Else each title measures all that its panel holds, each time it is drawn.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "figure.constrained_layout.h_pad": 0.06,
    "figure.constrained_layout.w_pad": 0.06,
    "svg.hashsalt": "feargen",  # The same figure gives the same file.
}


@dataclass(frozen=True)
class Look:
    """A colour that colour-blind readers can tell from the others, and a shape and dash for print in grey."""

    label: str
    colour: str
    marker: str = "o"
    dash: str = "-"

    @property
    def line(self) -> dict[str, Any]:
        return {"label": self.label, "color": self.colour, "marker": self.marker, "linestyle": self.dash}

    @property
    def curve(self) -> dict[str, Any]:
        return self.line | {"marker": ""}

    @property
    def points(self) -> dict[str, Any]:
        return self.line | {"linestyle": "none"}


CUES = {CS_PLUS: Look("CS+", "#D55E00"), CS_MINUS: Look("CS−", "#0072B2", "s", "--")}
MODEL_NAMES = {
    "robust": "Robust model",
    "paper": "Published model",
    "physical-only": "Without perception",
    "no-learning": "Without learning",
}
_SERIES = (
    ("#0072B2", "o", "-"),
    ("#D55E00", "D", "--"),
    ("#009E73", "s", ":"),
    ("#CC79A7", "^", "-."),
    ("#E69F00", "v", "-"),
    ("#332288", "P", "--"),
    ("#56B4E9", "X", ":"),
    ("#555555", "*", "-."),
    ("#882255", "<", "-"),
    ("#117733", ">", "--"),
)
_GROUP_MARKS = (("#332288", "s"), ("#E69F00", "^"), ("#6BBBE8", "o"), ("#117733", "D"), ("#CC6677", "v"))


def series_look(label: str, index: int) -> Look:
    return Look(label, *_SERIES[index % len(_SERIES)])


def group_label(name: str) -> str:
    return name.replace("_", "-").capitalize()


def group_look(name: str) -> Look:
    if name == groups.UNKNOWN:
        return Look(group_label(name), MUTED, "X")
    index = [group.name for group in groups.GROUPS].index(name)
    return Look(group_label(name), *_GROUP_MARKS[index % len(_GROUP_MARKS)])


def literal(text: object, most: int = 16) -> str:
    """A user's text as matplotlib must get it: on one line, short enough to fit, and never read as maths."""
    shown = "".join(letter if letter.isprintable() else " " for letter in str(text))
    if len(shown) > most:
        shown = f"{shown[: (most - 1) // 2]}…{shown[-(most // 2) :]}"
    return shown.replace("$", r"\$")


@contextmanager
def _house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _RC]), warnings.catch_warnings():
        # The page's tables show an ID in any script; the figures' font draws a box for a letter it lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def styled[**P](draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in the house style, whatever the user's matplotlib settings, and leave those as they are."""

    @wraps(draw)
    def draw_styled(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with _house_style():
            figure = draw(*args, **kwargs)
        for axes in figure.axes:
            # Ticks are made when the figure is shown, by which time the style no longer holds.
            axes.tick_params(labelsize=7.5, color=MUTED, labelcolor=INK)
        return figure

    return draw_styled


def new_figure(height_in: float, rows: int = 1, columns: int = 1, **layout: Any) -> tuple[Figure, Any]:
    """A figure and its axes, by row and column."""
    # Laid out at a screen's resolution, where letters snap to pixels, text would lack room in print.
    figure = Figure(figsize=(WIDTH_IN, height_in), dpi=PNG_DPI, layout="constrained")
    FigureCanvasAgg(figure)  # The layout and the PNG then share their measurements of text.
    panels = figure.subplots(rows, columns, squeeze=False, **layout)
    for axes in panels.flat:
        axes.spines[:].set_in_layout(False)  # They need no room, and are slow to measure.
    return figure, panels


def panel_grid(count: int, most_columns: int, row_height_in: float) -> tuple[Figure, list[Any]]:
    """Exactly `count` panels in reading order, which share their y axis."""
    rows = math.ceil(count / most_columns)
    figure, grid = new_figure(0.35 + rows * row_height_in, rows, math.ceil(count / rows), sharey=True)
    for spare in grid.flat[count:]:
        spare.remove()
    return figure, list(grid.flat[:count])


def legend_above(figure: Figure, handles: Sequence[Any] | None = None) -> None:
    """One legend for all panels, where it can cover nothing."""
    if handles is None:
        handles = [handle for axes in figure.axes for handle in axes.get_legend_handles_labels()[0]]
    by_label = {handle.get_label(): handle for handle in handles}
    widths = sorted((len(label) + 7 for label in by_label), reverse=True)
    columns = max(count for count in range(1, 6) if sum(widths[:count]) < _LEGEND_ROW_LETTERS)
    if by_label:
        figure.legend(
            by_label.values(), by_label, loc="outside upper center", ncols=columns, columnspacing=1.4
        )


def dodge(index: int, count: int, gap: float) -> float:
    """How far to shift one of several series that share a place on an axis."""
    return (index - (count - 1) / 2) * gap


def draw_intervals(axes: Any, places: Any, centre: Any, lower: Any, upper: Any, look: Look) -> None:
    """Horizontal intervals with a marker each."""
    axes.hlines(places, lower, upper, color=look.colour, linewidth=1.1)
    axes.plot(centre, places, markersize=3.5, **look.points)


def name_rows(axes: Any, labels: Sequence[str]) -> None:
    """Label rows 0, 1, 2 and so on from the top down."""
    axes.set_yticks(np.arange(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)


def name_people(panels: Sequence[Any], people: Sequence[str]) -> None:
    """A row for each person, in panels that share their y axis."""
    name_rows(panels[0], [literal(person) for person in people])
    panels[0].tick_params(left=False)
    for axes in panels[1:]:
        axes.yaxis.set_visible(False)  # Even ticks that do not show are slow.


def save_figure(figure: Figure, stem: str | Path) -> None:
    """Write `stem`.svg and `stem`.png."""
    engine = figure.get_layout_engine()
    with _house_style():
        if engine:
            # Left to itself, matplotlib would lay the figure out and draw it twice for each file.
            engine.execute(figure)
        figure.set_layout_engine(None)
        try:
            figure.savefig(f"{stem}.svg", metadata={"Date": None})
            figure.savefig(f"{stem}.png", dpi=PNG_DPI, pil_kwargs={"compress_level": 3})
        finally:
            figure.set_layout_engine(engine)
