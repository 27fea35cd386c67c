"""Does one piece of work for each of several nodes, concurrently, and loses none that finishes."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import Any

from branchwise.errors import InputError, ModelError
from branchwise.search.budget import LimitReached
from branchwise.search.functions import Function, working_on
from branchwise.search.journal import Recorder
from branchwise.search.meter import SETTLING_SECONDS, Meter
from branchwise.search.tree import Node
from branchwise.threads import in_thread

FATAL = (InputError, ModelError)  # the next node would meet the same
GRACE_SECONDS = 0.05  # past the deadline, for quick code to check and score what has been paid for
BREATH_SECONDS = 0.01  # the longest that quick code keeps the event loop to itself
MOST_FAILURES_SHOWN = 3

Job = tuple[Sequence[Node], Any]  # the nodes that it concerns, and the function's argument


class _Failure:
    def __init__(self, error: Exception) -> None:
        self.error = error


class Crew:
    def __init__(self, meter: Meter, recorder: Recorder) -> None:
        self.limit: LimitReached | None = None  # the first that any work ran into
        self.failures = 0
        self._meter = meter
        self._recorder = recorder
        self._next_breath = 0.0

    async def run(
        self,
        function: Function,
        jobs: Sequence[Job],
        done: Callable[[Sequence[Node], Any], None],
        failed: Callable[[Sequence[Node], str], None],
    ) -> None:
        """Report each job's outcome in the jobs' order, so that timing cannot change a search."""
        outcomes: list[Any] = []
        tasks: list[asyncio.Task[Any]] = []
        try:
            if jobs and function.plain and self._meter.budget.seconds:
                await self._call_aside(function, jobs, outcomes)
            else:
                await self._call_here(function, jobs, outcomes)
            if len(outcomes) < len(jobs):
                self.limit = self.limit or self._meter.out_of_time()
            for index, outcome in enumerate(outcomes):
                if hasattr(outcome, "__await__"):
                    tasks.append(task := asyncio.create_task(_awaited(outcome, jobs[index][0])))
                    outcomes[index] = task
            if tasks:
                await self._wait(tasks)
        finally:
            await _dismiss(tasks)
            for (nodes, _), outcome in zip(jobs, outcomes, strict=False):
                if isinstance(outcome, asyncio.Task):
                    if not outcome.done() or outcome.cancelled() or outcome.exception():
                        continue
                    outcome = outcome.result()
                if asyncio.iscoroutine(outcome):  # the run ended before it could start
                    outcome.close()
                elif not isinstance(outcome, _Failure):
                    done(nodes, outcome)
                elif isinstance(outcome.error, LimitReached):
                    self.limit = self.limit or outcome.error
                else:
                    failed(nodes, self._note_failure(function, outcome.error))

    async def _call_here(self, function: Function, jobs: Sequence[Job], outcomes: list[Any]) -> None:
        for _, argument in jobs:
            if (now := time.monotonic()) > self._next_breath:
                if function.plain or not outcomes:  # calling an async function takes no time
                    await asyncio.sleep(0)
                self._next_breath = time.monotonic() + BREATH_SECONDS
            if now > self._meter.deadline + GRACE_SECONDS:
                return
            outcomes.append(_attempt(function, argument))

    async def _call_aside(self, function: Function, jobs: Sequence[Job], outcomes: list[Any]) -> None:
        """On another thread, still one at a time, so that a deadline can leave a call that hangs."""
        waiting, finished = list(reversed(jobs)), []

        def work() -> None:
            while waiting:
                finished.append(_attempt(function, waiting.pop()[1]))

        if (left := self._meter.deadline + GRACE_SECONDS - time.monotonic()) <= 0:
            return
        try:
            async with asyncio.timeout(left):
                await in_thread(work)
        except TimeoutError:
            pass
        finally:
            waiting.clear()
            outcomes += finished

    async def _wait(self, tasks: list[asyncio.Task[Any]]) -> None:
        left = self._meter.seconds_left()
        finished, unfinished = await asyncio.wait(tasks, timeout=left, return_when=asyncio.FIRST_EXCEPTION)
        for task in finished:
            task.result()
        if unfinished:
            self.limit = self.limit or self._meter.out_of_time()

    def _note_failure(self, function: Function, error: Exception) -> str:
        message = self._recorder.mask(f"`{function.role}` raised {type(error).__name__}: {error}")
        self.failures += 1
        if self.failures <= MOST_FAILURES_SHOWN:
            self._recorder.warn(message)
        return message


def _attempt(function: Function, argument: Any) -> Any:
    try:
        return function(argument)
    except FATAL:
        raise
    except Exception as error:
        return _Failure(error)


async def _awaited(awaitable: Any, nodes: Sequence[Node]) -> Any:
    working_on.set(nodes)
    try:
        return await awaitable
    except FATAL:
        raise
    except Exception as error:
        return _Failure(error)


async def _dismiss(tasks: list[asyncio.Task[Any]]) -> None:
    """Cancel what still runs, and let it settle its account."""
    if running := [task for task in tasks if not task.done()]:
        await asyncio.sleep(0)  # a task cancelled before its first step would never await its coroutine
        for task in running:
            task.cancel()
        await asyncio.wait(running, timeout=SETTLING_SECONDS)
