"""Scores partial plans in kilometres, with default weights or ones learned from solved days."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import branchwise as bw
from branchwise.problems.inputs import Given
from branchwise.problems.routes.audit import audit
from branchwise.problems.routes.day import Day, Routes
from branchwise.problems.routes.plan import Plan
from branchwise.problems.routes.proposing import legal_moves

AMPLE_SLACK = 60  # minutes: more than this makes a stop no safer
STRANDED_KM = 1e6  # the penalty for a stop that cannot be served, which outweighs any distance
NEWTON_STEPS = 25
SHRINKAGE = 1.0


class Features(NamedTuple):
    """The costs of a plan. All but `km` and `imbalance` are 0 once it is complete."""

    km: float
    detours: float  # the shortest for each waiting stop, summed
    tightness: float  # the minutes by which their slack is less than ample, summed
    one_van: float  # how many of them only one van can take
    imbalance: float  # the sum of the vans' squared load factors, which favours the emptier van

    @classmethod
    def of(cls, plan: Plan) -> "Features":
        return cls(
            plan.km,
            sum([each.detour for each in plan.prospects]),
            sum([max(AMPLE_SLACK - each.slack, 0) for each in plan.prospects]),
            sum([each.vans == 1 for each in plan.prospects]),
            sum([(tour.load / tour.van.capacity) ** 2 for tour in plan.tours if tour.van.capacity]),
        )


@dataclass(frozen=True, slots=True)
class PlanScorer:
    """A `score` function: minus the weighted sum of a plan's features."""

    weights: Features

    def __call__(self, plan: Plan) -> tuple[float, str]:
        features, stranded = Features.of(plan), len(plan.waiting) - len(plan.prospects)
        cost = sum([weight * feature for weight, feature in zip(self.weights, features, strict=True)])
        reason = f"{plan.km:.1f} km"
        if plan.prospects:
            least = min([each.slack for each in plan.prospects])
            reason += f", {features.detours:.1f} km of detours ahead, slack {least:.0f} min"
        return -cost - STRANDED_KM * stranded, reason + (f", strands {stranded}" if stranded else "")


# Waiting stops share their detours, so the sum counts for less than its length. Balance only breaks ties.
slack_and_detour = PlanScorer(Features(km=1, detours=0.6, tightness=0.05, one_van=0, imbalance=1e-6))


def learn_scorer(solved: Iterable[tuple[Day | Given, Routes]]) -> PlanScorer:
    """Return a scorer fitted to solved days.

    It uses pairwise logistic regression: each step towards a day's known routes should outscore its siblings.
    """
    import numpy as np

    margins = np.array([margin for day, routes in solved for margin in _margins(Day.read(day), routes)])
    if not len(margins):
        raise bw.InputError("There is nothing to learn from: give solved days that had choices to make.")
    weights = np.zeros(margins.shape[1])
    for _ in range(NEWTON_STEPS):
        doubt = (1 - np.tanh(margins @ weights / 2)) / 2
        curvature = (margins.T * doubt * (1 - doubt)) @ margins + SHRINKAGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, margins.T @ doubt - SHRINKAGE * weights)
    if weights[0] <= 0:
        raise bw.InputError("These solved days show no liking for short routes. Give more, or better ones.")
    learned = Features(*(weights / weights[0]).tolist())
    return PlanScorer(learned._replace(imbalance=slack_and_detour.weights.imbalance))


def _margins(day: Day, routes: Routes) -> Iterator[list[float]]:
    """Yield each wrong step's features minus the right step's, with `imbalance` held at 0."""
    if faults := audit(day, routes).faults:
        raise bw.InputError(f"{day.id} is not solved: {faults[0]}.")
    plan = Plan.empty(day)
    while plan.waiting:
        steps = [step for step in legal_moves(plan) if len(step.prospects) == len(step.waiting)]
        if not (right := next((step for step in steps if _leads_to(step, routes)), None)):
            return  # the routes use another of several vans that are alike
        ours = Features.of(plan := right)
        for wrong in (step for step in steps if step is not right):
            rival = Features.of(wrong)._replace(imbalance=ours.imbalance)
            yield [theirs - own for theirs, own in zip(rival, ours, strict=True)]


def _leads_to(plan: Plan, routes: Routes) -> bool:
    return all(
        stops == [stop for stop in routes.get(van, ()) if stop in stops] for van, stops in plan.routes.items()
    )
