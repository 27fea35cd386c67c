"""Reads a large log with DuckDB, which groups the lines that differ only in their numbers and ids.

It knows no format. The line reader reads the first of each group, and `layouts` says how the rest differ.
"""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from branchwise.telemetry.database import connect, register_lines
from branchwise.telemetry.logs.line_formats import LogEntry
from branchwise.telemetry.logs.line_layouts import VALUE, LineLayout, Read, layout_of
from branchwise.telemetry.logs.messages import Message
from branchwise.telemetry.recording import Floats, Ints

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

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
    "outline": "UBIGINT", "statement": ["INT"], "stamp": "VARCHAR", "minute": ["INT"], "second": "INT",
    "per_second": "DOUBLE", "trace": ["INT"], "around_trace": ["VARCHAR"], "duration": "INT",
    "milliseconds": "DOUBLE",
}  # fmt: skip
_VALUES = f"""
    WITH layouts AS (SELECT unnest(from_json($layouts, '{json.dumps([_LAYOUT])}'), max_depth := 2))
    SELECT number,
        hash(outline, list_select(vals, statement)) AS statement,
        if(second IS NULL, 0, try_cast(replace(vals[second], ',', '.') AS DOUBLE) / per_second) AS seconds,
        hash(stamp, list_select(vals, minute), floor(seconds / 3600)) AS minute,
        around_trace[1] || CASE len(trace) WHEN 0 THEN '' WHEN 1 THEN vals[trace[1]] || around_trace[2]
            ELSE array_to_string([vals[p] || around_trace[i + 1] FOR p, i IN trace], '') END AS trace,
        if(duration IS NULL, 'nan', try_cast(vals[duration] AS DOUBLE) * milliseconds) AS lasted
    FROM lines JOIN layouts USING (outline)
    WHERE seconds IS NOT NULL AND lasted IS NOT NULL
"""


@dataclass(frozen=True, slots=True)
class BulkEntries:
    """The lines of a batch that need no reading of their own, as columns."""

    lines: Ints  # counted from 0
    time: Floats
    trace: list[str]
    duration: Floats
    message: Ints  # an index into `messages`
    messages: list[Message]


class BulkReader:
    def __init__(self, read: Read) -> None:
        self._read = read
        self._layouts: dict[int, LineLayout | None] = {}

    @cached_property
    def _database(self) -> "DuckDBPyConnection":
        return connect()

    def entries_in(self, lines: list[str]) -> BulkEntries:
        values = self._values(lines)
        numbers = values["number"]
        firsts, statement, models = self._first_of_each(values["statement"], numbers, lines)
        is_faithful = np.array(
            [_agrees(each, values, at) for at, each in zip(firsts, models, strict=True)], bool
        )
        openers, minute, starts = self._first_of_each(values["minute"], numbers, lines)
        time = _whole_minutes(starts, values["seconds"][openers])[minute] + values["seconds"]
        is_sound = is_faithful[statement] & np.isfinite(time)
        # Any other line may go on with the entry before it, so the line reader must have seen that entry.
        is_repeat = is_sound & np.isin(numbers + 1, numbers[is_sound])
        is_repeat[firsts] = is_repeat[openers] = False
        used, message = np.unique(statement[is_repeat], return_inverse=True)
        return BulkEntries(
            numbers[is_repeat],
            time[is_repeat],
            values["trace"][is_repeat].tolist(),
            values["lasted"][is_repeat],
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
        """Where each key first stands, each line's key, and what was read there for any key that recurs."""
        _, firsts, key, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        pairs = zip(numbers[firsts].tolist(), counts.tolist(), strict=True)
        return firsts, key, [self._read(lines[number]) if count > 1 else None for number, count in pairs]


def _whole_minutes(entries: list[LogEntry | None], seconds: Floats) -> Floats:
    """Each entry's time less its seconds; NaN where that shows them not to be its seconds."""
    starts = np.array([each.time if each else math.nan for each in entries]) - seconds
    minutes = (starts / 60).round() * 60
    return np.where(seconds == 0, starts, np.where(np.abs(starts - minutes) < 1e-4, minutes, math.nan))


def _agrees(entry: LogEntry | None, values: dict[str, Any], at: int) -> bool:
    """Whether the layout gave this line what the line reader does."""
    if not entry or entry.message.trace != values["trace"][at]:
        return False
    return f"{entry.message.duration:.6g}" == f"{values['lasted'][at]:.6g}"
