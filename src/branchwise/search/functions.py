"""Calls a user's function, whether it is sync or async and whether or not it takes a context."""

import asyncio
import inspect
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

from branchwise.search.tree import Node
from branchwise.threads import in_thread

MOST_THREADS = 64

working_on: ContextVar[Sequence[Node]] = ContextVar("working_on", default=())


class Function:
    """Calling it gives the value, or something to await.

    A plain function is called for one state at a time, so it costs least and needs no locks. A sync one
    that takes a context gets a thread, because `ctx.ask` must block for it while its siblings go on.
    """

    def __init__(self, role: str, function: Callable[..., Any], context: Any) -> None:
        self.role = role
        self.takes_context = _takes_context(function)
        self.plain = not (self.takes_context or _is_async(function))
        self._function = function
        self._context = context
        self.blocks = self.takes_context and not _is_async(function)
        self._threads = asyncio.Semaphore(MOST_THREADS)

    def __call__(self, argument: Any) -> Any:
        if self.blocks:
            return self._in_thread(argument)
        return self._function(argument, self._context) if self.takes_context else self._function(argument)

    async def _in_thread(self, argument: Any) -> Any:
        async with self._threads:
            return await resolved(await in_thread(self._function, argument, self._context))


async def resolved(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _takes_context(function: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-ins have no signature
        return False
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    # A second parameter with a default is the function's own business, as in `lambda state, n=n: ...`.
    return any(each.default is each.empty or each.name in ("ctx", "context") for each in positional[1:2])


def _is_async(function: Callable[..., Any]) -> bool:
    forms = function, type(function).__call__
    return any(inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in forms)
