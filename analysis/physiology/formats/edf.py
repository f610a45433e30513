"""EDF and BDF files, through edfio."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from feargen.analysis.physiology.recording import Channel, Marker, Recording, reading

_PART_BYTES = 4_000_000
_TRIGGER_BITS = 0xFFFF  # The bits above these are a BioSemi's battery, speed and range.


def read(path: Path) -> Recording:
    markers, start_s = [], 0.0
    for part in _parts(path):
        if not part.is_continuous:
            raise ValueError(
                "it is discontinuous EDF+D, which feargen does not read; export it as continuous"
            )
        markers += [Marker(start_s + event.onset, event.text) for event in part.annotations]
        start_s += part.duration
    if not start_s:
        raise ValueError("it holds no samples")
    channels = [
        Channel(
            signal.label,
            "" if _is_status(part, signal) else signal.physical_dimension,
            signal.sampling_frequency,
            length := round(start_s * signal.sampling_frequency),
            partial(_samples, path, index, length),
        )
        for index, signal in enumerate(part.signals)
    ]
    return Recording(path, channels, markers)


def _samples(path: Path, index: int, length: int) -> np.ndarray:
    samples, start = np.empty(length), 0
    with reading(path):
        for part in _parts(path):
            signal = part.signals[index]
            piece = signal.digital & _TRIGGER_BITS if _is_status(part, signal) else signal.data
            samples[start : start + len(piece)] = piece
            start += len(piece)
    return samples


def _is_status(part: Any, signal: Any) -> bool:
    return type(part).__name__ == "Bdf" and signal.label.lower() == "status"


def _parts(path: Path) -> Iterator[Any]:
    """The file as a series of short ones: edfio takes seven times a BDF file's size to read it whole."""
    import edfio

    with path.open("rb") as file:
        header = file.read(256)
        count = int(header[252:256])
        header += file.read(256 * count)
        is_bdf = header[0] == 0xFF
        lengths = header[256 + 216 * count : 256 + 224 * count]
        record_bytes = sum(int(lengths[at : at + 8]) for at in range(0, 8 * count, 8)) * (3 if is_bdf else 2)
        while len(records := file.read(max(_PART_BYTES // record_bytes, 1) * record_bytes)) >= record_bytes:
            yield (edfio.read_bdf if is_bdf else edfio.read_edf)(header + records, header_encoding="latin-1")
