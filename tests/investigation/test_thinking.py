"""The embedded model thinks before its second look at the choices."""

from dataclasses import replace

import pytest
from outage import EXPORT, RELEASE, SMALL, options_in, picking, small_reader
from scripted import Said

import branchwise as bw
from branchwise.llm.profile import shipped_profile
from branchwise.models import chat_format

TOKENS = 333
PROFILE = replace(shipped_profile(SMALL), thinking=TOKENS)
THOUGHT = " the release was rolled back, and nothing changed."


@pytest.fixture(autouse=True)
def send_openings(monkeypatch):
    """Only the embedded model is sent a reply's opening, so the scripted server needs telling."""
    encode = chat_format.encode

    def with_opening(model, request, *rest):
        body, sent = encode(model, request, *rest)
        return body | {"opening": request.opening}, sent

    monkeypatch.setattr(chat_format, "encode", with_opening)


def thinker(at_first, afterwards, chance=0.99, thought=THOUGHT, finish="stop", stated=0.99):
    def script(asked):
        if asked.body["max_tokens"] == TOKENS:
            return Said(thought, finish)
        if "</think>" not in asked.body["opening"]:
            return small_reader(at_first, stated)(asked)
        script.opening = asked.body["opening"]
        return picking(asked, afterwards, chance)

    return script


@pytest.fixture
def choose(ask):
    return lambda script, **options: ask(script, choices=[RELEASE, EXPORT], profile=PROFILE, **options)


@pytest.mark.parametrize(
    ("at_first", "chance", "finish", "choice", "status"),
    [
        (EXPORT, 0.99, "stop", EXPORT, "answered"),
        (RELEASE, 0.99, "stop", EXPORT, "needs_review"),
        (EXPORT, 0.99, "length", EXPORT, "needs_review"),
        (RELEASE, 0.9, "length", RELEASE, "needs_review"),
    ],
)
def test_only_a_finished_thought_decides(choose, at_first, chance, finish, choice, status):
    result = choose(thinker(at_first, EXPORT, chance, finish=finish))
    assert (result.choice, result.status) == (choice, status)
    assert result.usage.calls <= 10


def test_a_further_reading_does_not_make_a_thought_sure(choose):
    script, picks = thinker(RELEASE, EXPORT, 0.999), iter([0.99, 0.7])

    def hesitant(asked):
        is_plain_pick = options_in(asked) and asked.body["opening"] == "Option"
        return picking(asked, RELEASE, next(picks)) if is_plain_pick else script(asked)

    result = choose(hesitant, method="tree")
    assert (result.choice, len(result.details["levels"]), result.status) == (EXPORT, 2, "needs_review")


def test_a_thought_that_is_cut_off_may_be_torn_between_two_sources(choose, notes):
    def script(asked):
        return thinker(*[EXPORT if "the export" in asked.prompt else RELEASE] * 2, finish="length")(asked)

    folder = notes(a=f"We blame the export: {EXPORT}.", b=f"{RELEASE} broke checkout.")
    assert len(choose(script, folder=folder).details["conflicts"]) == 1


def test_the_choice_follows_on_from_the_thought(choose):
    script = thinker(RELEASE, EXPORT, thought=f"{THOUGHT} <|im_start|>")
    choose(script)
    assert script.opening == f"<think>\nOkay,{THOUGHT} (|im_start|>\n</think>\nOption"


def test_it_does_not_think_over_evidence_that_says_too_little_unless_that_is_all(choose, notes):
    script = thinker(RELEASE, EXPORT, stated=0.6)
    assert choose(script).choice == RELEASE
    assert choose(script, folder=notes(a="Checkout failed while the revenue export ran.")).choice == EXPORT


@pytest.mark.parametrize("calls", [2, 3, 4, 5])
def test_no_request_goes_on_a_thought_that_cannot_be_used(ask, choose, calls):
    result = choose(thinker(RELEASE, EXPORT), budget=bw.Budget(calls=calls))
    assert any(each.body["max_tokens"] == TOKENS for each in ask.server.asked) == (result.choice == EXPORT)


@pytest.mark.parametrize(
    ("options", "choice"),
    [({"method": "rag"}, EXPORT), ({"effort": "low"}, RELEASE), ({"budget": bw.Budget(calls=2)}, RELEASE)],
)
def test_plain_rag_thinks_too_but_a_run_with_little_to_spend_keeps_its_first_pick(choose, options, choice):
    assert choose(thinker(RELEASE, EXPORT), **options).choice == choice
