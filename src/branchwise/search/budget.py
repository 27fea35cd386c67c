"""The hard limits of a run."""

import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal

from branchwise.errors import BranchwiseError, InputError
from branchwise.search.states import fields_of

MAY_BE_ZERO = ("calls", "retrievals", "cost", "depth")
MAY_BE_FRACTIONAL = ("cost", "seconds")


@dataclass(frozen=True, slots=True)
class Budget:
    """A run's hard limits, retries and the final answer included. None takes the command's default."""

    calls: int | None = None  # model requests
    retrievals: int | None = None
    tokens: int | None = None  # input and output together
    cost: float | None = None  # dollars
    seconds: float | None = None
    depth: int | None = None  # steps from the start
    nodes: int | None = None

    def __post_init__(self) -> None:
        for name, limit in self.limits().items():
            if not isinstance(limit, Real) or not math.isfinite(limit):
                raise InputError(f"The limit on {name} must be a number, not {limit!r}.")
            if limit < 0 or (limit == 0 and name not in MAY_BE_ZERO):
                least = "0 or more" if name in MAY_BE_ZERO else "more than 0"
                raise InputError(f"The limit on {name} must be {least}, not {limit}.")
            if limit % 1 and name not in MAY_BE_FRACTIONAL:
                raise InputError(f"The limit on {name} must be a whole number, not {limit}.")

    def limits(self) -> dict[str, float]:
        """Return the limits that are set, by name."""
        return {name: limit for name, limit in fields_of(self).items() if limit is not None}

    def over(self, defaults: "Budget") -> "Budget":
        """Return this budget, with its unset limits taken from `defaults`."""
        return replace(defaults, **self.limits())  # type: ignore[arg-type]


class LimitReached(BranchwiseError):
    """A limit of the budget was reached. The engine catches it, and keeps the best result so far."""

    def __init__(self, message: str, stop: Literal["budget", "deadline"] = "budget") -> None:
        super().__init__(message)
        self.stop = stop
