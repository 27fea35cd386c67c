"""The nodes of a search. None is ever removed: a pruned one keeps its score, reason and evidence."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from branchwise.search.citation import Citation
from branchwise.search.problem import Verdict

NodeStatus = Literal["open", "evaluated", "pruned", "final"]


@dataclass(slots=True, eq=False)
class Node:
    id: int
    state: Any
    depth: int
    parents: "list[Node]" = field(repr=False)  # the first is on a shortest known path from the root
    children: "list[Node] | None" = field(default=None, repr=False)  # None until it is expanded
    status: NodeStatus = "open"
    verdict: Verdict | None = None  # None until it is checked
    score: float | None = None
    reason: str = ""
    evidence: tuple[Citation, ...] = ()
    parts: Mapping[str, float | None] | None = None

    @property
    def alive(self) -> bool:
        """Checked, and neither ruled out nor a solution."""
        return self.verdict is Verdict.OPEN and self.status != "pruned"

    @property
    def merit(self) -> tuple[bool, float]:
        """Sorts by score, with unknown below every known one."""
        return self.score is not None, self.score or 0.0

    def path(self) -> "list[Node]":
        """From the root to here."""
        nodes = [self]
        while nodes[-1].depth:
            nodes.append(nodes[-1].parents[0])
        return nodes[::-1]


class Tree:
    def __init__(self, start: Any, key: Hashable) -> None:
        self.root = Node(0, start, 0, [])
        self.nodes = [self.root]
        self.by_key = {key: self.root}
        self.solutions: list[Node] = []

    def add(self, parent: Node, state: Any, key: Hashable) -> Node:
        node = self.by_key[key] = Node(len(self.nodes), state, parent.depth + 1, [parent])
        self.nodes.append(node)
        return node

    def merge(self, parent: Node, node: Node, state: Any) -> bool:
        """Record another way to `node`. True if it is shorter, so that more may now lie within reach."""
        if parent.depth + 1 >= node.depth:
            if parent is not node:
                node.parents.append(parent)
            return False
        node.parents = [parent, *(other for other in node.parents if other is not parent)]
        node.state, node.depth = state, parent.depth + 1
        return True

    def has_collapsed(self) -> bool:
        """Whether every branch ends in a pruned node."""
        leaves = [node for node in self.nodes if not node.children]
        return bool(leaves) and all(leaf.status == "pruned" for leaf in leaves)
