"""Search strategies. Each chooses which nodes to expand next, and leaves the rest to the engine."""

from typing import Protocol

from branchwise.search.engine import Search
from branchwise.search.strategies.beam import Beam
from branchwise.search.strategies.best_first import BestFirst
from branchwise.search.strategies.depth_first import DepthFirst
from branchwise.search.strategies.graph import Graph
from branchwise.search.strategies.mcts import MCTS


class Strategy(Protocol):
    """Drives a `Search`. An optional `ignores` attribute lists the controls that have no effect on it."""

    async def run(self, search: Search) -> None: ...


__all__ = ["MCTS", "Beam", "BestFirst", "DepthFirst", "Graph", "Strategy"]
