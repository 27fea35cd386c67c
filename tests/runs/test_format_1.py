"""Every later version must open format-1.sqlite. Never make it anew: a new format gets a file of its own."""

import json
import shutil
from pathlib import Path
from typing import get_args

import pytest
from scripted import anything

import branchwise as bw
from branchwise.runs import Format


@pytest.fixture
def stored(home):
    shutil.copyfile(Path(__file__).with_name("format-1.sqlite"), home / "runs.sqlite")
    return {each["command"]: each["run"] for each in bw.list_runs()}


def test_its_runs_read_back(stored):
    assert list(stored) == ["think", "diagnose", "ask"]
    diagnosis = bw.read_run(stored["diagnose"]).result
    assert (diagnosis.status, diagnosis.choice) == ("answered", "ledger")
    assert "revenue export" in " ".join(each.quote for each in bw.read_run(stored["ask"]).result.citations)
    killed = bw.read_run(stored["think"])
    assert (killed.result, killed.spent("calls")) == (None, 2)


@pytest.mark.parametrize("format", get_args(Format))
def test_they_are_shown_and_exported(stored, run, format):
    for name in (stored["ask"], stored["diagnose"]):
        for status, out, _ in (run("show", name), run("export", name, "--format", format)):
            assert (status, bool(out)) == (0, True)


def test_its_killed_run_is_finished(stored, run, serve):
    result = json.loads(run("resume", stored["think"], "--base-url", serve(anything).url, "--json")[1])
    assert (result["run"], bool(result["answer"])) == (stored["think"], True)
