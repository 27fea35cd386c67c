import json
import shutil
import socket
import subprocess
import time

import pytest
from models.loopback import KEY, SCHEMA, Raw, Say, complete, failure

from branchwise.environment import conceal
from branchwise.errors import ModelError
from branchwise.models import PromptTooLong, Request, Token, TryAgain, load_model


@pytest.fixture
def model(server):
    return load_model("mine", base_url=f"{server.url}/v1")


def test_a_providers_key_is_never_sent(server, monkeypatch):
    monkeypatch.delenv("BRANCHWISE_API_KEY")
    complete(load_model("openai:gpt-4.1-mini", base_url=f"{server.url}/v1"), Request("Hello"))
    assert "authorization" not in server.seen[0].headers


def test_a_key_among_custom_headers_is_masked_wherever_it_turns_up(monkeypatch):
    monkeypatch.setenv("BRANCHWISE_CUSTOM_HEADERS", "X-Gate: 0a1b2c3d4e5f6a7b8c9d\r\nX-Team: payments-api")
    assert conceal("payments-api sent 0a1b2c3d4e5f6a7b8c9d") == "payments-api sent [masked]"


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
def test_the_url_may_be_written_in_any_usual_way(server, path):
    complete(load_model("mine", base_url=server.url + path), Request("Hello"))
    assert server.seen[0].path == "/v1/chat/completions"


def test_schema_seed_and_logprobs_travel(server, model):
    reply = complete(model, Request("Pick", schema=SCHEMA, sample=4, logprobs=True))
    body = server.seen[0].body
    assert body["response_format"]["json_schema"]["schema"] == SCHEMA | {"additionalProperties": False}
    assert body["seed"] == 4
    assert reply.tokens == (Token("Yes", {"Yes": -0.1, "No": -2.5}),)


def test_a_server_that_wants_max_completion_tokens_gets_it(server, model):
    server.script = [failure(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")]
    with pytest.raises(TryAgain):
        complete(model, Request("Hello"))
    complete(model, Request("Hello", max_tokens=9))
    assert server.seen[1].body["max_completion_tokens"] == 9
    assert "max_tokens" not in server.seen[1].body


def test_an_error_inside_a_200_is_an_error(server, model):
    server.script = [Raw(200, failure(402, "Pay up").body)]
    with pytest.raises(ModelError, match="quota"):
        complete(model, Request("Hello"))


def test_absent_counts_are_unknown(server, model):
    server.script = [Raw(200, {"choices": [{"message": {"content": "Hi"}}]})]
    reply = complete(model, Request("Hello"))
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("Hi", None, None)


def test_a_cut_think_block_earns_room_to_think(server, model):
    server.script = [Say("<think>Let me see", "length")]
    complete(model, Request("Hello"))
    assert model.thinking_tokens == 4096


@pytest.fixture
def llama_server(small_gguf, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --ctx-size 512 --parallel 1 --threads 1"
    log = tmp_path / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(["llama-server", "-m", small_gguf, *options.split()], stderr=output) as child,
    ):
        try:
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            child.kill()
            print(log.read_text())


def complete_once_loaded(model, request):
    for _ in range(300):
        try:
            return complete(model, request)
        except TryAgain:
            time.sleep(0.1)
    pytest.fail("llama-server did not start")


@pytest.mark.real_model
@pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on PATH")
def test_against_a_real_llama_server(llama_server, monkeypatch):
    monkeypatch.setenv("BRANCHWISE_API_KEY", KEY)
    model = load_model("smol", base_url=llama_server)
    reply = complete_once_loaded(model, Request("The sky's colour, as JSON?", schema=SCHEMA, logprobs=True))
    assert json.loads(reply.text) in ({"colour": "red"}, {"colour": "blue"})
    assert reply.input_tokens > 10
    assert len(reply.tokens[0].alternatives) > 1

    assert complete(model, Request("Tell a long story.", max_tokens=3)).finish == "length"
    with pytest.raises(PromptTooLong) as caught:
        complete(model, Request("word " * 600))
    assert caught.value.window == 512

    monkeypatch.setenv("BRANCHWISE_API_KEY", "wrong")
    with pytest.raises(ModelError, match="BRANCHWISE_API_KEY"):
        complete(model, Request("Hello"))
