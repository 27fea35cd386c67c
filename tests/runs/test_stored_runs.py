import stat
import subprocess
import sys
from pathlib import Path

import pytest
from scripted import anything

import branchwise as bw

COUNTING = bw.Problem(
    0,
    lambda n: [n + 1, n + 2],
    check=lambda n: {3: (bw.Verdict.INVALID, "unlucky"), 4: bw.Verdict.SOLVED}.get(n, bw.Verdict.OPEN),
)


def test_a_run_reads_back_whole():
    result = bw.solve(COUNTING)
    story = bw.read_run(result.run[:8])
    assert story.result == result
    assert {node["thought"]: node["reason"] for node in story.nodes.values()}["3"] == "unlucky"


def test_runs_are_listed_newest_first():
    runs = [bw.solve(COUNTING).run for _ in range(3)]
    assert [each["run"] for each in bw.list_runs()] == runs[::-1]
    assert bw.read_run("last").result.run == runs[-1]


def test_a_run_whose_start_cannot_be_described_is_listed_and_resumed():
    problem = bw.Problem(0, lambda _: [], describe=lambda n: str(1 / n))
    run = bw.solve(problem).run
    assert [each["run"] for each in bw.list_runs()] == [bw.solve(problem, resume="last").run] == [run]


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
        "UPDATE events SET data = CAST(x'7bfffe' AS TEXT) WHERE number = 0",
        "UPDATE events SET kind = 'effect' WHERE number = 1",
        "UPDATE events SET data = replace(data, 'thought', 'thoughu') WHERE kind = 'nodes'",
        "UPDATE events SET data = replace(data, 'pruned', 'prunee') WHERE kind = 'nodes'",
        "UPDATE events SET data = replace(data, 'answered', 'answeree') WHERE kind = 'finished'",
    ],
)
def test_a_damaged_run_is_reported_spoils_no_other_and_can_be_deleted(run, tamper, damage):
    name = bw.solve(COUNTING).run
    tamper(damage)
    with pytest.raises(bw.StorageError, match="damaged"):
        bw.read_run(name)
    assert "damaged" in run("resume", name)[2]
    other = bw.solve(COUNTING).run
    assert [each["run"] for each in bw.list_runs()] == [other, name]
    assert bw.delete_runs(name) == [name]


@pytest.mark.parametrize("field", ["text", "locator", "usage"])
def test_a_garbled_reply_or_passage_is_not_replayed(serve, tamper, field):
    async def propose(_, ctx):
        return [await ctx.ask("Why?", evidence=await ctx.retrieve("pump"))]

    options = {"retriever": lambda _: ["It leaks."], "budget": bw.Budget(depth=1), **serve(anything).options}
    name = bw.solve(problem := bw.Problem("", propose), **options).run
    tamper("UPDATE events SET data = replace(data, ?, '\"other\"') WHERE kind = 'effect'", f'"{field}"')
    with pytest.raises(bw.StorageError, match="damaged"):
        bw.solve(problem, resume=name, **options)


def test_a_run_that_was_killed_while_resumed_is_listed_as_unfinished(tamper):
    name = bw.solve(COUNTING, budget=bw.Budget(depth=1)).run
    bw.solve(COUNTING, resume=name)
    tamper("DELETE FROM events WHERE number = (SELECT max(number) FROM events)")
    assert [each["status"] for each in bw.list_runs()] == ["unfinished"]


def test_an_unfinished_run_is_shown_with_the_command_that_resumes_it_and_not_the_newest(run, cut_short):
    name = bw.solve(COUNTING).run
    cut_short(0)
    bw.solve(COUNTING)
    assert f"`branchwise resume {name}`" in run("show", name[:8])[2]


def test_a_file_cut_off_is_called_damaged(home):
    whole = Path(__file__).with_name("format-1.sqlite").read_bytes()
    (home / "runs.sqlite").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(bw.StorageError, match="damaged"):
        bw.list_runs()


def test_the_first_event_names_its_run():
    heard = []
    assert bw.solve(COUNTING, on_event=heard.append).run == heard[0].data["run"]


def test_a_file_that_is_no_database_is_named_and_kept(home):
    (home / "runs.sqlite").write_text("precious " * 100)
    with pytest.raises(bw.StorageError, match=r"runs\.sqlite"):
        bw.solve(COUNTING)
    assert (home / "runs.sqlite").read_text() == "precious " * 100


def test_a_newer_format_is_refused(tamper):
    tamper("PRAGMA user_version = 99")
    with pytest.raises(bw.StorageError, match="newer"):
        bw.list_runs()


SHARER = """
import pathlib, sys, branchwise as bw
folder, me = pathlib.Path(sys.argv[1]), sys.argv[2]

async def find(word, ctx):
    return [passage.source for passage in await ctx.retrieve(word)]

for word in (f"{me}{n}" for n in range(5)):
    (folder / f"{word}.md").write_text(word)
    result = bw.solve(bw.Problem(word, find), sources=folder, budget=bw.Budget(depth=1))
    assert result.state == f"{word}.md", result
bw.delete_runs(result.run)
"""


def test_several_processes_write_and_delete_in_a_new_home_and_change_one_index(tmp_path):
    processes = [subprocess.Popen([sys.executable, "-c", SHARER, tmp_path, name]) for name in "wxyz"]
    assert [process.wait() for process in processes] == [0] * 4
    assert [bool(bw.read_run(each["run"]).result) for each in bw.list_runs()] == [True] * 16
