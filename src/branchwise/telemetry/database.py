"""DuckDB, which reads large logs and tables in bulk."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LEAST_IN_BULK = 8000  # lines; fewer are read sooner than DuckDB is set up
WORTH_GROUPING = 0.5  # the share of a batch that DuckDB must take, to be given the next


def connect() -> "DuckDBPyConnection":
    """An in-memory database that downloads no extension and writes no temporary file."""
    import duckdb

    database = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
    return database.execute("SET enable_progress_bar = false")  # in a notebook, it would draw on stdout


def register_lines(database: "DuckDBPyConnection", lines: list[str]) -> None:
    """Makes the lines the table `batch`. Python reads the file, since it knows every encoding and archive."""
    database.register("batch", {"number": np.arange(len(lines)), "line": np.array(lines, object)})
