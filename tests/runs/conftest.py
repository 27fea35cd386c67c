import sqlite3
from contextlib import closing

import pytest

from branchwise.cli import main


@pytest.fixture
def run(capsys):
    """The command's exit status, stdout and stderr."""
    return lambda *words: (main(list(map(str, words))), *capsys.readouterr())


@pytest.fixture
def tamper(home):
    def execute(statement, *values):
        with closing(sqlite3.connect(home / "runs.sqlite", isolation_level=None)) as connection:
            connection.execute(statement, values)

    return execute


@pytest.fixture
def cut_short(tamper):
    """Leaves the one stored run as a kill would have, just after so many effects."""
    effects = "SELECT number FROM events WHERE kind = 'effect' ORDER BY number LIMIT ?"
    return lambda kept: tamper(
        f"DELETE FROM events WHERE number > (SELECT coalesce(max(number), 0) FROM ({effects}))", kept
    )


@pytest.fixture
def on_disk(home):
    return lambda: b"".join(path.read_bytes() for path in home.glob("runs.sqlite*"))
