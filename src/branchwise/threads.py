"""Runs blocking calls on daemon threads, so that a deadline or Ctrl-C can abandon them."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


async def in_thread(function: Callable[..., T], *args: Any) -> T:
    """Like `asyncio.to_thread`, except that a call that hangs does not keep the process from exiting."""
    outcome: Future[T] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*args))
            except StopIteration as error:  # asyncio's futures cannot hold one, and would never finish
                outcome.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                outcome.set_exception(error)

    pending = asyncio.wrap_future(outcome)  # first, so that even a quick call gives the event loop a turn
    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await pending
