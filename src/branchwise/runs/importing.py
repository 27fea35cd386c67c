"""Brings in a run that was made under another journal."""

import json
from collections.abc import Sequence

from branchwise.runs.database import database
from branchwise.runs.journal import read_events
from branchwise.search.journal import Event


def gather(run: str, events: Sequence[Event]) -> None:
    """Stores it whole, with its own id and times, unless it is here already: a worker may share this home."""
    if not read_events(run):
        rows = [(run, n, event.at, event.kind, json.dumps(event.data)) for n, event in enumerate(events)]
        database().commit(rows)
