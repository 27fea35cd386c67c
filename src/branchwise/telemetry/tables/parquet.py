"""Reads Parquet. A few kilobytes can unpack to a billion cells, so a file's size is checked first."""

import glob
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from branchwise.files import MEGABYTE, SourceFile, UnreadableError
from branchwise.files.limits import refuse_over
from branchwise.telemetry.database import connect
from branchwise.telemetry.tables.rows import CellTable, require_few_cells

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LARGEST_UNPACKED = 1000 * MEGABYTE
DEEPEST = 100
ROWS_AT_ONCE = 1000

_FOOTER = """
    SELECT sum(num_values), sum(total_uncompressed_size), max(len(string_split(path_in_schema, ', ')))
    FROM parquet_metadata(?)
"""
_OF_ANY_LENGTH = {"varchar", "blob", "list", "array", "map", "struct", "union", "variant"}


def parquet_table(file: SourceFile) -> CellTable:
    """The file as a table. Raises `UnreadableError` if it is damaged or over a limit."""
    if file.content is not None or file.path.suffix.lower() != file.suffix:
        raise UnreadableError("Parquet is read only from a plain file, so unpack it first")
    pattern = glob.escape(str(file.path))
    with _reading() as database:
        [(cells, size, depth)] = database.execute(_FOOTER, [pattern]).fetchall()
        require_few_cells(cells or 0)
        refuse_over(LARGEST_UNPACKED, size or 0, "unpacked, it is")
        if (depth or 0) > DEEPEST:
            raise UnreadableError(f"it is nested more deeply than the limit of {DEEPEST} levels")
        refuse_over(LARGEST_UNPACKED, _text_size(database, pattern), "unpacked, it is")
    return CellTable(file.name, partial(_rows, pattern), first=0)


def _text_size(database: "DuckDBPyConnection", pattern: str) -> int:
    """The bytes in all its text cells. The footer cannot say, as it counts a repeated text once."""
    columns = database.execute("FROM read_parquet(?) LIMIT 0", [pattern]).description
    texts = (place for place, (_, kind, *_) in enumerate(columns, 1) if kind.id in _OF_ANY_LENGTH)
    sums = ", ".join(["0", *(f"sum(strlen(#{place}::VARCHAR))" for place in texts)])
    sizes = database.execute(f"SELECT {sums} FROM read_parquet(?) LIMIT 1", [pattern]).fetchone()
    return sum(filter(None, sizes or ()))


def _rows(pattern: str) -> Iterator[Iterable[Any]]:
    with _reading() as database:
        table = database.execute("SELECT COLUMNS(*)::VARCHAR FROM read_parquet(?)", [pattern])
        yield [column[0] for column in table.description]
        while batch := table.fetchmany(ROWS_AT_ONCE):
            yield from batch


@contextmanager
def _reading() -> Iterator["DuckDBPyConnection"]:
    import duckdb

    with connect() as database:
        try:
            yield database.execute(f"SET memory_limit = '{LARGEST_UNPACKED}B'")
        except duckdb.OutOfMemoryException:
            refuse_over(LARGEST_UNPACKED, LARGEST_UNPACKED + 1, "unpacked, it is")
        except duckdb.Error as error:
            raise UnreadableError(f"it is not readable Parquet ({error})") from None
