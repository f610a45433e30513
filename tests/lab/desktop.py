"""A private X server and sound server, and a person's hands and eyes on them."""

import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ImageGrab

WIDTH, HEIGHT = 1280, 800
UNIT = HEIGHT / 100
PATIENCE_S = 90
SPEAKER, RATE_HZ = "nullsink", 44100
NULL_SINK = f"module-null-sink sink_name=null rate={RATE_HZ} format=float32le channels=2 norewinds=1"


def until(condition, what, every_s=0.005):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(every_s)
    return result


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


class Desktop:
    """Positions are in pixels from the centre, with y upward."""

    def __init__(self, display, home):
        self.display = display
        self.env = os.environ | {"DISPLAY": display, "HOME": str(home)}

    def xdotool(self, *words):
        subprocess.run(["xdotool", *map(str, words)], env=self.env, check=True)

    def move(self, x, y):
        return "mousemove", round(WIDTH / 2 + x), round(HEIGHT / 2 - y)

    def tap(self, x, y):
        """Press and release with no time between, as a touchpad does."""
        self.xdotool(*self.move(x, y), "mousedown", 1, "mouseup", 1)

    def rate(self, scale, value, y=-39 * UNIT):
        self.tap((scale.fraction_of(value) - 0.5) * 96 * UNIT, y)

    def rate_pain(self, scale, value):
        self.rate(scale, value, -8 * UNIT)

    def button(self, place=0, of=1):
        self.tap((place - (of - 1) / 2) * 30 * UNIT, -32 * UNIT)

    def keys(self, *names):
        self.xdotool("key", *names)

    def screenshot(self):
        return ImageGrab.grab(xdisplay=self.display)

    def pixels(self):
        return np.asarray(self.screenshot(), dtype=float)


@contextmanager
def virtual_desktop(home, width=WIDTH, height=HEIGHT):
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        f"{width}x{height}x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield Desktop(f":{int(server.stdout.readline())}", home)


@contextmanager
def null_sink(folder):
    """Yield the environment in which `SPEAKER` plays into a sink that `parec` can record."""
    socket = folder / "socket"
    # Psychtoolbox brings its own ALSA, which does not know where the system keeps its plugins.
    plugin = next(Path("/usr/lib").glob("**/alsa-lib/libasound_module_pcm_pulse.so"))
    (folder / "alsa.conf").write_text(
        f'pcm_type.pulse {{ lib "{plugin}" }}\npcm.{SPEAKER} {{ type pulse }}\n', encoding="utf-8"
    )
    env = os.environ | {
        "HOME": str(folder),
        "XDG_RUNTIME_DIR": str(folder),
        "PULSE_SERVER": f"unix:{socket}",
        "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
    }
    modules = [f"module-native-protocol-unix socket={socket}", NULL_SINK]
    command = [
        "pulseaudio",
        "-n",
        "--exit-idle-time=-1",
        "--use-pid-file=no",
        "--realtime=no",  # Linux kills a real-time thread that overruns its time limit.
        "--log-level=error",
        *(f"--load={m}" for m in modules),
    ]
    with running(command, env=env):
        until(socket.exists, "the sound server")
        yield env
