"""The search for `routes`: it adds one stop at a time. Only `audit` can declare a plan solved."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import branchwise as bw
from branchwise.problems.inputs import Given
from branchwise.problems.routes.answer import conclude
from branchwise.problems.routes.audit import audit
from branchwise.problems.routes.day import Day, Routes
from branchwise.problems.routes.ortools_model import require_ortools
from branchwise.problems.routes.plan import Plan
from branchwise.problems.routes.proposing import PROMPTS, plan_key, propose, whole_question
from branchwise.problems.routes.scoring import slack_and_detour

WITH_A_MODEL: dict[bw.Effort, int] = {"low": 1, "medium": 2, "high": 4}  # the beam's width
BY_CODE: dict[bw.Effort, int] = {"low": 10, "medium": 30, "high": 400}
USUAL_STOPS = 12  # a longer day gets a narrower beam, so that an effort stays about as quick


def routes(
    day: Day | Given, *, score: Callable[[Plan], Any] = slack_and_detour, confirm: bool = False
) -> bw.TunedProblem:
    """Return the problem for a delivery day. With `confirm`, OR-Tools must accept the plan too."""
    day = Day.read(day)
    if confirm:
        require_ortools()
    stops = len(day.stops)
    return bw.TunedProblem(
        start=Plan.empty(day),
        propose=propose,
        check=partial(check, day),
        score=score,
        key=plan_key,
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
                max(2, min(width, width * USUAL_STOPS // stops)), 6, bw.Budget(nodes=1000 * width)
            )
            for effort, width in BY_CODE.items()
        },
        until="best",
        task=bw.Task(whole_question(day), lambda answer: _verdict(day, read_routes(day, answer))),
    )


def check(day: Day, plan: Plan) -> tuple[bw.Verdict, str]:
    """Audit a complete plan. An incomplete one stays open, as it may be the best for an impossible day."""
    if plan.fault:
        return bw.Verdict.INVALID, plan.fault
    return (bw.Verdict.OPEN, "") if plan.waiting else _verdict(day, plan.routes)


def _verdict(day: Day, routes: Routes) -> tuple[bw.Verdict, str]:
    found = audit(day, routes)
    if found.faults:
        return bw.Verdict.INVALID, "; ".join(found.faults)
    return bw.Verdict.SOLVED, f"{found.km:.1f} km"


def read_routes(day: Day, answer: str) -> Routes:
    """Parse a baseline's answer, such as "A: s3, s1; B: s2"."""
    vans = "|".join(re.escape(van.id) for van in day.vans)
    _, *parts = re.split(rf"(?:[Vv]an )?(?<!\w)({vans}):", answer)
    found: dict[str, list[str]] = {}
    for van, stops in zip(parts[::2], parts[1::2], strict=True):
        found.setdefault(van, []).extend(
            filter(None, (stop.strip(" .") for stop in re.split("[,;\n]", stops)))
        )
    return found
