"""Follows a search as it works. A slow reader misses steps, and nothing piles up for it."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from branchwise.runs import Listener, Story
from branchwise.search.journal import Event
from branchwise.search.result import Result

Search = Callable[[Listener], Coroutine[Any, Any, Result]]

PAUSE_SECONDS = 0.25  # between reports
LONGEST_SILENCE_SECONDS = 10  # proxies and clients give up on a quiet connection
MOST_NODES = 100
NODE_FIELDS = ("id", "parents", "thought", "status", "score", "reason")


@dataclass(frozen=True)
class Progress:
    calls: int
    retrievals: int
    nodes: list[dict[str, Any]]  # the latest of the tree

    def __str__(self) -> str:
        pruned = sum(node["status"] == "pruned" for node in self.nodes)
        return (
            f"calls: {self.calls}, retrievals: {self.retrievals}, nodes: {len(self.nodes)}, pruned: {pruned}"
        )


async def follow(search: Search) -> AsyncGenerator[Progress | Result]:
    """Progress from the moment that it begins, then its result. To close this is to cancel the search."""
    story, news = Story(), asyncio.Event()

    def hear(event: Event) -> None:
        story.add(event)
        news.set()

    task = asyncio.create_task(search(hear))
    task.add_done_callback(lambda _: news.set())
    try:
        await news.wait()
        if story.started and task.done() and not task.exception():  # even the quickest is seen to begin
            yield _progress(story)
        while not task.done():
            news.clear()
            yield _progress(story)
            await asyncio.wait([task], timeout=PAUSE_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_SILENCE_SECONDS):
                    await news.wait()
        yield task.result()
    finally:
        task.cancel()


def _progress(story: Story) -> Progress:
    nodes = [{name: node[name] for name in NODE_FIELDS} for node in list(story.nodes.values())[-MOST_NODES:]]
    return Progress(int(story.spent("calls")), int(story.spent("retrievals")), nodes)
