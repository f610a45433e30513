"""The commands and scripts that the docs show, run as a reader would."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import feargen

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def python(folder, *arguments):
    # A reader's console takes any letter, and on Windows a pipe does not. The commands must cope with both.
    console = {} if arguments[0] == "-m" else {"PYTHONIOENCODING": "utf-8"}
    run = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | console,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    assert run.returncode == 0, f"{arguments}\n{run.stdout}{run.stderr}"


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(kind in ("sh", "python") for kind, _, _ in blocks(page))],
    ids=lambda page: page.name,
)
def test_a_page_runs_from_top_to_bottom(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for kind, title, text in blocks(page):
        if title:
            (tmp_path / title).write_text(text, encoding="utf-8")
        elif kind == "python":
            python(tmp_path, "-c", text)
        elif kind == "sh":
            for line in text.splitlines():
                words = shlex.split(line.removeprefix("uv run "), comments=True)
                assert words[0] == "feargen"
                python(tmp_path, "-m", *words)


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda script: script.name)
def test_an_example_runs(script, tmp_path):
    python(tmp_path, script)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_docs_list_the_api():
    pages = "".join((ROOT / "docs" / name).read_text(encoding="utf-8") for name in ("api.md", "report.md"))
    assert [name for name in feargen.__all__ if name not in pages or not getattr(feargen, name).__doc__] == []
