"""Executes runs on a Dask cluster, and copies each into this machine's journal."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, NamedTuple

import distributed

from branchwise.running.batch.work import ClusterError, Work, WorkerLost
from branchwise.runs.journal import import_run, read_events
from branchwise.search.budget import Budget
from branchwise.search.journal import Event
from branchwise.search.result import Result

CONNECT_SECONDS = 10
NO_WORKERS_SECONDS = 60  # how long to wait for a cluster to start its first worker

dask: Any = distributed  # little of it is typed


class WorkerResult(NamedTuple):
    """What a worker returns: the result or the error, and the run's events."""

    outcome: Result | Exception
    run: str | None = None
    events: tuple[Event, ...] = ()


@asynccontextmanager
async def connect(address: str) -> AsyncIterator["DaskCluster"]:
    try:
        client = await dask.Client(address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    async with client:
        yield DaskCluster(client)


class DaskCluster:
    """A connection to a Dask scheduler."""

    def __init__(self, client: Any) -> None:
        self._client = client

    async def threads(self) -> int:
        return sum((await self._client.nthreads()).values())

    async def run(self, work: Work, budget: Budget) -> Result:
        """Execute `work` on a worker, store its events here, and return its result or raise its error."""
        portable = work.portable()
        try:
            outcome, run, events = await self._submit(portable, budget)
        except dask.KilledWorker as death:
            raise WorkerLost(str(death)) from None
        except ClusterError:
            raise
        except Exception as error:  # a run's own failure comes back as its outcome, so this is Dask's
            raise ClusterError(
                f"The cluster could not make a run: {type(error).__name__}: {error}. The scheduler must be "
                "up, and it and the workers need this version of Branchwise and any code that you pass."
            ) from error
        if run:
            import_run(run, events)
            if listener := work.options.get("on_event"):
                for event in events:
                    listener(event)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def _submit(self, work: Work, budget: Budget) -> WorkerResult:
        task_key = f"branchwise-{secrets.token_hex(8)}"
        future = self._client.submit(_perform, work, budget, task_key, key=task_key)
        arrival = asyncio.ensure_future(future.result())
        try:
            had_workers = await self.threads()
            while not (await asyncio.wait([arrival], timeout=NO_WORKERS_SECONDS))[0]:
                has_workers = await self.threads()
                if not (had_workers or has_workers):
                    raise ClusterError(f"The cluster has had no workers for {NO_WORKERS_SECONDS} s.")
                had_workers = has_workers
            reply: WorkerResult = arrival.result()
        finally:
            arrival.cancel()
            future.release()
        await dask.Event(task_key, self._client).clear()
        return reply


def _perform(work: Work, budget: Budget, task_key: str) -> WorkerResult:
    """Execute a run on a worker, at most once.

    Dask retries a dead worker's task, which would spend its budget twice, so a retry reports `WorkerLost`.
    """
    begun = dask.Event(task_key)
    if begun.is_set():
        return WorkerResult(WorkerLost("Its worker was lost."))
    begun.set()
    outcome: Result | Exception
    try:
        outcome = asyncio.run(work.run(budget))
    except Exception as error:
        outcome = error
    result = getattr(outcome, "result", outcome)
    if not isinstance(result, Result):
        return WorkerResult(outcome)
    return WorkerResult(outcome, result.run, tuple(read_events(result.run)))
