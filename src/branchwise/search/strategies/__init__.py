"""A strategy is a short coroutine that chooses what to expand next. The engine does everything else."""

from typing import Protocol

from branchwise.search.engine import Search
from branchwise.search.strategies.beam import Beam


class Strategy(Protocol):
    async def run(self, search: Search) -> None: ...


__all__ = ["Beam", "Strategy"]
