"""What a model may and may not do to a diagnosis."""

import re
from pathlib import Path

import pytest
from incidents.quoting import assert_quotes_hold
from incidents.scenes import Scene
from scripted import HANG

import branchwise as bw

FOLDER = Path(__file__).parents[2] / "examples" / "incidents" / "checkout"
CHECKOUT = ["checkout latency spiked at 14:32 UTC", FOLDER]


def naming(cause, **more):
    return lambda asked: {"cause": cause, "explanation": "So I read it [x1].", "exhibits": ["x1"], **more}


def test_a_strong_model_overturns_the_ranking_even_from_a_pruned_kind(serve):
    result = bw.diagnose(*CHECKOUT, **serve(naming("mailer")).options)
    assert (result.status, result.choice, result.usage.calls) == ("needs_review", "mailer", 1)
    assert [each.choice for each in result.candidates[:2]] == ["mailer", "ledger"]
    assert "scripted judged mailer the likelier cause" in result.candidates[1].reason
    assert_quotes_hold(result, FOLDER)


def test_a_model_that_agrees_explains_with_real_citations(serve):
    result = bw.diagnose(*CHECKOUT, **serve(naming("ledger")).options)
    assert (result.status, result.choice) == ("answered", "ledger")
    assert "scripted chose ledger. So I read it. [e1]" in result.answer


def test_a_model_that_finds_it_undetermined_takes_the_confidence_away(serve):
    result = bw.diagnose(*CHECKOUT, **serve(naming("undetermined")).options)
    assert (result.status, result.choice) == ("needs_review", "ledger")


def test_a_model_may_ask_for_more_evidence(serve):
    server = serve(lambda asked: naming("ledger", search="synonym file" if asked.number == 1 else "")(asked))
    result = bw.diagnose(*CHECKOUT, **server.options)
    assert ["search.log, lines" in asked.prompt for asked in server.asked] == [False, True]
    assert result.usage.retrievals == 1
    assert_quotes_hold(result, FOLDER)


def test_a_model_searches_the_users_retriever_too(serve):
    server = serve(naming("ledger", search="runbook"))
    bw.diagnose(
        *CHECKOUT, retriever=lambda query: [f"The {query} says to check the index."], **server.options
    )
    assert "The runbook says to check the index." in server.asked[1].prompt


def test_a_model_that_has_earned_little_only_breaks_ties(serve, tmp_path):
    scene = Scene("slow", seed=0, decoys=False)
    server = serve(naming(scene.victims[0]))
    small = {"model": "SmolLM2-1.7B", "base_url": server.url}
    assert bw.diagnose(*CHECKOUT, **small).status == "answered"
    assert not server.asked
    tied = bw.diagnose(scene.symptom(), scene.save(tmp_path, logs=False, graph=False), **small)
    assert tied.choice == scene.victims[0]
    assert set(server.asked[0].fields["cause"]["enum"]) == {scene.cause, scene.victims[0]}


def test_the_only_request_allowed_is_spent_on_the_review(serve):
    result = bw.diagnose(*CHECKOUT, budget=bw.Budget(calls=1), **serve(naming("mailer")).options)
    assert (result.choice, result.usage.calls) == ("mailer", 1)


def test_the_answer_model_has_the_last_word(serve):
    writer = serve(naming("payments"))
    options = serve(naming("mailer")).options | {"answer_model": "writer", "answer_base_url": writer.url}
    assert bw.diagnose(*CHECKOUT, **options).choice == "payments"


@pytest.mark.parametrize("reply", ["no idea", HANG])
def test_a_useless_model_leaves_the_measured_answer(serve, reply):
    result = bw.diagnose(*CHECKOUT, budget=bw.Budget(seconds=2), **serve(lambda asked: reply).options)
    assert result.choice == "ledger"
    assert len(result.warnings) > 1


def test_a_resumed_run_asks_nothing_again(serve):
    server = serve(naming("mailer"))
    first = bw.diagnose(*CHECKOUT, **server.options)
    again = bw.diagnose(*CHECKOUT, resume=first.run, **server.options)
    assert (again.answer, len(server.asked)) == (first.answer, 1)


@pytest.fixture
def snapshot(tmp_path):
    (tmp_path / "pods.txt").write_text(
        "NAME      READY  STATUS\nweb-app   0/1    Pending\nmailer    1/1    Running\n"
    )
    (tmp_path / "describe.txt").write_text(
        "Name: web-app\nStart Time: Mon, 18 Nov 2024 08:21:31 +0000\nEvents:\n"
        "  Warning  FailedScheduling  no node has the label disk=fast that the pod asks for\n"
    )
    return tmp_path


def test_a_snapshot_says_that_it_needs_a_model(snapshot):
    result = bw.diagnose("Why is web-app down?", snapshot)
    assert (result.status, result.choice) == ("no_answer", None)
    assert "A model is needed" in result.warnings[-1]


def test_a_model_reads_a_snapshot_from_its_most_telling_line(snapshot, serve):
    rivals = [{"cause": "a bad image", "why_not": "It was never pulled."}]
    server = serve(naming("a missing node label", rivals=rivals))
    result = bw.diagnose("Why is web-app down?", snapshot, **server.options)
    assert re.search(r"\[x1\] describe.txt, line 4: Warning", server.asked[0].prompt)
    assert (result.status, result.choice) == ("needs_review", "a missing node label")
    assert "disk=fast" in result.answer
    assert "[x1]" not in result.answer
    assert result.candidates[1].reason == "It was never pulled."
    assert_quotes_hold(result, snapshot)


def test_a_snapshot_with_choices_has_one_candidate_for_each(snapshot, serve):
    result = bw.diagnose("Why?", snapshot, choices=["memory", "labels"], **serve(naming("labels")).options)
    assert [each.choice for each in result.candidates] == ["labels", "memory"]
