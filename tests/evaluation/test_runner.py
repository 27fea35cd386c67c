"""An evaluation repeats no work that still holds, reuses none that does not, and outlives its failures."""

import subprocess
import sys
import threading
from pathlib import Path

import pytest
from scripted import HANG, Refused, anything

import branchwise as bw
from branchwise.cli import main
from branchwise.problems.game24 import game24
from branchwise.questions.baselines import one_request
from branchwise.runs.database import database

EXAMPLES = Path(__file__).parents[2] / "examples"


def runs(report):
    return [each.run for each in report.marks]


def test_a_larger_limit_and_new_labels_reuse_what_was_run(serve, golden, write_set, cases):
    server = serve(anything)
    first = bw.evaluate(golden, methods=["direct"], limit=2, **server.options)
    write_set([case | {"answer": "Lyon"} for case in cases])
    second = bw.evaluate(golden, methods=["direct"], **server.options)
    assert runs(second)[:2] == runs(first)
    assert len(server.asked) == 4
    assert (first.marks[0].right, second.marks[0].right) == (True, False)


@pytest.mark.parametrize("change", ["model", "option", "prompt", "source", "case", "fresh"])
def test_a_change_is_not_reused(serve, golden, write_set, cases, monkeypatch, change):
    options = {"methods": ["direct"], "limit": 1, **serve(anything).options}
    before = bw.evaluate(golden, **options)
    match change:
        case "model":
            options["model"] = "another"
        case "option":
            options["budget"] = bw.Budget(calls=3)
        case "prompt":
            monkeypatch.setitem(one_request.DIRECT_PROMPTS, "direct", "new")
        case "source":
            corpus = golden.with_name("corpus.jsonl")
            corpus.write_text(corpus.read_text().replace("Lyon", "Nice"))
        case "case":
            write_set([cases[0] | {"choices": ["Tromsø", "Oslo"]}])
        case "fresh":
            options["fresh"] = True
    assert runs(bw.evaluate(golden, **options)) != runs(before)


def test_a_retriever_with_other_settings_is_not_reused(write_set, cases):
    def retriever(town):
        return lambda query: [{"text": f"The Alder mill stands in {town}.", "id": "Alder"}]

    golden = write_set([cases[0] | {"sources": []}])
    first, same, other = (
        bw.evaluate(golden, methods=["tree"], retriever=retriever(town), model="none").marks[0]
        for town in ("Tromsø", "Tromsø", "Lyon")
    )
    assert (first.run, first.cites_gold) == (same.run, True)
    assert (first.choice, other.choice) == ("Tromsø", "Lyon")


def test_an_edited_problem_is_not_reused(write_set, tmp_path, monkeypatch, capsys):
    golden = write_set([{"question": "3", "answer": "4"}])
    monkeypatch.syspath_prepend(tmp_path)
    code = "import branchwise as bw\nmake = lambda n: bw.Problem(0, lambda s: [] if s else [int(n) + {}])"
    for step, said in ((1, "tree: right"), (1, "Reused 1"), (10, "tree: missed")):
        (tmp_path / "counting_on.py").write_text(code.format(step))
        monkeypatch.delitem(sys.modules, "counting_on", raising=False)
        main(["eval", str(golden), "--problem", "counting_on:make", "--model", "none"])
        assert said in capsys.readouterr().err


def test_the_reply_cache_stays_off(serve, golden, monkeypatch):
    server = serve(anything)
    monkeypatch.setenv("BRANCHWISE_CACHE", "true")
    for _ in range(2):
        main(["eval", str(golden), "--method", "direct", "--limit", "1", "--fresh", "--cache", *server.flags])
    assert len(server.asked) == 2


def test_a_killed_evaluation_continues_its_run_from_the_journal(serve, golden):
    stuck = threading.Event()

    def script(asked):
        return stuck.set() or HANG if asked.number == 3 else anything(asked)

    server = serve(script)
    command = ["eval", str(golden), "--method", "react", "--limit", "1", *server.flags]
    with subprocess.Popen([sys.executable, "-m", "branchwise", *command]) as process:
        was_reached = stuck.wait(120)
        process.kill()
    assert was_reached
    [killed] = bw.list_runs()
    [mark] = bw.evaluate(golden, methods=["react"], limit=1, **server.options).marks
    assert (mark.run, mark.error) == (killed["run"], None)
    assert mark.calls == len(server.asked) - 1  # only the request in flight was repeated


def test_a_case_that_another_evaluation_is_running_is_not_counted_as_failed(serve, golden):
    def script(asked):
        if asked.number == 1:
            others.append(bw.evaluate(golden, **options))
        return anything(asked)

    others, options = [], {"methods": ["direct"], "limit": 2, **serve(script).options}
    first = bw.evaluate(golden, **options)
    assert [each.error for report in (first, *others) for each in report.marks] == [None] * 4


def test_a_run_that_cannot_be_stored_ends_it_rather_than_counting_as_wrong(golden):
    bw.evaluate(golden, model="none", limit=1)
    [(used,)] = database().execute("PRAGMA page_count")
    database().execute(f"PRAGMA max_page_count = {used}")
    with pytest.raises(bw.StorageError, match="free some space"):
        bw.evaluate(golden, model="none")


def test_a_sweep_over_width_keeps_the_rest_of_the_strategy(golden):
    strategy = bw.DepthFirst(steps=7)
    bw.evaluate(golden, methods=["tree"], model="none", limit=1, strategy=strategy, sweep={"width": [1, 2]})
    used = {bw.read_run(each["run"]).started["strategy"] for each in bw.list_runs()}
    assert used == {repr(bw.DepthFirst(width, steps=7)) for width in (None, 1, 2)}


