"""Gathers a result for each run of a batch, in order."""

from collections.abc import Callable, Sequence

from branchwise.errors import BranchwiseError, ModelError, StorageError
from branchwise.running.batch.pool import Pool, map_concurrently
from branchwise.running.batch.work import ClusterError, Work
from branchwise.search.budget import LimitReached
from branchwise.search.meter import Usage
from branchwise.search.result import Result

OnResult = Callable[[int, Result], object]


class Batch:
    """Raises only what would fail every run. Any other failure becomes that run's result."""

    def __init__(self, pool: Pool, on_result: OnResult | None) -> None:
        self._pool = pool
        self._on_result = on_result
        self._model_has_worked = False
        self._failures: list[BranchwiseError] = []

    async def complete(self, jobs: Sequence[Work]) -> list[Result]:
        results = await map_concurrently(
            enumerate(jobs), lambda each: self._answer(*each), self._pool.at_once
        )
        if jobs and len(self._failures) == len(jobs):  # the fault is the batch's, not one question's
            raise self._failures[0]
        return results

    async def _answer(self, place: int, job: Work) -> Result:
        try:
            result = await self._pool.run(job)
            self._model_has_worked |= result.usage.calls > 0
        except (ClusterError, StorageError):
            raise
        except BranchwiseError as error:
            if isinstance(error, ModelError) and not self._model_has_worked:
                raise
            if not isinstance(error, LimitReached):
                self._failures.append(error)
            result = getattr(error, "result", None) or _never_run(error)
        if self._on_result:
            self._on_result(place, result)
        return result


def _never_run(error: BranchwiseError) -> Result:
    stop = error.stop if isinstance(error, LimitReached) else None
    return Result(run="", stop=stop or "error", usage=Usage(), warnings=[str(error)])
