"""Lab Streaming Layer recordings, through pyxdf."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from feargen.analysis.physiology.formats.time_stamps import steady
from feargen.analysis.physiology.recording import Channel, Marker, Recording


def read(path: Path) -> Recording:
    import pyxdf

    logging.getLogger("pyxdf").setLevel(logging.CRITICAL)
    # pyxdf's own smoothing draws one line through dropped samples, which misplaces all the others.
    streams, _ = pyxdf.load_xdf(path, dejitter_timestamps=False)
    streams = [stream for stream in streams if len(stream["time_stamps"])]
    signals = [
        (stream, stream["time_stamps"], steady(stream["time_stamps"]))
        for stream in streams
        if _is_signal(stream)
    ]
    start_s = min((times_s.min() for _, times_s, _ in signals), default=0.0)
    channels = []
    for stream, times_s, rate_hz in signals:
        times_s -= start_s
        for index, (name, unit) in enumerate(_labels(stream)):
            samples = partial(
                np.array, stream["time_series"][:, index], np.result_type(stream["time_series"], "f4")
            )
            channels.append(Channel(name, unit, rate_hz, len(times_s), samples, times_s))
    markers = [
        Marker(float(time_s - start_s), str(values[0]))
        for stream in streams
        if not _is_signal(stream)
        for time_s, values in zip(stream["time_stamps"], stream["time_series"], strict=True)
    ]
    return Recording(path, channels, markers)


def _is_signal(stream: dict[str, Any]) -> bool:
    info = stream["info"]
    is_regular = float(info["nominal_srate"][0]) > 0 and len(stream["time_stamps"]) > 1
    return is_regular and info["channel_format"][0] != "string"


def _labels(stream: dict[str, Any]) -> list[tuple[str, str]]:
    """Each channel's name and unit. A stream need not describe its channels."""

    def child(element: Any, name: str) -> Any:
        return ((element or {}).get(name) or [None])[0]

    info, count = stream["info"], stream["time_series"].shape[1]
    described = (child(child(info, "desc"), "channels") or {}).get("channel", [])
    return [
        (child(channel, "label") or f"{info['name'][0]} {number}", child(channel, "unit") or "")
        for number, channel in enumerate([*described, *[None] * count][:count], start=1)
    ]
