import json
import random
import re
import runpy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import branchwise as bw
from branchwise.cli import main
from branchwise.problems.sort import errors, sort

BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "sorting.py"))
DIGITS = random.Random(0).choices(range(10), k=128)


def flawless(asked):
    lists = re.findall(r"^(?:Numbers|A|B): (.+)", asked.prompt, re.MULTILINE)
    return {"sorted": sorted(number for each in lists for number in json.loads(each))}


@settings(max_examples=15)
@given(st.lists(st.integers(-5, 20) | st.floats(-1e9, 1e9), min_size=2, max_size=70))
def test_a_fallible_model_sorts_any_list(numbers):
    result = bw.solve(sort(numbers), model=BENCHMARK["SimulatedModel"](0), effort="high")
    assert (result.status, result.state) == ("answered", sorted(numbers))


def test_the_graph_makes_under_38_percent_of_the_trees_errors_with_no_more_tokens():
    model = BENCHMARK["SimulatedModel"](0)
    found = BENCHMARK["compare"](DIGITS, {"Tree": BENCHMARK["tree"]}, model=model, effort="medium")
    (graph_errors, _, graph_tokens), (tree_errors, _, tree_tokens) = found.values()
    assert graph_errors < 0.38 * tree_errors
    assert graph_tokens <= tree_tokens


def test_no_reply_is_long(serve):
    server = serve(flawless)
    assert bw.solve(sort(DIGITS), **server.options).state == sorted(DIGITS)
    assert max(len(flawless(asked)["sorted"]) for asked in server.asked) <= 16


def test_an_attempt_is_told_its_faults(serve):
    server = serve(lambda asked: flawless(asked) if asked.number > 1 else {"sorted": [2, 1, 7]})
    assert bw.solve(sort("3 1 2"), **server.options).status == "answered"
    assert "1 out of place; missing [3]; extra [7]" in server.asked[1].prompt


def test_code_does_not_sort_for_a_model_that_cannot(serve):
    result = bw.solve(sort("3 1 2"), **serve(lambda asked: {"sorted": [2, 1, 3]}).options)
    assert (result.status, result.details) == ("needs_review", {"errors": 1})


def test_a_limit_keeps_the_pieces_that_are_sorted(serve):
    result = bw.solve(sort(DIGITS[:64]), budget=bw.Budget(calls=4), **serve(flawless).options)
    assert (result.status, result.stop, sorted(result.state)) == (
        "needs_review",
        "budget",
        sorted(DIGITS[:64]),
    )
    assert result.state[:16] == sorted(DIGITS[:16])


def test_the_same_problem_can_be_searched_as_a_tree(serve):
    result = bw.solve(sort(DIGITS), strategy="beam", **serve(flawless).options)
    assert (result.status, result.usage.calls) == ("answered", 1)


def test_two_unmerged_halves_are_far_from_sorted():
    assert errors([1, 2, 3, 4, 5, 6], [4, 5, 6, 1, 2, 3]) == 3


@pytest.mark.parametrize("words", [["3", "-1", "2.5"], ["3,-1,2.5"], ["[3, -1, 2.5]"], ["3;\n-1;\n2.5"]])
def test_the_command_takes_numbers_however_they_are_listed(serve, capsys, words):
    assert main(["solve", "sort", *words, "--json", *serve(flawless).flags]) == 0
    assert json.loads(capsys.readouterr().out)["state"] == [-1, 2.5, 3]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "found 0"),
        ("1 two", "'two'"),
        ("1 1e999", "1e999"),
        ("1,5; 2,5", "one number or two"),
        ("1,000 20", "one number or two"),
        ("1,5\n2,5\n3", "one number or two"),
        ("1 " * 2000, "found 2,000"),
    ],
)
def test_bad_input_is_named(text, cause):
    with pytest.raises(bw.InputError, match=cause):
        sort(text)
