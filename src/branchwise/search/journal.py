"""What a run writes down, as an append-only list of events.

started   the command, its inputs, budget, models and prompt versions
nodes     the present state of each node that has changed
effect    a reply, retrieval or action, with what it cost: committed before it is used
warning   something that the user should know
finished  the result
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, Protocol

from branchwise.errors import StorageError
from branchwise.search.states import json_of
from branchwise.search.tree import Node

BATCH_SECONDS = 0.25  # nodes can wait: a resumed run makes them again from its effects
NODES_AN_EVENT = 250  # a large batch is cut up, so that its rows never reach the collector's old generation
LONGEST_THOUGHT = 4000


class Event(NamedTuple):
    kind: str
    at: float  # seconds since the epoch
    data: dict[str, Any]


class Journal(Protocol):
    run: str

    def append(self, kind: str, data: dict[str, Any]) -> None:
        """Returns once the event would survive the death of this process."""

    def queue(self, kind: str, data: dict[str, Any]) -> None:
        """`append` in two steps, so that the events of one turn of the event loop share a commit."""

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
        self._changed[node] = None
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_later(BATCH_SECONDS, self.flush)

    def warn(self, message: str) -> None:
        if (message := self.mask(message)) not in self.warnings:
            self.warnings.append(message)
            self.journal.append("warning", {"message": message})

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            changed, self._changed = iter(self._changed), {}
            while rows := [self._snapshot(node) for node in islice(changed, NODES_AN_EVENT)]:
                self.journal.queue("nodes", {"nodes": rows})
            asyncio.get_running_loop().call_soon(self._commit_quietly)

    def _commit_quietly(self) -> None:
        """Nobody awaits this commit. If it fails, the next `append` says so."""
        with suppress(StorageError):
            self.journal.commit()

    def thought(self, node: Node) -> str:
        try:
            return str(self._describe(node.state))
        except Exception as error:  # a label is not worth a search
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
