"""Learns what the numbers in a line mean, by changing each and asking the reader what it now says."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from branchwise.telemetry.logs.line_formats import LogEntry

Read = Callable[[str], LogEntry | None]

# A number or an id, for Python and DuckDB alike. What is left of a line without them is its outline.
VALUE = (
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|"
    r"[a-fA-F]*[0-9][0-9a-fA-F]*(?:[.,][0-9]+)*"
)
_VALUE = re.compile(VALUE)
_OTHER_DIGITS = str.maketrans("0123456789", "1234567891")
_TELLING_NUMBERS = ("0", "7", "50", "500")  # between them they cross each line between levels, or statuses
_HARMLESS_NUMBERS = ("0", "7")  # as a count of errors, and as a level
_LONGEST_NUMBER = 7


@dataclass(frozen=True)
class LineLayout:
    """Where the lines of one outline keep each thing. A place is that of a value, counted from 1."""

    statement: list[int]  # such as a status or a line of code, which make it another statement
    stamp: str  # the outline of its time
    minute: list[int]
    second: int | None  # or the whole time, where that is one number
    per_second: float
    trace: list[int]
    around_trace: list[str]
    duration: int | None
    milliseconds: float  # in one unit of its duration


def layout_of(line: str, read: Read) -> LineLayout | None:
    """None for a line that is no entry, or whose time, trace or duration cannot be traced to its values."""
    if not (entry := read(line)):
        return None
    trial = _Trial(line, entry, read)
    stamp = trial.places_of(entry.written_time)
    calmed = trial.calmed(but=stamp) if entry.message.severity else []
    statement, trace, duration = [], [], []
    for place in (place for place in trial.values if place not in stamp):
        others = trial.variants(place)
        if trial.is_changed_in(others) or any(each.is_changed_in(each.variants(place)) for each in calmed):
            statement.append(place)
        elif any(each and str(each.message.duration) != str(entry.message.duration) for each in others):
            duration.append(place)
        if others[0] and others[0].message.trace != entry.message.trace:
            trace.append(place)
        if others[0] and others[0].time != entry.time:
            return None
    is_traced = [trial.values[place] for place in trace] == _VALUE.findall(entry.message.trace)
    if not stamp or not is_traced or len(duration) > 1:
        return None
    second, per_second = trial.second_among(stamp)
    return LineLayout(
        statement,
        _VALUE.sub("0", entry.written_time),
        [place for place in stamp if place != second],
        second,
        per_second,
        trace,
        _VALUE.split(entry.message.trace),
        duration[0] if duration else None,
        trial.unit_of(duration[0]) if duration else math.nan,
    )


class _Trial:
    def __init__(self, line: str, entry: LogEntry, read: Read) -> None:
        self._line, self._entry, self._read = line, entry, read
        self._found = dict(enumerate(_VALUE.finditer(line), 1))
        self.values = {place: found[0] for place, found in self._found.items()}

    def places_of(self, text: str) -> list[int]:
        start = self._line.find(text)
        within = [place for place, found in self._found.items() if 0 <= found.start() - start < len(text)]
        return within if [self.values[place] for place in within] == _VALUE.findall(text) else []

    def variants(self, place: int) -> list[LogEntry | None]:
        """The first keeps the value's form."""
        value = self.values[place]
        others = [value.translate(_OTHER_DIGITS), *_TELLING_NUMBERS * (len(value) <= _LONGEST_NUMBER)]
        return [self._with(place, other) for other in others]

    def is_changed_in(self, variants: list[LogEntry | None]) -> bool:
        return any(
            not each or each.message.template_key != self._entry.message.template_key for each in variants
        )

    def calmed(self, but: list[int]) -> list["_Trial"]:
        """With harmless numbers throughout, since one sign of trouble hides the effect of another."""
        trials = []
        for harmless in _HARMLESS_NUMBERS:
            line = self._line
            for place, found in reversed(self._found.items()):
                if place not in but and len(found[0]) <= _LONGEST_NUMBER:
                    line = line[: found.start()] + harmless + line[found.end() :]
            if entry := self._read(line):
                trials.append(_Trial(line, entry, self._read))
        return [each for each in trials if len(each.values) == len(self.values)]

    def second_among(self, places: list[int]) -> tuple[int | None, float]:
        """The value by which the clock ticks, and how many of its units make a second."""
        for place in places:
            early, late = self._with(place, "11"), self._with(place, "12")
            if early and late and late.time - early.time == 1:
                return place, 1
            for per_second in (1, 1e3, 1e6, 1e9):
                if _number(self.values[place]) / per_second == self._entry.time:
                    return place, per_second
        return None, 1

    def unit_of(self, place: int) -> float:
        never_zero = self.values[place].translate(_OTHER_DIGITS)
        entry = self._with(place, never_zero)
        return entry.message.duration / _number(never_zero) if entry else math.nan

    def _with(self, place: int, value: str) -> LogEntry | None:
        start, end = self._found[place].span()
        return self._read(self._line[:start] + value + self._line[end:])


def _number(value: str) -> float:
    with suppress(ValueError):
        return float(value)
    return math.nan
