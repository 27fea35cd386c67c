"""Executes the runs of a batch, locally or on a cluster, under one shared budget."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from importlib.util import find_spec
from typing import TypeVar

from branchwise.errors import InputError, missing_extra, require_count
from branchwise.running.batch.work import Work, WorkerLost
from branchwise.running.shared_budget import SharedBudget
from branchwise.search.budget import Budget
from branchwise.search.result import Result

AT_ONCE = 4  # in this process, or on a cluster that has no workers yet
MOST_ATTEMPTS = 3  # a question may be what kills its worker

T = TypeVar("T")
R = TypeVar("R")


class Pool:
    """Executes runs under a shared budget, and retries one whose worker dies."""

    def __init__(
        self, run: Callable[[Work, Budget], Awaitable[Result]], shared_budget: SharedBudget, at_once: int
    ) -> None:
        self.at_once = at_once  # how many runs the caller should start at once
        self._run = run
        self._shared_budget = shared_budget

    async def run(self, work: Work) -> Result:
        """Return the run's result, or raise its error. Raises `LimitReached` once the total is spent."""
        for _ in range(MOST_ATTEMPTS):
            with suppress(WorkerLost):
                return await self._shared_budget.spend(work.limits, partial(self._run, work))
        raise WorkerLost(f"{MOST_ATTEMPTS} workers in turn died on this question.")


@asynccontextmanager
async def open_pool(
    scheduler: str | None, shared_budget: SharedBudget, at_once: int | None = None
) -> AsyncIterator[Pool]:
    """Yield a pool on the Dask cluster at `scheduler`, or in this process if that is None."""
    require_count("number of runs at once", at_once)
    if scheduler is None:
        yield Pool(lambda work, budget: work.run(budget), shared_budget, at_once or AT_ONCE)
        return
    # Given no address, Dask would start a cluster of its own, with a dashboard on every interface.
    if not (isinstance(scheduler, str) and scheduler.rpartition("://")[2].strip().rpartition(":")[0]):
        raise InputError(f"A scheduler's address looks like tcp://HOST:8786, not {scheduler!r}.")
    if not find_spec("distributed"):
        raise missing_extra("A cluster", "cluster")
    from branchwise.running.batch.cluster import connect

    async with connect(scheduler) as cluster:
        yield Pool(cluster.run, shared_budget, at_once or await cluster.threads() or AT_ONCE)


async def map_concurrently(items: Iterable[T], do: Callable[[T], Awaitable[R]], at_once: int) -> list[R]:
    """Return `do(item)` for each item, in order, with up to `at_once` in progress.

    The first failure cancels the rest, and is raised.
    """
    waiting, done = enumerate(items), {}

    async def take_turns() -> None:
        for place, item in waiting:
            done[place] = await do(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(at_once):
                group.create_task(take_turns())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [done[place] for place in range(len(done))]
