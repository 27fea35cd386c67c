"""The search that every engine runs: a request to propose, then a retrieval and a request for each child."""

import asyncio
import zlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

Search = Callable[[], Awaitable[str]]  # runs once, and gives the best state of the last level
START = "start"


@dataclass
class Workload:
    depth: int
    width: int
    branches: int
    request_seconds: float = 0
    retrieval_seconds: float = 0
    requests: int = 0  # counted, to show that every engine did the same work

    @property
    def nodes(self) -> int:
        return self.branches * (1 + self.width * (self.depth - 1))

    @property
    def critical_path(self) -> float:
        return self.depth * (2 * self.request_seconds + self.retrieval_seconds)

    async def propose(self, state: str) -> list[str]:
        await self._request()
        return children_of(state, self.branches)

    async def retrieve(self, state: str) -> str:
        await asyncio.sleep(self.retrieval_seconds)
        return f"A passage about {state}."

    async def value(self, state: str) -> float:
        await self._request()
        return score_of(state)

    async def score(self, state: str) -> float:
        await self.retrieve(state)
        return await self.value(state)

    async def branch(self, state: str) -> list[tuple[float, str]]:
        """A state's children, each with its score."""
        children = await self.propose(state)
        return list(zip(await asyncio.gather(*map(self.score, children)), children, strict=True))

    def best(self, scored: list[tuple[float, str]]) -> list[str]:
        return [state for _, state in sorted(scored, reverse=True)[: self.width]]

    async def _request(self) -> None:
        self.requests += 1
        await asyncio.sleep(self.request_seconds)


def children_of(state: str, branches: int) -> list[str]:
    """A state is its level and a hash of its path, so its size does not grow with depth."""
    level = 1 if state == START else int(state.partition(":")[0]) + 1
    path = f"{zlib.crc32(state.encode()):08x}{zlib.adler32(state.encode()):08x}"
    return [f"{level}:{path}.{branch}" for branch in range(branches)]


def score_of(state: str) -> float:
    """The level, plus noise below 1: the best state of a search is in its last level."""
    return int(state.partition(":")[0]) + zlib.crc32(state.encode()) / 2**32
