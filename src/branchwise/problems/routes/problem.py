"""Builds the vans' tours one stop at a time. Only the audit, and never a score, calls a plan finished."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import branchwise as bw
from branchwise.problems.inputs import Given, clock
from branchwise.problems.routes.audit import audit
from branchwise.problems.routes.day import Day, Routes, Stop
from branchwise.problems.routes.drawing import draw, sketch
from branchwise.problems.routes.ortools_model import RoutingModel, require_ortools
from branchwise.problems.routes.plan import Plan
from branchwise.problems.routes.proposing import PROMPTS, identity, propose, whole_question
from branchwise.problems.routes.scoring import slack_and_detour

WITH_A_MODEL: dict[bw.Effort, int] = {"low": 1, "medium": 2, "high": 4}  # the beam's width
BY_CODE: dict[bw.Effort, int] = {"low": 10, "medium": 50, "high": 400}
USUAL_STOPS = 12  # a longer day gets a narrower beam, so that an effort stays about as quick
MOST_RIVALS = 3
MISLED = "Some of the model's moves broke the rules. With --model none, code proposes, and only legal ones."


def routes(
    day: Day | Given, *, score: Callable[[Plan], Any] = slack_and_detour, confirm: bool = False
) -> bw.TunedProblem:
    """With `confirm`, OR-Tools must accept the finished plan too."""
    day = Day.read(day)
    if confirm:
        require_ortools()
    stops = len(day.stops)
    return bw.TunedProblem(
        start=Plan.empty(day),
        propose=propose,
        check=partial(check, day),
        score=score,
        key=identity,
        describe=lambda plan: plan.move or f"{day.id}: routes for {stops} stops",
        conclude=partial(conclude, day, confirm),
        name="routes",
        prompts=PROMPTS,
        shapes={
            effort: bw.Shape(width, 3, bw.Budget(calls=2 * width * stops, nodes=100_000))
            for effort, width in WITH_A_MODEL.items()
        },
        shapes_without_model={
            effort: bw.Shape(
                max(2, min(width, width * USUAL_STOPS // stops)), 6, bw.Budget(nodes=600 * width)
            )
            for effort, width in BY_CODE.items()
        },
        until="best",
        task=bw.Task(whole_question(day), lambda answer: _verdict(day, read_routes(day, answer))),
    )


def check(day: Day, plan: Plan) -> tuple[bw.Verdict, str]:
    """A plan that strands a stop stays open: on an impossible day, the best partial plan is one of them."""
    if plan.fault:
        return bw.Verdict.INVALID, plan.fault
    return (bw.Verdict.OPEN, "") if plan.waiting else _verdict(day, plan.routes)


def _verdict(day: Day, routes: Routes) -> tuple[bw.Verdict, str]:
    found = audit(day, routes)
    if found.faults:
        return bw.Verdict.INVALID, "; ".join(found.faults)
    return bw.Verdict.SOLVED, f"{found.km:.1f} km"


def read_routes(day: Day, answer: str) -> Routes:
    """From a baseline's "A: s3, s1; B: s2"."""
    vans = "|".join(re.escape(van.id) for van in day.vans)
    _, *parts = re.split(rf"(?:[Vv]an )?(?<!\w)({vans}):", answer)
    found: dict[str, list[str]] = {}
    for van, stops in zip(parts[::2], parts[1::2], strict=True):
        found.setdefault(van, []).extend(
            filter(None, (stop.strip(" .") for stop in re.split("[,;\n]", stops)))
        )
    return found


def conclude(day: Day, confirm: bool, outcome: bw.Outcome) -> bw.Conclusion:
    """The legal plan that serves the most stops and, of those, drives the least."""
    legal = [node for node in outcome.tree.nodes if node.verdict in (bw.Verdict.OPEN, bw.Verdict.SOLVED)]
    best, *others = sorted(
        legal or [outcome.tree.root],
        key=lambda node: (-node.depth, round(node.state.km, 9), -(node.score or 0)),
    )
    plan: Plan = best.state
    unserved = {stop.id: _why_unserved(plan, stop) for stop in plan.waiting}
    state: dict[str, Any] = {"routes": plan.routes, "km": round(plan.km, 3), "unserved": unserved}
    solved = best.verdict is bw.Verdict.SOLVED
    if solved and confirm:
        solved = state["confirmed"] = RoutingModel(day).accepts(plan.routes)
    misled = plan.waiting and any(node.state.fault for node in outcome.tree.nodes)
    rivals = [node for node in others[:MOST_RIVALS] if node.depth == best.depth]
    return bw.Conclusion(
        status="answered" if solved else "needs_review",
        answer="\n\n".join([_timetable(day, state), *([MISLED] if misled else []), sketch(day, plan.routes)]),
        choice=_in_brief(plan),
        state=state,
        details={"svg": draw(day, plan.routes)},
        candidates=[
            bw.Candidate(
                said := _in_brief(node.state), said, node.status, node.score, _against(node.state, plan)
            )
            for node in (best, *rivals)
        ],
    )


def _why_unserved(plan: Plan, stop: Stop) -> str:
    if any(tour.openings(stop) for tour in plan.tours):
        return "the search ended first"
    return "; ".join(tour.refusal(stop) for tour in plan.useful_tours)


def _in_brief(plan: Plan) -> str:
    return (
        "; ".join(f"{van}: {', '.join(stops)}" for van, stops in plan.routes.items() if stops) or "no stops"
    )


def _against(plan: Plan, best: Plan) -> str:
    return f"{plan.km:.1f} km" + ("" if plan is best else f", which is {plan.km - best.km:.1f} more")


def _timetable(day: Day, state: dict[str, Any]) -> str:
    found = audit(day, state["routes"])
    lines = [f"{len(found.begins)} of {len(day.stops)} stops in {found.km:.1f} km."]
    for van in day.vans:
        if stops := state["routes"][van.id]:
            calls = ", ".join(f"{stop} {clock(found.begins[stop])}" for stop in stops)
            lines.append(
                f"Van {van.id}: out {clock(van.shift[0])}, {calls}, back {clock(found.back[van.id])}"
            )
    for why in dict.fromkeys(state["unserved"].values()):
        lines.append(
            f"Not served: {', '.join(stop for stop, own in state['unserved'].items() if own == why)} ({why})."
        )
    if "confirmed" in state:
        lines.append(f"OR-Tools {'confirms' if state['confirmed'] else 'does not confirm'} that it is legal.")
    return "\n".join(lines)
