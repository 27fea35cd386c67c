import sqlite3
import stat
import subprocess
import sys

import pytest

import branchwise as bw

COUNTING = bw.Problem(
    0,
    lambda n: [n + 1, n + 2],
    check=lambda n: {3: (bw.Verdict.INVALID, "unlucky"), 4: bw.Verdict.SOLVED}.get(n, bw.Verdict.OPEN),
)


def tamper(home, statement):
    connection = sqlite3.connect(home / "runs.sqlite", isolation_level=None)
    connection.execute(statement)
    connection.close()


def test_a_run_reads_back_whole():
    result = bw.solve(COUNTING)
    story = bw.read_run(result.run[:8])
    assert story.result == result
    assert {node["thought"]: node["reason"] for node in story.nodes.values()}["3"] == "unlucky"


def test_runs_are_listed_newest_first():
    runs = [bw.solve(COUNTING).run for _ in range(3)]
    assert [each["run"] for each in bw.list_runs()] == runs[::-1]
    assert bw.read_run("last").result.run == runs[-1]


def test_only_their_owner_can_read_them(home):
    bw.solve(COUNTING)
    files = [path for path in home.glob("runs.sqlite*") if path.stat().st_size]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM events WHERE number = 1",
        "UPDATE events SET data = '{\"nod' WHERE number = 1",
        "UPDATE events SET data = '{\"other\": 1}' WHERE kind = 'finished'",
    ],
)
def test_a_damaged_run_is_reported(home, damage):
    run = bw.solve(COUNTING).run
    tamper(home, damage)
    with pytest.raises(bw.StorageError, match="damaged"):
        bw.read_run(run)


def test_a_file_that_is_no_database_is_named_and_kept(home):
    (home / "runs.sqlite").write_text("precious " * 100)
    with pytest.raises(bw.StorageError, match=r"runs\.sqlite"):
        bw.solve(COUNTING)
    assert (home / "runs.sqlite").read_text() == "precious " * 100


def test_a_newer_format_is_refused(home):
    tamper(home, "PRAGMA user_version = 99")
    with pytest.raises(bw.StorageError, match="newer"):
        bw.list_runs()


def test_several_processes_share_a_new_home():
    script = "import branchwise as bw\nfor _ in range(5): bw.solve(bw.Problem(0, lambda n: [1]))"
    processes = [subprocess.Popen([sys.executable, "-c", script]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert len(bw.list_runs()) == 20
