"""One schedule as a table and a figure."""

from dataclasses import asdict
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from feargen.files import result_folder, write_table
from feargen.protocols.protocol import Protocol
from feargen.protocols.reading import load_protocol
from feargen.protocols.schedule import Schedule, make_schedule
from feargen.records import CS_MINUS, CS_PLUS, NO_STIMULUS, TEST_STIMULUS

# Okabe-Ito colours, and a shape each for print in grey.
_ROLE_STYLES = {
    CS_PLUS: ("#D55E00", "o"),
    CS_MINUS: ("#0072B2", "s"),
    TEST_STIMULUS: ("#666666", "D"),
    NO_STIMULUS: ("#000000", "P"),
}


def schedule_table(schedule: Schedule) -> pd.DataFrame:
    """One row for each `PlannedTrial`, with the seed, the arm and the session."""
    table = pd.DataFrame(map(asdict, schedule.trials)).astype({"shock": int, "probe_s": float})
    table["ratings"] = table["ratings"].map(" ".join)
    return table.assign(seed=schedule.seed, arm=schedule.arm, session=schedule.session)


def plot_schedule(protocol: Protocol, schedule: Schedule) -> Figure:
    """Each trial's stimulus, shock and probe, in the order of the session."""
    table = schedule_table(schedule)
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    stimuli, probes = figure.subplots(2, sharex=True, height_ratios=[8, 1])
    # Trials without a stimulus get a row of their own, below the others.
    nothing = table.role == NO_STIMULUS
    values = [stimulus.value for stimulus in protocol.stimuli.values()]
    below = min(values) - 0.15 * (max(values) - min(values) or 1)
    table.loc[nothing, "value"] = below
    for role, (colour, marker) in _ROLE_STYLES.items():
        for shock, trials in table[table.role == role].groupby("shock"):
            name = role.replace("-", "−") or "only the cross"
            fill, label = (colour, f"{name} with {protocol.outcome}") if shock else ("white", name)
            stimuli.scatter(
                trials.number, trials.value, s=16, c=fill, marker=marker, edgecolors=colour, label=label
            )
    probed = table.dropna(subset="probe_s")
    probes.scatter(
        probed.number, probed.probe_s < protocol.timing.stimulus_s, s=30, c="black", marker="|", linewidths=1
    )
    for block, trials in table.groupby("block"):
        first, last = trials.number.min() - 0.5, trials.number.max() + 0.5
        for axes in (stimuli, probes):
            axes.axvspan(first, last, color="#f0f0f0" if block % 2 else "white", linewidth=0, zorder=0)
            if trials.break_before_s.any():
                axes.axvline(first, color="black", linestyle=":", linewidth=1)
        stimuli.annotate(
            trials.phase.iloc[0],
            ((first + last) / 2, 1.01),
            xycoords=("data", "axes fraction"),
            rotation=35,
            fontsize=8,
        )
    if table.break_before_s.any():
        stimuli.plot([], [], ":", color="black", linewidth=1, label="break")
    if nothing.any():
        ticks = [tick for tick in stimuli.get_yticks() if min(values) <= tick <= max(values)]
        stimuli.set_yticks([below, *ticks], ["none", *(f"{tick:g}" for tick in ticks)])
    name, unit = protocol.dimension.name, protocol.dimension.unit
    stimuli.set_ylabel(name.capitalize() + (f" ({unit})" if unit else ""), parse_math=False)
    stimuli.set_xlim(-0.5, len(table) + 1.5)
    stimuli.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    probes.set(xlabel="Trial", ylim=(-0.6, 1.6))
    probes.set_yticks([0, 1], ["probe in interval", "probe in trial"], fontsize=8)
    probes.locator_params(axis="x", integer=True)
    session = f", session {schedule.session}" if len(protocol.session_numbers) > 1 else ""
    figure.suptitle(f"{protocol.name}: arm {schedule.arm}{session}, seed {schedule.seed}")
    return figure


def draw_schedule(
    protocol: Protocol | str | Path,
    out: str | Path,
    *,
    seed: int = 1,
    arm: str | None = None,
    session: int = 1,
) -> Schedule:
    """Write one schedule to the folder `out` as ``schedule.csv``, ``schedule.png`` and ``schedule.svg``.

    Parameters
    ----------
    protocol
        A loaded protocol, the name of a built-in one, or a TOML file.
    seed, arm, session
        As for `make_schedule`. The default arm is the protocol's first.
    """
    protocol = load_protocol(protocol)
    schedule = make_schedule(protocol, seed, arm or protocol.arms[0], session)
    with result_folder(out, "schedule") as folder:
        write_table(schedule_table(schedule), folder / "schedule.csv")
        figure = plot_schedule(protocol, schedule)
        for suffix in ("png", "svg"):
            figure.savefig(folder / f"schedule.{suffix}", dpi=150)
    return schedule
