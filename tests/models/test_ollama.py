"""Ollama, named as such or reached by its URL."""

import json

import pytest
from models.loopback import KEY, SCHEMA, Raw, complete

from branchwise.errors import InputError
from branchwise.models import Price, Request, load_model

HELLO = Request("Hello", max_tokens=1, sample=3, logprobs=True)
SHOWN = {"model_info": {"general.architecture": "qwen3", "qwen3.context_length": 262_144}}


def as_ollama(server, window, shown=SHOWN):
    """Gives the server Ollama's own routes. It lists a model only once that is loaded."""
    loaded = [{"name": "other:latest", "context_length": 512}]

    def load(content):
        assert "prompt" not in json.loads(content)
        loaded.append({"name": "qwen3:latest"} | ({"context_length": window} if window else {}))
        return Raw(200, {"done": True, "done_reason": "load"})

    server.routes |= {
        "/api/ps": lambda _: Raw(200, {"models": loaded}),
        "/api/show": lambda _: Raw(200, shown),
        "/api/generate": load,
    }


@pytest.fixture(params=["by name", "by URL"])
def load(request, server):
    if request.param == "by name":
        return lambda: load_model("ollama:qwen3")
    return lambda: load_model("qwen3", base_url=f"{server.url}/v1")


@pytest.mark.parametrize("window", [2048, 65_536])
def test_the_window_is_the_one_that_the_server_loads_the_model_with(server, load, monkeypatch, window):
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "16384")
    as_ollama(server, window)
    for model in (load(), load()):
        complete(model, HELLO)
        assert model.window == window
    assert server.queries.count("/api/generate") == 1
    server.queries.clear()
    complete(model, HELLO)
    assert not server.queries


def test_a_cloud_model_has_its_whole_window(server, load):
    as_ollama(server, None, SHOWN | {"remote_host": "https://ollama.com:443"})
    complete(model := load(), HELLO)
    assert (model.window, "/api/generate" in server.queries) == (262_144, False)


def test_a_server_that_does_not_say_has_the_smallest_window_or_the_users(server, load, monkeypatch):
    as_ollama(server, None)
    for setting, window in (("", 4096), ("16384", 16_384)):
        monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", setting)
        complete(model := load(), HELLO)
        assert model.window == window
    monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "lots")
    with pytest.raises(InputError, match="OLLAMA_CONTEXT_LENGTH"):
        complete(load(), HELLO)


@pytest.mark.parametrize(
    "answer", [Raw(404, "No"), Raw(200, "<html>"), Raw(200, []), Raw(200, {"models": 1})]
)
def test_another_server_is_asked_once_and_keeps_the_usual_window(server, answer):
    server.routes["/api/ps"] = lambda _: answer
    model = load_model("mine", base_url=f"{server.url}/v1")
    assert [complete(model, HELLO).text for _ in range(2)] == ["Yes", "Yes"]
    assert (model.window, server.queries) == (32_768, ["/api/ps"])


@pytest.mark.parametrize(
    ("shown", "effort"),
    [
        ({"thinking": {"values": [False, True]}}, "none"),
        ({"thinking": {"values": ["low", "medium", "high"]}}, "low"),
        ({"details": {"family": "gptoss"}}, "low"),
        ({}, "none"),
    ],
)
def test_thinking_is_off_unless_the_server_says_it_cannot_be(server, shown, effort):
    as_ollama(server, 32_768, shown)
    complete(model := load_model("ollama:qwen3"), HELLO)
    body, thinks = server.seen[0].body, effort == "low"
    assert (body["reasoning_effort"], model.thinking_tokens) == (effort, 4096 if thinks else 0)
    assert body.keys().isdisjoint({"temperature", "logprobs", "top_logprobs"}) == thinks


def test_it_is_free_and_never_sees_openai_credentials(server, monkeypatch):
    monkeypatch.delenv("OLLAMA_API_KEY")
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    complete(model := load_model("ollama:qwen3:8b"), HELLO)
    assert (model.window, model.price) == (4096, Price(0, 0))
    assert server.seen[0].body.items() >= {"model": "qwen3:8b", "max_tokens": 1, "seed": 3}.items()
    assert KEY not in str(server.seen[0].headers)


def test_its_cloud_has_a_bill_and_is_shown_the_schema(server):
    complete(model := load_model("ollama:qwen3:480b-cloud"), Request("Pick", schema=SCHEMA))
    assert model.price is None
    assert json.dumps(SCHEMA) in server.seen[0].body["messages"][0]["content"]
