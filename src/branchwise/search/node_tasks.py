"""Does one piece of work for each of several nodes, concurrently, and loses none that finishes."""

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

FATAL = (InputError, ModelError, StorageError)  # the next node would meet the same
GRACE_SECONDS = 0.05  # past the deadline, for quick code to check and score what has been paid for
YIELD_SECONDS = 0.01  # the longest that quick code keeps the event loop to itself
MOST_FAILURES_SHOWN = 3
UNFINISHED = object()


class NodeGroup(list[Node]):
    """Nodes that are one job, as for a judge or a step with several parents."""

    @property
    def state(self) -> list[Any]:
        return [node.state for node in self]


Subject = TypeVar("Subject", Node, NodeGroup)


class _Failure:
    def __init__(self, error: BaseException) -> None:
        self.error = error


class NodeTasks:
    def __init__(self, meter: Meter, recorder: Recorder) -> None:
        self.limit: LimitReached | None = None  # the first that any work ran into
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
        """Call `function` on each job's state, and give `done` its value or `failed` the reason.

        They hear of the jobs in order, so that timing cannot change a search. Neither hears of one that a
        limit cut short.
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
        """On another thread, still one at a time, so that a deadline can leave a call that hangs."""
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
        """Cheaper than `asyncio.wait`, which schedules a callback for every task."""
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
        """The reason to give, unless the work only ran into a limit."""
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
    """A task group wraps what its tasks raise, which would pass a limit or a bad key off as a bug."""
    while isinstance(error, BaseExceptionGroup):
        error = (error.subgroup(FATAL) or error).exceptions[0]
    return error


async def _cancel_all(tasks: list[asyncio.Task[Any]]) -> None:
    """Cancel what still runs, and let it settle its account."""
    if running := [task for task in tasks if not task.done()]:
        for task in running:
            task.cancel()
        await asyncio.wait(running, timeout=SETTLING_SECONDS)
