"""Limits on all of a service's callers together, beside each search's own budget."""

import math
from dataclasses import dataclass

from branchwise.errors import BranchwiseError, InputError, require_count

AT_ONCE, AT_ONCE_EMBEDDED, QUEUE, RATE = 200, 2, 200, 1200
MODEL_AT_ONCE, ANSWER_MODEL_AT_ONCE = 64, 16
DAILY_CALLS = 100_000


@dataclass(frozen=True, kw_only=True)
class Limits:
    at_once: int | None = None
    """Searches that run together. The default is 200, or 2 on the embedded model, which takes turns."""
    queue: int | None = None
    """Searches that may wait for a place. The default is 200."""
    rate: int | None = None
    """Searches a minute. The default is 1200."""
    model_at_once: int | None = None
    """Requests in flight to the model that proposes and judges. The default is 64."""
    answer_model_at_once: int | None = None
    """Requests in flight for final answers. The default is 16."""
    daily_calls: int | None = None
    """Model requests in a day. The default is 100,000."""
    daily_tokens: int | None = None
    """Tokens in a day, in and out together."""
    daily_cost: float | None = None
    """Dollars in a day."""

    def __post_init__(self) -> None:
        for name in (
            "at_once",
            "rate",
            "model_at_once",
            "answer_model_at_once",
            "daily_calls",
            "daily_tokens",
        ):
            require_count(f"limit {name.replace('_', '-')}", getattr(self, name))
        if (self.queue or 0) < 0:
            raise InputError(f"The queue must hold 0 or more, not {self.queue}.")


class SearchRefused(BranchwiseError):
    """The service cannot accept a search now. `reason` is "busy", "rate" or "spent"."""

    def __init__(self, reason: str, message: str, wait: float) -> None:
        self.reason = reason
        self.wait = max(math.ceil(wait), 1)  # seconds
        super().__init__(f"{message} Try again in {self.wait} s.")
