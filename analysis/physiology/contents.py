"""A recording's channels and markers as tables to read."""

import pandas as pd

from feargen.analysis.physiology.markers import MARKER_NAME, MOST_UNNAMED, pulses
from feargen.analysis.physiology.recording import Recording

_LONGEST_CODE = 40


def channel_table(recording: Recording) -> pd.DataFrame:
    rows = [
        (each.name, each.unit, f"{each.rate_hz:g}", each.length, f"{each.length / each.rate_hz:.1f}")
        for each in recording.channels
    ]
    return pd.DataFrame(rows, columns=["channel", "unit", "Hz", "samples", "seconds"])


def marker_table(recording: Recording) -> pd.DataFrame:
    """How often each code comes, in the file's own list and on each digital channel."""
    rows = [("events", code[:_LONGEST_CODE], time_s) for time_s, code in recording.markers]
    for channel in recording.channels:
        if len(recording.channels) <= MOST_UNNAMED or MARKER_NAME.search(channel.name):
            rows += [(channel.name, code, time_s) for time_s, code in pulses(channel)]
    markers = pd.DataFrame(rows, columns=["source", "code", "time_s"]).groupby(["source", "code"], sort=False)
    table = markers["time_s"].agg(count="size", first_s="min", last_s="max").reset_index()
    return table.assign(**{name: table[name].map("{:.3f}".format) for name in ("first_s", "last_s")})
