"""Best-first search."""

from dataclasses import dataclass
from heapq import heappop, heappush

from branchwise.errors import require_whole
from branchwise.search.engine import Search
from branchwise.search.tree import Node

HeapEntry = tuple[bool, float, int, int, Node]


@dataclass(frozen=True, slots=True)
class BestFirst:
    """Expands the best-scoring states found so far, at any depth."""

    width: int = 1  # states expanded at once: more of them take fewer rounds

    def __post_init__(self) -> None:
        require_whole("width", self.width, least=1)

    async def run(self, search: Search) -> None:
        search.use_one_scale()
        frontier: list[HeapEntry] = []
        chosen = [search.root]
        while chosen:
            children = await search.rank(await search.expand(chosen), room=self.width - len(frontier))
            waiting = [heappop(frontier)[-1] for _ in range(min(self.width, len(frontier)))]
            chosen, rest = search.choose(sorted(children + waiting, key=_heap_entry), self.width)
            for node in rest:
                heappush(frontier, _heap_entry(node))


def _heap_entry(node: Node) -> HeapEntry:
    """Return the sort key: best score first, deeper first on ties, and unknown last, shallowest first."""
    if node.priority is None:
        return True, 0.0, node.depth, node.id, node
    return False, -node.priority, -node.depth, node.id, node
