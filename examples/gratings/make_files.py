"""Generate the images and the sound of protocol.toml, in the current folder."""

import numpy as np
from PIL import Image
from scipy.io import wavfile

y, x = np.mgrid[1:-1:256j, -1:1:256j]
fade = np.cos(np.minimum(np.hypot(x, y), 1) * np.pi / 2)
for number in range(8):
    clockwise = np.radians(22.5 * number)
    stripes = np.sin(5 * np.pi * (x * np.cos(clockwise) - y * np.sin(clockwise)))
    Image.fromarray(np.round(128 + 127 * stripes * fade).astype(np.uint8)).save(f"grating-{number}.png")

# Two shrill tones that flutter at 70 Hz, which sounds rough.
rate_hz = 22_050
time_s = np.arange(rate_hz) / rate_hz
tones = np.sin(2 * np.pi * 1900 * time_s) + np.sin(2 * np.pi * 2600 * time_s)
flutter = 1 + np.sin(2 * np.pi * 70 * time_s)
ramp = np.minimum(1, np.minimum(time_s, 1 - time_s) / 0.01)
wavfile.write("screech.wav", rate_hz, np.round(8000 * tones * flutter * ramp).astype(np.int16))
