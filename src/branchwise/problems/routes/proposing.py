"""Proposes assignments of a stop to a van, by code or a model. Code always picks the position in the tour."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

import branchwise as bw
from branchwise.problems.inputs import clock
from branchwise.problems.routes.day import Day
from branchwise.problems.routes.plan import Plan, WaitingStop

URGENCY_KM_A_MINUTE = 0.2

PROMPTS = {"moves": "1", "whole": "1"}
RULES = """Plan deliveries. Every stop is served once, within its window, and the least driving wins. \
Vans start and end at {depot}. Places are in km, and a km takes {pace:g} minutes.{cold}

{vans}

{stops}

"""
COLD = " A cold stop must be served within {:g} minutes of the start of its van's shift."
MOVES = """So far:
{routes}
Still to assign: {waiting}

Which stop should be assigned next, and to which van? An option has the keys "stop" and "van"."""
WHOLE = "The answer is each van's stops in the order of driving, in the form {}."


async def propose(plan: Plan, ctx: bw.Context) -> Iterator[Plan] | list[Plan]:
    if not plan.prospects:
        return []
    return await _ask_for_moves(plan, ctx) if ctx.model else legal_moves(plan)


def legal_moves(plan: Plan) -> Iterator[Plan]:
    """Yield a plan for each insertion of the most difficult stop, least detour first.

    Every stop must go somewhere, so branching on only one loses no plan.
    """
    stop = max(plan.prospects, key=_difficulty).stop
    places = [(insertion, tour) for tour in plan.useful_tours for insertion in tour.insertions(stop)]
    places.sort(key=lambda place: (place[0].detour, place[1].load))
    return (plan.assign(stop, tour, insertion.position) for insertion, tour in places)


def _difficulty(prospect: WaitingStop) -> float:
    """Return how early a stop should be assigned: higher for a long detour or little slack."""
    return prospect.detour - URGENCY_KM_A_MINUTE * prospect.slack


async def _ask_for_moves(plan: Plan, ctx: bw.Context) -> list[Plan]:
    waiting = [prospect.stop.id for prospect in plan.prospects]
    routes = "\n".join(f"Van {van}: {', '.join(stops) or 'nothing'}" for van, stops in plan.routes.items())
    prompt = _rules(plan.tours[0].day) + MOVES.format(routes=routes, waiting=", ".join(waiting))
    move = bw.record(stop=_one_of(waiting), van=_one_of(list(plan.routes)))
    return await bw.list_steps(lambda _: prompt, move, then=_apply_move, key=plan_key)(plan, ctx)


def _one_of(names: list[str]) -> Any:
    """Return the reply type for one of `names`. It also accepts a numeric id without quotation marks."""
    return bw.hinted(Annotated[str, Field(coerce_numbers_to_str=True)], enum=names)


def _apply_move(plan: Plan, said: dict[str, str]) -> Plan:
    """Return the plan after the model's move, or one marked invalid if the move is infeasible."""
    move = "{stop} to van {van}".format(**said)
    stop = next((stop for stop in plan.waiting if stop.id == said["stop"]), None)
    tour = next((tour for tour in plan.tours if tour.van.id == said["van"]), None)
    if not tour:
        return plan.refuse(move, "there is no such van")
    if not stop:
        served = any(said["stop"] in each.ids for each in plan.tours)
        return plan.refuse(move, "that stop has a van already" if served else "there is no such stop")
    if not (shortest := min(tour.insertions(stop), default=None)):
        return plan.refuse(move, tour.refusal(stop))
    return plan.assign(stop, tour, shortest.position)


def plan_key(plan: Plan) -> tuple[Any, ...]:
    """Return the merge key: plans with the same tours are equal, in whatever order they were built."""
    return *(tour.ids for tour in plan.tours), plan.fault and plan.move


def whole_question(day: Day) -> str:
    """Return the day as one prompt, for the baselines."""
    return _rules(day) + WHOLE.format("; ".join(f"{van.id}: stop, stop, ..." for van in day.vans))


def _rules(day: Day) -> str:
    def hours(span: tuple[float, float]) -> str:
        return "-".join(map(clock, span))

    stops = (
        f"{stop.id} at {stop.at}: {hours(stop.window)}, takes {stop.service:g} min, "
        f"pallets {stop.pallets:g}{', cold' if stop.cold else ''}"
        for stop in day.stops
    )
    return RULES.format(
        depot=day.depot,
        pace=day.minutes_per_km,
        cold=COLD.format(day.cold_minutes) if any(stop.cold for stop in day.stops) else "",
        vans="\n".join(f"Van {van.id}: {hours(van.shift)}, pallets {van.capacity:g}" for van in day.vans),
        stops="\n".join(stops),
    )
