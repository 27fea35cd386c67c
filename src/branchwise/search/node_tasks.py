"""Calls one of the problem's functions on many nodes concurrently, within the deadline."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from types import CoroutineType
from typing import Any, TypeVar

from branchwise.errors import InputError, ModelError, StorageError
from branchwise.search.budget import LimitReached
from branchwise.search.functions import UserFunction, working_on
from branchwise.search.journal import Recorder
from branchwise.search.meter import SETTLING_SECONDS, Meter
from branchwise.search.tree import Node
from branchwise.threads import in_thread

FATAL = (InputError, ModelError, StorageError)  # these end the run, since every node would hit them
GRACE_SECONDS = 0.05  # allowed past the deadline, to check and score replies already paid for
YIELD_SECONDS = 0.01  # the longest that sync calls may hold the event loop
MOST_FAILURES_SHOWN = 3
UNFINISHED = object()


class NodeGroup(list[Node]):
    """Nodes whose states go to one call together, as for a judge or a step with several parents."""

    @property
    def state(self) -> list[Any]:
        return [node.state for node in self]


Subject = TypeVar("Subject", Node, NodeGroup)


class _Failure:
    def __init__(self, error: BaseException) -> None:
        self.error = error


class NodeTasks:
    """Runs batches of calls, counts their failures, and remembers the first limit that one reached."""

    def __init__(self, meter: Meter, recorder: Recorder) -> None:
        self.limit: LimitReached | None = None  # the first limit that any call reached
        self.failures = 0
        self._meter = meter
        self._recorder = recorder
        self._next_yield = 0.0

    async def run(
        self,
        function: UserFunction,
        jobs: Sequence[Subject],
        done: Callable[[Subject, Any], None],
        failed: Callable[[Subject, str], None],
    ) -> None:
        """Call `function` on each job's state, and pass its value to `done` or the reason to `failed`.

        The callbacks run in the order of `jobs`, so timing cannot change a search. Calls that finished are
        reported even if the batch is cancelled. A call that a limit stopped gets neither callback.
        """
        if not jobs:
            return
        outcomes: list[Any] = [UNFINISHED] * len(jobs)
        try:
            if function.plain and self._meter.budget.seconds:
                await self._call_in_thread(function, jobs, outcomes)
            else:
                await self._call_inline(function, jobs, outcomes)
            if waiting := [index for index, each in enumerate(outcomes) if hasattr(each, "__await__")]:
                await self._await_all(waiting, jobs, outcomes)
        finally:
            for job, outcome in zip(jobs, outcomes, strict=True):
                if type(outcome) is _Failure:
                    if reason := self._note_failure(function, outcome.error):
                        failed(job, reason)
                elif type(outcome) is CoroutineType:  # the run ended before it could start
                    outcome.close()
                elif outcome is not UNFINISHED:
                    done(job, outcome)
        if any(outcome is UNFINISHED for outcome in outcomes):
            self.limit = self.limit or self._meter.out_of_time()

    async def _call_inline(
        self, function: UserFunction, jobs: Sequence[Subject], outcomes: list[Any]
    ) -> None:
        too_late = self._meter.deadline + GRACE_SECONDS
        for index, job in enumerate(jobs):
            if (now := time.monotonic()) > too_late:
                return
            if now > self._next_yield and function.plain:
                await asyncio.sleep(0)
                self._next_yield = time.monotonic() + YIELD_SECONDS
            outcomes[index] = _attempt(function, job.state)

    async def _call_in_thread(
        self, function: UserFunction, jobs: Sequence[Subject], outcomes: list[Any]
    ) -> None:
        """Make the calls in turn on another thread, so that one that hangs is abandoned at the deadline."""
        waiting, finished = deque(jobs), []
        too_late = self._meter.deadline + GRACE_SECONDS

        def work() -> None:
            while waiting and time.monotonic() < too_late:
                finished.append(_attempt(function, waiting.popleft().state))

        try:
            await self._until_deadline(in_thread(work))
        finally:
            waiting.clear()
            for index, outcome in enumerate(finished):
                outcomes[index] = outcome

    async def _await_all(self, waiting: list[int], jobs: Sequence[Subject], outcomes: list[Any]) -> None:
        """Await the outcomes at the indices in `waiting`, until the deadline or a fatal error.

        This is cheaper than `asyncio.wait`, which schedules a callback for every task.
        """
        loop = asyncio.get_running_loop()
        ended: asyncio.Future[Exception | None] = loop.create_future()
        running = len(waiting)

        async def finish(index: int) -> None:
            nonlocal running
            working_on.set(job if isinstance(job := jobs[index], NodeGroup) else (job,))
            value, outcomes[index], fatal = outcomes[index], UNFINISHED, None
            try:
                while hasattr(value, "__await__"):
                    value = await value
                outcomes[index] = value
            except (Exception, asyncio.CancelledError) as error:
                if isinstance(cause := _unwrapped(error), FATAL):
                    fatal = cause
                elif not ended.done():  # once it is done, any cancellation is our own, and no failure
                    outcomes[index] = _Failure(cause)
            running -= 1
            if (fatal or not running) and not ended.done():
                ended.set_result(fatal)

        tasks = [loop.create_task(finish(index)) for index in waiting]
        try:
            await self._until_deadline(ended)
        finally:
            await _cancel_all(tasks)
        if not ended.cancelled() and (error := ended.result()):
            raise error

    async def _until_deadline(self, work: Awaitable[Any]) -> None:
        left = self._meter.seconds_left()
        with suppress(TimeoutError):
            async with asyncio.timeout(left if left is None or left > 0 else left + GRACE_SECONDS):
                await work

    def _note_failure(self, function: UserFunction, error: BaseException) -> str | None:
        """Count and warn of a failed call, and return its reason. For a limit, note it and return None."""
        if isinstance(error, LimitReached):
            self.limit = self.limit or error
            return None
        message = self._recorder.mask(f"`{function.role}` raised {type(error).__name__}: {error}")
        self.failures += 1
        if self.failures <= MOST_FAILURES_SHOWN:
            self._recorder.warn(message)
        return message


def _attempt(function: UserFunction, argument: Any) -> Any:
    try:
        return function(argument)
    except FATAL:
        raise
    except Exception as error:
        return _Failure(error)


def _unwrapped(error: BaseException) -> BaseException:
    """Return the error inside an exception group, preferring a fatal one."""
    while isinstance(error, BaseExceptionGroup):
        error = (error.subgroup(FATAL) or error).exceptions[0]
    return error


async def _cancel_all(tasks: list[asyncio.Task[Any]]) -> None:
    """Cancel unfinished tasks, and wait briefly for them to record what they spent."""
    if running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        await asyncio.wait(running, timeout=SETTLING_SECONDS)
