"""Beam search."""

import math
from dataclasses import dataclass

from branchwise.errors import require_count
from branchwise.search.engine import Search


@dataclass(frozen=True, slots=True)
class Beam:
    """Expands level by level, and keeps the best `width` states of each."""

    width: int | None = None  # None keeps every branch: plain breadth-first search

    ignores = ("normalise",)  # rivals are always of one depth

    def __post_init__(self) -> None:
        require_count("width", self.width)

    async def run(self, search: Search) -> None:
        level = [search.root]
        while level:
            children = await search.expand(level)
            level = search.keep(await search.rank(children, room=self.width or math.inf), self.width)
