"""The chat-completions format: a request as JSON, and JSON as a reply."""

import re
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import Any

from branchwise.models.protocol import Finish, Reply, Request, Token
from branchwise.models.schemas import can_be_strict, closed, with_schema_in_prompt

Json = dict[str, Any]

MANY_LOGPROBS = 20  # the most that OpenAI and vLLM allow
FEW_LOGPROBS = 5  # the most that Alibaba and some Azure deployments allow
THINKING_TOKENS = 4096
THINK, END_THINK = "<think>", "</think>"
FINISHES: dict[str, Finish] = {"length": "length", "model_length": "length", "content_filter": "refusal"}
DECODING_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
ABORTED = ("error", "abort", "insufficient_system_resource")


def encode(
    model: str, request: Request, refused: Set[str] = frozenset(), effort: str | None = None
) -> tuple[Json, Set[str]]:
    """The body, and the names of the optional settings in it."""
    optional: dict[str, Json] = {
        "temperature": {"temperature": request.temperature},
        "seed": {"seed": request.sample},
        "max_tokens": {"max_tokens": request.max_tokens},
    }
    if effort:
        optional["thinking"] = {"reasoning_effort": effort}
    if request.logprobs:
        optional["logprobs"] = {"logprobs": True, "top_logprobs": FEW_LOGPROBS}
        if "logprobs" not in refused:
            optional["many_logprobs"] = {"top_logprobs": MANY_LOGPROBS}
    if request.schema and "json_schema" in refused:
        request = with_schema_in_prompt(request)
        optional["json_object"] = {"response_format": {"type": "json_object"}}
    elif request.schema:
        schema = {"name": "reply", "strict": can_be_strict(request.schema), "schema": closed(request.schema)}
        optional["json_schema"] = {"response_format": {"type": "json_schema", "json_schema": schema}}

    request = with_system_in_prompt(request) if "system" in refused else request
    body: Json = {"model": model, "messages": [{"role": "user", "content": request.prompt}]}
    if request.system:
        optional["system"] = {"messages": [{"role": "system", "content": request.system}, *body["messages"]]}
    sent = [name for name in optional if name not in refused]
    for name in sent:
        body |= optional[name]
    if "max_tokens" in refused:
        body["max_completion_tokens"] = request.max_tokens
    return body, set(sent)


def with_system_in_prompt(request: Request) -> Request:
    """The request with its system message at the head of the prompt, for a model that has no such role."""
    return replace(request, system="", prompt="\n\n".join(filter(None, (request.system, request.prompt))))


def embedded_error(body: Json) -> Any:
    """The error in a 200 response, if any: a gateway sends its status before the model has failed."""
    return body.get("error") or body["choices"][0].get("error")


def status_of(error: Any) -> int:
    """The HTTP status that an embedded error names, or else 502."""
    code = str(error.get("code")) if isinstance(error, dict) else ""
    return int(code) if re.fullmatch("[45][0-9][0-9]", code) else 502


def decode(body: Json) -> Reply:
    """The reply in a completion, of a chat or a text. Raises one of `DECODING_ERRORS` if it is malformed."""
    choice = body["choices"][0]
    message = choice["message"] if "message" in choice else {"content": choice["text"]}
    usage = body.get("usage") or {}
    finish = "refusal" if message.get("refusal") else finish_of(choice.get("finish_reason"))
    text = _text(message.get("content") or message.get("refusal") or "")
    return Reply(
        text=text or (_misplaced_json(message) if finish == "stop" else ""),
        input_tokens=_count(usage.get("prompt_tokens")) or None,  # servers that do not count send zero
        output_tokens=_count(usage.get("completion_tokens")),
        finish=finish,
        tokens=tuple(map(token, (choice.get("logprobs") or {}).get("content") or ())),
    )


def finish_of(reason: str | None) -> Finish:
    """Our name for a finish reason. Raises `ValueError` if the server aborted the reply."""
    if reason in ABORTED:
        raise ValueError(f"it broke off ({reason})")
    return FINISHES.get(reason or "", "stop")


def without_surrogates(text: str) -> str:
    """The text with "?" for each lone surrogate, which servers reject."""
    return text.encode(errors="replace").decode()


def was_spent_thinking(reply: Reply) -> bool:
    """Whether the output limit ran out before the answer began: the mark of a model that reasons first."""
    unfinished_thought = reply.text.lstrip().startswith(THINK) and END_THINK not in reply.text
    return reply.finish == "length" and (not reply.text or unfinished_thought)


def thinking_allowance(window: int) -> int:
    """The output tokens to add for a model that reasons first."""
    return min(THINKING_TOKENS, window // 4)


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")


def _misplaced_json(message: Json) -> str:
    """The reasoning text if it is a JSON object, as where a server applies the schema to the reasoning."""
    thought = str(message.get("reasoning_content") or message.get("reasoning") or "").strip()
    return thought if thought.startswith("{") and thought.endswith("}") else ""


def _count(tokens: Any) -> int | None:
    return int(tokens) if isinstance(tokens, int | float) and 0 <= tokens < 1e9 else None


def token(entry: Mapping[str, Any]) -> Token:
    """The `Token` for one entry of a completion's log-probabilities."""
    # A grammar can force a token that is not among the likeliest, so the chosen one is added.
    scored = [each for each in (*(entry.get("top_logprobs") or ()), entry) if each.get("logprob") is not None]
    alternatives: dict[str, float] = {}
    for each in sorted(scored, key=lambda each: -each["logprob"]):
        alternatives.setdefault(str(each["token"]), min(0.0, each["logprob"]))
    return Token(str(entry["token"]), alternatives)
