"""BrainVision files, through MNE."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from feargen.analysis.physiology.recording import Channel, Marker, Recording, reading
from feargen.errors import FeargenError
from feargen.text_files import read_text

# Ch1=name,reference,resolution,unit
_UNIT = re.compile(r"^Ch\d+=[^,\n]*(?:,[^,\n]*){0,2},?([^,\n]*)", re.MULTILINE | re.IGNORECASE)
_SIBLING = re.compile(r"^(?:Data|Marker)File=(.+)$", re.MULTILINE | re.IGNORECASE)


def read(path: Path) -> Recording:
    from mne.io import read_raw_brainvision

    header = read_text(path)
    # A header that was renamed or copied still names its old files, which may be another person's.
    if others := [
        name for name in _SIBLING.findall(header) if Path(name.strip()).stem not in (path.stem, "$b")
    ]:
        raise FeargenError(
            f"{path} says that its data are in {others[0].strip()}, so it was renamed. Give the .vhdr, .vmrk "
            "and .eeg one name, and put it after DataFile= and MarkerFile= in the .vhdr."
        )
    raw = read_raw_brainvision(path, verbose="error")
    # MNE keeps only the units that it knows. No unit means µV.
    units = [unit.strip() or "µV" for unit in _UNIT.findall(header)]
    channels = [
        Channel(name, units[index], raw.info["sfreq"], raw.n_times, partial(_samples, path, raw, index))
        for index, name in enumerate(raw.ch_names)
    ]
    markers = [Marker(float(event["onset"]), str(event["description"])) for event in raw.annotations]
    breaks_s = [marker.time_s for marker in markers if marker.code.startswith("New Segment")]
    return Recording(path, channels, markers, breaks_s)


def _samples(path: Path, raw: Any, index: int) -> np.ndarray:
    with reading(path):
        samples = raw.get_data([index], verbose="error")[0]
    samples /= raw.info["chs"][index]["range"]  # Back from MNE's volts or siemens.
    return samples
