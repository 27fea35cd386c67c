"""The one SQLite file that holds every run."""

import errno
import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from filelock import FileLock

from branchwise.errors import StorageError
from branchwise.home import runs_file
from branchwise.runs.liveness import WriterLock

FORMAT = 1
BUSY_SECONDS = 30
SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN IMMEDIATE;
CREATE TABLE events (
    run    TEXT    NOT NULL,
    number INTEGER NOT NULL,  -- from 0, with no gaps
    at     REAL    NOT NULL,
    kind   TEXT    NOT NULL,
    data   TEXT    NOT NULL,  -- JSON
    UNIQUE (run, number)
);
CREATE INDEX milestones ON events (kind, run) WHERE kind IN ('started', 'finished');
PRAGMA user_version = {FORMAT};
COMMIT;
"""

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Rows = list[tuple[Any, ...]]


class Database:
    """A thread-safe connection to the runs file. Every failure is raised as a `StorageError`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.owner = os.getpid()
        self.writer = WriterLock(path.with_name("writers"))
        self._lock = threading.Lock()
        self._queued: dict[int, Rows] = {}
        with self._explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():  # closing any handle on an open database would drop its locks
                path.touch(mode=0o600)
            self._connection = sqlite3.connect(
                path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, self._connection.close)
            self._connection.text_factory = _text
            # In WAL mode this outlasts a killed process, and costs no disk flush at each commit.
            self._connection.execute("PRAGMA synchronous = NORMAL")
            self._connection.execute("PRAGMA wal_autocheckpoint = 4000")  # each checkpoint does flush
            if not self._format():
                with FileLock(f"{path}.lock"):  # the switch to WAL ignores the busy timeout
                    if not self._format():
                        self._connection.executescript(SCHEMA)
            if (found := self._format()) != FORMAT:
                raise StorageError(
                    f"{path} is in format {found}, from a newer Branchwise. Upgrade to use it."
                )

    def execute(self, statement: str, *values: Any) -> list[Any]:
        with self._lock, self._explained():
            return self._connection.execute(statement, values).fetchall()

    def begin(self, run: str) -> None:
        """Mark `run` as in progress, until it is removed from `writer.runs` or this process ends."""
        with self._lock, self._explained():
            self.writer.begin(run)

    def is_writing(self, writer: str, run: str) -> bool:
        with self._lock, self._explained():
            return self.writer.is_writing(writer, run)

    def erase(self, runs: list[str]) -> None:
        """Delete runs, and rewrite the file and its write-ahead log so that none of their text remains."""
        with self._lock, self._explained():
            self._connection.execute("PRAGMA secure_delete = ON")
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                self._connection.executemany("DELETE FROM events WHERE run = ?", zip(runs))
            try:
                self._empty_log()  # which makes room, too
                self._connection.execute("VACUUM")
                self._empty_log()
            except sqlite3.OperationalError as error:
                raise StorageError(
                    f"The runs are deleted, but some of their text may still be in {self.path}: {error}. "
                    "The next deletion clears it."
                ) from error

    def queue(self, rows: Rows, row: tuple[Any, ...]) -> None:
        """Append `row` to a run's pending `rows`. The next commit by any run writes and empties them."""
        with self._lock:
            rows.append(row)
            self._queued[id(rows)] = rows

    def commit(self, rows: Rows) -> None:
        """Write `rows`, and the pending rows of all other runs, in one transaction."""
        if not rows:
            return
        with self._lock, self._explained():
            everyone, self._queued = self._queued | {id(rows): rows}, {}
            try:
                self._insert(list(everyone.values()))
            except sqlite3.IntegrityError:  # one run's clash with another process must not fail the rest
                self._insert([rows])

    def _insert(self, batches: list[Rows]) -> None:
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            self._connection.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", chain(*batches))
        for rows in batches:
            rows.clear()

    def _empty_log(self) -> None:
        is_blocked, *_ = self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if is_blocked:
            raise sqlite3.OperationalError("another program is reading it")

    def _format(self) -> int:
        return int(self._connection.execute("PRAGMA user_version").fetchone()[0])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn SQLite and OS errors into a `StorageError` that suggests a remedy."""
        try:
            yield
        except sqlite3.IntegrityError as error:
            raise StorageError("Another process is writing this run.") from error
        except (sqlite3.Error, OSError) as error:
            raise StorageError(f"Cannot use the runs in {self.path}: {error}. {_remedy(error)}") from error


def _remedy(error: sqlite3.Error | OSError) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # the rest of it is detail
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR) or getattr(error, "errno", 0) in NO_ROOM:
        return "If the disk is full, free some space."
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        return "The file is damaged. Move it aside to start a new one; sqlite3's .recover may save its runs."
    if code == sqlite3.SQLITE_BUSY:
        return f"Another program has held it for {BUSY_SECONDS} s."
    return "Set BRANCHWISE_HOME to use another folder."


def _text(stored: bytes) -> str:
    """Decode stored text. Invalid UTF-8 gives "", so that it damages one run and not a whole query."""
    try:
        return stored.decode()
    except UnicodeDecodeError:
        return ""


_current: Database | None = None
_opening = threading.Lock()


def database() -> Database:
    """Return this process's shared connection, reopened after a fork or if the file has changed place."""
    global _current
    path = runs_file()
    with _opening:
        if not (_current and (_current.path, _current.owner) == (path, os.getpid()) and path.exists()):
            _current = Database(path)
        return _current
