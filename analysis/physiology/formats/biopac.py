"""AcqKnowledge files, through bioread."""

from functools import partial
from pathlib import Path

import numpy as np

from feargen.analysis.physiology.recording import Channel, Marker, Recording, reading


def read(path: Path) -> Recording:
    import bioread

    file = bioread.read_headers(str(path))
    if file is None or file.event_markers is None:
        raise ValueError("it is cut short or has no header")
    channels = [
        Channel(
            each.name, each.units, each.samples_per_second, each.point_count, partial(_samples, path, index)
        )
        for index, each in enumerate(file.channels)
    ]
    events = file.event_markers
    end = max(each.point_count * each.frequency_divider for each in file.channels)
    # A compressed file can have all its markers shifted. The first segment's is then not at the start.
    shifted = file.is_compressed and events and events[0].sample_index != 0
    if shifted or any(not 0 <= event.sample_index <= end for event in events):
        problem = (
            "Its event markers were left out, because their positions are wrong, as happens in compressed "
            "files. Digital channels are not affected. To get the markers, save it uncompressed."
        )
        return Recording(path, channels, [], notes=[problem])
    markers = [Marker(event.sample_index / file.samples_per_second, event.text) for event in events]
    breaks_s = [
        marker.time_s
        for marker, event in zip(markers, events, strict=True)
        if marker.time_s and (event.type_code == "apnd" or event.text.startswith("Segment "))
    ]
    return Recording(path, channels, markers, breaks_s)


def _samples(path: Path, index: int) -> np.ndarray:
    import bioread

    with reading(path):
        channel = bioread.read_file(str(path), [index]).channels[index]
        samples = np.require(channel.data, float, "W")
    channel.free_data()  # It refers to itself through its file, so it would linger.
    return samples
