"""Failures and odd replies, as compatible servers and gateways word them."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from models.loopback import LOGPROBS, SCHEMA, Raw, Say, chat_completion, complete, failure
from scripted import Refused, Said

import branchwise as bw
from branchwise.errors import BranchwiseError, ModelError
from branchwise.llm.structured_output import ReplyParser
from branchwise.models import PromptTooLong, Request, SettingRefused, TryAgain, chat_format, load_model
from branchwise.models.endpoint import Endpoint
from branchwise.models.failures import OPTIONAL_SETTINGS, RequestFailure

EVERYTHING = Request("Pick", system="Be brief.", schema=SCHEMA, logprobs=True)
NO_SEED = {"loc": ["body", "seed"], "msg": "Extra inputs are not permitted"}
ECHO = {"loc": ["body"], "msg": "Field required", "input": "Our credit balance, in a context window"}


@pytest.fixture
def model(server):
    return load_model("mine", base_url=f"{server.url}/v1")


def relayed(status, message):
    return failure(status, "Provider returned error", metadata={"raw": json.dumps({"error": message})})


def completion(**choice):
    return Raw(200, {"choices": [{"message": {"content": ""}, "finish_reason": "stop"} | choice]})


def outcome(server, model, step):
    server.script = [step]
    try:
        return complete(model, EVERYTHING)
    except BranchwiseError as error:
        return error


@pytest.mark.parametrize(
    "step",
    [
        Raw(400, {"error": "The number of tokens to keep is greater than the context length (n_ctx: 4096)."}),
        Raw(200, {"error": "The model is loaded with context length of only 4096 tokens"}),
        failure(400, "'max_tokens' is too large: 900. This model's maximum context length is 4096 tokens"),
        failure(422, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4096."),
        failure(400, "Prompt contains 5000 tokens, too large for model with 4096 maximum context length"),
        failure(413, "Request too large on tokens per minute (TPM): Limit 4096, Requested 5000"),
        relayed(400, "prompt is too long: 5000 tokens > 4096 maximum"),
    ],
)
def test_an_overflow_names_the_window(server, model, step):
    error = outcome(server, model, step)
    assert (type(error), error.window) == (PromptTooLong, 4096)


@pytest.mark.parametrize(
    ("step", "gone"),
    [
        (failure(403, "You are not allowed to request logprobs from this model"), "logprobs"),
        (Raw(422, {"object": "error", "message": {"detail": [NO_SEED]}}), "seed"),
        (Raw(400, [{"error": {"message": 'Unknown name "seed": Cannot find field.'}}]), "seed"),
        (relayed(400, "temperature is not supported"), "temperature"),
        (Raw(400, {"object": "error", "message": "System role not supported"}), "system"),
        (failure(500, "Conversation roles must alternate user/assistant/user/assistant"), "system"),
        (failure(400, "JSON mode is not enabled for this model"), "json_schema"),
    ],
)
def test_a_refused_setting_is_left_out(server, model, step, gone):
    assert isinstance(outcome(server, model, step), SettingRefused)
    complete(model, EVERYTHING)
    assert [f'"{gone}"' in json.dumps(seen.body) for seen in server.seen] == [True, False]


@pytest.mark.parametrize(
    ("step", "wait"),
    [
        (failure(429, "Rate limit reached (TPM): Limit 6000, Used 5034. Please try again in 4.5s."), 4.5),
        (failure(429, "Token rate limit exceeded. Please retry after 20 seconds."), 20),
        (failure(402, "Too much spending is in flight", {"retry-after": "3"}), 3),
        (failure(503, "Loading model"), 10),
        (completion(error={"code": "429", "message": "Try again in 2s"}), 2),
        (completion(message={"content": "The cause is"}, finish_reason="abort"), None),
        (Raw(200, {"choices": []}), None),
    ],
)
def test_a_passing_failure(server, model, step, wait):
    error = outcome(server, model, step)
    assert (type(error), error.wait) == (TryAgain, wait)


@pytest.mark.parametrize(
    ("step", "ending"),
    [
        (Raw(200, {"error": "Unexpected endpoint or method. (POST /chat/completions)"}), "ends in /v1."),
        (Raw(405, "Method Not Allowed"), "ends in /v1."),
        (relayed(400, "The region is closed"), "400: The region is closed"),
        (Raw(422, {"detail": [ECHO]}), "Field required"),
    ],
)
def test_a_final_failure_gives_its_own_cause(server, model, step, ending):
    error = outcome(server, model, step)
    assert (type(error), str(error)[-len(ending) :]) == (ModelError, ending)


@pytest.mark.parametrize(
    ("step", "finish"),
    [
        (failure(400, "The response was filtered", code="content_filter"), "refusal"),
        (failure(403, "This model requires moderation. Your input was flagged for violence"), "refusal"),
        (failure(400, "Generated JSON does not match the schema", code="json_validate_failed"), "length"),
        (completion(finish_reason="model_length"), "length"),
    ],
)
def test_one_unusable_reply(server, model, step, finish):
    assert outcome(server, model, step).finish == finish


@pytest.mark.parametrize(("thought", "text"), [('{"colour": "red"}', '{"colour": "red"}'), ("Hmm.", "")])
def test_json_that_was_filed_as_thinking_is_the_reply(server, model, thought, text):
    step = completion(message={"content": None, "reasoning_content": thought})
    assert outcome(server, model, step).text == text


@pytest.mark.parametrize("proxy", ["ftp://ann:swordfish@127.0.0.1:1", "http://ann:swordfish@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_named_but_not_quoted(server, monkeypatch, proxy):
    monkeypatch.setattr("branchwise.models.compatible.is_loopback", lambda _: False)
    monkeypatch.setenv("all_proxy", proxy)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    error = outcome(server, load_model("mine", base_url=server.url), Say())
    assert (type(error), "ALL_PROXY" in str(error), "swordfish" in str(error)) == (ModelError, True, False)


def asked_once(server, kind=str, **settings):
    def propose(state, ctx):
        return [] if state else [[ctx.ask("Name a colour.", kind, system="Be brief.", **settings)]]

    return bw.solve(bw.Problem(None, propose), **server.options).state[0]


def test_refused_settings_do_not_use_up_the_attempts(serve):
    def script(asked):
        names = ("temperature", "seed", "max_tokens", "response_format")
        refused = next((name for name in names if name in asked.body), None)
        return Refused(400, f"{refused} is not supported") if refused else Said("3", output_tokens=1)

    assert asked_once(serve(script), int) == 3


def test_an_output_limit_that_overflows_the_window_shrinks(serve):
    overflow = Refused(400, "This model's maximum context length is 2048 tokens")
    assert (
        asked_once(serve(lambda a: overflow if a.body["max_tokens"] > 2000 else "red"), max_tokens=3000)
        == "red"
    )


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (str, "[THINK]Blue?[/THINK]Red", "Red"),
        (str, "<thought>Blue?</thought>Red", "Red"),
        (str, "<|channel|>analysis<|message|>Blue?<|end|><|channel|>final<|message|>Red", "Red"),
        (list[str], '{"value": ["It printed </think> twice"]}', ["It printed </think> twice"]),
        (float, '{"value": NaN}', None),
        (float, '{"value": 1e999}', None),
    ],
)
def test_what_is_read_from_a_reply(serve, kind, text, value):
    assert asked_once(serve(lambda _: text), kind) == value


KEYS = "error message detail metadata raw loc msg code content text type token logprob prompt_tokens"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(st.integers(300, 599), JSON.map(json.dumps) | st.text(), st.text())
def test_any_failure_gets_one_of_our_errors(status, body, after):
    with pytest.raises(BranchwiseError):
        Endpoint("it", "KEY", "").handle_failure(
            RequestFailure(status, body, {"retry-after": after}), set(OPTIONAL_SETTINGS)
        )


@given(st.data())
def test_a_completion_with_any_part_replaced_is_refused_or_sound(data):
    body = json.loads(json.dumps(chat_completion(Say(), {"logprobs": LOGPROBS})))
    choice = body["choices"][0]
    part = data.draw(
        st.sampled_from([body["usage"], choice, choice["message"], choice["logprobs"]["content"][0]])
    )
    part[data.draw(st.sampled_from(sorted(part)))] = data.draw(JSON)
    with suppress(*chat_format.DECODING_ERRORS):
        reply = chat_format.decode(body)
        assert all(isinstance(each, str) for each in (reply.text, *(token.text for token in reply.tokens)))
        assert all(count is None or count >= 0 for count in (reply.input_tokens, reply.output_tokens))
        assert all(odds <= 0 for token in reply.tokens for odds in token.alternatives.values())


@given(st.lists(st.text()), st.text().filter(lambda text: '"' not in text and "think" not in text.lower()))
def test_a_value_is_read_back_whatever_prose_comes_first(value, prose):
    assert ReplyParser(list[str]).read(f"{prose}\n```json\n{json.dumps({'value': value})}\n```") == value
