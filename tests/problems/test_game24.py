import re
from fractions import Fraction
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import branchwise as bw
from branchwise.problems.game24 import game24


def can_make_24(numbers):
    if len(numbers) == 1:
        return numbers[0] == 24
    for a, b, *rest in set(permutations(numbers)):
        if any(can_make_24([made, *rest]) for made in [a + b, a - b, a * b, *([a / b] if b else [])]):
            return True
    return False


def player(moves, sure=()):
    def script(asked):
        hand = re.search(r"Numbers: (.+)", asked.prompt)[1]
        if asked.schema:
            return {"reason": "", "verdict": "sure" if hand in sure else "likely"}
        return moves.get(hand, "I see none.")

    return script


@settings(max_examples=20)
@given(st.lists(st.integers(0, 13), min_size=4, max_size=4))
def test_code_alone_solves_exactly_the_solvable_hands(numbers):
    result = bw.solve(game24(numbers), model="none")
    assert (result.status == "answered") == can_make_24(list(map(Fraction, numbers)))
    if result.choice:
        assert sorted(map(int, re.findall(r"\d+", result.choice))) == sorted(numbers)
        assert eval(re.sub(r"\d+", r"Fraction(\g<0>)", result.choice)) == 24


@pytest.mark.parametrize("strategy", [None, bw.Beam(), bw.DepthFirst(), bw.BestFirst(), bw.MCTS()])
def test_the_hand_that_needs_fractions(strategy):
    assert bw.solve(game24("3 3 8 8"), model="none", strategy=strategy).answer == "8 / (3 - (8 / 3)) = 24"


def test_rounded_numbers_and_wrong_results_are_repaired(serve):
    moves = {
        "3 3 8 8": "1. 8 \N{DIVISION SIGN} 3 = 2.67 (left: 2.67 3 3)",
        "8/3 3 8": "3 - 2.67 = 5",
        "1/3 8": "8 / (1/3)",
    }
    assert bw.solve(game24("3 3 8 8"), **serve(player(moves)).options).status == "answered"


def test_a_claim_of_24_is_not_a_solution(serve):
    moves = {"1 1 1 1": "1 + 1 = 2\n4 * 6 = 24\n1 / 0", "1 1 2": "1 + 2 = 3", "1 3": "1 * 3 = 24 (left: 24)"}
    result = bw.solve(game24("1 1 1 1"), **serve(player(moves, sure=["1 1 2"])).options)
    assert (result.status, result.answer, result.state) == ("no_answer", None, None)


def test_code_plays_no_move_that_the_model_did_not_name(serve):
    moves = {"1 1 4 6": "1 * 1", "1 4 6": "1 * 4", "4 6": "4 + 6"}
    assert bw.solve(game24("1 1 4 6"), **serve(player(moves)).options).status == "no_answer"


def test_a_small_budget_values_hands_only_until_one_is_sure(serve):
    moves = {"2 4 6 8": "2 + 4\n8 - 2\n2 + 6\n4 + 8", "4 6 6": "6 * 6", "6 6 8": "8 - 6", "4 8 8": "4 * 8"}
    server = serve(player(moves | {"8 32": "32 - 8"}, sure=["4 8 8"]))
    result = bw.solve(game24("2 4 6 8"), budget=bw.Budget(calls=10), **server.options)
    assert result.steps[-1] == "32 - 8 = 24 (left: 24)"
    assert [bool(asked.schema) for asked in server.asked] == [False, True, True, True, False, False]


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ("8/(3-8/3) = 24", "it makes 24"),
        ("24 = 8 \N{DIVISION SIGN} (3 - 8/3)", "it makes 24"),
        ("3 x 8", "exactly once"),
        ("3 + 3 + 8 + 8 = 24", "it makes 22"),
        ("8 * 8 / (3 - 3)", "divides by zero"),
        ("8 ** 8 ** 3 ** 3", "not an expression"),
        ("print(3, 3, 8, 8)", "not an expression"),
        ("(" * 500, "not an expression"),
    ],
)
def test_a_whole_answer_is_checked(answer, reason):
    verdict, said = game24("3 3 8 8").task.check(answer)
    assert reason in said
    assert (verdict is bw.Verdict.SOLVED) == (reason == "it makes 24")


@pytest.mark.parametrize(
    "numbers", ["", "1 2 3", "1 2 3 4 5", "1 2 3 four", "1 2 3 4.5", "1 2 3 " + "9" * 5000]
)
def test_anything_but_four_numbers_is_refused(numbers):
    with pytest.raises(bw.InputError, match="four whole numbers"):
        game24(numbers)
