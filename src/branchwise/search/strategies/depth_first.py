"""Depth-first search."""

from dataclasses import dataclass
from typing import Literal

from branchwise.errors import InputError, require_count
from branchwise.search.engine import Search


@dataclass(frozen=True, slots=True)
class DepthFirst:
    """Follows one branch until it ends or is pruned, then backtracks to the latest untried one."""

    width: int | None = None  # the most children tried from one state
    steps: int | None = None  # the most states visited, not counting the start
    order: Literal["scores", "proposals"] = "scores"  # "proposals" scores a state only when it is visited

    def __post_init__(self) -> None:
        require_count("width", self.width)
        require_count("number of steps", self.steps)
        if self.order not in ("scores", "proposals"):
            raise InputError(f'The order must be "scores" or "proposals", not {self.order!r}.')

    @property
    def ignores(self) -> tuple[str, ...]:
        return ("normalise",) if self.order == "scores" else ("normalise", "diversity", "margin")

    async def run(self, search: Search) -> None:
        stack = [search.root]
        while stack:
            node = stack.pop()
            if node is not search.root:
                search.count("steps", self.steps)
                if self.order == "proposals":
                    await search.rank([node], room=1)
            children = await search.expand([node])
            if self.order == "scores":
                children = await search.rank(children, room=1)
            stack += reversed(search.keep(children, self.width))
