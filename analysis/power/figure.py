"""One page with power, allocation, recovery and coverage."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import PercentFormatter

from feargen.analysis.figures.style import dodge, name_rows, series_look, styled
from feargen.analysis.power.summaries import ALLOCATION_OUTCOMES, EVERYONE, Z_95, wilson_interval

_GUIDE: dict[str, Any] = {"color": "#999999", "linestyle": ":", "linewidth": 1, "zorder": 0}


@styled
def power_figure(tables: dict[str, pd.DataFrame], record: dict[str, Any]) -> Figure:
    failed = (~tables["studies"]["converged"]).sum()
    figure = Figure(figsize=(11.5, 9), layout=ConstrainedLayoutEngine(w_pad=0.18))
    grid = figure.add_gridspec(2, height_ratios=[1, 1.15])
    upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    power, allocation, people = upper.subplots(1, 3)
    _power(power, tables["power"])
    _allocation(allocation, tables["allocation"].query(f"true_group == '{EVERYONE}'"))
    _people(people, tables["person_recovery"])
    bias, coverage = lower.subplots(1, 2, sharey=True)
    _recovery(bias, coverage, tables["recovery"])
    figure.suptitle(
        f"{record['protocol']}, model {record['model']}: {record['studies']} simulated studies of each size, "
        f"{record['dropout']:.0%} dropout, {failed} mixture fits not converged. "
        "Bars are 95% Monte Carlo intervals.",
        parse_math=False,
    )
    return figure


def _power(axes: Axes, power: pd.DataFrame) -> None:
    lines = {}
    for (analysis, quantity), rows in power.groupby(["analysis", "quantity"], sort=False):
        first = rows.iloc[0]
        label = (
            f"{_name(analysis, quantity)} ({'no effect' if first['null'] else format(first['truth'], '.3g')})"
        )
        lines[label] = rows[["power", "power_lower_95", "power_upper_95"]].to_numpy(float).T
    _by_size(axes, power["participants"].unique(), lines)
    axes.axhline(0.8, **_GUIDE)
    axes.set(title="Power (true effect in brackets)", ylabel="Studies that detect it")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _allocation(axes: Axes, rows: pd.DataFrame) -> None:
    _by_size(
        axes,
        rows["participants"].to_numpy(),
        {name.replace("_", " "): _bar(rows, name) for name in ALLOCATION_OUTCOMES},
    )
    axes.set(title="Allocation to latent groups", ylabel="People")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _people(axes: Axes, table: pd.DataFrame) -> None:
    lines = {str(name): _bar(rows, "correlation") for name, rows in table.groupby("parameter", sort=False)}
    _by_size(axes, table["participants"].unique(), lines)
    axes.set(title="Recovery of people's parameters", ylabel="Correlation with the truth")
    axes.set_ylim(bottom=min(-0.03, table["correlation"].min() - 0.03))


def _by_size(axes: Axes, sizes: np.ndarray, lines: dict[str, np.ndarray]) -> None:
    """Each line is its values, lower ends and upper ends. Lines are set a little apart, so that bars show."""
    gap = np.diff(sizes).min() if len(sizes) > 1 else 1
    for index, (label, (value, low, high)) in enumerate(lines.items()):
        look = replace(series_look(label, index), dash="--" if label.startswith("gradient") else "-")
        axes.errorbar(
            sizes + dodge(index, len(lines), 0.02 * gap),
            value,
            np.abs([value - low, high - value]),
            **look.line,
            markersize=5,
            elinewidth=0.7,
        )
    axes.set(xlabel="Participants recruited", xticks=sizes, ylim=(-0.03, 1.03))
    axes.set_xlim(sizes[0] - gap * 0.3, sizes[-1] + gap * 0.3)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, fontsize=8, frameon=False)


def _recovery(bias: Axes, coverage: Axes, table: pd.DataFrame) -> None:
    by_size = table.groupby("participants")
    for index, (size, rows) in enumerate(by_size):
        share = (index + 0.5) / len(by_size)
        places = np.arange(len(rows)) + dodge(index, len(by_size), 0.7 / len(by_size))
        style: dict[str, Any] = {
            "fmt": "o",
            "markersize": 4,
            "elinewidth": 0.7,
            "color": colormaps["viridis"](0.8 * share),
        }
        bias.errorbar(
            rows["bias"] / rows["rmse"], places, xerr=Z_95 * rows["bias_mc_error"] / rows["rmse"], **style
        )
        covered = rows["coverage"].to_numpy()
        ends = np.array([wilson_interval(each, rows["studies"].iloc[0]) for each in covered]).T
        coverage.errorbar(covered, places, xerr=np.abs(ends - covered), label=str(size), **style)
    labels = [_name(row.analysis, row.quantity, row.kind) for row in rows.itertuples()]
    name_rows(bias, labels)
    bias.set(title="Bias of the estimates", xlabel="Bias ÷ root mean square error", xlim=(-1.1, 1.1))
    bias.axvline(0, **_GUIDE)
    coverage.set(
        title="Coverage of 95% intervals", xlabel="Studies whose interval holds the truth", xlim=(-0.03, 1.03)
    )
    coverage.axvline(0.95, **_GUIDE)
    coverage.xaxis.set_major_formatter(PercentFormatter(1))
    coverage.legend(title="Participants", loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False)


def _bar(rows: pd.DataFrame, column: str) -> np.ndarray:
    value, margin = rows[column].to_numpy(float), Z_95 * rows[f"{column}_mc_error"].to_numpy(float)
    return np.array([value, value - margin, value + margin])


def _name(analysis: object, quantity: object, kind: object = "effect") -> str:
    if analysis == "gradient":
        return f"gradient model: {quantity}"
    return f"effect on {quantity}" if kind == "effect" else str(quantity)
