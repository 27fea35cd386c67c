"""A strategy is a short coroutine that chooses what to expand next. The engine does everything else."""

from typing import Protocol

from branchwise.search.engine import Search
from branchwise.search.strategies.beam import Beam
from branchwise.search.strategies.best_first import BestFirst
from branchwise.search.strategies.depth_first import DepthFirst
from branchwise.search.strategies.graph import Graph
from branchwise.search.strategies.mcts import MCTS


class Strategy(Protocol):
    """It may also name, in `ignores`, the controls that mean nothing to it."""

    async def run(self, search: Search) -> None: ...


__all__ = ["MCTS", "Beam", "BestFirst", "DepthFirst", "Graph", "Strategy"]
