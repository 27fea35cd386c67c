"""Optional adjustments to ranking and stopping. Each can change the result, so each is off by default."""

import math
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import lru_cache
from operator import attrgetter
from typing import Any

from branchwise.errors import require_amount, require_count, require_function
from branchwise.search.tree import Node


@dataclass(frozen=True, slots=True, kw_only=True)
class Controls:
    """Settings that steer a search. `diversity`, `margin` and `step_cost` are in the units of its scores."""

    explore: int | None = None  # slots beyond the width, for branches that are unknown or unusual
    diversity: float | None = None  # the penalty for being identical to a better rival
    normalise: bool = False  # rank by standard deviations from the mean score at the same depth
    margin: float | None = None  # a branch that trails the best by more gives up its place in the width
    patience: int | None = None  # stop after this many rounds with no gain in the best score
    step_cost: float | None = None  # a gain counts only if it exceeds this for each expansion it took
    similarity: Callable[[Any, Any], float] | None = None  # two states -> 0..1; by default, shared words

    def __post_init__(self) -> None:
        require_count("number of exploration slots", self.explore)
        require_count("patience", self.patience)
        for name in ("diversity", "margin", "step_cost"):
            require_amount(name, getattr(self, name))
        require_function("similarity", self.similarity, optional=True)

    def in_use(self) -> list[str]:
        """Return the names of the controls that are set."""
        return [each.name for each in fields(self) if getattr(self, each.name) is not each.default]


class Ranking:
    """Orders rival nodes and chooses which to keep, applying the controls."""

    def __init__(self, controls: Controls, thought: Callable[[Node], str]) -> None:
        self._controls = controls
        self._thought = thought
        self._by_depth: defaultdict[int, _RunningStats] = defaultdict(_RunningStats)

    def order(self, rivals: list[Node]) -> list[Node]:
        if self._controls.normalise or self._controls.diversity:
            self._adjust(rivals)
        return sorted(rivals, key=attrgetter("priority_key"), reverse=True)

    def choose(self, ranked: list[Node], width: int | None) -> tuple[list[Node], list[Node]]:
        """Split `ranked` into the nodes to keep and the rest."""
        kept, margin = ranked[:width], self._controls.margin
        if margin is not None and kept and (best := kept[0].priority) is not None:
            kept = [node for node in kept if node.priority is None or node.priority >= best - margin]
        chosen = set(kept)
        rest = [node for node in ranked if node not in chosen]
        for _ in range(min(self._controls.explore or 0, len(rest))):
            odd = min(rest, key=lambda node: (node.score is not None, self._likeness(node, kept)))
            rest.remove(odd)
            kept.append(odd)
        return kept, rest

    def _adjust(self, rivals: list[Node]) -> None:
        """Set each rival's priority from its score, applying `normalise` and `diversity`."""
        values = {node: node.score for node in rivals if node.score is not None and math.isfinite(node.score)}
        if self._controls.normalise:
            for node, value in values.items():
                self._by_depth[node.depth].add(value)
            values = {node: self._by_depth[node.depth].standard(value) for node, value in values.items()}
        better: list[Node] = []
        for node in sorted(values, key=values.__getitem__, reverse=True):
            node.priority = values[node]
            if self._controls.diversity:
                node.priority -= self._controls.diversity * self._likeness(node, better)
                better.append(node)

    def _likeness(self, node: Node, others: list[Node]) -> float:
        """Return the greatest similarity between `node` and any of `others`, from 0 to 1."""
        if similarity := self._controls.similarity:
            return max((similarity(node.state, other.state) for other in others), default=0.0)
        mine = _words(self._thought(node))
        theirs = (_words(self._thought(other)) for other in others)
        return max((len(mine & each) / (len(mine | each) or 1) for each in theirs), default=0.0)


@lru_cache(maxsize=1024)
def _words(text: str) -> frozenset[str]:
    """Return the set of words in `text`. Each Chinese or Japanese character counts as a word."""
    return frozenset(re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold()))


@dataclass(slots=True)
class _RunningStats:
    """A running mean and deviation, by Welford's method."""

    count: int = 0
    mean: float = 0.0
    squares: float = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        step = value - self.mean
        self.mean += step / self.count
        self.squares += step * (value - self.mean)

    def standard(self, value: float) -> float:
        return (value - self.mean) / math.sqrt(self.squares / self.count) if self.squares else 0.0


class Stalled(Exception):
    """Ends a search whose best score has stopped rising."""


class StallDetector:
    """Watches the best score from round to round, and raises `Stalled` when `patience` runs out."""

    def __init__(self, controls: Controls) -> None:
        self.watched = controls.patience is not None or controls.step_cost is not None
        self._patience = controls.patience or 1
        self._step_cost = controls.step_cost or 0.0
        self._best = -math.inf  # these three date from the last gain that was worth its cost
        self._rounds = self._expansions = 0

    def allow_round(self, leader: Node | None, expansions: int) -> None:
        """Count a round of `expansions` nodes, or raise `Stalled` if the best score has stopped rising."""
        if not (self.watched and leader and leader.score is not None):
            return
        if leader.score - self._best > self._step_cost * self._expansions:
            self._best, self._rounds, self._expansions = leader.score, 0, 0
        if self._rounds >= self._patience:
            raise Stalled
        self._rounds += 1
        self._expansions += expansions
