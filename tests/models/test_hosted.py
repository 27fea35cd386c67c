"""Each provider's own rules."""

import asyncio
import json
import subprocess
import sys

import pytest
from models.loopback import SCHEMA, Raw, Say, complete, openai_response

from branchwise.errors import ModelError
from branchwise.models import Price, PromptTooLong, Request, Token, load_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

YES_OR_NO = Request("Is it?", max_tokens=1, logprobs=True, sample=3)


def sent(server, spec, request=YES_OR_NO):
    model = load_model(spec)
    complete(model, request)
    return model, server.seen[-1].body


def test_openai_stores_nothing_and_gets_a_strict_schema(server):
    _, body = sent(server, "openai:gpt-4.1-mini", Request("Pick", schema=SCHEMA, max_tokens=1))
    assert body["store"] is False
    assert body["max_output_tokens"] == 16
    assert body["text"]["format"]["strict"] is True
    assert body["text"]["format"]["schema"]["additionalProperties"] is False


@pytest.mark.parametrize(
    ("code", "kind"), [("insufficient_quota", ModelError), ("context_length_exceeded", PromptTooLong)]
)
def test_openai_may_fail_inside_a_200(server, code, kind):
    server.script = [
        Raw(200, openai_response(Say("", "error"), {}) | {"error": {"code": code, "message": "No"}})
    ]
    with pytest.raises(kind):
        sent(server, "openai:gpt-4.1-mini")


@pytest.mark.parametrize("spec", ["openai:gpt-4.1-mini", "openai:gpt-5.4", "ollama:llama3.2"])
def test_logprobs_come_back_where_they_exist(server, spec):
    assert complete(load_model(spec), YES_OR_NO).tokens == (Token("Yes", {"Yes": -0.1, "No": -2.5}),)


@pytest.mark.parametrize(
    "spec",
    ["openai:gpt-6-luna", "anthropic:claude-sonnet-5", "google:gemini-3-flash-preview"],
)
def test_a_reasoning_model_thinks_briefly_and_gets_no_sampling_settings(server, spec):
    model, body = sent(server, spec)
    text = json.dumps(body).lower()
    assert model.thinking_tokens >= 1024
    assert '"low"' in text
    assert "temperature" not in text
    assert "logprobs" not in text


def test_anthropic_gets_a_limit_and_no_temperature(server):
    model, body = sent(server, "anthropic:claude-haiku-4-5")
    assert (body["max_tokens"], model.thinking_tokens) == (1, 0)
    assert body.keys().isdisjoint({"temperature", "thinking"})


def test_a_model_that_cannot_be_held_to_a_schema_is_shown_it(server):
    _, body = sent(server, "anthropic:claude-unheard-of", Request("Pick", schema=SCHEMA))
    assert json.dumps(SCHEMA) in body["messages"][0]["content"][0]["text"]


@pytest.mark.parametrize(
    ("spec", "given", "price"),
    [
        ("openai:gpt-4.1-mini", None, Price(0.4, 1.6)),
        ("openai:gpt-6-luna", None, Price(0.125, 0.5)),  # the rate for a prompt that it caches
        ("anthropic:claude-haiku-4-5", None, Price(1, 5)),
        ("gemini:gemini-3-flash-preview", None, Price(0.5, 3)),
        ("openai:unheard-of", None, None),
        ("openai:gpt-4.1-mini", Price(0, 0), Price(0, 0)),
    ],
)
def test_the_price_is_the_users_then_the_listed_one(server, spec, given, price):
    model = load_model(spec, price=given)
    complete(model, YES_OR_NO)
    assert model.price == price


def test_the_window_ends_where_a_higher_price_begins(server):
    model, _ = sent(server, "openai:gpt-5.4")
    assert model.window == 272_000


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini"])
@pytest.mark.parametrize("key", ["", "sk-broken\nkey"])
def test_a_missing_or_mangled_key_fails_before_any_request(server, monkeypatch, provider, key):
    variable = f"{provider.upper()}_API_KEY"
    monkeypatch.setenv(variable, key)
    with pytest.raises(ModelError, match=variable) as caught:
        complete(load_model(f"{provider}:any"), YES_OR_NO)
    assert "broken" not in str(caught.value)
    assert not server.seen


def test_a_host_applications_tracing_sees_no_prompt(server, monkeypatch):
    from opentelemetry.trace import NoOpTracer, NoOpTracerProvider
    from pydantic_ai import Agent, InstrumentationSettings

    spans = []
    start = NoOpTracer.start_span
    monkeypatch.setattr(NoOpTracer, "start_span", lambda *a, **k: spans.append(a) or start(*a, **k))
    Agent.instrument_all(InstrumentationSettings(tracer_provider=NoOpTracerProvider()))
    try:
        sent(server, "openai:gpt-4.1-mini")
    finally:
        Agent.instrument_all(False)
    assert not spans


def test_a_cancelled_opening_leaves_the_model_usable(server):
    async def cancel_opening():
        opening = asyncio.create_task(model.open())
        await asyncio.sleep(0)
        opening.cancel()
        await asyncio.wait([opening])
        return opening.cancelled()

    model = load_model("openai:gpt-4.1-mini")
    assert asyncio.run(cancel_opening())
    assert complete(model, YES_OR_NO).text == "Yes"


def test_naming_a_model_imports_no_sdk():
    code = "import sys, branchwise.models as m; m.load_model('openai:x'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"pydantic_ai", "openai", "genai_prices", "httpx2", "huggingface_hub"}.isdisjoint(modules.split())
