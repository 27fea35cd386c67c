"""Takes a search from its start to a stored result."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from branchwise.environment import each_text
from branchwise.errors import InputError
from branchwise.search.budget import LimitReached
from branchwise.search.controls import Stalled
from branchwise.search.engine import Search, Solved
from branchwise.search.functions import UserFunction, resolved
from branchwise.search.journal import Recorder
from branchwise.search.outcome import Outcome, read_outcome
from branchwise.search.result import Conclusion, Result, Stop
from branchwise.search.strategies import Strategy


class Run:
    """One search and its conclusion. However it ends, it stores a stop reason and the best result so far."""

    def __init__(self, search: Search, strategy: Strategy, recorder: Recorder, context: Any) -> None:
        self._search = search
        self._strategy = strategy
        self._recorder = recorder
        self._meter = search.meter
        conclude = search.problem.conclude
        self._conclude = conclude and UserFunction("conclude", conclude, context)
        self._stop: Stop = "exhausted"
        self._interruption: BaseException | None = None  # to be raised once the run is stored

    async def complete(self, prepare: Callable[[], Awaitable[None]]) -> Result:
        """Await `prepare`, search, conclude, and store and return the result.

        An error or a cancellation is raised after the run is stored, with the best so far as its `.result`.
        """
        if self._conclude and self._conclude.takes_context:
            self._meter.reserve_for_answer()
            self._search.may_fall_back = False  # the reserved time goes to `conclude` instead
        await self._guarded(self._explore(prepare))
        await self._meter.cancel_in_flight()
        self._meter.release()
        conclusion = await self._final_answer()
        self._meter.close()
        await self._meter.cancel_in_flight()
        result = self._store(conclusion)
        if self._interruption:
            self._interruption.result = result  # type: ignore[attr-defined]
            raise self._interruption
        return result

    async def _explore(self, prepare: Callable[[], Awaitable[None]]) -> None:
        """Run the strategy. Raises the reason for stopping, unless the tree was exhausted."""
        search = self._search
        for control in search.idle_controls(getattr(self._strategy, "ignores", ())):
            self._recorder.warn(f"`{control}` has no effect on this search.")
        await self._meter.in_time(prepare())
        try:
            await search.follow(self._strategy.run)
        except (LimitReached, Stalled):
            await search.finish()
            raise
        await search.finish()
        if search.tasks.limit:
            raise search.tasks.limit
        if search.tree.solutions:
            raise Solved
        if self._meter.refusal:  # one of the problem's functions caught it
            raise self._meter.refusal
        if search.tree.too_deep:
            raise LimitReached(f"Stopped at the limit on depth ({self._meter.budget.depth}).")
        if search.tree.has_collapsed():
            self._stop = "error" if search.tasks.failures else "collapsed"

    async def _final_answer(self) -> Conclusion:
        """Return the problem's own conclusion, or else the default one."""
        judged = bool(self._search.problem.judge) and not self._search.scorer.anchored
        outcome = read_outcome(self._search.tree, self._stop, self._recorder.thought, judged=judged)
        if not self._conclude:
            return outcome.draft
        earlier_refusal = self._meter.refusal
        conclusion = None
        if not self._interruption:
            conclusion = await self._guarded(self._meter.in_time(self._write(outcome)))
        if self._meter.refusal and self._meter.refusal is not earlier_refusal:
            self._limited(self._meter.refusal)
        if conclusion is None:  # try again, with no further spending allowed
            self._meter.close()
            conclusion = await self._guarded(self._write(replace(outcome, stop=self._stop)))
        return conclusion or outcome.draft

    async def _write(self, outcome: Outcome) -> Conclusion:
        assert self._conclude
        conclusion = await resolved(self._conclude(outcome))
        if not isinstance(conclusion, Conclusion):
            raise InputError(f"`conclude` must return a Conclusion, not {conclusion!r}.")
        return conclusion

    async def _guarded(self, work: Awaitable[Any]) -> Any:
        """Return the result of `work`. If it raises, record the stop reason and return None."""
        try:
            return await work
        except Solved:
            self._stop = "solved"
        except Stalled:
            self._stop = "stalled"
        except LimitReached as limit:
            self._limited(limit)
        except asyncio.CancelledError as cancellation:
            self._stop, self._interruption = "cancelled", cancellation
        except Exception as error:
            self._recorder.warn(str(error) or type(error).__name__)
            self._stop, self._interruption = "error", self._interruption or error
        return None

    def _limited(self, limit: LimitReached) -> None:
        if not self._interruption and self._stop != "deadline":
            self._stop = limit.stop
            self._recorder.warn(str(limit))

    def _store(self, conclusion: Conclusion) -> Result:
        meter, recorder = self._meter, self._recorder
        if meter.too_small and not meter.usage.calls and not self._interruption:
            recorder.warn(meter.too_small)
            self._stop, self._interruption = "error", InputError(meter.too_small)
        recorder.flush()
        usage = replace(meter.usage, seconds=round(meter.elapsed, 3))
        result = Result(
            **vars(conclusion),
            run=recorder.journal.run,
            stop=self._stop,
            usage=usage,
            warnings=list(recorder.warnings),
        )
        stored = result.to_json()
        # Mask only the stored copy: the caller needs the exact text, such as a patch to apply.
        stored |= {name: each_text(recorder.mask, stored[name]) for name in ("answer", "state")}
        recorder.journal.append("finished", stored)
        return result
