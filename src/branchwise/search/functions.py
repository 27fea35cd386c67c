"""Calls a user's function, whether it is sync or async and whether or not it takes a context."""

import asyncio
import inspect
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Sequence
from contextvars import ContextVar
from itertools import islice
from typing import Any

from branchwise.errors import BranchwiseError, InputError
from branchwise.search.states import frozen
from branchwise.search.tree import Node
from branchwise.threads import in_thread

MOST_THREADS = 64

working_on: ContextVar[Sequence[Node]] = ContextVar("working_on", default=())


class UserFunction:
    """Wraps a problem's function. A call returns the value, or an awaitable of it.

    A `plain` function is sync and takes no context. It is called for one state at a time, so it needs no
    locks. A sync function that takes a context `blocks` in `ctx.ask`, so each call runs on its own thread.
    """

    def __init__(self, role: str, function: Callable[..., Any], context: Any) -> None:
        self.role = role
        self.takes_context = _takes_context(function)
        self.plain = not (self.takes_context or _is_async(function))
        self.blocks = self.takes_context and not _is_async(function)
        self._function = function
        self._context = context
        self._threads = asyncio.Semaphore(MOST_THREADS)

    def __call__(self, argument: Any) -> Any:
        if self.blocks:
            return self._in_thread(argument)
        return self._function(argument, self._context) if self.takes_context else self._function(argument)

    async def _in_thread(self, argument: Any) -> Any:
        async with self._threads:
            return await call_in_thread(self._function, argument, self._context)


class KeyFunction(UserFunction):
    """Wraps `key`, and makes its result hashable. A failure raises `InputError`, which ends the run."""

    def __init__(self, key: Callable[..., Any], context: Any) -> None:
        super().__init__("key", key, context)

    def __call__(self, argument: Any) -> Any:
        if not self.plain:
            return self._when_ready(argument)
        try:
            return frozen(self._function(argument))
        except Exception as error:
            raise _key_error(error) from error

    async def _when_ready(self, state: Any) -> Any:
        try:
            return frozen(await super().__call__(state))
        except BranchwiseError:
            raise
        except Exception as error:
            raise _key_error(error) from error


class JudgeFunction(UserFunction):
    """Wraps `judge`, and collects yielded scores. It takes at most one more than there are rivals."""

    def __call__(self, argument: Any) -> Any:
        scores, most = super().__call__(argument), len(argument) + 1
        if is_pending(scores):
            return self._when_ready(scores, most)
        return list(islice(scores, most)) if isinstance(scores, Iterator) else scores

    async def _when_ready(self, scores: Any, most: int) -> Any:
        scores = await resolved(scores)
        if isinstance(scores, Iterator):  # its body has yet to run, and may block on ctx
            return await call_in_thread(list, islice(scores, most))
        return await first_of(scores, most) if isinstance(scores, AsyncIterator) else scores


def is_pending(value: Any) -> bool:
    """Return whether `value` is an awaitable or an async iterator."""
    return hasattr(value, "__await__") or hasattr(value, "__anext__")


async def first_of(stream: AsyncIterable[Any], most: int) -> list[Any]:
    """Return up to `most` items of `stream`."""
    items = []
    async for item in stream:
        items.append(item)
        if len(items) == most:
            break
    return items


async def call_in_thread(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a blocking function on a thread, and await its result too if that is awaitable."""
    return await resolved(await in_thread(function, *arguments))


async def resolved(value: Any) -> Any:
    """Return `value`, awaited if it is awaitable."""
    return await value if inspect.isawaitable(value) else value


def _key_error(error: Exception) -> InputError:
    return InputError(f"`key` raised {type(error).__name__}: {error}")


def _takes_context(function: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-ins have no signature
        return False
    positional = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    # A second parameter with a default, as in `lambda state, n=n: ...`, is the context only if so named.
    return any(each.default is each.empty or each.name in ("ctx", "context") for each in positional[1:2])


def _is_async(function: Callable[..., Any]) -> bool:
    forms = function, type(function).__call__
    return any(inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in forms)
