"""Writes a run's events to SQLite, and reads them back."""

import json
import secrets
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from branchwise.errors import InputError, require_count
from branchwise.runs.database import Rows, StorageError, database
from branchwise.search.journal import Event

Listener = Callable[[Event], None]

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class StoredJournal:
    def __init__(self, resume: str | None = None, listener: Listener | None = None) -> None:
        self.run = find_run(resume) if resume else secrets.token_hex(6)
        self.past = read_events(self.run) if resume else []
        self._count = len(self.past)
        self._listener = listener
        self._unwritten: Rows = []
        self._untold: deque[Event] = deque()  # the listener hears only of what is committed
        self._database = database()

    def append(self, kind: str, data: dict[str, Any]) -> None:
        self.queue(kind, data)
        self.commit()

    def queue(self, kind: str, data: dict[str, Any]) -> None:
        event = Event(kind, time.time(), data)
        self._database.queue(self._unwritten, (self.run, self._count, event.at, kind, _encode(data)))
        self._count += 1
        if self._listener:
            self._untold.append(event)

    def commit(self) -> None:
        self._database.commit(self._unwritten)
        while self._listener and self._untold:
            self._listener(self._untold.popleft())


def find_run(name: str) -> str:
    """The run whose id starts with `name`, or the newest for `last`."""
    if name == "last":
        found = [summary["run"] for summary in list_runs(1)]
    else:
        query = "SELECT DISTINCT run FROM events WHERE run >= ? AND run < ? LIMIT 2"
        found = [run for (run,) in database().execute(query, name, name + "~")] if name.isalnum() else []
    if len(found) != 1:
        trouble = "More than one run starts with" if found else "There is no run"
        raise InputError(f"{trouble} {name!r}. `branchwise runs` lists them.")
    return str(found[0])


def read_events(run: str) -> list[Event]:
    rows = database().execute("SELECT number, kind, at, data FROM events WHERE run = ? ORDER BY number", run)
    events = []
    for expected, (number, kind, at, data) in enumerate(rows):
        content = _parsed(data)
        if number != expected or content is None:
            raise StorageError(f"Run {run} is damaged: its event {expected} is missing or unreadable.")
        events.append(Event(kind, at, content))
    return events


def count_events(run: str) -> int:
    """It grows while the run does, so a reader can tell cheaply that there is news."""
    return int(database().execute("SELECT count(*) FROM events WHERE run = ?", run)[0][0])


def list_runs(limit: int | None = None) -> list[dict[str, Any]]:
    """Newest first."""
    require_count("limit", limit)
    query = """
        SELECT run, at, data, (
            SELECT data FROM events AS later
            WHERE later.run = first.run AND kind IN ('started', 'finished') AND kind = 'finished'
            ORDER BY number DESC
        )
        FROM events AS first WHERE kind IN ('started', 'finished') AND number = 0 ORDER BY rowid DESC LIMIT ?
    """
    return [_summary(*row) for row in database().execute(query, limit or -1)]


def _summary(run: str, at: float, started: str, finished: str | None) -> dict[str, Any]:
    start, end = _parsed(started), _parsed(finished) if finished else {"status": "unfinished"}
    if start is None or end is None:
        start, end = {}, {"status": "damaged"}
    return {
        "run": run,
        "started": datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds"),
        **{name: start.get(name) for name in ("command", "title")},
        **{name: end.get(name) for name in ("status", "stop", "choice", "usage")},
    }


def _parsed(data: str) -> dict[str, Any] | None:
    try:
        content = json.loads(data)
    except (ValueError, TypeError):
        return None
    return content if isinstance(content, dict) and content else None
