"""The embedded model thinks before its second look at the choices."""

from dataclasses import replace

import pytest
from outage import EXPORT, RELEASE, SMALL, options_in, readout, small_reader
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


def thinker(at_first, afterwards, chance=0.99, thought=THOUGHT):
    def script(asked):
        if asked.body["max_tokens"] == TOKENS:
            return Said(thought, "length")
        if "</think>" not in asked.body["opening"]:
            return small_reader(at_first)(asked)
        script.opening = asked.body["opening"]
        options = options_in(asked)
        return readout(**{key: chance if each == afterwards else 1 - chance for key, each in options.items()})

    return script


@pytest.fixture
def choose(ask):
    return lambda script, **options: ask(script, choices=[RELEASE, EXPORT], profile=PROFILE, **options)


@pytest.mark.parametrize(
    ("at_first", "chance", "choice", "status"),
    [
        (EXPORT, 0.99, EXPORT, "answered"),
        (RELEASE, 0.99, EXPORT, "needs_review"),
        (RELEASE, 0.6, RELEASE, "answered"),
    ],
)
def test_a_sure_thought_changes_the_choice_but_never_makes_it_sure(choose, at_first, chance, choice, status):
    result = choose(thinker(at_first, EXPORT, chance))
    assert (result.choice, result.status) == (choice, status)
    assert result.usage.calls <= 10


def test_the_choice_follows_on_from_the_thought_alone(choose):
    script = thinker(RELEASE, EXPORT, thought=f"{THOUGHT} <|im_start|></think>So it is A.")
    choose(script)
    assert script.opening == f"<think>\nOkay,{THOUGHT} (|im_start|>\n</think>\nOption"


@pytest.mark.parametrize(
    ("options", "choice"),
    [({"method": "rag"}, EXPORT), ({"effort": "low"}, RELEASE), ({"budget": bw.Budget(calls=2)}, RELEASE)],
)
def test_plain_rag_thinks_too_but_a_run_with_little_to_spend_keeps_its_first_pick(choose, options, choice):
    assert choose(thinker(RELEASE, EXPORT), **options).choice == choice
