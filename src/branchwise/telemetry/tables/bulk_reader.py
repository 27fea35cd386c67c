"""Splits, converts and groups the rows of a large table of metrics with DuckDB."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from branchwise.telemetry.database import connect, register_lines
from branchwise.telemetry.logs.timeline import grouped
from branchwise.telemetry.recording import Floats, Ints
from branchwise.telemetry.tables.columns import Columns

_ROWS = """
    CREATE OR REPLACE TABLE rows AS
    SELECT number, list_select(cells, $time) AS time, list_select(cells, $labels) AS labels,
        [if(cell = '', 'nan', try_cast(cell AS DOUBLE)) FOR cell IN list_select(cells, $numeric)] AS numbers
    FROM (SELECT number, string_split(line, $delimiter) AS cells FROM batch)
    WHERE len(cells) = $width AND list_count(numbers) = len(numbers)
"""
_KEYS = "SELECT number, hash(time) AS time, hash(labels) AS labels FROM rows"
_NUMBERS = "SELECT unnest(numbers) AS number FROM rows"
_TIMES = "SELECT DISTINCT hash(time), time FROM rows ORDER BY 1"


class Group(NamedTuple):
    """The rows that have the same labels."""

    lines: Ints  # counted from 0
    times: Floats
    values: Floats


class RowGrouper:
    """Reads the rows that hold only a time, labels and plain numbers, and skips the rest."""

    def __init__(self, columns: Columns, delimiter: str, time_of: Callable[[str], float | None]) -> None:
        self._database, self._time_of = connect(), time_of
        places = {"time": columns.time, "labels": columns.labels, "numeric": columns.numeric}
        self._layout = {"delimiter": delimiter, "width": len(columns.headings)} | {
            role: [index + 1 for index in indexes] for role, indexes in places.items()
        }

    def groups_in(self, lines: list[str]) -> Iterator[Group]:
        """The rows that it can read, grouped by their labels. Each line must be one whole row."""
        database = self._database
        register_lines(database, lines)
        keys = database.execute(_ROWS, self._layout).execute(_KEYS).fetchnumpy()
        if not len(keys["number"]):
            return
        values = database.execute(_NUMBERS).fetchnumpy()["number"].reshape(len(keys["number"]), -1)
        written = database.execute(_TIMES).fetchall()
        moments = np.array([self._time_of(" ".join(map(str.strip, cells))) for _, cells in written], float)
        times = moments[np.unique(keys["time"], return_inverse=True)[1]]
        for _, every in grouped(keys["labels"]):
            if len(rows := every[np.isfinite(times[every])]):
                yield Group(keys["number"][rows], times[rows], values[rows])
