"""What every back end that talks to a server must do. The hosted ones run on their real SDKs."""

import asyncio
import json
import traceback

import pytest
from models.loopback import KEY, SCHEMA, Raw, Say, complete, complete_async, failure, opened

from branchwise.errors import ModelError
from branchwise.models import PromptTooLong, Reply, Request, TryAgain, load_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

HELLO = Request("Hello")
SPECS = [
    "openai:gpt-4.1-mini",
    "anthropic:claude-haiku-4-5",
    "gemini:gemini-2.5-flash-lite",
    "azure:gpt-4.1-mini",
    "bedrock:eu.anthropic.claude-haiku-4-5-20251001-v1:0",
    "vertex:gemini-2.5-flash-lite",
    "vertex:anthropic/claude-haiku-4-5",
    "ollama:qwen3:8b",
]


@pytest.fixture(params=[*SPECS, "compatible"])
def load(request, server):
    return lambda: load_model(request.param, base_url=None if request.param in SPECS else f"{server.url}/v1")


def fails(load, server, step, kind):
    server.script = [step]
    with pytest.raises(kind) as caught:
        complete(load(), HELLO)
    assert len(server.seen) == 1
    server.seen.clear()
    return caught.value


def test_one_request_carries_the_prompt_and_counts_every_token(load, server):
    reply = complete(load(), Request("Héllo \udc80", system="Be brief.", max_tokens=77))
    assert reply == Reply("Yes", input_tokens=30, output_tokens=7)
    (seen,) = server.seen
    body = json.dumps(seen.body, ensure_ascii=False)
    assert all(piece in body for piece in ("Héllo ?", "Be brief.", ": 77"))
    assert any(KEY in value for value in seen.headers.values())


def test_a_refused_schema_moves_into_the_prompt(load, server):
    model, request = load(), Request("Pick", schema=SCHEMA)
    server.script = [failure(400, "This model does not support a JSON schema")]
    with pytest.raises(TryAgain) as caught:
        complete(model, request)
    complete(model, request)
    native, prompted = (json.dumps(seen.body) for seen in server.seen)
    assert caught.value.wait == 0
    assert '"enum":["red","blue"]' in native.replace("\\", "").replace(" ", "")  # Bedrock's is a string
    assert "Reply with only" not in native
    assert '"enum": ["red", "blue"]' not in prompted
    assert json.dumps(json.dumps(SCHEMA))[1:-1] in prompted


@pytest.mark.parametrize(
    "load", [spec for spec in [*SPECS, "compatible"] if "claude" not in spec], indirect=True
)
def test_a_refused_temperature_is_left_out_from_then_on(load, server):
    model, warm = load(), Request("Hello", temperature=0.625)
    server.script = [failure(400, "Unsupported parameter: 'temperature'")]
    with pytest.raises(TryAgain):
        complete(model, warm)
    complete(model, warm)
    assert ['"temperature": 0.625' in json.dumps(seen.body) for seen in server.seen] == [True, False]


def test_a_refused_system_message_moves_into_the_prompt(load, server):
    model, request = load(), Request("Hello", system="Be brief.")
    server.script = [failure(400, "Developer instruction is not enabled for this model")]
    with pytest.raises(TryAgain):
        complete(model, request)
    complete(model, request)
    assert ["Be brief.\\n\\nHello" in json.dumps(seen.body) for seen in server.seen] == [False, True]


@pytest.mark.parametrize("load", ["openai:gpt-4.1-mini", "azure:gpt-4.1-mini", "compatible"], indirect=True)
@pytest.mark.parametrize(
    ("refusals", "asked"),
    [
        (["Invalid value for 'top_logprobs': must be less than or equal to 5."], [20, 5]),
        (["Cannot request more than 5 logprobs."], [20, 5]),
        (["top_logprobs is not supported"] * 2, [20, 5, None]),
        (["This model does not support logprobs"], [20, None]),
    ],
)
def test_fewer_logprobs_are_tried_before_none(load, server, refusals, asked):
    model, request = load(), Request("Hello", logprobs=True)
    for refusal in refusals:
        server.script = [failure(400, refusal)]
        with pytest.raises(TryAgain):
            complete(model, request)
    assert bool(complete(model, request).tokens) == bool(asked[-1])
    assert [seen.body.get("top_logprobs") for seen in server.seen] == asked


def test_custom_headers_go_to_their_own_provider_and_into_no_error(load, server, monkeypatch):
    for owner in ("OPENAI", "ANTHROPIC", "GEMINI", "AZURE", "BEDROCK", "VERTEX", "OLLAMA", "BRANCHWISE"):
        monkeypatch.setenv(
            f"{owner}_CUSTOM_HEADERS", f"X-Gateway-{owner}: Token open:sesame\r\n\nX-Team: ops\n"
        )
    owner = load().name.partition(":")[0].replace("compatible", "branchwise")
    server.script = [failure(401, "open:sesame has expired")]
    with pytest.raises(ModelError, match=r"\*\*\* has expired"):
        complete(load(), HELLO)
    sent = {
        name: value for name, value in server.seen[0].headers.items() if name.startswith(("x-gate", "x-team"))
    }
    assert sent == {f"x-gateway-{owner}": "Token open:sesame", "x-team": "ops"}

    monkeypatch.setenv(f"{owner.upper()}_CUSTOM_HEADERS", "swordfish")
    with pytest.raises(ModelError, match="_CUSTOM_HEADERS must hold") as caught:
        complete(load(), HELLO)
    assert "swordfish" not in str(caught.value)


