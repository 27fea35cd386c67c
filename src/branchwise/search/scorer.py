"""Scores nodes with the problem's `score`, one at a time, or its `judge`, all together."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from branchwise.search.functions import JudgeFunction, UserFunction
from branchwise.search.node_tasks import NodeGroup, NodeTasks
from branchwise.search.problem import OPEN, Problem, read_judgement, read_number, read_score
from branchwise.search.tree import Node, Tree

NO_PARTS: Mapping[str, float | None] = MappingProxyType({})


class Scorer:
    """Applies scores to nodes, prunes those below `floor`, and tracks the best node."""

    def __init__(
        self, problem: Problem, tree: Tree, tasks: NodeTasks, context: Any, floor: float | None
    ) -> None:
        self.leader: Node | None = None  # the node with the highest score so far
        self.anchored = False  # if so, a judge is shown the leader too, to put all calls on one scale
        self._tree = tree
        self._tasks = tasks
        self._floor = -math.inf if floor is None else floor
        self._highest = -math.inf
        self._score = problem.score and UserFunction("score", problem.score, context)
        self._judge = problem.judge and JudgeFunction("judge", problem.judge, context)

    async def evaluate(self, nodes: list[Node]) -> None:
        """Score `nodes`, as far as the budget allows. If the function raises, the scores are unknown."""
        if self._score:
            unscored = [node for node in nodes if node.parts is None]
            await self._tasks.run(self._score, unscored, self._apply, self._leave_unknown)
        elif self._judge and nodes:
            rivals = NodeGroup(nodes)
            if self.anchored and self.leader and self.leader not in rivals:
                rivals.append(self.leader)
            await self._tasks.run(self._judge, [rivals], self._apply_judgement, self._leave_all_unknown)

    def _apply_judgement(self, nodes: NodeGroup, returned: Any) -> None:
        scores = dict(zip(nodes, read_judgement(returned, len(nodes)), strict=True))
        shift = 0.0  # puts this call on the earlier ones' scale: the anchor keeps the score that it had
        if self.anchored and (anchor := self.leader):
            now = read_number(read_score(scores.pop(anchor)).value)
            if now is not None and math.isfinite(self._highest - now):
                shift = self._highest - now
        for node, score in scores.items():
            self._apply(node, score, shift)

    def _leave_unknown(self, node: Node, reason: str) -> None:
        if node.parts is None:
            self._apply(node, (None, reason))

    def _leave_all_unknown(self, nodes: NodeGroup, reason: str) -> None:
        for node in nodes:
            self._leave_unknown(node, reason)

    def _apply(self, node: Node, returned: Any, shift: float = 0.0) -> None:
        value, verdict, node.parts = returned, OPEN, NO_PARTS
        if type(value) is not float or math.isnan(value):  # most scores are bare numbers
            score = read_score(returned)
            value, verdict = read_number(score.value), score.verdict
            node.reason, node.evidence, node.parts = score.reason or node.reason, score.evidence, score.parts
            node.notes = score.notes
        node.score = node.priority = None if value is None else value + shift
        self._tree.changed(node)
        if node.alive:  # a score never overrules a check
            node.status = "evaluated"
            if verdict is not OPEN:
                self._tree.settle(node, verdict)
            elif value is not None and value < self._floor:
                self._tree.prune(node, f"scored below {self._floor:g}")
        if node.score is not None and node.score > self._highest and node.status != "pruned":
            self.leader, self._highest = node, node.score
