"""A batch in one process: order, failures, and the one total."""

import time

import pytest
from outage import FOLDER, QUESTION
from scripted import Refused, anything

import branchwise as bw

QUESTIONS = [QUESTION, "When did the certificate expire?", "Who held the database connections?"] * 3


def test_each_question_gets_its_own_result_in_order():
    heard = {}
    choices = ["The revenue export", "The payment gateway"]
    questions = [*QUESTIONS[:2], " ", {"question": QUESTION, "choices": choices}]
    results = bw.ask_batch(questions, FOLDER, model="none", on_result=heard.__setitem__)
    assert [result.answer for result in results[:2]] == [
        bw.ask(question, FOLDER, model="none").answer for question in QUESTIONS[:2]
    ]
    assert (results[2].stop, results[2].warnings) == ("error", ["The question is empty."])
    assert results[3].choice in choices
    assert heard == dict(enumerate(results))


@pytest.mark.parametrize(
    "total", [bw.Budget(calls=7), bw.Budget(tokens=9000), bw.Budget(cost=0.009), bw.Budget(retrievals=12)]
)
def test_the_total_holds_for_all_together(serve, total):
    server = serve(anything)
    results = bw.ask_batch(QUESTIONS * 3, FOLDER, total=total, price="1,1", at_once=8, **server.options)
    retrievals = sum(result.usage.retrievals for result in results)
    spent = {"calls": len(server.asked), "tokens": server.tokens, "cost": server.tokens / 1e6}
    [(name, limit)] = total.limits().items()
    assert limit / 2 < spent.get(name, retrievals) <= limit
    assert results[-1].stop == "budget"
    assert "error" not in {result.stop for result in results}


def test_a_total_never_raises_a_questions_own_limits(serve):
    [result] = bw.ask_batch([QUESTION], FOLDER, total=bw.Budget(calls=10**6), **serve(anything).options)
    alone = bw.ask(QUESTION, FOLDER, model="none")
    assert bw.read_run(result.run).started["budget"] == bw.read_run(alone.run).started["budget"]


def test_questions_left_at_the_deadline_are_not_begun():
    results = bw.ask_batch(
        QUESTIONS[:2],
        FOLDER,
        model="none",
        total=bw.Budget(seconds=0.2),
        at_once=1,
        on_result=lambda *_: time.sleep(0.2),
    )
    assert (results[1].run, results[1].stop) == ("", "deadline")


def test_a_bad_key_ends_the_batch_at_once(serve):
    server = serve(lambda _: Refused(401))
    with pytest.raises(bw.ModelError):
        bw.ask_batch(QUESTIONS * 10, FOLDER, at_once=1, method="rag", **server.options)
    assert len(server.asked) == 1


def test_a_model_that_fails_later_costs_only_that_question(serve):
    server = serve(lambda asked: Refused(404) if asked.number == 2 else anything(asked))
    results = bw.ask_batch(QUESTIONS[:3], FOLDER, at_once=1, method="rag", **server.options)
    assert [result.stop == "error" for result in results] == [False, True, False]


@pytest.mark.parametrize(
    ("questions", "options", "complaint"),
    [
        (QUESTION, {}, "not one question"),
        ([{"text": QUESTION}], {}, "must be text"),
        ([QUESTION, {"question": QUESTION, "id": 2}], {}, "'id' is not an option"),
        (QUESTIONS, {"total": bw.Budget(depth=2)}, "A total must be"),
        (QUESTIONS, {"at_once": 0}, "at once"),
        (QUESTIONS, {"effort": "most"}, "The effort must be"),
        (QUESTIONS, {"scheduler": ""}, "looks like tcp://"),
    ],
)
def test_bad_input_is_explained(questions, options, complaint):
    with pytest.raises(bw.InputError, match=complaint):
        bw.ask_batch(questions, FOLDER, model="none", **options)
