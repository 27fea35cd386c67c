"""Monte Carlo tree search: select by UCT, expand, roll out, and back the reward up."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from random import Random
from typing import Any

from branchwise.errors import InputError, require_amount, require_count, require_function, require_whole
from branchwise.search.engine import Search
from branchwise.search.problem import Verdict
from branchwise.search.tree import Node

LEAST_CHANCE = 0.05  # a rollout may take even the step that scores worst


@dataclass(slots=True, eq=False)
class NodeStats:
    """A node's visit count and rewards. Its own score counts as the first reward."""

    node: Node
    prior: float = 1.0  # 1 is the mean among siblings
    children: "list[NodeStats] | None" = (
        None  # those with anything left to explore; None until it is expanded
    )
    visits: int = 0
    scored: int = 0  # the visits whose reward was a finite score
    total: float = 0.0  # of those scores
    wins: float = 0.0  # from the other visits: 1 for a solution, 0 for a dead end, a half for unknown

    def reward(self, value: float | None) -> None:
        self.visits += 1
        if value is not None and math.isfinite(value):
            self.scored += 1
            self.total += value
        else:
            self.wins += 0.5 if value is None else value > 0


@dataclass(slots=True)
class RewardRange:
    """Normalises rewards to 0..1 by the range seen so far, so that scores may be in any unit."""

    low: float = math.inf
    high: float = -math.inf

    def include(self, value: float | None) -> None:
        if value is not None and math.isfinite(value):
            self.low, self.high = min(self.low, value), max(self.high, value)

    def mean(self, stats: NodeStats) -> float:
        span = self.high - self.low
        earned = (stats.total - stats.scored * self.low) / span if span > 0 else stats.scored / 2
        return (stats.wins + earned) / stats.visits


@dataclass(frozen=True, slots=True, kw_only=True)
class MCTS:
    """Selects by UCT with optional priors. The nodes of a rollout stay in the tree."""

    exploration: float = 1.0  # UCT's constant
    rollout: int = 3  # the most steps played out beyond each expansion
    iterations: int | None = None
    prior: Callable[[Any], float] | None = field(default=None, repr=False)  # state -> weight among siblings
    seed: int = 0

    ignores = ("explore", "margin")  # it has no width

    def __post_init__(self) -> None:
        require_amount("exploration", self.exploration)
        require_count("number of iterations", self.iterations)
        require_whole("rollout", self.rollout, least=0)
        require_function("prior", self.prior, optional=True)

    async def run(self, search: Search) -> None:
        search.use_one_scale()
        root, scale, random = NodeStats(search.root), RewardRange(), Random(self.seed)
        while root.children != []:
            search.count("iterations", self.iterations)
            path = [root]
            while path[-1].children:
                path.append(self._select(path[-1], scale))
            for _ in range(1 + self.rollout):
                if not (children := await self._expand(search, path[-1], scale)):
                    break
                weights = [stats.prior * (LEAST_CHANCE + max(scale.mean(stats), 0)) for stats in children]
                path += random.choices(children, weights)
            _back_up(path, scale)

    def _select(self, parent: NodeStats, scale: RewardRange) -> NodeStats:
        assert parent.children
        bonus = self.exploration * math.sqrt(math.log(parent.visits + 1))
        return max(
            parent.children, key=lambda stats: scale.mean(stats) + bonus * stats.prior / stats.visits**0.5
        )

    async def _expand(self, search: Search, parent: NodeStats, scale: RewardRange) -> list[NodeStats]:
        nodes = await search.rank(await search.expand([parent.node]), room=1)
        parent.children = [
            NodeStats(node, prior) for node, prior in zip(nodes, self._priors(nodes), strict=True)
        ]
        for stats in parent.children:
            scale.include(stats.node.priority)
            stats.reward(stats.node.priority)
        return parent.children

    def _priors(self, nodes: list[Node]) -> list[float]:
        weights = [self.prior(node.state) for node in nodes] if self.prior else []
        if not all(isinstance(weight, Real) and 0 <= float(weight) < math.inf for weight in weights):
            raise InputError(f"`prior` must return numbers, 0 or more, not {weights!r}.")
        total = sum(weights)
        return [weight * len(nodes) / total for weight in weights] if total else [1.0] * len(nodes)


def _back_up(path: list[NodeStats], scale: RewardRange) -> None:
    """Add the rollout's reward to every node on `path`, and detach the exhausted ones at its end."""
    reward = _reward(path)
    scale.include(reward)
    for stats in path:
        stats.reward(reward)
    while (spent := path.pop()).children == [] and path:
        assert path[-1].children
        path[-1].children.remove(spent)


def _reward(path: list[NodeStats]) -> float | None:
    """Return a rollout's reward: its best solution's score, -inf at a dead end, or else its last score."""
    end = path[-1].node
    ahead = end.children or []
    if solutions := [node for node in ahead if node.verdict is Verdict.SOLVED]:
        return max(math.inf if node.priority is None else node.priority for node in solutions)
    if end.status == "pruned" or (ahead and all(node.status == "pruned" for node in ahead)):
        return -math.inf
    return end.priority