def test_a_failed_case_counts_as_wrong_and_is_repeated_next_time(serve, golden, knowing):
    script = knowing("Alder", "Birch", "Cedar", "Damson")
    server = serve(lambda asked: Refused(401) if "Where does the Alder" in asked.prompt else script(asked))
    methods = {"methods": ["direct", "rag", "react"], **server.options}
    report = bw.evaluate(golden, **methods)
    assert [each.miss for each in report.marks] == ["failed", None, None, None] * 3
    assert "3 of 12 runs failed" in report.warnings[0]
    server.script = script
    again = bw.evaluate(golden, **methods)
    assert all(each.right for each in again.marks)
    assert len({*runs(again)} - {*runs(report)}) == 3


def test_an_unusable_model_ends_it_early(serve, golden, capsys):
    server = serve(lambda _: Refused(401, "bad key"))
    assert main(["eval", str(golden), "--method", "direct", *server.flags]) == 3
    assert len(server.asked) == 3
    assert "BRANCHWISE_API_KEY" in capsys.readouterr().err


def test_self_consistency_gets_what_the_tree_spent(serve, golden):
    report = bw.evaluate(golden, methods=["self-consistency"], limit=2, **serve(anything).options)
    assert list(report.overall.methods) == ["self-consistency", "tree"]
    for voting, tree in zip(report.marks[:2], report.marks[2:], strict=True):
        assert tree.tokens <= voting.tokens < tree.tokens + 1.1 * voting.tokens / voting.calls


def test_incidents_go_to_diagnose_with_no_model(write_set):
    incident = EXAMPLES / "incidents" / "checkout"
    symptom = "checkout latency spiked at 14:32 UTC"
    cause = bw.diagnose(symptom, incident).choice
    report = bw.evaluate(write_set([{"question": symptom, "answer": cause, "sources": [str(incident)]}]))
    assert (report.command, report.model) == ("diagnose", None)
    assert [(each.method, each.right) for each in report.marks] == [("tree", True)]


def test_solve_is_marked_by_its_own_check_and_outlives_a_bad_input(write_set):
    golden = write_set([{"question": hand} for hand in ("one two", "1 2 3 4", "1 1 1 1")])
    report = bw.evaluate(golden, problem=game24, model="none")
    assert report.overall.metric == "solved"
    assert [each.miss for each in report.marks] == ["failed", None, "never proposed"]


def test_the_command_gives_a_problem_its_whole_input(capsys):
    assert (
        main(["eval", str(EXAMPLES / "golden" / "hands.csv"), "--problem", "game24", "--model", "none"]) == 0
    )
    assert capsys.readouterr().err.count("tree: right") == 3


def test_solve_has_its_own_baselines(serve, write_set):
    server = serve(
        lambda asked: {"reasoning": "", "answer": "1*2*3*4"} if "answer" in asked.fields else anything(asked)
    )
    golden = write_set([{"question": "1 2 3 4"}])
    report = bw.evaluate(golden, problem=game24, methods=["self-consistency"], **server.options)
    cot, tree, voting = (report.overall.methods[name] for name in ("cot", "tree", "self-consistency"))
    assert (cot.score.mean, tree.score.mean, voting.score.mean) == (1, 0, 1)
    assert voting.tokens >= tree.tokens


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--method", "magic"], "no method 'magic'"),
        (["--method", "react"], "react needs a model"),
        (["--limit", "0"], "limit must be"),
        (["--branches", "0"], "branches must be"),
        (["--sweep", "height"], "width, branches or depth"),
        (["--sweep", "depth=1,x"], "whole numbers"),
        (["--sweep", "width", "--strategy", "mcts"], "no width to sweep"),
        (["--command", "solve"], "solve needs one"),
        (["--problem", "nothing"], "no problem 'nothing'"),
        (["--out", "mills.jsonl"], "would overwrite"),
        (["--html", "gone/report.html"], "Cannot write"),
        (["--against", "corpus.jsonl"], "is not a report"),
    ],
)
def test_bad_usage_is_named(golden, flags, message, capsys, monkeypatch):
    monkeypatch.chdir(golden.parent)
    assert main(["eval", golden.name, "--model", "none", *flags]) == 2
    assert message in capsys.readouterr().err


def test_a_source_that_was_skipped_is_named_once_and_again_when_the_runs_are_reused(write_set, cases):
    golden = write_set([case | {"sources": ["corpus.jsonl", "plans.pdf"]} for case in cases[:2]])
    golden.with_name("plans.pdf").write_bytes(b"%PDF-1.7 cut off")
    for _ in range(2):
        [warning] = bw.evaluate(golden, methods=["rag", "tree"], model="none").warnings
        assert "Skipped plans.pdf: it is damaged" in warning
        assert (warning.count("Alder"), warning.count("Birch")) == (1, 1)


def test_an_incidents_unreadable_files_are_named_up_to_a_limit(write_set, tmp_path):
    (tmp_path / "exports").mkdir()
    for number in range(12):
        (tmp_path / f"exports/{number}.parquet").write_bytes(b"cut off")
    sources = ["exports", str(EXAMPLES / "incidents/checkout")]
    golden = write_set([{"question": "checkout is slow since 14:32 UTC", "sources": sources, "answer": "db"}])
    report = bw.evaluate(golden, command="diagnose", methods=["tree"])
    assert len(report.marks[0].unread) == 12
    assert [".parquet" in each for each in report.warnings] == [True] * 10 + [False]
