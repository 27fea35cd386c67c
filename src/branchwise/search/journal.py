"""What a run writes down, as an append-only list of events.

started   the command, its inputs, budget, models and prompt versions
nodes     the present state of each node that has changed
effect    a reply, retrieval or action, with what it cost: committed before it is used
warning   something that the user should know, and its code
finished  the result
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, Protocol

from branchwise.errors import StorageError
from branchwise.messages import CodedWarning, code_of
from branchwise.search.states import json_of
from branchwise.search.tree import Node

BATCH_SECONDS = 0.25  # nodes are written in batches; a resumed run rebuilds any that were lost
NODES_AN_EVENT = 250  # small events are freed before the garbage collector promotes their rows
LONGEST_THOUGHT = 4000


class Event(NamedTuple):
    """One entry in a run's journal."""

    kind: str
    at: float  # seconds since the epoch
    data: dict[str, Any]


class Journal(Protocol):
    """Where a run's events are stored."""

    run: str

    def append(self, kind: str, data: dict[str, Any]) -> None:
        """Write an event, and return once it would survive a crash of this process."""

    def queue(self, kind: str, data: dict[str, Any]) -> None:
        """Add an event for the next `commit`, so that several can share one transaction."""

    def commit(self) -> None: ...


class Recorder:
    """Writes a run's changed nodes in batches, and each of its warnings once."""

    def __init__(self, journal: Journal, describe: Callable[[Any], str], mask: Callable[[str], str]) -> None:
        self.journal = journal
        self.warnings: list[str] = []
        self._describe = describe
        self.mask = mask  # an exception's message may quote a key
        self._changed: dict[Node, None] = {}
        self._timer: asyncio.TimerHandle | None = None

    def changed(self, node: Node) -> None:
        """Schedule `node` to be written with the next batch."""
        self._changed[node] = None
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(BATCH_SECONDS, self.flush)

    def warn(self, message: str) -> None:
        if (warning := CodedWarning(self.mask(message), code_of(message))) not in self.warnings:
            self.warnings.append(warning)
            self.journal.append("warning", {"message": str(warning), "code": warning.code})

    def flush(self) -> None:
        """Queue every changed node now, and schedule a commit."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
            changed, self._changed = iter(self._changed), {}
            while rows := [self._snapshot(node) for node in islice(changed, NODES_AN_EVENT)]:
                self.journal.queue("nodes", {"nodes": rows})
            asyncio.get_running_loop().call_soon(self._commit_quietly)

    def _commit_quietly(self) -> None:
        """Commit in the background. A failure is raised by the next `append` instead."""
        with suppress(StorageError):
            self.journal.commit()

    def thought(self, node: Node) -> str:
        """Return the problem's description of a node, or "node N" if `describe` raises."""
        try:
            return str(self._describe(node.state))
        except Exception as error:  # a failed label must not end the search
            self.warn(f"`describe` raised {type(error).__name__}.")
            return f"node {node.id}"

    def _snapshot(self, node: Node) -> dict[str, Any]:
        row: dict[str, Any] = {
            "id": node.id,
            "parents": [parent.id for parent in node.parents],
            "status": node.status,
            "verdict": node.verdict and node.verdict._value_,
            "thought": self.thought(node)[:LONGEST_THOUGHT],
            "score": node.score,
            "reason": node.reason,
        }
        if node.evidence or node.parts:
            row |= {"evidence": json_of(node.evidence), "parts": json_of(node.parts)}
        return row
