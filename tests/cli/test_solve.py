import json
import runpy
from pathlib import Path

import pytest

import branchwise as bw
from branchwise.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def solve(capsys):
    def run(*arguments):
        status = main(["solve", *map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out else err

    return run


@pytest.mark.parametrize("numbers", [["3 3 8 8"], ["8", "3", "8", "3"], ["3, 3, 8, 8"]])
def test_game24_needs_no_model_and_no_options(solve, numbers):
    status, result = solve("game24", *numbers, "--model", "none")
    assert (status, result["status"], result["choice"]) == (0, "answered", "8 / (3 - (8 / 3))")


@pytest.mark.parametrize(
    ("flags", "strategy", "calls"),
    [
        ([], "CostAwareSearch()", 60),
        (["--effort", "high"], "CostAwareSearch()", 240),
        (["--strategy", "beam", "--max-calls", 7], "Beam(width=5)", 7),
    ],
)
def test_flags_override_a_problems_own_defaults(solve, flags, strategy, calls):
    _, result = solve("game24", "1 2 3 4", "--model", "none", *flags)
    started = bw.read_run(result["run"]).started
    assert (started["strategy"], started["budget"]["calls"]) == (strategy, calls)
    assert started["prompts"]


def test_a_baseline_is_checked_like_the_search_and_can_be_cached(solve, serve):
    server = serve(lambda asked: {"answer": "8 / (3 - 8 / 3)"})
    runs = [solve("game24", "3 3 8 8", "--method", "direct", "--cache", *server.flags) for _ in range(2)]
    assert [(status, result["usage"]["calls"]) for status, result in runs] == [(0, 1), (0, 0)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("name", "file"), [("crossword", "crossword.txt"), ("writing", "endings.txt")])
def test_inputs_are_read_from_files(solve, serve, tmp_path, name, file, encoding):
    text = (EXAMPLES / "puzzles" / file).read_text("utf-8")
    (saved := tmp_path / "my input.txt").write_text(text, encoding, newline="\r\n")
    server = serve(lambda asked: {"answer": "?"})
    assert solve(name, saved, "--method", "direct", *server.flags)[0] == 1
    assert all(line in server.asked[0].prompt for line in text.splitlines())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sudoku"], "Use think, game24"),
        (["think"], "The problem is empty"),
        (["think", "Why?"], "needs a model"),
        (["game24", "1 2"], "four whole numbers"),
        (["crossword", "missing.txt"], "Cannot read missing.txt"),
        (["routes"], "solve routes FILE"),
        (["decide"], "solve decide FILE"),
        (["meetings", "my diary.json"], "Cannot read my diary.json"),
        (["routes", "~nobody-at-all/day.json"], "Cannot read ~nobody"),
        (["routes", EXAMPLES / "plans" / "day.json", "--draw", "map.png"], "takes an .svg file"),
        (["game24", "1 2 3 4", "--confirm"], "are for routes"),
        (["repair", EXAMPLES / "cache", "--pass-env", "NOT_SET=1"], "Set NOT_SET first"),
        (["fractions:Fraction", "one"], "cannot take 'one'"),
        (["fractions:Fraction", "1"], "must be a Problem"),
    ],
)
def test_bad_input_is_named(solve, arguments, cause):
    status, complaint = solve(*arguments, "--model", "none")
    assert status == 2
    assert cause in " ".join(complaint.split())


@pytest.fixture
def bare_problem(tmp_path, monkeypatch):
    (tmp_path / "bare.py").write_text("import branchwise as bw\nproblem = bw.Problem(0, lambda n: [])")
    monkeypatch.syspath_prepend(tmp_path)
    return "bare:problem"


def test_a_baseline_needs_the_problem_in_one_piece(solve, bare_problem):
    status, complaint = solve(bare_problem, "--method", "cot")
    assert (status, "`task`" in complaint) == (2, True)


def test_the_rap_example_plans_in_the_models_world(serve):
    def world_model(asked):
        now = asked.prompt.partition("Now: ")[2].partition("\n")[0]
        past = now if now.startswith("moved") else "moved"
        if "verdict" in asked.fields:
            return {"reason": "", "verdict": 4 * now.count("well")}
        if "blocks" in asked.fields:
            move = asked.prompt.partition("Move: ")[2].split()[0]
            return {"blocks": f"{past} {move}", "goal_reached": len(past.split()) == 2}
        return dict(zip(asked.fields, ["badly", "well"], strict=True))

    problem = runpy.run_path(str(EXAMPLES / "rap.py"))["problem"]
    result = bw.solve(problem, strategy=bw.MCTS(), **serve(world_model).options)
    assert (result.status, result.state.plan) == ("needs_review", ("well", "well"))


def test_an_input_that_nothing_reads_is_pointed_out(capsys, bare_problem):
    main(["solve", bare_problem, "7"])
    assert "The input is ignored" in capsys.readouterr().err


def test_a_narrow_search_does_not_claim_to_have_tried_every_move(solve):
    status, result = solve("game24", "3 3 8 8", "--model", "none", "--width", 2)
    assert (status, "unplayed" in result["details"]["why"]) == (1, True)
