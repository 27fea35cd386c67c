"""A best-first strategy for Game of 24 that saves requests by scoring a hand only when it is popped.

Scoring a hand of two numbers costs as much as playing it, so only hands of three are scored.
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

ROUNDS = 15  # the budget is spread over this many rounds, so a small one sends a request at a time
VALUING_SHARE = 0.5  # scoring stops once this share of the budget is spent
UNVALUED = 0.2  # above "likely", so unscored hands are scored before a likely one is played
UNKNOWN = 0.15
FOLLOW_UP = 2  # a child's priority over its parent's, so it is played before the next hand
LARGEST_EASY = 30


def ease(hand: Hand) -> float:
    """Return a prior that favours small, even, whole numbers. It does not depend on the target."""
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
