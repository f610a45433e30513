"""These tests run on Linux, and work a Windows Python under Wine from outside. `.ci/wine/run` starts them."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.lab.bench import Command
from tests.lab.desktop import running, virtual_desktop

ROOT = Path(__file__).resolve().parents[2]
COM_PORT = "COM7"
# Importing the tests' settings gives Windows Python its own test cache, in place of the one that it inherits.
# The port is given its name as a driver would, since Wine's mount manager is off.
_FEARGEN = rf"""
import ctypes, logging, tests.conftest, feargen.cli
ctypes.windll.kernel32.DefineDosDeviceW(1, "{COM_PORT}", r"\Device\Serial0")
logging.getLogger("feargen.screen").setLevel("DEBUG")
feargen.cli.main()
"""


class Windows:
    def __init__(self, folder, env):
        self._folder = folder
        # Windows Python cannot start on a file or terminal that Wine inherited, so it gets pipes.
        pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
        self._options = pipes | {"env": env, "cwd": ROOT, "encoding": "cp1252"}

    def plug_in(self, address):
        """Put a pty behind `COM_PORT`."""
        link = self._folder / "prefix" / "dosdevices" / COM_PORT.lower()
        link.unlink(missing_ok=True)
        link.symlink_to(address)

    def python(self, script, *arguments, typed="", status=0):
        run = subprocess.run(self._command(script, arguments), input=typed, timeout=600, **self._options)
        assert run.returncode == status, run.stdout + run.stderr
        return run.stdout + run.stderr

    def feargen(self, *arguments, **options):
        return self.python(_FEARGEN, *arguments, **options)

    @contextmanager
    def session(self, *arguments):
        with running(self._command(_FEARGEN, arguments), stdin=subprocess.PIPE, **self._options) as process:
            yield Command(process), process

    def _command(self, script, arguments):
        words = (f"Z:{word}" if isinstance(word, Path) else str(word) for word in arguments)
        return [self._folder / "python", "-c", script, *words]


@pytest.fixture(scope="package")
def desktop(tmp_path_factory):
    with virtual_desktop(tmp_path_factory.mktemp("home")) as desktop:
        yield desktop


@pytest.fixture(scope="package")
def windows(desktop):
    if "FEARGEN_WINE" not in os.environ:
        pytest.skip("run these with .ci/wine/run")
    return Windows(Path(os.environ["FEARGEN_WINE"]), desktop.env)
