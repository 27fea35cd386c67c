"""Gives nodes their scores, from `score` one at a time or from `judge` all together."""

import math
from collections.abc import Sequence
from typing import Any

from branchwise.search.crew import Crew
from branchwise.search.functions import Function
from branchwise.search.problem import Problem, Verdict, read_judgement, read_number, read_score
from branchwise.search.tree import Node, Tree

UNSCORED = Node(-1, None, 0, [])


class Scorer:
    def __init__(self, problem: Problem, tree: Tree, crew: Crew, context: Any, floor: float | None) -> None:
        self.leader: Node | None = None  # has the highest score so far
        self.anchored = False  # whether a judge sees the leader too, which puts all its calls on one scale
        self._tree = tree
        self._crew = crew
        self._floor = floor
        self._score = problem.score and Function("score", problem.score, context)
        self._judge = problem.judge and Function("judge", problem.judge, context)

    async def evaluate(self, nodes: list[Node]) -> None:
        """As far as the budget allows. A function that raises leaves its scores unknown."""
        if self._score:
            each = [((node,), node.state) for node in nodes if node.parts is None]
            await self._crew.run(self._score, each, self._apply_score, self._shrug)
        elif self._judge and nodes:
            anchor = self.leader if self.anchored else None
            rivals = [*nodes, anchor] if anchor and anchor not in nodes else nodes
            together = [(rivals, [node.state for node in rivals])]
            await self._crew.run(self._judge, together, self._apply_judgement, self._shrug)

    def _apply_score(self, nodes: Sequence[Node], returned: Any) -> None:
        self._apply(nodes[0], returned)

    def _apply_judgement(self, nodes: Sequence[Node], returned: Any) -> None:
        scores = dict(zip(nodes, read_judgement(returned, len(nodes)), strict=True))
        shift = 0.0
        if self.anchored and (anchor := self.leader):
            now = read_number(read_score(scores.pop(anchor)).value)
            if now is not None and anchor.score is not None and math.isfinite(anchor.score - now):
                shift = anchor.score - now
        for node, score in scores.items():
            self._apply(node, score, shift)

    def _shrug(self, nodes: Sequence[Node], reason: str) -> None:
        for node in nodes:
            if node.parts is None:
                self._apply(node, (None, reason))

    def _apply(self, node: Node, returned: Any, shift: float = 0.0) -> None:
        score = read_score(returned)
        value = read_number(score.value)
        node.score = node.priority = None if value is None else value + shift
        node.reason, node.evidence, node.parts = score.reason or node.reason, score.evidence, score.parts
        self._tree.changed(node)
        if node.alive:  # a score never overrules a check
            node.status = "evaluated"
            if score.verdict is not Verdict.OPEN:
                self._tree.settle(node, score.verdict)
            elif value is not None and self._floor is not None and value < self._floor:
                self._tree.prune(node, f"scored below {self._floor:g}")
        if value is not None and node.status != "pruned" and node.merit > (self.leader or UNSCORED).merit:
            self.leader = node
