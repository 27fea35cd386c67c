"""Calls `propose`, and pairs each state that it gives with its key."""

import time
from collections.abc import AsyncIterator, Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from branchwise.errors import InputError
from branchwise.search.budget import LimitReached
from branchwise.search.functions import KeyFunction, UserFunction, call_in_thread, is_pending, resolved
from branchwise.search.meter import Meter
from branchwise.search.node_tasks import GRACE_SECONDS

Proposals = Iterable[tuple[Any, Hashable]]


class Proposer(UserFunction):
    """Wraps `propose`. It takes at most `branches` states, and stops an endless generator at a limit."""

    def __init__(
        self,
        propose: Callable[..., Any],
        key: KeyFunction,
        context: Any,
        meter: Meter,
        branches: int | None = None,
        role: str = "propose",
    ) -> None:
        super().__init__(role, propose, context)
        self.limit: LimitReached | None = None  # one that cut a generator short
        self._key = key
        self._meter = meter
        self._branches = branches

    def __call__(self, argument: Any) -> Any:
        proposed = super().__call__(argument)
        if is_pending(proposed):
            return self._when_ready(proposed)
        return self._keyed(self._take(proposed))

    async def _when_ready(self, proposed: Any) -> Any:
        proposed = await resolved(proposed)
        if isinstance(proposed, AsyncIterator):
            with self._collecting() as (states, began):
                async for state in proposed:
                    states.append(state)
                    if self._has_enough(len(states), began):
                        break
        elif isinstance(proposed, Iterator) and self.blocks:  # its body has yet to call ctx
            states = await call_in_thread(self._take, proposed)
        else:
            states = self._take(proposed)
        return self._keyed(states)

    def _take(self, proposed: Any) -> list[Any]:
        if isinstance(proposed, list | tuple):
            return list(proposed[: self._branches])
        if isinstance(proposed, str | bytes | dict) or not isinstance(proposed, Iterable | None):
            raise InputError(f"`{self.role}` must return several states, such as a list, not {proposed!r}.")
        with self._collecting() as (states, began):
            for state in () if proposed is None else proposed:
                states.append(state)
                if self._has_enough(len(states), began):
                    break
        return states

    @contextmanager
    def _collecting(self) -> Iterator[tuple[list[Any], float]]:
        """Yield a list to fill and the start time. A limit keeps the states collected, if there are any."""
        states: list[Any] = []
        try:
            yield states, time.monotonic()
        except LimitReached as limit:
            if not states:
                raise
            self.limit = self.limit or limit

    def _has_enough(self, taken: int, began: float) -> bool:
        """Return whether `branches` states are taken. Raises `LimitReached` at the node or time limit."""
        if taken == self._branches:
            return True
        if (nodes := self._meter.budget.nodes) and taken > nodes:
            raise LimitReached(f"Stopped at the limit on nodes ({nodes:.0f}).")
        now = time.monotonic()
        if now + (now - began) / taken + GRACE_SECONDS > self._meter.deadline:  # the next would be too late
            raise self._meter.out_of_time()
        return False

    def _keyed(self, states: list[Any]) -> Any:
        if self._key.plain:
            return zip(states, list(map(self._key, states)), strict=True)
        return self._keyed_when_ready(states)

    async def _keyed_when_ready(self, states: list[Any]) -> Proposals:
        return [(state, await self._key(state)) for state in states]
