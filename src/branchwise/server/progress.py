"""Streams a search's progress. A slow reader skips updates, so none are buffered."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from branchwise.runs import Listener, RunState
from branchwise.search.journal import Event
from branchwise.search.result import Result

StartSearch = Callable[[Listener], Coroutine[Any, Any, Result]]

PAUSE_SECONDS = 0.25  # between reports
LONGEST_SILENCE_SECONDS = 10  # proxies and clients give up on a quiet connection
MOST_NODES = 100
NODE_FIELDS = ("id", "parents", "thought", "status", "score", "reason")


@dataclass(frozen=True)
class ProgressUpdate:
    """A running search's usage and latest nodes."""

    calls: int
    retrievals: int
    nodes: list[dict[str, Any]]  # the latest of the tree

    def __str__(self) -> str:
        pruned = sum(node["status"] == "pruned" for node in self.nodes)
        return (
            f"calls: {self.calls}, retrievals: {self.retrievals}, nodes: {len(self.nodes)}, pruned: {pruned}"
        )


async def follow(search: StartSearch) -> AsyncGenerator[ProgressUpdate | Result]:
    """Start `search`, yield its progress, and then yield its result. Closing the generator cancels it."""
    run_state, news = RunState(), asyncio.Event()

    def on_event(event: Event) -> None:
        run_state.add(event)
        news.set()

    task = asyncio.create_task(search(on_event))
    task.add_done_callback(lambda _: news.set())
    try:
        await news.wait()
        if run_state.started and task.done() and not task.exception():  # a fast search still gets one update
            yield _progress(run_state)
        while not task.done():
            news.clear()
            yield _progress(run_state)
            await asyncio.wait([task], timeout=PAUSE_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_SILENCE_SECONDS):
                    await news.wait()
        yield task.result()
    finally:
        task.cancel()


def _progress(run_state: RunState) -> ProgressUpdate:
    nodes = [
        {name: node[name] for name in NODE_FIELDS} for node in list(run_state.nodes.values())[-MOST_NODES:]
    ]
    return ProgressUpdate(int(run_state.spent("calls")), int(run_state.spent("retrievals")), nodes)
