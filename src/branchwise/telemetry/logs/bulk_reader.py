"""Reads a large log with DuckDB, which groups the lines that differ only in their numbers and ids.

It knows no format. The line reader reads the first line of each group, and a `LineLayout` says where the rest
keep their time, trace id and duration.
"""

import json
import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from branchwise.telemetry.database import connect, register_lines
from branchwise.telemetry.logs.line_formats import LogEntry
from branchwise.telemetry.logs.messages import Message
from branchwise.telemetry.recording import Floats, Ints

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Read = Callable[[str], LogEntry | None]

# A number or an id, for Python and DuckDB alike. What is left of a line without them is its outline.
VALUE = (
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|"
    r"[a-fA-F]*[0-9][0-9a-fA-F]*(?:[.,][0-9]+)*"
)
_VALUE = re.compile(VALUE)
_OTHER_DIGITS = str.maketrans("0123456789", "1234567891")
_TELLING_NUMBERS = ("0", "7", "50", "500")  # together they cover every numeric level and class of status
_HARMLESS_NUMBERS = ("0", "7")  # as a count of errors, and as a level
_LONGEST_NUMBER = 7
LEAST_ALIKE = 40  # lines; fewer are read sooner than their layout is learned
LONGEST_LINE = 8000

# A line's pieces are by turns its words and its values.
_OUTLINES = f"""
    CREATE OR REPLACE TABLE lines AS
    SELECT number, hash(pieces[1:-1:2]) AS outline, pieces[2:-1:2] AS vals FROM (
        SELECT number, string_split(regexp_replace(line, '{VALUE}', '\x1f\\0\x1f', 'g'), '\x1f') AS pieces
        FROM batch WHERE strlen(line) <= {LONGEST_LINE} AND NOT contains(line, '\x1f'))
"""
_COMMON = f"""
    SELECT outline, min(number) AS first FROM lines
    GROUP BY outline HAVING count(*) >= {LEAST_ALIKE} ORDER BY first
"""
_LAYOUT = {
    "outline": "UBIGINT", "selecting": ["INT"], "stamp": "VARCHAR", "minute": ["INT"], "second": "INT",
    "per_second": "DOUBLE", "trace": ["INT"], "around_trace": ["VARCHAR"], "duration": "INT",
    "milliseconds": "DOUBLE",
}  # fmt: skip
_VALUES = f"""
    WITH layouts AS (SELECT unnest(from_json($layouts, '{json.dumps([_LAYOUT])}'), max_depth := 2))
    SELECT number,
        hash(outline, list_select(vals, selecting)) AS template,
        if(second IS NULL, 0, try_cast(replace(vals[second], ',', '.') AS DOUBLE) / per_second) AS seconds,
        hash(stamp, list_select(vals, minute), floor(seconds / 3600)) AS minute,
        around_trace[1] || CASE len(trace) WHEN 0 THEN '' WHEN 1 THEN vals[trace[1]] || around_trace[2]
            ELSE array_to_string([vals[p] || around_trace[i + 1] FOR p, i IN trace], '') END AS trace,
        if(duration IS NULL, 'nan', try_cast(vals[duration] AS DOUBLE) * milliseconds) AS duration_ms
    FROM lines JOIN layouts USING (outline)
    WHERE seconds IS NOT NULL AND duration_ms IS NOT NULL
"""


@dataclass(frozen=True, slots=True)
class BulkEntries:
    """The single-line entries of a batch that were read in bulk, as columns."""

    lines: Ints  # counted from 0
    time: Floats
    trace: list[str]
    duration: Floats
    message: Ints  # an index into `messages`
    messages: list[Message]


class BulkReader:
    """Reads one file's batches, and keeps the layouts that it learns. `read` is the line reader."""

    def __init__(self, read: Read) -> None:
        self._read = read
        self._layouts: dict[int, LineLayout | None] = {}

    @cached_property
    def _database(self) -> "DuckDBPyConnection":
        return connect()

    def entries_in(self, lines: list[str]) -> BulkEntries:
        """The entries that can be read in bulk. Every other line is left to the line reader."""
        values = self._values(lines)
        numbers = values["number"]
        firsts, template, models = self._first_of_each(values["template"], numbers, lines)
        agrees = np.array([_agrees(each, values, at) for at, each in zip(firsts, models, strict=True)], bool)
        minute_firsts, minute, starts = self._first_of_each(values["minute"], numbers, lines)
        time = _whole_minutes(starts, values["seconds"][minute_firsts])[minute] + values["seconds"]
        is_readable = agrees[template] & np.isfinite(time)
        # Any other line may go on with the entry before it, so the line reader must have seen that entry.
        is_bulk = is_readable & np.isin(numbers + 1, numbers[is_readable])
        is_bulk[firsts] = is_bulk[minute_firsts] = False
        used, message = np.unique(template[is_bulk], return_inverse=True)
        return BulkEntries(
            numbers[is_bulk],
            time[is_bulk],
            values["trace"][is_bulk].tolist(),
            values["duration_ms"][is_bulk],
            message,
            [entry.message for index in used if (entry := models[index])],
        )

    def _values(self, lines: list[str]) -> dict[str, Any]:
        database = self._database
        register_lines(database, lines)
        self._layouts = {
            outline: self._layouts.get(outline) or layout_of(lines[first], self._read)
            for outline, first in database.execute(_OUTLINES).execute(_COMMON).fetchall()
        }
        layouts = [vars(layout) | {"outline": outline} for outline, layout in self._layouts.items() if layout]
        columns = database.execute(_VALUES, {"layouts": json.dumps(layouts)}).fetchnumpy()
        order = np.argsort(columns["number"])
        return {name: np.asarray(column)[order] for name, column in columns.items()}

    def _first_of_each(
        self, keys: Ints, numbers: Ints, lines: list[str]
    ) -> tuple[Ints, Ints, list[LogEntry | None]]:
        """The first row of each key, each row's key, and that first row's entry if the key recurs."""
        _, firsts, key, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        pairs = zip(numbers[firsts].tolist(), counts.tolist(), strict=True)
        return firsts, key, [self._read(lines[number]) if count > 1 else None for number, count in pairs]


