"""A best-first strategy that counts every request, and values a hand only when its turn has come.

Valuing a pair costs as much as playing it, so only hands of three are valued.
"""

import asyncio
import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

from branchwise.problems.game24.arithmetic import Hand
from branchwise.search.engine import Search
from branchwise.search.tree import Node

ROUNDS = 15  # a budget is spread over this many: a small one goes a request at a time, and wastes none
VALUING_SHARE = 0.5  # of the budget. A good value found later leaves too little to follow it up
UNVALUED = 0.2  # a little above "likely": the search looks for a sure hand before it gambles on one
UNKNOWN = 0.15
FOLLOW_UP = 2  # a hand's pairs are played before the next hand is opened
LARGEST_EASY = 30


def ease(hand: Hand) -> float:
    """A player's liking for small, even, whole numbers. It sees each alone, and knows nothing of the goal."""
    return math.prod(map(_ease, hand.numbers))


def _ease(number: Fraction) -> float:
    if number.denominator > 1 or number <= 0:
        return 0.2
    if number == 1 or number > LARGEST_EASY:
        return 0.6
    return 0.8 if number % 2 else 1.0


@dataclass(frozen=True, slots=True)
class CostAwareSearch:
    prior: Callable[[Hand], float] = field(default=ease, repr=False)

    ignores = ("explore", "margin")  # it has no width

    async def run(self, search: Search) -> None:
        calls = search.meter.budget.calls or 0
        frontier, asked = [self._heap_entry(search.root)], 0
        while frontier:
            turn = [heapq.heappop(frontier)[-1] for _ in range(min(max(calls // ROUNDS, 1), len(frontier)))]
            valuing = search.problem.score and asked < calls * VALUING_SHARE
            to_value = [node for node in turn if valuing and node.depth == 1 and node.parts is None]
            to_play = [node for node in turn if node not in to_value]
            asked += len(turn)
            # Both finish before either ends the search, so that no reply that was paid for is lost.
            both = await asyncio.gather(search.expand(to_play), search.rank(to_value), return_exceptions=True)
            for nodes in both:
                if isinstance(nodes, BaseException):
                    raise nodes
                for node in nodes:
                    heapq.heappush(frontier, self._heap_entry(node))

    def _heap_entry(self, node: Node) -> tuple[float, int, Node]:
        return -self._priority(node), node.id, node

    def _priority(self, node: Node) -> float:
        if node.depth > 1:
            belief = FOLLOW_UP * self._priority(node.parents[0])
        elif node.parts is None:
            belief = UNVALUED
        else:
            belief = UNKNOWN if node.priority is None else node.priority
        return belief * self.prior(node.state)
