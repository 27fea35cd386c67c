import json
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from outage import FOLDER, QUESTION
from scripted import HANG, Refused, anything, steady

import branchwise as bw

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-m", "branchwise"]
THINK = ["solve", "think", "Which is heavier?", "--effort", "low"]
SYMPTOM = "checkout latency spiked at 14:32 UTC"
SECRET = "hunter2-0123456789"
OWN_PROBLEM = """
import pathlib, branchwise as bw
pathlib.Path(__file__).with_name("imported").touch()
problem = bw.Problem(0, lambda n: [n + 1] if n < 2 else [])
"""


def essence(printed):
    result = json.loads(printed)
    return result | {"usage": result["usage"] | {"seconds": 0}}


@pytest.fixture
def own_problem(tmp_path, monkeypatch, run, cut_short):
    """A killed run of `mine:problem`, and a shell that has since moved to another folder."""
    for folder in ("first", "second"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine.py").write_text(OWN_PROBLEM)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    monkeypatch.chdir(tmp_path / "first")
    run("solve", "mine:problem")
    cut_short(0)
    del sys.modules["mine"]
    (tmp_path / "first/imported").unlink()
    monkeypatch.chdir(tmp_path / "second")
    yield lambda: [path.parent.name for path in tmp_path.glob("*/imported")]
    sys.modules.pop("mine", None)


@pytest.mark.parametrize(
    "line",
    [
        "ask 'Why did checkout fail?' examples/outage --choice=-1 --choice '[a, b]' --method tree",
        f"diagnose '{SYMPTOM}' examples/incidents/checkout --tz UTC",
        "solve think 'Which is heavier?' --strategy dfs --width 2 --prune-below=-1 --price 1,2",
        "solve game24 4 9 10 13 --method cot",
        "solve crossword examples/puzzles/crossword.txt",
        "solve writing examples/puzzles/endings.txt",
        "solve sort examples/puzzles/numbers.txt",
        "solve merge examples/handbook",
        "solve routes examples/plans/day.json",
        "solve meetings examples/plans/meetings.json",
        "solve decide examples/plans/queue/decision.toml",
    ],
)
def test_every_job_resumes_from_another_folder(line, run, serve, cut_short, monkeypatch, tmp_path):
    server = serve(steady)
    monkeypatch.chdir(ROOT)
    status, whole, _ = run(*shlex.split(line), "--effort", "low", "--json", *server.flags)
    sent = len(server.asked)
    cut_short(max(len(bw.read_run("last").effects) // 2, 1))
    recorded = bw.read_run("last").spent("calls")
    monkeypatch.chdir(tmp_path)
    again, resumed, _ = run("resume", json.loads(whole)["run"], "--json")
    assert (again, essence(resumed)) == (status, essence(whole))
    assert len(server.asked) == 2 * sent - recorded


def test_seeded_kills_lose_nothing():
    done = subprocess.run([sys.executable, ROOT / "benchmarks/kills.py", "--kills", "5"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert b"| All | 5 | 5 |" in done.stdout


def test_a_run_is_left_alone_until_its_process_dies(run, serve, home):
    waiting = threading.Event()
    server = serve(lambda asked: (waiting.set() or HANG) if asked.number == 1 else anything(asked))
    with subprocess.Popen([*COMMAND, *THINK, *server.flags], stderr=subprocess.DEVNULL) as child:
        try:
            assert waiting.wait(120)
            for refused in (run("resume"), run("delete", "last")):
                assert (refused[0], "still going" in refused[2]) == (2, True)
            assert bw.delete_runs(everything=True) == []
        finally:
            child.kill()
    assert run("resume")[0] in (0, 1)
    assert bw.read_run("last").result
    assert len(list(home.glob("writers/*"))) == 1  # this process's own


def test_a_limit_can_be_raised_and_an_ended_run_is_only_shown(run, serve):
    server = serve(anything)
    first = run(*THINK, "--max-calls", 2, "--json", *server.flags)
    sent = len(server.asked)
    assert run("resume", "--json")[:2] == first[:2]
    assert len(server.asked) == sent
    usage = json.loads(run("resume", "--max-calls", 6, "--json")[1])["usage"]
    assert sent < usage["calls"] == len(server.asked) <= 6


def test_what_an_outage_left_unanswered_is_asked_again(run, serve):
    server = serve(steady)
    whole = json.loads(run(*THINK, "--json", *server.flags)[1])
    needed = len(server.asked)
    server.script = lambda asked: (
        steady(asked) if asked.number <= needed + 1 else Refused(503, "down", {"retry-after": 0})
    )
    assert json.loads(run(*THINK, "--max-calls", 99, "--json", *server.flags)[1])["choice"] != whole["choice"]
    server.script, before = steady, len(server.asked)
    for _ in range(2):  # the second time it is only shown
        assert json.loads(run("resume", "--json")[1])["choice"] == whole["choice"]
        assert len(server.asked) - before == needed - 1


def test_settings_hold_as_they_were(run, serve, cut_short, monkeypatch):
    server, writer, newcomer = serve(steady), serve(steady), serve(steady)
    settings = {"MODEL": "a", "BASE_URL": server.url, "ANSWER_MODEL": "b", "ANSWER_BASE_URL": writer.url}
    for name, value in (settings | {"MAX_CALLS": "3"}).items():
        monkeypatch.setenv(f"BRANCHWISE_{name}", value)
    whole = run("ask", "Why did checkout fail?", ROOT / "examples/outage", "--json")[1]
    for name in settings:
        monkeypatch.setenv(f"BRANCHWISE_{name}", newcomer.url if "URL" in name else "c")
    monkeypatch.setenv("BRANCHWISE_MAX_CALLS", "1")
    monkeypatch.setenv("BRANCHWISE_RETRIEVER", "never_named:search")
    for _ in range(2):  # the second reads what the first stored
        cut_short(0)
        assert essence(run("resume", "--json")[1]) == essence(whole)
    assert not newcomer.asked


def test_a_module_comes_from_where_it_did(run, own_problem):
    assert run("resume")[0] == 1
    assert own_problem() == ["first"]


def test_another_module_of_the_same_name_is_not_imported(run, own_problem, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path / "second")
    status, _, err = run("resume")
    assert (status, own_problem()) == (2, [])
    assert "but it is now at" in err
    assert run("resume", "last", "--", "solve", "mine:problem")[0] == 1
    assert (own_problem(), len(bw.list_runs())) == (["second"], 1)


def test_a_folder_that_is_gone_is_named(run, own_problem, tmp_path):
    shutil.rmtree(tmp_path / "first")
    status, _, err = run("resume")
    assert (status, "which is gone" in err, own_problem()) == (2, True, [])


def test_a_problems_name_is_never_taken_for_code(run, own_problem):
    bw.solve(bw.Problem(0, lambda n: [n + 1], name="mine:problem"), budget=bw.Budget(depth=1))
    status, _, err = run("resume", "--depth", 2)
    assert (status, "in Python" in err, own_problem()) == (2, True, [])


def test_a_run_begun_in_python_is_resumed_in_the_way_that_the_command_says(run, serve, cut_short):
    server, job = serve(steady), ["Why did checkout fail?", ROOT / "examples/outage"]
    whole = bw.ask(*job, **server.options)
    cut_short(len(bw.read_run("last").effects))
    status, _, err = run("resume")
    assert (status, f'resume="{whole.run}"' in err, f"resume {whole.run} -- COMMAND" in err) == (
        2,
        True,
        True,
    )
    resumed = json.loads(run("resume", whole.run, "--", "ask", *job, "--json", *server.flags)[1])
    assert (resumed["answer"], len(server.asked)) == (whole.answer, whole.usage.calls)


def test_a_run_inside_a_run_is_not_the_commands(run, monkeypatch):
    def propose(_):
        bw.solve(bw.Problem(0, lambda _: []))

    monkeypatch.setattr(bw, "nesting", bw.Problem(0, propose), raising=False)
    run("solve", "branchwise:nesting")
    assert ["launch" in bw.read_run(each["run"]).started for each in bw.list_runs()] == [False, True]


@pytest.mark.parametrize("change", [("$.launch.command", "delete"), ("$.launch.arguments", 7)])
def test_a_garbled_command_is_not_run(run, own_problem, tamper, change):
    tamper("UPDATE events SET data = json_set(data, ?, ?)", *change)
    status, _, err = run("resume")
    assert (status, "damaged" in err, own_problem()) == (2, True, [])


def test_repair_asks_permission_anew(run, serve, cut_short, tmp_path):
    project, mark = tmp_path / "project", tmp_path / "ran"
    project.mkdir()
    (project / "code.py").write_text("x = 1\n")
    (project / "test_it.py").write_text(f"open({str(mark)!r}, 'w').close()\nassert False\n")
    test = shlex.join([sys.executable, "-S", "test_it.py"])
    run("solve", "repair", project, "--test", test, "--allow-run", "--max-calls", 1, *serve(anything).flags)
    mark.unlink()
    cut_short(0)
    status, _, err = run("resume")
    assert (status, "--allow-run" in err, mark.exists()) == (2, True, False)
    run("resume", "--allow-run")
    assert mark.exists()


@pytest.mark.parametrize("form", ["http://me:{secret}@{rest}", "http://{rest}?code={secret}"])
def test_a_url_with_a_credential_is_asked_for_again(form, run, serve, cut_short, on_disk):
    url = form.format(secret=SECRET, rest=serve(anything).url.removeprefix("http://"))
    run(*THINK, "--model", "scripted", "--base-url", url)
    cut_short(1)
    status, _, err = run("resume")
    assert (status, "--base-url URL" in err) == (2, True)
    status, _, err = run("resume", "--base-url", url)
    assert status in (0, 1)
    assert SECRET not in err + on_disk().decode("latin-1")


def test_a_credential_in_an_argument_is_not_stored(run, serve, cut_short, on_disk, tmp_path):
    (notes := tmp_path / f"password={SECRET}").mkdir()
    (notes / "a.md").write_text("The pump failed.")
    run("solve", "merge", notes / "a.md", ROOT / "examples/handbook", *serve(anything).flags)
    cut_short(0)
    status, _, err = run("resume")
    assert (status, "was not stored" in err) == (2, True)
    bw.delete_runs("last")
    run("ask", f"Why did password={SECRET} fail?", ROOT / "examples/outage", "--model", "none")
    cut_short(1)
    assert run("resume")[0] in (0, 1)
    assert SECRET.encode() not in on_disk()


def test_an_export_leaves_out_the_launch(run, own_problem, tmp_path):
    assert str(tmp_path) not in run("export", "--format", "json")[1]


def test_standard_input_is_piped_again(run, cut_short, monkeypatch):
    def with_input(path, *words):
        with Path(path).open() as piped:
            monkeypatch.setattr(sys, "stdin", piped)
            return run(*words, "--json")

    metrics = ROOT / "examples/incidents/checkout/metrics.csv"
    whole = with_input(metrics, "diagnose", SYMPTOM, "-")[1]
    cut_short(0)
    assert "Pipe the same text again" in with_input("/dev/null", "resume")[2]
    assert essence(with_input(metrics, "resume")[1]) == essence(whole)


UNSTEADY = """
import sys, branchwise as bw

class Bag:
    def __repr__(self):
        return f"Bag({set('abcdefgh')})"

bw.solve(bw.Problem((object(), set("abcdefgh"), Bag()), lambda _: []), resume=sys.argv[1])
"""


def test_a_start_that_prints_otherwise_in_another_process_is_still_the_same(monkeypatch):
    for seed, earlier in enumerate(["", "last"], 1):
        monkeypatch.setenv("PYTHONHASHSEED", str(seed))
        subprocess.run([sys.executable, "-c", UNSTEADY, earlier], check=True)
    assert len(bw.list_runs()) == 1


def test_another_question_does_not_resume_the_run(run):
    job = [ROOT / "examples/outage", "--model", "none"]
    run("ask", "Why did checkout fail?", *job)
    status, _, err = run("resume", "last", "--", "ask", "Who was on call?", *job)
    assert (status, "Why did checkout fail?" in " ".join(err.split())) == (2, True)


def test_a_run_resumes_over_its_own_folder_even_if_moved_and_over_no_other(tmp_path):
    first = bw.ask(QUESTION, FOLDER, model="none")
    moved, other = (shutil.copytree(FOLDER, tmp_path / name) for name in (FOLDER.name, "another"))
    with pytest.raises(bw.InputError, match="searched outage"):
        bw.ask(QUESTION, other, model="none", resume=first.run)
    assert bw.ask(QUESTION, moved, model="none", resume=first.run).choice == first.choice
