"""The nodes of a search. None is ever removed: a pruned one keeps its score, reason and evidence."""

import heapq
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

from branchwise.search.citation import Citation
from branchwise.search.problem import OPEN, Verdict

NodeStatus = Literal["open", "evaluated", "pruned", "final"]


@dataclass(slots=True, eq=False)
class Node:
    id: int
    state: Any
    depth: int
    parents: "list[Node]" = field(repr=False)  # the first is the one that its state and depth come from
    children: "list[Node] | None" = field(default=None, repr=False)  # None until it is expanded
    status: NodeStatus = "open"
    verdict: Verdict | None = None  # None until it is checked
    score: float | None = None
    reason: str = ""
    evidence: tuple[Citation, ...] = ()
    parts: Mapping[str, float | None] | None = None  # None until it is scored
    priority: float | None = None  # the score as the controls adjust it: what strategies go by

    @property
    def alive(self) -> bool:
        """Checked, and neither ruled out nor a solution."""
        return self.verdict is OPEN and self.status != "pruned"

    @property
    def score_key(self) -> tuple[bool, float]:
        """Sorts by score, with unknown below every known one."""
        return self.score is not None, self.score or 0.0

    @property
    def priority_key(self) -> tuple[bool, float]:
        """Sorts by priority in the same way."""
        return self.priority is not None, self.priority or 0.0

    def path(self) -> "list[Node]":
        """From the root to here."""
        nodes = [self]
        while nodes[-1].depth:
            nodes.append(nodes[-1].parents[0])
        return nodes[::-1]


class Tree:
    def __init__(self, start: Any, changed: Callable[[Node], None], *, exact: bool) -> None:
        self.root = Node(0, start, 0, [])
        self.nodes = [self.root]
        self.solutions: list[Node] = []
        self.too_deep: set[Node] = set()  # left unexpanded by the limit on depth
        self.finalists: list[Node] | None = None  # all that can be the answer, where others are mere parts
        self._exact = exact  # equal keys mean equal states
        self.by_key: dict[Hashable, Node] = {}
        self.changed = changed
        self._shortcuts: list[tuple[int, int, Node, Node, Any]] = []  # a heap, shallowest first
        self._serial = count()
        self.shortcuts_taken = 0
        self._expanded_before: set[Node] = set()

    def set_key(self, node: Node, key: Hashable) -> None:
        self.by_key[key] = node

    def add(self, parent: Node, state: Any, key: Hashable) -> Node:
        node = self.by_key[key] = Node(len(self.nodes), state, parent.depth + 1, [parent])
        self.nodes.append(node)
        self.changed(node)
        return node

    def merge(self, parent: Node, node: Node, state: Any) -> None:
        """Record another way to `node`."""
        known = parent in self._expanded_before and parent in node.parents
        if parent is not node and not known:
            node.parents.append(parent)
            self.changed(node)
        self._note_shortcut(parent, node, state)

    def link(self, parents: list[Node], node: Node) -> None:
        """Record that `node` was made from all of `parents`."""
        for parent in parents:
            if parent is node:
                continue
            if parent not in node.parents:
                node.parents.append(parent)
            if node not in (children := parent.children or []):
                parent.children = [*children, node]
        self.changed(node)

    def settle(self, node: Node, verdict: Verdict) -> None:
        node.verdict = verdict
        if verdict is Verdict.INVALID:
            node.status, node.reason = "pruned", node.reason or "failed the check"
        elif verdict is Verdict.SOLVED:
            node.status = "final"
            self.solutions.append(node)
        self.changed(node)

    def prune(self, node: Node, reason: str) -> None:
        node.status = "pruned"
        node.reason = f"{node.reason} ({reason})" if node.reason else reason
        self.changed(node)

    def reopen(self) -> list[Node]:
        """The nodes that a shorter way from the root gives more room under the limit on depth.

        Shortcuts wait until that limit has cut something off, so most searches never redo any work.
        """
        if not self.too_deep:
            return []
        reopened = []
        while self._shortcuts:
            depth, _, parent, node, state = heapq.heappop(self._shortcuts)
            if depth >= node.depth:
                continue
            node.parents = [parent, *(other for other in node.parents if other is not parent)]
            node.state, node.depth = state, depth
            self.shortcuts_taken += 1
            self.changed(node)
            if node in self.too_deep:
                self.too_deep.remove(node)
                reopened.append(node)
            elif self._exact:
                for child in node.children or ():
                    self._note_shortcut(node, child, child.state)
            elif node.children:  # their states may tell of the longer way, so they are proposed again
                node.children = None
                self._expanded_before.add(node)
                reopened.append(node)
        return reopened

    def has_collapsed(self) -> bool:
        """Whether every branch ends in a pruned node."""
        leaves = [node for node in self.nodes if not node.children]
        return bool(leaves) and all(leaf.status == "pruned" for leaf in leaves)

    def _note_shortcut(self, parent: Node, node: Node, state: Any) -> None:
        if parent.depth + 1 < node.depth:
            heapq.heappush(self._shortcuts, (parent.depth + 1, next(self._serial), parent, node, state))
