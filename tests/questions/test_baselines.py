"""The methods that the tree is compared with do what their papers say, and are given a fair chance."""

import json
from pathlib import Path

import pytest
from scripted import Said, anything

import branchwise as bw

OUTAGE = Path(__file__).parents[2] / "examples" / "outage"
QUESTION = "Why did checkout fail on 14 March?"
CHOICES = ["the storefront release", "the revenue export", "the payment gateway"]
BASELINES = ["direct", "react", "self-consistency", "textbook"]


def answering(asked, answer):
    return anything(asked) | {"answer": answer}


@pytest.mark.parametrize("choices", [CHOICES, []], ids=["closed", "open"])
@pytest.mark.parametrize("method", BASELINES)
def test_each_gives_a_whole_result(serve, method, choices):
    result = bw.ask(QUESTION, OUTAGE, method=method, choices=choices, **serve(anything).options)
    assert (result.status, result.stop) == ("needs_review", "exhausted")
    assert result.choice == result.candidates[0].choice
    assert not choices or sorted(each.choice for each in result.candidates) == sorted(choices)
    assert bool(result.details["passages"]) == bool(result.citations) == (method != "direct")
    assert all(each.quote in (OUTAGE / each.source).read_text() for each in result.citations)


@pytest.mark.parametrize("method", BASELINES)
def test_each_says_that_it_needs_a_model(method):
    with pytest.raises(bw.InputError, match=f"{method} needs a model"):
        bw.ask(QUESTION, OUTAGE, method=method, model="none")


@pytest.mark.parametrize("method", BASELINES)
def test_a_limit_leaves_an_answer_and_a_resumed_run_asks_nothing_again(serve, method):
    server = serve(anything)
    options = {"method": method, "choices": CHOICES, "budget": bw.Budget(calls=2), **server.options}
    result = bw.ask(QUESTION, OUTAGE, **options)
    asked = len(server.asked)
    assert result.choice
    assert bw.ask(QUESTION, OUTAGE, resume=result.run, **options).choice == result.choice
    assert len(server.asked) == asked <= 2


def test_direct_sees_no_evidence_and_needs_no_sources(serve):
    server = serve(lambda asked: answering(asked, CHOICES[2]))
    result = bw.ask(QUESTION, method="direct", choices=CHOICES, **server.options)
    assert (result.choice, result.usage.calls, result.usage.retrievals) == (CHOICES[2], 1, 0)
    assert "evidence" not in server.asked[0].prompt


def test_react_answers_from_what_its_own_search_found(serve, tmp_path):
    (tmp_path / "a.md").write_text("The novel Harbour Lights was written under the pen name Kestrel.")
    (tmp_path / "b.md").write_text("Kestrel grew up in Tromsø.")

    def script(asked):
        if "thought" not in asked.fields:
            return answering(asked, "Tromsø" if "Tromsø" in asked.prompt else "unknown")
        lookups = [] if "Tromsø" in asked.prompt else [{"action": "match", "target": "Kestrel", "file": ""}]
        return {"thought": "The writer is Kestrel.", "lookups": lookups}

    server = serve(script)
    result = bw.ask("Which town is Harbour Lights' author from?", tmp_path, method="react", **server.options)
    assert (result.choice, result.usage.calls) == ("Tromsø", 3)
    assert [each["source"] for each in result.details["passages"]] == ["a.md", "b.md"]
    assert "The writer is Kestrel." in server.asked[-1].prompt


def test_self_consistency_takes_the_majority_and_ignores_abstentions(serve):
    answers = ["the gateway", "", "The export.", "", "the export"]
    server = serve(lambda asked: answering(asked, answers[asked.number - 1]))
    result = bw.ask(QUESTION, OUTAGE, method="self-consistency", **server.options)
    assert [(each.choice, each.score) for each in result.candidates] == [
        ("The export.", 0.4),
        ("the gateway", 0.2),
    ]
    assert [each.body["temperature"] for each in server.asked] == [0, 0.7, 0.7, 0.7, 0.7]


@pytest.mark.parametrize(("allowance", "calls"), [(1, 1), (3000, 3), (7001, 8)])
def test_self_consistency_spends_at_least_its_allowance(serve, allowance, calls):
    server = serve(lambda asked: Said(json.dumps(anything(asked)), input_tokens=950, output_tokens=50))
    result = bw.ask(QUESTION, OUTAGE, method="self-consistency", allowance=allowance, **server.options)
    assert result.usage.calls == calls


def scoring(scores):
    def script(asked):
        if "score" not in asked.fields:
            return anything(asked)
        return {
            "score": next(score for choice, score in scores.items() if f"answer: {choice}" in asked.prompt)
        }

    return script


def test_textbook_scores_each_branch_alone_and_prunes_below_its_threshold(serve):
    server = serve(scoring(dict(zip(CHOICES, [0.29, 0.9, 0.3], strict=True))))
    result = bw.ask(QUESTION, OUTAGE, method="textbook", choices=CHOICES, **server.options)
    assert [(each.choice, each.status) for each in result.candidates] == [
        (CHOICES[1], "final"),
        (CHOICES[2], "evaluated"),
        (CHOICES[0], "pruned"),
    ]
    scored = [each.prompt for each in server.asked if "score" in each.fields]
    assert len(scored) == 3 + 2 * 3
    assert all(
        each.count("Possible answer") == 1 and "[p3]" in each and "[p4]" not in each for each in scored
    )


def test_a_collapsed_textbook_search_answers_with_the_least_bad(serve):
    server = serve(scoring(dict(zip(CHOICES, [0.0, 0.2, 0.1], strict=True))))
    result = bw.ask(QUESTION, OUTAGE, method="textbook", choices=CHOICES, **server.options)
    assert (result.stop, result.choice) == ("collapsed", CHOICES[1])
