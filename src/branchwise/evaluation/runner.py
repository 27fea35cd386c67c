"""Runs every method on every case. Each case gets all its methods in turn, so that results are paired."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from branchwise.errors import BranchwiseError, ModelError
from branchwise.evaluation.answer_metrics import AnswerKey
from branchwise.evaluation.cases import GoldenCase
from branchwise.evaluation.marking import Mark, mark
from branchwise.evaluation.methods import EvalTarget
from branchwise.evaluation.trial import Trial, TrialResult, run_trial
from branchwise.llm.profile import Profile
from branchwise.running.batch.pool import map_concurrently
from branchwise.running.options import RunOptions
from branchwise.search.budget import Budget

MOST_UNSERVED_CASES = 3  # in a row; one may be the case's own fault, such as a prompt that is too long
MOST_SAMPLES = 100


class Arm(NamedTuple):
    """One arm of the experiment: a method with its options."""

    method: str
    options: RunOptions
    profile: Profile | None = None  # for `ask`, in place of the model's own


class TrialProgress(NamedTuple):
    """What `on_step` receives after each trial."""

    done: int
    total: int
    mark: Mark
    reused: bool


@dataclass
class Runner:
    """Runs and marks every arm on every case, `at_once` cases at a time."""

    target: EvalTarget
    arms: Mapping[str, Arm]  # by name: a method's own, or one for a point of a sweep
    cases: Sequence[GoldenCase]
    fresh: bool = False
    on_step: Callable[[TrialProgress], object] | None = None
    perform: Callable[[Trial], Awaitable[TrialResult]] = run_trial
    at_once: int = 1  # cases
    _done: int = field(default=0, init=False)
    _errors: list[BranchwiseError] = field(default_factory=list, init=False)
    _unserved: set[str] = field(default_factory=set, init=False)  # cases, since the model last worked

    async def run(self) -> dict[str, list[Mark]]:
        """Return each arm's marks, in the order of the cases. Raises if every trial failed."""
        by_case = await map_concurrently(self.cases, self._run_case, self.at_once)
        if len(self._errors) == self._done:  # the fault is the evaluation's, not one case's
            raise self._errors[0]
        return {name: [marks[name] for marks in by_case] for name in self.arms}

    async def _run_case(self, case: GoldenCase) -> dict[str, Mark]:
        marks: dict[str, Mark] = {}
        dependants_last = sorted(self.arms.items(), key=lambda each: bool(self.target.needs(each[1].method)))
        for name, arm in dependants_last:
            trial = Trial(
                self.target, case.question, arm.method, arm.options, fresh=self.fresh, profile=arm.profile
            )
            needed = [marks[other] for other in self.target.needs(arm.method)]
            if needed and not any(each.error for each in needed):
                trial = _on_the_trees_budget(trial, *(each.tokens for each in needed))
            attempt = await self.perform(trial)
            marks[name] = mark(AnswerKey(case, self.target.command), name, attempt)
            self._note(marks[name], attempt)
        return marks

    def _note(self, latest: Mark, attempt: TrialResult) -> None:
        """Report progress, and raise if the model has failed on too many cases in a row."""
        self._done += 1
        if self.on_step:
            self.on_step(TrialProgress(self._done, len(self.cases) * len(self.arms), latest, attempt.reused))
        if attempt.error:
            self._errors.append(attempt.error)
        elif latest.calls and not attempt.reused:
            self._unserved.clear()
        if isinstance(attempt.error, ModelError):
            self._unserved.add(latest.case)
            if len(self._unserved) >= MOST_UNSERVED_CASES:
                raise attempt.error


def _on_the_trees_budget(trial: Trial, tree_tokens: int, sample_tokens: int | None = None) -> Trial:
    """Return a self-consistency trial that may spend about as many tokens as the tree did."""
    if sample_tokens is None:
        return replace(trial, allowance=max(tree_tokens, 1))
    # `solve` draws its samples all at once, so their number is worked out beforehand.
    samples = min(max(math.ceil(tree_tokens / max(sample_tokens, 1)), 1), MOST_SAMPLES)
    budget = (trial.options.get("budget") or Budget()).over(Budget(calls=2 * samples))
    return replace(trial, options=trial.options | RunOptions(branches=samples, budget=budget))
