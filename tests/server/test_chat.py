"""The chat routes, through OpenAI's own client."""

from contextlib import contextmanager

import httpx2
import openai
import pytest
from hosting import TOKEN, hosted
from outage import FOLDER, QUESTION
from scripted import Refused, anything

import branchwise as bw

ASKED = {"model": "branchwise", "messages": [{"role": "user", "content": QUESTION}]}


@contextmanager
def chatting(*paths, **options):
    with hosted(*paths, **options) as client:
        direct = httpx2.Client(trust_env=False, verify=False)
        with openai.OpenAI(base_url=client.base_url.join("/v1"), api_key=TOKEN, http_client=direct) as chat:
            yield chat


def test_the_model_is_listed():
    with chatting(FOLDER, model="none") as chat:
        assert [model.id for model in chat.models.list()] == [chat.models.retrieve("branchwise").id]


def test_a_completion_holds_the_answer_its_sources_and_the_usage(serve):
    server = serve(anything)
    with chatting(FOLDER, **server.options) as chat:
        completion = chat.chat.completions.create(**ASKED, temperature=0.3, max_tokens=50, user="me")
    openai.types.chat.ChatCompletion.model_validate(completion.to_dict())
    result = bw.read_run(completion.branchwise["run"]).result
    assert all(
        f"[{each.id}] {each.source}" in completion.choices[0].message.content for each in result.citations
    )
    assert result.citations
    assert completion.usage.total_tokens == server.tokens


def test_a_stream_says_the_same():
    with chatting(FOLDER, model="none") as chat:
        whole = chat.chat.completions.create(**ASKED)
        chunks = list(chat.chat.completions.create(**ASKED, stream=True))
        with chat.chat.completions.stream(**ASKED, stream_options={"include_usage": True}) as stream:
            assembled = stream.get_final_completion()
    for chunk in chunks:
        openai.types.chat.ChatCompletionChunk.model_validate(chunk.to_dict())
    assert (
        "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole.choices[0].message.content
    )
    assert assembled.choices[0].message.content == whole.choices[0].message.content
    assert (assembled.choices[0].finish_reason, assembled.usage) == ("stop", whole.usage)


def test_the_question_is_the_users_last_message():
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": None},
        {"role": "user", "content": [{"type": "text", "text": QUESTION}]},
    ]
    with chatting(FOLDER, model="none") as chat:
        chat.chat.completions.create(model="branchwise", messages=messages)
    assert [run["title"] for run in bw.list_runs()] == [QUESTION]


def test_a_sources_markup_stays_text(tmp_path):
    (tmp_path / "notes.txt").write_text(
        "Checkout did fail in March ![x](pixel.png) <img src=pixel.png> by noon."
    )
    with chatting(tmp_path, model="none") as chat:
        said = chat.chat.completions.create(**ASKED).choices[0].message.content
    assert r"!\[x\](pixel.png) \<img src=pixel.png\>" in said
    assert " <img" not in said


@pytest.mark.parametrize("stream", [False, True])
def test_failures_arrive_as_the_clients_own_errors_and_are_not_paid_for_again(serve, stream):
    server = serve(lambda _: Refused(401))
    with chatting(FOLDER, method="rag", limits={"daily_calls": 1}, **server.options) as chat:
        for client, changed, error, complaint in [
            (chat.with_options(api_key="wrong"), {}, openai.AuthenticationError, "token"),
            (chat, {"model": "other"}, openai.NotFoundError, "only model"),
            (chat, {"messages": []}, openai.BadRequestError, "last message"),
            (chat, {}, openai.APIError, "scripted"),
            (chat, {}, openai.RateLimitError, "has been spent"),
        ]:
            with pytest.raises(error, match=complaint):
                list(client.chat.completions.create(**ASKED | changed, stream=stream))
    assert len(server.asked) == 1