def _whole_minutes(entries: list[LogEntry | None], seconds: Floats) -> Floats:
    """The start of each entry's minute, or NaN if subtracting `seconds` does not give one."""
    starts = np.array([each.time if each else math.nan for each in entries]) - seconds
    minutes = (starts / 60).round() * 60
    return np.where(seconds == 0, starts, np.where(np.abs(starts - minutes) < 1e-4, minutes, math.nan))


def _agrees(entry: LogEntry | None, values: dict[str, Any], at: int) -> bool:
    """Whether the layout gave row `at` the same trace id and duration as the line reader does."""
    if not entry or entry.message.trace != values["trace"][at]:
        return False
    return f"{entry.message.duration:.6g}" == f"{values['duration_ms'][at]:.6g}"


@dataclass(frozen=True)
class LineLayout:
    """Which values of a line hold its time, trace id and duration. A place counts values from 1."""

    selecting: list[int]  # the values that choose its template, such as a status or a line of code
    stamp: str  # the outline of its time
    minute: list[int]
    second: int | None  # or the whole time, where that is one number
    per_second: float
    trace: list[int]
    around_trace: list[str]
    duration: int | None
    milliseconds: float  # in one unit of its duration


def layout_of(line: str, read: Read) -> LineLayout | None:
    """Learns what each value in a line means, by changing it and reading the line again.

    Returns the layout of all lines with this one's outline, or None if they cannot be read in bulk.
    """
    if not (entry := read(line)):
        return None
    trial = _Trial(line, entry, read)
    stamp = trial.places_of(entry.written_time)
    neutralized = trial.neutralized(but=stamp) if entry.message.severity else []
    selecting, trace, duration = [], [], []
    for place in (place for place in trial.values if place not in stamp):
        others = trial.variants(place)
        if trial.is_changed_in(others) or any(
            each.is_changed_in(each.variants(place)) for each in neutralized
        ):
            selecting.append(place)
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
        selecting,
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
    """One line, with the means to read it again after a change to one of its values."""

    def __init__(self, line: str, entry: LogEntry, read: Read) -> None:
        self._line, self._entry, self._read = line, entry, read
        self._found = dict(enumerate(_VALUE.finditer(line), 1))
        self.values = {place: found[0] for place, found in self._found.items()}

    def places_of(self, text: str) -> list[int]:
        """The places of the values within `text`, which is a part of the line."""
        start = self._line.find(text)
        within = [place for place, found in self._found.items() if 0 <= found.start() - start < len(text)]
        return within if [self.values[place] for place in within] == _VALUE.findall(text) else []

    def variants(self, place: int) -> list[LogEntry | None]:
        """The line's entries with other values at `place`. The first has one of the same length and form."""
        value = self.values[place]
        others = [value.translate(_OTHER_DIGITS), *_TELLING_NUMBERS * (len(value) <= _LONGEST_NUMBER)]
        return [self._with(place, other) for other in others]

    def is_changed_in(self, variants: list[LogEntry | None]) -> bool:
        """Whether any of the variants is unreadable, or belongs to another template."""
        return any(
            not each or each.message.template_key != self._entry.message.template_key for each in variants
        )

    def neutralized(self, but: list[int]) -> list["_Trial"]:
        """Trials with every number but those at `but` made harmless, since one 5xx hides another's effect."""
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
        """The place that holds the seconds or an epoch time, and how many of its units make a second."""
        for place in places:
            early, late = self._with(place, "11"), self._with(place, "12")
            if early and late and late.time - early.time == 1:
                return place, 1
            for per_second in (1, 1e3, 1e6, 1e9):
                if _number(self.values[place]) / per_second == self._entry.time:
                    return place, per_second
        return None, 1

    def unit_of(self, place: int) -> float:
        """The milliseconds in one unit of the duration at `place`."""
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