def test_a_mapping_keeps_its_free_keys(load, server):
    counts = {"type": "object", "additionalProperties": {"type": "integer"}}
    complete(load(), Request("Count", schema=SCHEMA | {"properties": {"colour": counts}}))
    sent = json.dumps(server.seen[0].body).replace("\\", "")
    assert json.dumps(counts) in sent
    assert '"strict": true' not in sent


def test_a_filtered_prompt_is_one_refusal_and_not_the_end_of_the_run(load, server):
    server.script = [
        failure(400, "Invalid prompt: your prompt was flagged as potentially violating a policy")
    ]
    assert complete(load(), HELLO).finish == "refusal"


@pytest.mark.parametrize("finish", ["length", "refusal"])
def test_a_cut_or_refused_reply_says_so(load, server, finish):
    model = load()
    server.script = [Say("I can", finish)]
    assert complete(model, HELLO).finish == finish
    assert model.thinking_tokens == 0


def test_a_model_that_thinks_its_limit_away_is_given_room(load, server):
    model = load()
    server.script = [Say("", "length")]
    assert complete(model, HELLO) == Reply("", 30, 7, "length")
    complete(model, HELLO)
    assert model.thinking_tokens >= 1024


def test_passing_failures_name_the_wait_and_are_not_retried(load, server):
    for step, wait in [
        (failure(429, "Slow down", {"retry-after-ms": "1500", "retry-after": "9"}), 1.5),
        (failure(429, "Slow down", {"retry-after": "9"}), 9),
        (failure(429, "Slow down", {"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0),
        (failure(429, "You exceeded your current quota", details=[{"retryDelay": "12s"}]), 12),
        (failure(529, "Overloaded"), None),
        (Raw(502, "<html>Bad gateway</html>"), None),
    ]:
        error = fails(load, server, step, TryAgain)
        assert (error.wait, error.billed) == (wait, False)


def test_final_failures_say_what_to_do(load, server):
    sign_in = {"bedrock": "Sign in to AWS", "vertex": "gcloud auth"}
    credentials = sign_in.get(load().name.partition(":")[0], "_API_KEY to a valid key")
    for step, advice in [
        (failure(401, "Incorrect key"), credentials),
        (failure(400, "API key not valid"), credentials),
        (failure(403, "Forbidden"), "may use this model"),
        (failure(404, "No such model"), "Check the model's name"),
        (failure(429, "Out", type="insufficient_quota"), "quota is used up"),
        (failure(429, "Out", code="organization_usage_limit_exceeded"), "quota is used up"),
        (failure(429, "Out", details=[{"quotaId": "RequestsPerDay"}]), "quota is used up"),
        (failure(400, "Your credit balance is too low"), "quota is used up"),
        (failure(400, "Something else"), "Something else"),
        (failure(307, "Moved", {"location": f"{server.url}/elsewhere"}), "307"),
    ]:
        assert advice in str(fails(load, server, step, ModelError))


def test_an_overflow_names_the_window(load, server):
    for message in [
        "This model's maximum context length is 8192 tokens.",
        "prompt is too long: 9000 tokens > 8192 maximum",
        "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
    ]:
        assert fails(load, server, failure(400, message), PromptTooLong).window == 8192


def test_a_lost_or_garbled_reply_may_have_been_billed(load, server):
    for step in [
        "drop",
        Say("The cause is", "error"),
        Raw(200, "<html>Sign in</html>"),
        Raw(200, {"hello": "world"}),
    ]:
        assert fails(load, server, step, TryAgain).billed


def test_a_server_that_is_down_bills_nothing(load, server):
    server.shutdown()
    server.server_close()
    with pytest.raises(TryAgain, match="Could not connect") as caught:
        complete(load(), HELLO)
    assert not caught.value.billed


def test_an_echoed_key_is_in_no_error(load, server):
    error = fails(load, server, failure(401, f"Incorrect key: {KEY}"), ModelError)
    assert KEY not in "".join(traceback.format_exception(error))


def test_a_hung_request_is_cancelled_at_once_and_the_model_goes_on(load, server):
    async def scenario():
        async with opened(load()) as model:
            hung = asyncio.create_task(model.complete(HELLO))
            while not (server.seen or hung.done()):  # noqa: ASYNC110  (the server is on another thread)
                await asyncio.sleep(0.005)
            hung.cancel()
            await asyncio.wait([hung], timeout=1)
            assert hung.cancelled()
            return await model.complete(HELLO)

    server.script = ["hang"]
    assert asyncio.run(scenario()).text == "Yes"


@pytest.mark.parametrize("shared", [True, False])
def test_many_runs_open_and_close_at_once(load, server, shared):
    async def scenario():
        return await asyncio.gather(*(complete_async(one if shared else load(), HELLO) for _ in range(40)))

    one = load()
    assert [reply.text for reply in asyncio.run(scenario())] == ["Yes"] * 40
    assert len(server.seen) == 40


def test_one_model_serves_two_event_loops_at_once(load, server):
    async def scenario():
        async with opened(load()) as model:
            elsewhere = await asyncio.to_thread(complete, model, HELLO)
            return elsewhere, await model.complete(HELLO)

    assert [reply.text for reply in asyncio.run(scenario())] == ["Yes", "Yes"]
