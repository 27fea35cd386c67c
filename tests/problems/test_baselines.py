import re

import pytest

import branchwise as bw

METHODS = ["direct", "cot", "self-consistency", "best-of-n", "refine"]


def answering(*answers, favourite=None):
    """Gives these answers in turn, and then the last one again."""

    def script(asked):
        if "best" in asked.fields:
            return {
                "reason": "",
                "best": re.search(rf"(\w+):\nBecause\.\nAnswer: {favourite}", asked.prompt)[1],
            }
        reply = {"reasoning": "Because.", "answer": answers[min(asked.number, len(answers)) - 1]}
        return {key: reply[key] for key in asked.fields}

    return script


def is_seven(answer):
    return bw.Verdict.SOLVED if answer == "7" else (bw.Verdict.INVALID, f"{answer} is not prime")


@pytest.mark.parametrize(("method", "keys"), [("direct", ["answer"]), ("cot", ["reasoning", "answer"])])
def test_the_single_passes_make_one_request(serve, method, keys):
    server = serve(answering("Paris"))
    result = bw.solve(bw.baseline(method, "Which {city}?"), **server.options)
    assert (result.status, result.answer, result.usage.calls) == ("needs_review", "Paris", 1)
    assert list(server.asked[0].fields) == keys


def test_self_consistency_takes_the_majority_however_it_is_spelled(serve):
    server = serve(answering("Rome", "Paris", "Oslo", "paris.", " PARIS"))
    result = bw.solve(bw.baseline("self-consistency", "Which city?"), **server.options)
    assert "paris" in result.answer.lower()
    assert (result.candidates[0].reason, len(result.candidates)) == ("3 of 5 samples", 3)


def test_best_of_n_takes_the_judges_choice_over_the_majority(serve):
    server = serve(answering("Rome", "Oslo", "Rome", favourite="Oslo"))
    assert bw.solve(bw.baseline("best-of-n", "Which city?"), **server.options).answer == "Oslo"


def test_refinement_hears_what_the_check_found(serve):
    server = serve(answering("8", "9", "7"))
    result = bw.solve(bw.baseline("refine", bw.Task("A prime?", is_seven)), **server.options)
    assert (result.status, result.answer, result.usage.calls) == ("answered", "7", 3)
    assert "9 is not prime" in server.asked[2].prompt


def test_refinement_stops_when_the_answer_stands(serve):
    result = bw.solve(bw.baseline("refine", "Which city?"), **serve(answering("Rome", "Oslo")).options)
    assert (result.answer, result.usage.calls) == ("Oslo", 3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("answer", "status"), [("7", "answered"), ("8", "no_answer"), ("", "no_answer")])
def test_the_check_has_the_last_word(serve, method, answer, status):
    problem = bw.baseline(method, bw.Task("A prime?", is_seven))
    result = bw.solve(problem, branches=2, **serve(answering(answer)).options)
    assert (result.status, result.answer) == (status, "7" if status == "answered" else None)


@pytest.mark.parametrize("method", METHODS)
def test_a_limit_holds_and_keeps_what_was_paid_for(serve, method):
    server = serve(answering("a", "b", "c"))
    result = bw.solve(bw.baseline(method, "Which?"), budget=bw.Budget(calls=2), **server.options)
    assert result.answer in ("a", "b")
    assert result.usage.calls == len(server.asked) <= 2


@pytest.mark.parametrize(
    ("method", "task", "cause"), [("guess", "Why?", "one of direct"), ("cot", " ", "question")]
)
def test_bad_arguments_are_named(method, task, cause):
    with pytest.raises(bw.InputError, match=cause):
        bw.baseline(method, task)
