"""Reading recorders' files. Each format has a module, which imports its library when it is used."""

from dataclasses import replace
from pathlib import Path

from feargen.analysis.physiology.formats import biopac, brainvision, edf, text, xdf
from feargen.analysis.physiology.recording import Recording, named_apart, reading
from feargen.errors import FeargenError
from feargen.text_files import check_file

READERS = {
    ".acq": biopac.read,
    ".vhdr": brainvision.read,
    ".edf": edf.read,
    ".bdf": edf.read,
    ".xdf": xdf.read,
}
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*READERS, *TEXT_SUFFIXES)
_MOST_MB = 8000


def read_recording(path: Path | str, *, rate_hz: float | None = None) -> Recording:
    """Open a Biopac, BrainVision, EDF, BDF, XDF or delimited text recording.

    Parameters
    ----------
    path
        The file. For BrainVision, its ``.vhdr``.
    rate_hz
        The sampling rate of a text file that has no time column.

    Returns
    -------
    Recording
        With `channels`, `channel(name)` and `markers`.
    """
    path = Path(path)
    check_file(path, _MOST_MB)
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise FeargenError(
            f"{path} is not a file that feargen opens as a recording. Give one of {', '.join(SUFFIXES)} "
            "(for BrainVision the .vhdr), or export it as one."
        )
    with reading(path):
        recording = READERS[suffix](path) if suffix in READERS else text.read(path, rate_hz)
    channels = named_apart(channel for channel in recording.channels if channel.length)
    if not channels:
        raise FeargenError(f"{path} holds no samples. Check that the recorder was saving.")
    return replace(recording, channels=channels, markers=sorted(recording.markers))
