"""Level by level, keeping the best few."""

from dataclasses import dataclass

from branchwise.errors import require_count
from branchwise.search.engine import Search


@dataclass(frozen=True, slots=True)
class Beam:
    width: int | None = None  # None keeps every branch: plain breadth-first search

    def __post_init__(self) -> None:
        require_count("width", self.width)

    async def run(self, search: Search) -> None:
        level = [search.root]
        while level:
            ranked = await search.rank(await search.expand(level))
            level = ranked[: self.width]
            search.prune(ranked[len(level) :], f"not among the best {self.width}")
