import json
import re

import pytest

import branchwise as bw
from branchwise.problems.crossword import crossword

ROWS = ["HEART", "EMBER", "ABUSE", "RESIN", "TREND"]
ANSWERS = {f"{way}{number}": word for way in "hv" for number, word in enumerate(ROWS, 1)}
CLUES = {slot: f"Clue for {slot}" for slot in ANSWERS}


def solver(first_guess=(), doubted=()):
    """Knows every answer, but is surer of `first_guess`, and thinks the `doubted` slots impossible."""

    def script(asked):
        if "confidence" in asked.prompt:
            guesses = {slot: {"word": ANSWERS[slot].lower(), "confidence": "medium"} for slot in asked.fields}
            hasty = {
                slot: {"word": word, "confidence": "certain"} for slot, word in dict(first_guess).items()
            }
            return guesses | (hasty if len(guesses) == 10 else {})
        lines = re.findall(r"(?m)^(\w\d)\. .*: (.+)$", asked.prompt)
        fits = {
            slot: re.fullmatch(seen.replace(" ", "").replace("_", "."), ANSWERS[slot]) for slot, seen in lines
        }
        return {
            slot: "sure" if fits[slot] and slot not in doubted else "impossible" for slot in reversed(fits)
        }

    return script


def test_it_backs_out_of_a_wrong_word_and_claims_no_certainty(serve):
    result = bw.solve(crossword(CLUES), **serve(solver({"h1": "LIVER", "h2": "too long"})).options)
    assert (result.status, result.stop, result.state["rows"]) == ("needs_review", "solved", ROWS)
    pruned = [node for node in bw.read_run(result.run).nodes.values() if "impossible" in node["reason"]]
    assert ["h1 LIVER" in node["reason"] for node in pruned] == [True]


def test_the_fullest_board_is_returned_even_if_it_was_pruned(serve):
    result = bw.solve(crossword(CLUES), effort="low", **serve(solver(doubted=["v1"])).options)
    assert result.state["rows"] == ["HEART", "EMBER", "_____", "_____", "_____"]
    assert result.candidates[0].status == "pruned"
    assert "impossible: v1 HE___" in result.candidates[0].reason


def test_a_limit_keeps_the_best_board_so_far(serve):
    result = bw.solve(crossword(CLUES), budget=bw.Budget(calls=6), **serve(solver()).options)
    assert (result.stop, result.state["rows"][:3]) == ("budget", ["HEART", "EMBER", "_____"])


def test_unreadable_verdicts_prune_nothing(serve):
    server = serve(lambda asked: solver()(asked) if "confidence" in asked.prompt else "hard to say")
    assert bw.solve(crossword(CLUES), **server.options).state["rows"] == ROWS


@pytest.mark.parametrize(
    "given",
    [
        list(CLUES.values()),
        "\n\n".join(CLUES.values()),
        "Monday's puzzle\n" + "\n".join(f"{slot.upper()}:\t{CLUES[slot]} " for slot in reversed(CLUES)),
        json.dumps(list(CLUES.values())),
        json.dumps({"clues": CLUES, "answers": ANSWERS}),
    ],
)
def test_every_form_of_the_clues_is_one_puzzle_without_its_answers(given):
    assert crossword(given).task.question == crossword(CLUES).task.question


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("one\ntwo", "This one has 2"),
        ("h1. a\nh2. b", "none for h3"),
        ("h1. a\nh1. b", "one too many: 'h1. b'"),
        ('{"clues": ', "not one JSON document"),
        ('{"clues": 5}', "a list or an object"),
        (CLUES | {"v2": 7}, "none for v2"),
    ],
)
def test_bad_clues_are_named(given, cause):
    with pytest.raises(bw.InputError, match=cause):
        crossword(given)
