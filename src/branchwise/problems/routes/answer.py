"""Turns a finished search into a timetable and a map."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import branchwise as bw
from branchwise.problems.inputs import clock
from branchwise.problems.routes.audit import audit
from branchwise.problems.routes.day import Day, Stop
from branchwise.problems.routes.drawing import draw, sketch
from branchwise.problems.routes.ortools_model import RoutingModel
from branchwise.problems.routes.plan import Plan

MOST_RIVALS = 3
MISLED = "Some of the model's moves broke the rules. With --model none, code proposes, and only legal ones."


async def conclude(day: Day, confirm: bool, outcome: bw.Outcome, ctx: bw.Context) -> bw.Conclusion:
    """Return the legal plan that serves the most stops and, of those, drives the least."""
    day.warn_of_unknown_keys(ctx.warn)
    root, *nodes = outcome.tree.nodes
    legal = [root, *(node for node in nodes if node.verdict in (bw.Verdict.OPEN, bw.Verdict.SOLVED))]
    legal.sort(key=lambda node: (-node.depth, round(node.state.km, 9), -(node.score or 0)))
    best, solved = legal[0], legal[0].verdict is bw.Verdict.SOLVED
    plan: Plan = best.state
    unserved = {stop.id: _why_unserved(plan, stop) for stop in plan.waiting}
    state: dict[str, Any] = {"routes": plan.routes, "km": round(plan.km, 3), "unserved": unserved}
    lines = [*_timetable(day, plan), *_left_out(unserved)]
    if solved and confirm:
        solved = state["confirmed"] = RoutingModel(day).accepts(plan.routes)
        lines.append(f"OR-Tools {'confirms' if solved else 'does not confirm'} that it is legal.")
    if unserved and any(node.state.fault for node in nodes):
        lines.append(MISLED)
    if best is not root:
        lines += ["", sketch(day, plan.routes)]
    return bw.Conclusion(
        status="answered" if solved else "needs_review",
        answer="\n".join(lines),
        choice=str(plan),
        state=state,
        candidates=[
            bw.Candidate(str(node.state), str(node.state), node.status, node.score, _length(node.state, plan))
            for node in legal[: 1 + MOST_RIVALS]
            if node.depth == best.depth
        ],
        details={"svg": draw(day, plan.routes)},
    )


def _why_unserved(plan: Plan, stop: Stop) -> str:
    if any(tour.offer(stop) for tour in plan.tours):
        return "the search ended first"
    return "; ".join(tour.refusal(stop) for tour in plan.useful_tours)


def _length(plan: Plan, best: Plan) -> str:
    return f"{plan.km:.1f} km" + ("" if plan is best else f", which is {plan.km - best.km:.1f} more")


def _timetable(day: Day, plan: Plan) -> Iterator[str]:
    found = audit(day, plan.routes)
    yield f"{len(found.begins)} of {len(day.stops)} stops in {found.km:.1f} km."
    for van in day.vans:
        if calls := ", ".join(f"{stop} {clock(found.begins[stop])}" for stop in plan.routes[van.id]):
            yield f"Van {van.id}: out {clock(van.shift[0])}, {calls}, back {clock(found.back[van.id])}"


def _left_out(unserved: dict[str, str]) -> list[str]:
    by_reason = defaultdict(list)
    for stop, why in unserved.items():
        by_reason[why].append(stop)
    return [f"Not served: {', '.join(stops)} ({why})." for why, stops in by_reason.items()]
