import importlib.util
import shutil

import pytest

from tests.lab.desktop import null_sink, virtual_desktop


def require(module, *programs):
    if importlib.util.find_spec(module) is None:
        pytest.skip(f"{module} is not installed (the lab extra)")
    if absent := [program for program in programs if shutil.which(program) is None]:
        pytest.skip(f"not installed: {', '.join(absent)}")


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    require("psychopy", "Xvfb", "xdotool")
    with virtual_desktop(tmp_path_factory.mktemp("home")) as desktop:
        yield desktop


@pytest.fixture
def sound_env(tmp_path_factory):
    """A server for each test, so that one that dies fails no other test."""
    require("psychtoolbox", "pulseaudio", "parec")
    with null_sink(tmp_path_factory.mktemp("sound")) as env:
        yield env
