"""Enforces a run's budget. Work reserves its worst case before it starts, and is charged when it ends."""

import asyncio
import math
import operator
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from branchwise.search.budget import Budget, LimitReached

T = TypeVar("T")

ANSWER_SHARE = 0.4  # of the limits on tokens and cost, kept for the final answer
ANSWER_TIME_SHARE = 0.3
SETTLING_SECONDS = 0.25


class Amount(NamedTuple):
    """A quantity of each resource that a budget can limit."""

    calls: float = 0
    retrievals: float = 0
    tokens: float = 0
    cost: float = 0

    def plus(self, other: "Amount") -> "Amount":
        return Amount._make(map(operator.add, self, other))

    def minus(self, other: "Amount") -> "Amount":
        return Amount._make(map(operator.sub, self, other))

    def beyond(self, room: "Amount") -> str | None:
        """Return the name of the first resource that exceeds `room`, or None if all fit."""
        for name, need, free in zip(self._fields, self, room, strict=True):
            if need > free and need > 0:
                return name
        return None


@dataclass(slots=True)
class Usage:
    """What a run, or one of its effects, has spent."""

    calls: int = 0
    retrievals: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0  # None once a model with no known price has been used
    seconds: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Meter:
    """Tracks usage, reservations and time against a budget."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.usage = Usage()
        self.refusal: LimitReached | None = None  # the latest limit that was reached
        self.too_small: str | None = None  # why the cap could not pay for a single request
        self._started = time.monotonic()
        self.deadline = self._started + (budget.seconds or math.inf)
        limits = budget.limits()
        self._caps = Amount(*(limits.get(name, math.inf) for name in Amount._fields))
        self._held = Amount()
        self._priced = 0.0
        self._in_flight: set[asyncio.Task[Any]] = set()
        self._reserved = Amount()  # for all that is in flight
        self._settled = asyncio.Event()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def seconds_left(self) -> float | None:
        """Return the time to the deadline, which is negative after it, or None if there is none."""
        return None if self.deadline == math.inf else self.deadline - time.monotonic()

    async def in_time(self, work: Awaitable[T], early: float = 0.0) -> T:
        """Await `work`. At the deadline, or so many seconds `early`, cancel it and raise `LimitReached`."""
        left = self.seconds_left()
        try:
            async with asyncio.timeout(None if left is None else left - early) as clock:
                return await work
        except TimeoutError:
            if clock.expired():
                raise self.out_of_time() from None
            raise

    def reserve_for_answer(self) -> None:
        """Withhold one call, and a share of the tokens, cost and time, for the final answer."""
        tokens, cost = ((cap or 0) * ANSWER_SHARE for cap in (self.budget.tokens, self.budget.cost))
        self._held = Amount(calls=1, tokens=tokens, cost=cost)
        self.deadline -= (self.budget.seconds or 0) * ANSWER_TIME_SHARE

    def release(self) -> None:
        """Make what `reserve_for_answer` withheld available."""
        self._held = Amount()
        self.deadline = self._started + (self.budget.seconds or math.inf)

    def close(self) -> None:
        """Refuse all further spending."""
        self._caps = Amount()

    async def cancel_in_flight(self) -> None:
        """Cancel the tasks that still hold reservations, and wait briefly for them to record their usage."""
        if strays := list(self._in_flight):
            for task in strays:
                task.cancel()
            await asyncio.wait(strays, timeout=SETTLING_SECONDS)

    async def room(self, wanted: Amount) -> Amount:
        """Wait until `wanted` fits or no reservation is left, and return the amount that is free."""
        while wanted.beyond(free := self._free()) and self._in_flight:
            await self._settled.wait()
        return free

    def affords(self, amount: Amount) -> bool:
        return not amount.beyond(self._free())

    def require(self, amount: Amount) -> None:
        """Raise `LimitReached` if the deadline has passed or `amount` does not fit."""
        if time.monotonic() >= self.deadline:
            raise self.out_of_time()
        if scarce := amount.beyond(self._free()):
            raise self._refuse(scarce, getattr(amount, scarce))

    @contextmanager
    def reserve(self, worst: Amount) -> Iterator[None]:
        """Hold `worst` for the block, which must `charge` its real usage. Raises as `require` does."""
        self.require(worst)
        task = asyncio.current_task()
        assert task
        self._in_flight.add(task)
        self._reserved = self._reserved.plus(worst)
        try:
            yield
        finally:
            self._in_flight.remove(task)
            # Starting again from nothing keeps rounding errors from adding up.
            self._reserved = self._reserved.minus(worst) if self._in_flight else Amount()
            self._settled.set()
            self._settled.clear()

    def charge(self, spent: Usage) -> None:
        total = self.usage
        total.calls += spent.calls
        total.retrievals += spent.retrievals
        total.input_tokens += spent.input_tokens
        total.output_tokens += spent.output_tokens
        self._priced += spent.cost or 0
        total.cost = None if None in (total.cost, spent.cost) else self._priced

    def out_of_time(self) -> LimitReached:
        """Record that the deadline was reached, and return the error to raise."""
        self.refusal = LimitReached(f"Stopped to meet the deadline of {self.budget.seconds:g} s.", "deadline")
        return self.refusal

    def _free(self) -> Amount:
        used = self.usage
        spent = used.calls, used.retrievals, used.tokens, self._priced
        return Amount._make(map(_left, self._caps, spent, self._held, self._reserved))

    def _refuse(self, scarce: str, need: float) -> LimitReached:
        if not any(self._caps):
            return LimitReached("The run has ended.")
        cap = getattr(self._caps, scarce)
        if scarce in ("tokens", "cost") and need > cap:
            least = math.ceil(need * 1e6) / 1e6
            self.too_small = (
                f"A limit on {scarce} of {_plain(cap)} is too small for one request. "
                f"The least that would do is {_plain(least)}."
            )
        self.refusal = LimitReached(f"Stopped at the limit on {scarce} ({_plain(cap)}).")
        return self.refusal


def _left(cap: float, spent: float, held: float, reserved: float) -> float:
    return cap - (spent + held + reserved)


def _plain(number: float) -> str:
    return f"{number:.9f}".rstrip("0").rstrip(".")
