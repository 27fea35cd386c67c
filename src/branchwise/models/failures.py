"""Decides what a failed request means, for every back end: try again, shorten the prompt, or give up."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC
from email.utils import parsedate_to_datetime

from branchwise.environment import conceal
from branchwise.errors import BranchwiseError, ModelError
from branchwise.models.protocol import PromptTooLong, TryAgain


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


BAD_KEY = _any_of("api.key.(not.valid|invalid|expired)")  # Gemini sends these as a 400
# Not the bare word "quota": Gemini words a limit for the minute just as OpenAI does an empty account.
OUT_OF_CREDIT = _any_of(
    "insufficient.(quota|credit|balance|funds)",
    "credit.balance",
    "credits are depleted",
    "(billing|hard|spend|spending).(limit|cap)",
    "billing_not_active",
    "API usage limits",
    r"quotaId\W+\w+PerDay",
    r"limit: 0\b",
)
OVERFLOW = _any_of(
    "context.(length|size|window|limit)",
    "(prompt|input) is too long",
    "maximum (model|prompt) length",
    "exceeds the maximum number of tokens",
    "request.too.large",
)
WINDOW = _any_of(
    r"n_ctx\W+(\d+)",
    r"(?:context|model|prompt) (?:length|size|window) (?:is |of |\()(?:only )?(\d+)",
    r"(?:tokens|\d) > (\d+)",
    r"tokens allowed \(?(\d+)",
    r"limit of (\d+) tokens",
)
RETRY_DELAY = re.compile(r"retryDelay\W+([\d.]+)s")  # Gemini names its wait in the body
PASSING_STATUSES = frozenset({408, 409, 425, 429})
GATEWAY_GAVE_UP = frozenset({504, 524})  # the model behind it may have finished all the same
LONGEST_MESSAGE = 400

# Settings that a request can do without, and the words by which a server turns each down.
OPTIONAL_SETTINGS = {
    "logprobs": _any_of("logprobs"),
    "temperature": _any_of("temperature"),
    "seed": _any_of(r"\bseed\b"),
    "thinking": _any_of(r"\bthink", "reasoning.(effort|value)"),
    "max_tokens": _any_of(
        r"max_tokens.*(max_completion_tokens|supported)", "(unknown|unrecog|unsupp).*max_tokens"
    ),
    "json_schema": _any_of("schema", "response.format", r"(output|text).format", "structured.output"),
    "json_object": _any_of("json.object", "response.format"),
}


@dataclass(frozen=True, slots=True)
class Failure:
    status: int
    body: str
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case


@dataclass(slots=True)
class Peer:
    """The far end of a model's requests, and what its failures have taught us."""

    label: str  # as messages name it
    key_variable: str
    if_missing: str  # what to do about a 404
    key: str = field(default="", repr=False)
    refused: set[str] = field(default_factory=set)  # of OPTIONAL_SETTINGS

    def classify(self, failure: Failure, sent: frozenset[str] = frozenset()) -> BranchwiseError:
        """`sent` names the optional settings that were in the request."""
        status, body = failure.status, failure.body
        said = f"{self.label} answered {status}: {self._printable(_message(body))}"
        if status == 401 or BAD_KEY.search(body):
            return ModelError(f"{said}\nSet {self.key_variable} to a valid key.")
        if status == 402 or (status < 500 and OUT_OF_CREDIT.search(body)):
            return ModelError(
                f"{said}\nThe quota is used up: add credit, raise the limit or use another model."
            )
        if status == 403:
            return ModelError(f"{said}\nCheck that the key in {self.key_variable} may use this model.")
        if status == 404 or 300 <= status < 400:
            return ModelError(f"{said}\n{self.if_missing}")
        if status == 413 or OVERFLOW.search(body):
            named = WINDOW.search(body)
            return PromptTooLong(said, window=int(named[named.lastindex or 0]) if named else None)
        if status in (400, 422, 500, 501) and (setting := _refused_setting(body, sent)):
            self.refused.add(setting)
            return TryAgain(said, wait=0)
        if status in PASSING_STATUSES or status >= 500:
            return TryAgain(said, wait=_wait(failure), billed=status in GATEWAY_GAVE_UP)
        return ModelError(said)

    def lost(self, error: BaseException) -> TryAgain:
        """A request that got no usable reply."""
        causes = _causes(error)
        # By name, because each SDK may bring its own copy of the HTTP library.
        unsent = any(type(cause).__name__ in ("ConnectError", "ConnectTimeout") for cause in causes)
        detail = self._printable(str(error) or type(error).__name__)
        trouble = "Could not connect to" if unsent else "Got no usable reply from"
        return TryAgain(f"{trouble} {self.label}: {detail}", billed=not unsent)

    def _printable(self, text: str) -> str:
        masked = text.replace(self.key, "***") if self.key else text
        return " ".join(conceal(masked).split())[:LONGEST_MESSAGE]


def _refused_setting(body: str, sent: frozenset[str]) -> str | None:
    body = _message(body) + " " + " ".join(re.findall(r'"param":\s*"[^"]*"', body))
    return next(
        (name for name, words in OPTIONAL_SETTINGS.items() if name in sent and words.search(body)), None
    )


def _message(body: str) -> str:
    """The sentence inside any of the usual error envelopes, or else the whole body."""
    try:
        inner = json.loads(body)
    except ValueError:
        return body or "(no message)"
    for key in ("error", "detail", "message"):
        if isinstance(inner, dict):
            inner = inner.get(key) or inner
    if isinstance(inner, list):  # validation errors, which echo the request under "input"
        errors = (item for item in inner if isinstance(item, dict) and "msg" in item)
        return "; ".join(f"{error.get('loc')}: {error['msg']}" for error in errors) or body
    return inner if isinstance(inner, str) else body


def _wait(failure: Failure) -> float | None:
    after = failure.headers.get("retry-after", "")
    delay = RETRY_DELAY.search(failure.body)
    named = (
        _number(failure.headers.get("retry-after-ms", "")) / 1000,
        _number(after),
        _seconds_until(after),
        _number(delay[1] if delay else ""),
    )
    return next((max(seconds, 0.0) for seconds in named if math.isfinite(seconds)), None)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _seconds_until(date: str) -> float:
    try:
        moment = parsedate_to_datetime(date)
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time()


def _causes(error: BaseException | None) -> list[BaseException]:
    return [error, *_causes(error.__cause__)] if error else []
