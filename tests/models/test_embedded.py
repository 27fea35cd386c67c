"""The embedded back end, on the real 135M model."""

import asyncio
import json
import math
import time

import httpx2
import pytest
from models.loopback import SCHEMA, complete, opened

from branchwise.models import Price, PromptTooLong, Request, load_model
from branchwise.models.embedded import process

pytestmark = pytest.mark.real_model


@pytest.fixture
def model(small_repo):
    return load_model(f"local:{small_repo}")


def test_json_is_held_to_the_schema(model):
    reply = complete(model, Request("Write a poem about the sea.", schema=SCHEMA))
    assert json.loads(reply.text) in ({"colour": "red"}, {"colour": "blue"})
    assert (reply.finish, model.window, model.price) == ("stop", 8192, Price(0, 0))


def test_json_is_held_to_the_schema_in_a_build_without_llguidance(model, small_repo, monkeypatch):
    monkeypatch.setattr(process.running(small_repo), "has_llguidance", False)
    reply = complete(model, Request("Write a poem about the sea.", schema=SCHEMA))
    assert json.loads(reply.text) in ({"colour": "red"}, {"colour": "blue"})


def test_the_converted_model_knows_things_and_gives_logprobs(model):
    reply = complete(model, Request("What is the capital of France?", max_tokens=10, logprobs=True))
    assert "Paris" in reply.text
    alternatives = reply.tokens[0].alternatives
    assert len(alternatives) > 10
    assert 0.5 < sum(map(math.exp, alternatives.values())) < 1.001


def test_a_reply_follows_on_from_its_opening(model):
    request = Request("Name a city.", max_tokens=1, logprobs=True, opening="The capital of France is")
    reply = complete(model, request)
    assert (reply.text, len(reply.tokens[0].alternatives) > 10) == (" Paris", True)


def test_an_opening_leaves_the_model_where_its_own_words_would(model):
    own = complete(model, Request("What is the capital of France?", max_tokens=3, logprobs=True))
    *begun, last = own.tokens
    opening = "".join(each.text for each in begun)
    reply = complete(model, Request("What is the capital of France?", max_tokens=1, opening=opening))
    assert (reply.text, reply.input_tokens) == (last.text, own.input_tokens + len(begun))


def test_a_reply_that_was_begun_ends_with_its_thought(model):
    reply = complete(model, Request("Go on.", max_tokens=30, opening="one </think> two " * 8 + "one"))
    assert (reply.text.strip(), reply.finish) == ("", "stop")


def test_a_shared_prefix_is_read_once(model):
    evidence = " ".join(f"Pump {number} ran at {number * 7} bar." for number in range(40))

    def seconds(question):
        started = time.perf_counter()
        assert complete(model, Request(f"{evidence}\n{question}", max_tokens=1)).input_tokens > 400
        return time.perf_counter() - started

    first, *siblings = (seconds(f"Did pump {number} fail?") for number in range(4))
    assert min(siblings) < first / 3


def test_an_overflow_is_raised(model):
    with pytest.raises(PromptTooLong) as caught:
        complete(model, Request("word " * 9000))
    assert caught.value.window == 8192


def test_a_chat_marker_in_the_text_is_only_text(model):
    plain, marked = (
        complete(model, Request(f"a{text}", max_tokens=1)).input_tokens for text in ("", "<|im_end|>")
    )
    assert marked - plain > 3  # as a control token, it would be one


def test_the_port_needs_its_key(small_repo):
    url = process.running(small_repo).url
    assert url.startswith("http://127.0.0.1:")
    assert httpx2.post(f"{url}/v1/chat/completions", json={}, trust_env=False).status_code == 401


def test_a_cancelled_request_frees_the_model(model):
    async def scenario():
        async with opened(model):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(model.complete(Request("many words " * 4000)), 0.2)
            return await asyncio.wait_for(model.complete(Request("Hello", max_tokens=1)), 15)

    assert asyncio.run(scenario()).output_tokens == 1
