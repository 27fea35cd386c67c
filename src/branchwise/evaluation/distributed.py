"""Runs trials on a Dask cluster or under a total budget. Reuse of earlier runs is decided locally."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from branchwise.errors import InputError
from branchwise.evaluation.runner import Runner
from branchwise.evaluation.trial import Trial, run_trial, search_here
from branchwise.running.batch.pool import Pool, open_pool
from branchwise.running.batch.work import portable_options, portable_path
from branchwise.running.options import RunOptions
from branchwise.running.shared_budget import SharedBudget
from branchwise.search.budget import Budget, LimitReached
from branchwise.search.result import Result


@asynccontextmanager
async def pooled(runner: Runner, scheduler: str | None, total: Budget | None) -> AsyncIterator[Runner]:
    """Yield `runner`, set to use the cluster and the total budget if either is given.

    A run starts only if it can have its full limits, since a smaller budget would make the comparison unfair.
    """
    shared_budget = SharedBudget(total := total or Budget(), len(runner.cases), may_lower=False)
    if scheduler is None and not total.limits():
        yield runner
        return
    for arm in runner.arms.values():
        _require_own_limits(total, arm.options.get("budget") or Budget())
    async with open_pool(scheduler, shared_budget, at_once=None if scheduler else 1) as pool:
        perform = partial(run_trial, elsewhere=partial(_search_in, pool))
        try:
            yield replace(runner, perform=perform, at_once=pool.at_once)
        except LimitReached as limit:
            raise InputError(f"{limit} Finished runs are kept, and a rerun continues from them.") from None


def _require_own_limits(total: Budget, own: Budget) -> None:
    if total.seconds is not None:
        raise InputError("An evaluation takes no total on seconds: it would cut some runs short.")
    for name, limit in total.limits().items():
        if own.limits().get(name, limit + 1) > limit:
            raise InputError(f"A total on {name} needs a limit for each run (--max-{name}) that fits in it.")


async def _search_in(pool: Pool, trial: Trial, options: RunOptions) -> Result:
    return await pool.run(_TrialWork(trial, options))


@dataclass(frozen=True)
class _TrialWork:
    """A trial as `Work` for a pool."""

    trial: Trial
    options: RunOptions

    @property
    def limits(self) -> Budget:
        return self.options.get("budget") or Budget()

    async def run(self, budget: Budget) -> Result:
        return await search_here(self.trial, self.options | RunOptions(budget=budget))

    def portable(self) -> Self:
        question, playbook = self.trial.question, self.trial.question.playbook_file
        question = replace(
            question,
            sources=tuple(map(portable_path, question.sources)),
            baseline=tuple(map(portable_path, question.baseline)),
            input_file=question.input_file and portable_path(question.input_file),
            playbook=str(portable_path(playbook)) if playbook else question.playbook,
        )
        options = portable_options(self.options, self.trial.target.default_model)
        return replace(self, trial=replace(self.trial, question=question, options=options), options=options)
