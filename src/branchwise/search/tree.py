"""The search tree. Nodes are never removed: a pruned one keeps its score, reason and evidence."""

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
    """One state, with its place in the tree and what is known of it."""

    id: int
    state: Any
    depth: int
    parents: "list[Node]" = field(repr=False)  # the first is the one that its state and depth come from
    children: "list[Node] | None" = field(default=None, repr=False)  # None until it is expanded
    status: NodeStatus = "open"
    verdict: Verdict | None = None  # None until it is checked
    score: float | None = None
    reason: str = ""
    check_reason: str = ""  # a score's reason replaces it in `reason`
    notes: Any = None  # from its score, for `propose`
    evidence: tuple[Citation, ...] = ()
    parts: Mapping[str, float | None] | None = None  # None until it is scored
    priority: float | None = None  # the score as adjusted by the controls; strategies rank by it

    @property
    def alive(self) -> bool:
        """Whether it has been checked, and is neither pruned nor a solution."""
        return self.verdict is OPEN and self.status != "pruned"

    @property
    def score_key(self) -> tuple[bool, float]:
        """A sort key by score, with unknown below every known score."""
        return self.score is not None, self.score or 0.0

    @property
    def priority_key(self) -> tuple[bool, float]:
        """A sort key by priority, with unknown below every known priority."""
        return self.priority is not None, self.priority or 0.0

    def path(self) -> "list[Node]":
        """Return the nodes from the root to this one, following first parents."""
        nodes = [self]
        while nodes[-1].depth:
            nodes.append(nodes[-1].parents[0])
        return nodes[::-1]


class Tree:
    """All the nodes of a search, merged by key. `changed` is called with each node that changes."""

    def __init__(self, start: Any, changed: Callable[[Node], None], *, exact: bool) -> None:
        self.root = Node(0, start, 0, [])
        self.nodes = [self.root]
        self.solutions: list[Node] = []
        self.too_deep: set[Node] = set()  # left unexpanded by the limit on depth
        self.finalists: list[Node] | None = (
            None  # if set, only these can be the answer; the rest are subtasks
        )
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
        """Record that `parent` also leads to the existing `node`, by way of `state`."""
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
        """Apply a verdict: prune an invalid node, or record a solution."""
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
        """Apply the shorter paths that merging found, and return the nodes to expand again.

        It does nothing until the depth limit has cut a branch, so most searches never repeat work.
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
            elif node.children:  # their states may embed the longer path, so propose them again
                node.children = None
                self._expanded_before.add(node)
                reopened.append(node)
        return reopened

    def has_collapsed(self) -> bool:
        """Return whether every branch ends in a pruned node."""
        leaves = [node for node in self.nodes if not node.children]
        return bool(leaves) and all(leaf.status == "pruned" for leaf in leaves)

    def _note_shortcut(self, parent: Node, node: Node, state: Any) -> None:
        if parent.depth + 1 < node.depth:
            heapq.heappush(self._shortcuts, (parent.depth + 1, next(self._serial), parent, node, state))
