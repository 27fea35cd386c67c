"""Parses an error response: its message, its kind, and any window or wait that it names."""

import json
import math
import re
import time
from collections.abc import Mapping, Set
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# Gemini sends these as a 400, and Bedrock as a 403.
BAD_KEY = _any_of(
    "api.key.(not.valid|invalid|expired)",
    "(UnrecognizedClient|InvalidSignature|ExpiredToken)Exception",
    "make sure your API Key is valid",
)
# Not the bare word "quota": Gemini words a limit for the minute just as OpenAI does an empty account.
OUT_OF_CREDIT = _any_of(
    "insufficient.(quota|credit|balance|funds)",
    "credit.balance",
    "credits are depleted",
    "(billing|hard|spend|spending).(limit|cap)",
    "billing_(not_active|error)",
    "API usage limits|usage_limit_",
    r"quotaId\W+\w+PerDay",
    r"limit: 0\b",
    "too many tokens per day",
)
# LM Studio sends the first as a 200, and Bedrock the second as a 400.
NOT_FOUND = _any_of("unexpected endpoint", "model identifier is invalid")
# A filter's verdict on one prompt, and a check of one reply: the next request may do well.
FILTERED = _any_of(
    "content_(filter|policy_violation)", "content (management|filtering) policy", "(input|prompt) was flagged"
)
MALFORMED = _any_of("json_validate_failed")
OVERFLOW = _any_of(
    "context.(length|size|window|limit)",
    "(prompt|input) is too long",
    "too many input tokens|input tokens exceeded",
    "maximum (model|prompt) length",
    "exceeds the maximum number of tokens",
    "request.too.large",
    "reduce the length of the messages",
    "`inputs` (tokens|must have less)",
)
_WINDOW = _any_of(
    r"n_ctx\W+(\d{1,9})",
    r"(?:context|model|prompt) (?:length|size|window) (?:is |of |\()(?:only )?(\d{1,9})",
    r"(\d{1,9}) maximum context",
    r"(?:tokens|\d) > (\d{1,9})",
    r"(?:must be <=|less than) (\d{1,9})",
    r"tokens allowed \(?(\d{1,9})",
    r"limit of (\d{1,9}) tokens",
    r"\(TPM\): limit (\d{1,9})",  # no request can be larger than a minute's allowance
)
_DELAY = _any_of(r"(?:retryDelay\W+|(?:try again in|retry after) )([\d.]+) ?s")
_LOADING = _any_of("loading model")
LOADING_SECONDS = 10

# Settings that a request can do without, and the words by which a server turns each down.
OPTIONAL_SETTINGS = {
    "many_logprobs": _any_of("top.?logprobs", r"\d.{0,80}logprobs", r"logprobs.{0,80}\d"),
    "logprobs": _any_of("logprobs"),
    "temperature": _any_of("temperature"),
    "seed": _any_of(r"\bseed\b"),
    "thinking": _any_of(r"\bthink", "reasoning.(effort|value)"),
    "system": _any_of(r"\b(system|developer)\W+(role|message|prompt|instruction)", r"\broles?\b"),
    "max_tokens": _any_of(
        r"max_tokens.*(max_completion_tokens|supported)", "(unknown|unrecog|unsupp).*max_tokens"
    ),
    "json_schema": _any_of(
        "schema", "response.format", r"(output|text).format", "structured.output", "json.mode", "grammar"
    ),
    "llguidance": _any_of("llguidance is not enabled"),
    "json_object": _any_of("json.(object|mode)", "response.format"),
}
# These repeat the request or the reply, whose evidence may well speak of a quota or a context window.
_ECHOES = ("input", "flagged_input", "failed_generation")
_LONGEST_BODY = 20_000


class RequestFailure:
    """An HTTP error response, in any provider's format."""

    def __init__(self, status: int, body: str, headers: Mapping[str, str] | None = None) -> None:
        self.status = status
        self._headers = headers or {}  # names in lower case
        try:
            parsed = json.loads(body, object_hook=_without_echoed_text)
            message, body = _message(parsed), json.dumps(parsed, ensure_ascii=False)
        except (ValueError, RecursionError):
            message = ""
        self._body = body[:_LONGEST_BODY]
        self.message = (message or body or "(no message)")[:_LONGEST_BODY]

    def matches(self, words: re.Pattern[str]) -> bool:
        return words.search(self._body) is not None

    def refused_setting(self, sent: Set[str]) -> str | None:
        """The setting among `sent` that the message objects to, if any."""
        said = " ".join([self.message, *re.findall(r'"param": "[^"]*"', self._body)])
        named = (name for name, words in OPTIONAL_SETTINGS.items() if name in sent and words.search(said))
        return next(named, None)

    @property
    def window(self) -> int | None:
        """The context window that the response names, in tokens."""
        named = _WINDOW.search(self._body)
        return int(named[named.lastindex or 0]) if named else None

    @property
    def wait(self) -> float | None:
        """The seconds that the response asks the client to wait."""
        after = self._headers.get("retry-after", "")
        delay = _DELAY.search(self._body)
        named = (
            _number(self._headers.get("retry-after-ms", "")) / 1000,
            _number(after),
            _seconds_until(after),
            _number(delay[1] if delay else ""),
            LOADING_SECONDS if self.status == 503 and self.matches(_LOADING) else math.nan,
        )
        return next((max(seconds, 0.0) for seconds in named if math.isfinite(seconds)), None)


def _without_echoed_text(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in _ECHOES}


def _message(error: Any) -> str:
    """The message in a parsed error body, which is empty if it has none."""
    match error:
        case {"metadata": {"raw": str(upstream)}}:  # a gateway's own message says only that there was one
            return RequestFailure(0, upstream).message
        case {"loc": place, "msg": fault}:
            return f"{place}: {fault}"
        case dict():
            inner = (_message(error.get(key)) for key in ("error", "Error", "detail", "message", "Message"))
            return next(filter(None, inner), "")
        case list():
            return "; ".join(filter(None, map(_message, error)))
    return error if isinstance(error, str) else ""


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _seconds_until(date: str) -> float:
    try:
        moment = parsedate_to_datetime(date)
    except (ValueError, OverflowError):
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()
