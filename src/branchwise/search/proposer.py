"""Turns whatever `propose` returns into a list of states, without running away with an endless one."""

import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from branchwise.errors import InputError
from branchwise.search.crew import GRACE_SECONDS
from branchwise.search.functions import Function, resolved
from branchwise.search.meter import Meter
from branchwise.threads import in_thread


class Proposer(Function):
    def __init__(self, propose: Callable[..., Any], context: Any, meter: Meter, branches: int | None) -> None:
        super().__init__("propose", propose, context)
        self.cut_short = False  # by the deadline
        self._meter = meter
        self._most = int(branches or meter.budget.nodes or 0) or None

    def __call__(self, argument: Any) -> Any:
        proposed = super().__call__(argument)
        if hasattr(proposed, "__await__") or hasattr(proposed, "__anext__"):
            return self._to_come(proposed)
        return self._take(proposed)

    async def _to_come(self, proposed: Any) -> list[Any]:
        proposed = await resolved(proposed)
        if isinstance(proposed, AsyncIterator):
            states, began = [], time.monotonic()
            async for state in proposed:
                states.append(state)
                if len(states) == self._most or self._must_stop(began, len(states)):
                    break
            return states
        if isinstance(proposed, Iterator) and self.blocks:  # its body has yet to call ctx
            return await in_thread(self._take, proposed)
        return self._take(proposed)

    def _take(self, proposed: Any) -> list[Any]:
        if isinstance(proposed, list | tuple):
            return list(proposed[: self._most])
        if isinstance(proposed, str | bytes | dict) or not isinstance(proposed, Iterable | None):
            raise InputError(f"`propose` must return several states, such as a list, not {proposed!r}.")
        states, began = [], time.monotonic()
        for state in islice(() if proposed is None else proposed, self._most):
            states.append(state)
            if self._must_stop(began, len(states)):
                break
        return states

    def _must_stop(self, began: float, taken: int) -> bool:
        """A generator still running at the deadline would lose all that it has given."""
        now = time.monotonic()
        if now + (now - began) / taken + GRACE_SECONDS > self._meter.deadline:
            self.cut_short = True
        return self.cut_short
