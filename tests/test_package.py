import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from feargen.cli import COMMANDS

ROOT = Path(__file__).resolve().parents[1]
PARTS = ("analysis", "experiment", "hardware", "protocols", "stimuli")


@pytest.mark.linux
def test_a_wheel_from_a_clone_without_links_holds_every_file(tmp_path):
    if not shutil.which("uv"):
        pytest.skip("uv is not on the path")
    clone, litter = tmp_path / "clone", shutil.ignore_patterns("__pycache__", "*.egg-info")
    for folder in ("src", *PARTS):
        shutil.copytree(ROOT / folder, clone / folder, symlinks=True, ignore=litter)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, clone)
    expected = set()
    for part in PARTS:
        (clone / "src" / "feargen" / part).unlink()
    for path in clone.glob("*/**/*.*"):
        expected.add("feargen/" + path.relative_to(clone).as_posix().removeprefix("src/feargen/"))
    build = ["uv", "build", "--quiet", "--wheel", "--python", sys.executable, "--out-dir", tmp_path, clone]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected


def test_help_imports_no_heavy_library():
    heavy = {"numpy", "pandas", "pydantic", "psychopy", "pymc"}
    script = f"import sys, feargen.cli; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_the_version_is_the_projects():
    stated = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    done = subprocess.run([sys.executable, "-m", "feargen", "--version"], capture_output=True, check=True)
    assert done.stdout.split() == [b"feargen", stated.encode()]


def test_each_command_is_whole_when_only_its_own_files_are_loaded():
    """In a process of its own, since a file adds to the shared groups when it is first imported."""
    listing = """
import sys, typer
from feargen.cli import command_line
commands = typer.main.get_command(command_line(*sys.argv[1:])).commands
for name in sys.argv[1:] or commands:
    print(name, *sorted(getattr(commands[name], "commands", [])))
"""

    def listed(*command):
        done = subprocess.run([sys.executable, "-c", listing, *command], capture_output=True, check=True)
        return done.stdout.decode().splitlines()

    everything = listed()
    assert {line.split()[0] for line in everything} == {name for own in COMMANDS.values() for name in own}
    for line in everything:
        if " " in line:
            assert listed(line.split()[0]) == [line]
