"""Partial plans, and the feasible insertions of each waiting stop into each van's tour."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

from branchwise.problems.routes.day import Day, Stop, Van

ROUNDING = 1e-10


class Insertion(NamedTuple):
    """A feasible position for a stop in a tour."""

    detour: float  # km
    slack: float  # minutes of delay that the van could then absorb on its way there
    position: int


class Tour:
    """One van's stops, in order. Plans share unchanged tours, and so their cached offers."""

    def __init__(self, day: Day, van: Van, stops: tuple[Stop, ...] = ()) -> None:
        self.day, self.van, self.stops = day, van, stops
        self.ids = tuple(stop.id for stop in stops)
        self.load = sum(stop.pallets for stop in stops)
        self._places = [day.depot, *(stop.at for stop in stops), day.depot]
        self._legs = [math.dist(*ends) for ends in pairwise(self._places)]
        self.km = sum(self._legs)
        self._offers: dict[str, tuple[float, float] | None] = {}

    def offer(self, stop: Stop) -> tuple[float, float] | None:
        """Return the least detour and the most slack among the insertions of `stop`, or None."""
        if stop.id not in self._offers:
            found = list(self.insertions(stop))
            best = (min(found).detour, max([each.slack for each in found])) if found else None
            self._offers[stop.id] = best
        return self._offers[stop.id]

    def with_stop(self, stop: Stop, position: int) -> "Tour":
        return Tour(self.day, self.van, (*self.stops[:position], stop, *self.stops[position:]))

    def refusal(self, stop: Stop) -> str:
        """Return why `stop` cannot be inserted in this tour."""
        if not self._has_room_for(stop):
            return f"van {self.van.id} has no room for it"
        if any(self.insertions(stop.model_copy(update={"cold": False}))):
            return f"van {self.van.id} cannot bring it while it is cold"
        return f"van {self.van.id} has no time for it"

    def insertions(self, stop: Stop) -> Iterator[Insertion]:
        """Yield each feasible insertion of `stop`."""
        if not self._has_room_for(stop):
            return
        pace, deadline = self.day.minutes_per_km, self.day.deadline(stop, self.van)
        away = [math.dist(stop.at, place) for place in self._places]
        for position, (leaves, due) in enumerate(self._gaps):
            there, onward = away[position], away[position + 1]
            arrives = leaves + there * pace
            latest = min(deadline, due - onward * pace - stop.service)
            if max(arrives, stop.window[0]) <= latest + ROUNDING:
                yield Insertion(there + onward - self._legs[position], max(latest - arrives, 0), position)

    def _has_room_for(self, stop: Stop) -> bool:
        return self.load + stop.pallets <= self.van.capacity + ROUNDING

    @cached_property
    def _gaps(self) -> list[tuple[float, float]]:
        """For each leg, the van's earliest departure and its latest allowed arrival."""
        drives = [km * self.day.minutes_per_km for km in self._legs]
        leaves, due = [self.van.shift[0]], [self.van.shift[1]]
        for stop, drive in zip(self.stops, drives, strict=False):
            leaves.append(max(leaves[-1] + drive, stop.window[0]) + stop.service)
        for stop, drive in zip(self.stops[::-1], drives[::-1], strict=False):
            due.append(min(self.day.deadline(stop, self.van), due[-1] - drive - stop.service))
        return list(zip(leaves, due[::-1], strict=True))


class WaitingStop(NamedTuple):
    """An unassigned stop that can still be served, and its best insertions."""

    stop: Stop
    detour: float  # the least of any insertion
    slack: float  # the most of any insertion
    vans: int  # how many have an insertion for it


@dataclass(frozen=True, eq=False)
class Plan:
    """A tour for each van, and the stops that are not yet assigned."""

    tours: tuple[Tour, ...]
    waiting: tuple[Stop, ...]
    move: str = ""  # the thought that led here
    fault: str = ""  # why that thought could not be carried out

    @classmethod
    def empty(cls, day: Day) -> Self:
        return cls(tuple(Tour(day, van) for van in day.vans), day.stops)

    def __str__(self) -> str:
        tours = (f"{tour.van.id}: {', '.join(tour.ids)}" for tour in self.tours if tour.ids)
        return "; ".join(tours) or "no stops"

    @property
    def routes(self) -> dict[str, list[str]]:
        return {tour.van.id: list(tour.ids) for tour in self.tours}

    @property
    def km(self) -> float:
        return sum(tour.km for tour in self.tours)

    @cached_property
    def useful_tours(self) -> list[Tour]:
        """The tours, with only one of any idle vans that have the same capacity and shift."""
        kinds = {tour.ids or (tour.van.capacity, tour.van.shift): tour for tour in reversed(self.tours)}
        return list(reversed(kinds.values()))

    @cached_property
    def prospects(self) -> list[WaitingStop]:
        """The waiting stops that can still be inserted.

        The others never can be, as tours only get tighter.
        """
        found = []
        for stop in self.waiting:
            if offers := [offer for tour in self.useful_tours if (offer := tour.offer(stop))]:
                detours, slacks = zip(*offers, strict=True)
                found.append(WaitingStop(stop, min(detours), max(slacks), len(offers)))
        return found

    def assign(self, stop: Stop, tour: Tour, position: int) -> "Plan":
        after = f"after {tour.ids[position - 1]}" if position else "first"
        return Plan(
            tuple(tour.with_stop(stop, position) if each is tour else each for each in self.tours),
            tuple(each for each in self.waiting if each is not stop),
            f"{stop.id} to van {tour.van.id}, {after}",
        )

    def refuse(self, move: str, fault: str) -> "Plan":
        """Return this plan marked invalid, with the rejected move and the reason."""
        return replace(self, move=move, fault=fault)
