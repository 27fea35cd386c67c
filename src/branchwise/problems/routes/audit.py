"""Verifies routes by simulating them. It shares no arithmetic with the search that it checks."""

import math
from collections import Counter
from dataclasses import dataclass, field

from branchwise.problems.inputs import Given, clock
from branchwise.problems.routes.day import Day, Routes, Stop, Van

TOLERANCE = 1e-9


@dataclass
class Audit:
    """The distance, times and broken rules of a set of routes."""

    km: float = 0.0
    faults: list[str] = field(default_factory=list)  # every rule that is broken: a legal plan has none
    begins: dict[str, float] = field(default_factory=dict)  # when each stop's service begins
    back: dict[str, float] = field(default_factory=dict)  # when each van returns


def audit(day: Day | Given, routes: Routes) -> Audit:
    """Simulate `routes` on `day`, and return their distance, times and faults."""
    day, found = Day.read(day), Audit()
    stops = {stop.id: stop for stop in day.stops}
    vans = {van.id: van for van in day.vans}
    visits = Counter(name for route in routes.values() for name in route)
    found.faults += [f"there is no van {name}" for name in routes if name not in vans]
    found.faults += [f"there is no stop {name}" for name in visits if name not in stops]
    found.faults += [f"{name} is served {count} times" for name, count in visits.items() if count > 1]
    found.faults += [f"{name} is not served" for name in stops if name not in visits]
    for van in day.vans:
        _drive(day, van, [stops[name] for name in routes.get(van.id, ()) if name in stops], found)
    return found


def _drive(day: Day, van: Van, stops: list[Stop], found: Audit) -> None:
    def require(value: float, limit: float, fault: str) -> None:
        if value > limit + TOLERANCE:
            found.faults.append(fault)

    here, now = day.depot, van.shift[0]
    for stop in stops:
        found.km += (km := math.dist(here, stop.at))
        found.begins[stop.id] = now = max(now + km * day.minutes_per_km, stop.window[0])
        require(now, stop.window[1], f"{stop.id} is reached at {clock(now)}, after its window")
        if stop.cold:
            require(now - van.shift[0], day.cold_minutes, f"{stop.id} is no longer cold at {clock(now)}")
        here, now = stop.at, now + stop.service
    found.km += (km := math.dist(here, day.depot))
    found.back[van.id] = now = now + km * day.minutes_per_km
    require(now, van.shift[1], f"van {van.id} is back at {clock(now)}, after its shift")
    load = sum(stop.pallets for stop in stops)
    require(load, van.capacity, f"van {van.id} carries {load:g} pallets, with room for {van.capacity:g}")
