"""The input of `routes`. Coordinates are in kilometres, and times in minutes after midnight."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from branchwise.problems.inputs import Input, Name, NonNegative, Point, Span, require_distinct

Routes = Mapping[str, Sequence[str]]  # each van's stops in order, by their ids

MOST_STOPS = 200
MOST_VANS = 50


class Van(Input):
    id: Name
    capacity: NonNegative
    shift: Span


class Stop(Input):
    id: Name
    at: Point
    window: Span
    service: NonNegative
    pallets: NonNegative
    cold: bool = False


class Day(Input):
    id: Name = "A delivery day"
    depot: Point
    minutes_per_km: NonNegative
    cold_minutes: NonNegative = math.inf
    vans: Annotated[tuple[Van, ...], Field(min_length=1, max_length=MOST_VANS)]
    stops: Annotated[tuple[Stop, ...], Field(min_length=1, max_length=MOST_STOPS)]

    @model_validator(mode="before")
    @classmethod
    def _unwrap(cls, given: Any) -> Any:
        """Keep only the `scenario` key, if there is one, so that a known optimum never reaches the search."""
        return given.get("scenario", given) if isinstance(given, Mapping) else given

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        require_distinct("vans", (van.id for van in self.vans))
        require_distinct("stops", (stop.id for stop in self.stops))
        if self.cold_minutes == math.inf and any(stop.cold for stop in self.stops):
            raise ValueError("some stops are cold, but cold_minutes is missing")
        return self

    def deadline(self, stop: Stop, van: Van) -> float:
        """Return the latest time at which `van` may begin its service at `stop`."""
        return min(stop.window[1], van.shift[0] + self.cold_minutes) if stop.cold else stop.window[1]
