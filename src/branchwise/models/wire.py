"""The chat-completions format: a request as JSON, and JSON as a reply."""

from collections.abc import Mapping, Set
from typing import Any, Literal

from branchwise.models.protocol import Reply, Request, Token
from branchwise.models.schemas import closed, prompt_with_schema

Json = dict[str, Any]

ALTERNATIVES = 20  # the most that OpenAI and vLLM allow
THINKING_TOKENS = 4096
FINISHES: dict[str, Literal["length", "refusal"]] = {"length": "length", "content_filter": "refusal"}


def encode(model: str, request: Request, refused: Set[str] = frozenset()) -> tuple[Json, frozenset[str]]:
    """The body, and the names of the optional settings in it."""
    optional: dict[str, Json] = {
        "temperature": {"temperature": request.temperature},
        "seed": {"seed": request.sample},
        "max_tokens": {"max_tokens": request.max_tokens},
    }
    if request.logprobs:
        optional["logprobs"] = {"logprobs": True, "top_logprobs": ALTERNATIVES}
    prompt = request.prompt
    if request.schema and "json_schema" in refused:
        prompt = prompt_with_schema(request)
        optional["json_object"] = {"response_format": {"type": "json_object"}}
    elif request.schema:
        schema = {"name": "reply", "strict": True, "schema": closed(request.schema)}
        optional["json_schema"] = {"response_format": {"type": "json_schema", "json_schema": schema}}

    system = [{"role": "system", "content": request.system}] if request.system else []
    body: Json = {"model": model, "messages": [*system, {"role": "user", "content": prompt}]}
    sent = [name for name in optional if name not in refused]
    for name in sent:
        body |= optional[name]
    if "max_tokens" in refused:
        body["max_completion_tokens"] = request.max_tokens
    return body, frozenset(sent)


def decode(body: Json) -> Reply:
    """Raises `LookupError`, `TypeError` or `AttributeError` if this is not a chat completion."""
    choice = body["choices"][0]
    message = choice["message"]
    usage = body.get("usage") or {}
    return Reply(
        text=_text(message.get("content") or message.get("refusal") or ""),
        input_tokens=usage.get("prompt_tokens") or None,  # servers that do not count send zero
        output_tokens=usage.get("completion_tokens"),
        finish="refusal" if message.get("refusal") else FINISHES.get(choice.get("finish_reason"), "stop"),
        tokens=tuple(map(token, (choice.get("logprobs") or {}).get("content") or ())),
    )


def sendable(text: str) -> str:
    """Text from a badly encoded file or argument can hold lone surrogates, which servers reject."""
    return text.encode(errors="replace").decode()


def was_spent_thinking(reply: Reply) -> bool:
    """Whether the output limit ran out before the answer began: the mark of a model that reasons first."""
    unfinished_thought = reply.text.lstrip().startswith("<think>") and "</think>" not in reply.text
    return reply.finish == "length" and (not reply.text or unfinished_thought)


def thinking_room(window: int) -> int:
    return min(THINKING_TOKENS, window // 4)


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")


def token(entry: Mapping[str, Any]) -> Token:
    # A grammar can force a token that is not among the likeliest, so the chosen one is added.
    rivals = [each for each in (*(entry.get("top_logprobs") or ()), entry) if each.get("logprob") is not None]
    alternatives: dict[str, float] = {}
    for rival in sorted(rivals, key=lambda each: -each["logprob"]):
        alternatives.setdefault(rival["token"], rival["logprob"])
    return Token(entry["token"], alternatives)
