"""A sound file, such as a scream, that takes the place of the shock."""

import hashlib
import io
import warnings

import numpy as np
from numpy.typing import NDArray

from feargen.stimuli.noise import PEAK

LONGEST_S = 10


class SoundFile:
    """The contents of a WAV file. Raises ValueError, with a remedy, if it cannot be played."""

    def __init__(self, content: bytes) -> None:
        from scipy.io import wavfile  # Slow to import, and most protocols have no sound.

        try:
            with warnings.catch_warnings():
                # Editors add chunks of their own, which are harmless; a file that was cut short is not.
                warnings.simplefilter("error", wavfile.WavFileWarning)
                warnings.filterwarnings("ignore", "Chunk")
                self._rate_hz, stored = wavfile.read(io.BytesIO(content))
            self.duration_s: float = len(stored) / self._rate_hz
        except Exception as error:  # A damaged header can raise almost anything.
            raise ValueError("is not a whole, uncompressed WAV file; export it as 16-bit WAV") from error
        if not 0 < self.duration_s <= LONGEST_S:
            raise ValueError(f"lasts {self.duration_s:.3g} s; give a sound of up to {LONGEST_S} s")
        silence = 128 if stored.dtype == np.uint8 else 0
        self._samples = stored.reshape(len(stored), -1).astype(float) - silence
        if self._samples.shape[1] > 2:
            raise ValueError("has more than two channels; export it as mono or stereo")
        if not (np.isfinite(self._samples).all() and self._samples.any()):
            raise ValueError("is silent or damaged; export it again")
        self.sha256 = hashlib.sha256(content).hexdigest()

    def samples(self, rate_hz: int) -> NDArray[np.float32]:
        """A column for each channel at the device's rate, scaled to the same peak as the startle probe."""
        from scipy.signal import resample_poly

        resampled = resample_poly(self._samples, rate_hz, self._rate_hz)
        return (resampled * PEAK / np.abs(resampled).max()).astype(np.float32)
