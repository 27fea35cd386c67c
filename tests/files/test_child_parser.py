"""What befalls the process that parses PDFs and workbooks is no verdict on a sound file."""

import multiprocessing
import os
import signal
import sys
from pathlib import Path

import pytest
from documents import document_builders as build

import branchwise as bw
from branchwise.files import child_parser

SAID = "The gasket cracked."


@pytest.fixture
def quotes(tmp_path):
    """Searches a PDF beside a note, with no child left from an earlier test."""
    (folder := tmp_path / "papers").mkdir()
    (folder / "a.pdf").write_bytes(build.pdf(SAID))
    (folder / "b.md").write_text("Nothing to report.")
    child_parser._stop()
    yield lambda: [each.quote for each in bw.retrieve("gasket", folder)]
    child_parser._stop()


def test_a_path_object_among_the_import_paths_does_no_harm(quotes, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, Path("helpers")])
    assert quotes() == [SAID]


def test_a_start_up_hook_may_print(quotes, monkeypatch, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('Profiling is on', end='', flush=True)")
    monkeypatch.syspath_prepend(tmp_path)
    assert quotes() == [SAID]


@pytest.mark.parametrize("mishap", ["no interpreter", "broken interpreter", "told to stop"])
def test_a_file_is_tried_again_after_a_mishap(quotes, monkeypatch, tmp_path, mishap):
    with monkeypatch.context() as patch:
        if mishap == "no interpreter":
            patch.setattr(sys, "executable", str(tmp_path / "gone"))
        else:
            end = (
                "os._exit(1)" if mishap == "broken interpreter" else f"os.kill(os.getpid(), {signal.SIGTERM})"
            )
            (tmp_path / "sitecustomize.py").write_text(f"import os; {end}")
            patch.syspath_prepend(tmp_path)
        with pytest.warns(UserWarning, match=r"Skipped a\.pdf: its parser"):
            assert quotes() == []
    assert quotes() == [SAID]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_made_while_a_file_is_being_parsed_has_a_child_of_its_own():
    assert child_parser.parse_in_child(len, b"abc") == 3
    fork = multiprocessing.get_context("fork").Process(
        target=child_parser.parse_in_child, args=(len, b"ab"), daemon=True
    )
    with child_parser._one_at_a_time:
        fork.start()
    fork.join(60)
    assert (fork.exitcode, child_parser.parse_in_child(len, b"a")) == (0, 1)
