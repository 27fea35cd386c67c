"""Does one piece of work for each of several nodes, concurrently, and loses none that finishes."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from branchwise.errors import InputError, ModelError
from branchwise.search.budget import LimitReached
from branchwise.search.functions import working_on
from branchwise.search.meter import SETTLING_SECONDS, Meter
from branchwise.search.tree import Node

FATAL = (InputError, ModelError)  # the next node would meet the same
GRACE_SECONDS = 0.05  # past the deadline, for quick code to check and score what has been paid for
BREATH_SECONDS = 0.01  # the longest that quick code keeps the event loop to itself

Job = tuple[Sequence[Node], Any]  # the nodes that it concerns, and the function's argument


class Crew:
    def __init__(self, meter: Meter) -> None:
        self.limit: LimitReached | None = None  # the first that any work ran into
        self._meter = meter
        self._next_breath = 0.0

    async def run(
        self,
        function: Callable[[Any], Any],
        jobs: Iterable[Job],
        done: Callable[[Sequence[Node], Any], None],
        failed: Callable[[Sequence[Node], Exception], None],
    ) -> None:
        """Report each job's outcome in the jobs' order, so that timing cannot change a search."""
        started: list[tuple[Sequence[Node], Any]] = []
        tasks: list[asyncio.Task[Any]] = []
        try:
            for nodes, argument in jobs:
                if (now := time.monotonic()) > self._next_breath:
                    await asyncio.sleep(0)
                    self._next_breath = time.monotonic() + BREATH_SECONDS
                if now > self._meter.deadline + GRACE_SECONDS:
                    self.limit = self.limit or self._meter.out_of_time()
                    break
                try:
                    outcome = function(argument)
                except FATAL:
                    raise
                except Exception as error:
                    outcome = _Failure(error)
                if hasattr(outcome, "__await__"):
                    tasks.append(outcome := _start(outcome, nodes))
                started.append((nodes, outcome))
            if tasks:
                await self._wait(tasks)
        finally:
            await _dismiss(tasks)
            for nodes, outcome in started:
                self._report(nodes, outcome, done, failed)

    async def _wait(self, tasks: list[asyncio.Task[Any]]) -> None:
        left = self._meter.seconds_left()
        finished, unfinished = await asyncio.wait(tasks, timeout=left, return_when=asyncio.FIRST_EXCEPTION)
        for task in finished:
            task.result()
        if unfinished:
            self.limit = self.limit or self._meter.out_of_time()

    def _report(
        self, nodes: Sequence[Node], outcome: Any, done: Callable[..., None], failed: Callable[..., None]
    ) -> None:
        if isinstance(outcome, asyncio.Task):
            if not outcome.done() or outcome.cancelled() or outcome.exception():
                return
            outcome = outcome.result()
        if not isinstance(outcome, _Failure):
            done(nodes, outcome)
        elif isinstance(outcome.error, LimitReached):
            self.limit = self.limit or outcome.error
        else:
            failed(nodes, outcome.error)


class _Failure:
    def __init__(self, error: Exception) -> None:
        self.error = error


def _start(awaitable: Any, nodes: Sequence[Node]) -> asyncio.Task[Any]:
    async def work() -> Any:
        working_on.set(nodes)
        try:
            return await awaitable
        except FATAL:
            raise
        except Exception as error:
            return _Failure(error)

    return asyncio.create_task(work())


async def _dismiss(tasks: list[asyncio.Task[Any]]) -> None:
    """Cancel what still runs, and let it settle its account."""
    if running := [task for task in tasks if not task.done()]:
        await asyncio.sleep(0)  # a task cancelled before its first step would never await its coroutine
        for task in running:
            task.cancel()
        await asyncio.wait(running, timeout=SETTLING_SECONDS)
