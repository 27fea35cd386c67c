"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from scripted import anything

from branchwise.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands():
    """Those that need no server, key, pipe or file of the reader's own."""
    for page in PAGES:
        for block in blocks(page, "(?:console|sh)"):
            for line in re.findall(r"^(?:\$ )?branchwise (.*)", block.replace("\\\n", ""), re.MULTILINE):
                bundled = "examples/" in line or re.match(r"solve \w+ ", line)
                if bundled and not re.search(r"[|<>]|--model (?!none)", line):
                    yield line


@pytest.fixture(autouse=True)
def as_a_reader(serve, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("BRANCHWISE_MODEL", "scripted")
    monkeypatch.setenv("BRANCHWISE_BASE_URL", serve(anything).url)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page):
    done = subprocess.run(
        [sys.executable, "-c", "\n".join(blocks(page, "python"))], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("line", list(commands()))
def test_commands_run(line, capsys):
    assert main(shlex.split(line, comments=True)) in (0, 1)
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
