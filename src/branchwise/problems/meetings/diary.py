"""The input of `meetings`, and the timetable for a given order. Coordinates are in metres."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated, NamedTuple, Self

from pydantic import Field, model_validator

from branchwise.problems.inputs import Input, Minutes, Name, NonNegative, Point, Span, clock, require_distinct

MOST_MEETINGS = 30
MOST_CHOSEN = 12
TOLERANCE = 1e-9


class Meeting(Input):
    id: Name
    at: Point
    minutes: NonNegative
    fixed: Minutes | None = None  # it must be attended, and begins then


class Timetable(NamedTuple):
    """When each meeting begins. If the order is infeasible, `fault` says why."""

    begins: list[float]
    fault: str = ""


class Diary(Input):
    span: Span
    choose: Annotated[int, Field(ge=1, le=MOST_CHOSEN)]
    meetings: Annotated[tuple[Meeting, ...], Field(max_length=MOST_MEETINGS)]
    start: Point | None = None  # without one, the day begins at its first meeting
    metres_per_minute: Annotated[float, Field(ge=1)] = 80

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        require_distinct("meetings", (meeting.id for meeting in self.meetings))
        if self.choose > len(self.meetings):
            raise ValueError(f"it chooses {self.choose} meetings, and lists {len(self.meetings)}")
        if self.choose < len(self.fixed):
            raise ValueError(f"it chooses {self.choose} meetings, and {len(self.fixed)} are fixed")
        return self

    @property
    def fixed(self) -> tuple[Meeting, ...]:
        fixed = (meeting for meeting in self.meetings if meeting.fixed is not None)
        return tuple(sorted(fixed, key=lambda meeting: (meeting.fixed, meeting.minutes)))

    def walks(self, order: Sequence[Meeting]) -> list[float]:
        """Return the distance walked to each meeting, in metres."""
        places = [meeting.at for meeting in order]
        start = [self.start] if self.start else places[:1]
        return [math.dist(*leg) for leg in pairwise(start + places)]

    def timetable(self, order: Sequence[Meeting]) -> Timetable:
        """Return the timetable in which each meeting begins as early as it can."""
        now, begins = self.span[0], list[float]()
        for meeting, metres in zip(order, self.walks(order), strict=True):
            now += metres / self.metres_per_minute
            if meeting.fixed is not None:
                if now > meeting.fixed + TOLERANCE:
                    late = f"{meeting.id} is fixed at {clock(meeting.fixed)}, and is reached at {_by(now)}"
                    return Timetable(begins, late)
                now = meeting.fixed
            begins.append(now)
            now += meeting.minutes
            if now > self.span[1] + TOLERANCE:
                return Timetable(begins, f"{meeting.id} would end at {_by(now)}, after {clock(self.span[1])}")
        return Timetable(begins)


def _by(minutes: float) -> str:
    """Format a time, rounded up so that a few seconds late does not read as on time."""
    return clock(math.ceil(minutes))
