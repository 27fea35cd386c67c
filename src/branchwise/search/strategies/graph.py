"""Graph of Thoughts: split a task, solve its parts, combine them, and refine the result."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any

from branchwise.errors import InputError, require_function, require_whole
from branchwise.search.engine import Search
from branchwise.search.problem import read_number
from branchwise.search.tree import Node

Step = Callable[..., Any]  # like `propose`, it may be async and may take a context

MOST_SPLITS = 50  # levels of nesting


@dataclass(frozen=True, slots=True)
class Graph:
    """Splits a task, solves the parts, combines them, and refines the result.

    The problem's `propose` both attempts a task that is not split, and improves an attempt.
    """

    split: Step  # a task -> its parts, or none if it is small enough
    combine: Step  # [a task, the best attempt at each of its parts...] -> attempts at that task
    rounds: int = 2  # of `propose`, for each task
    enough: float | None = None  # a score that needs no refining
    split_again: Step | None = None  # `split`, for a combination that is too large to refine in one piece

    ignores = ("explore", "normalise", "margin", "patience", "step_cost")

    def __post_init__(self) -> None:
        require_function("split", self.split)
        require_function("combine", self.combine)
        require_function("split_again", self.split_again, optional=True)
        require_whole("number of rounds", self.rounds, least=1)
        read_number(self.enough)  # raises if it is no number

    def __repr__(self) -> str:
        return f"Graph(rounds={self.rounds})"

    async def run(self, search: Search) -> None:
        await _GraphRun(self, search).solve([search.root], self.split)


class _GraphRun:
    """One run of `Graph`. The tasks of a level are handled as a batch, so timing changes nothing."""

    def __init__(self, graph: Graph, search: Search) -> None:
        self._graph = graph
        self._search = search
        self._parts: dict[Node, list[Node]] = {}
        self._best: dict[Node, Node] = {}  # for each task that is done, so that none is done twice
        self._wholes = {search.root}  # the start, and attempts at it rather than at a part
        search.tree.finalists = []

    async def solve(self, tasks: list[Node], split: Step, level: int = 0) -> None:
        """Find the best attempt at each task, and store it in `_best`."""
        if not (tasks := self._undone(tasks)):
            return
        if level > MOST_SPLITS:
            raise InputError(
                f"Parts were still being split after {MOST_SPLITS} levels. Each must be smaller."
            )
        graph, best = self._graph, self._best
        unsplit = [task for task in tasks if task not in self._parts]
        self._parts.update(zip(unsplit, await self._search.derive(unsplit, split), strict=True))
        await self.solve([part for task in tasks for part in self._parts[task]], split, level + 1)

        leaders = {task: task for task in self._undone(tasks)}  # one may have been a part of another
        divided = [task for task in leaders if self._parts[task]]
        groups = [[task, *(best[part] for part in self._parts[task])] for task in divided]
        await self._update_leaders(leaders, divided, await self._search.derive(groups, graph.combine))
        if graph.split_again and split is not graph.split_again:
            combined = {task: leader for task, leader in leaders.items() if leader is not task}
            await self.solve(list(combined.values()), graph.split_again, level + 1)
            best.update((task, best[leaders.pop(task)]) for task in combined)
        await self._refine(leaders)
        best.update(leaders)

    async def _refine(self, leaders: dict[Node, Node]) -> None:
        for _ in range(self._graph.rounds):
            wanting = [task for task, leader in leaders.items() if not self._is_enough(leader)]
            made = await self._search.derive(leaders[task] for task in wanting)
            await self._update_leaders(leaders, wanting, made)

    async def _update_leaders(
        self, leaders: dict[Node, Node], tasks: list[Node], made: list[list[Node]]
    ) -> None:
        """For each task, replace its best attempt with the best new one, unless the old one scores higher."""
        search, contests = self._search, {}
        for task, attempts in zip(tasks, made, strict=True):
            if rivals := [attempt for attempt in attempts if attempt.alive]:
                holder = [leaders[task]] if leaders[task].status == "evaluated" else []
                contests[task] = list(dict.fromkeys(rivals + holder))
                if task in self._wholes:
                    self._wholes.update(rivals)
                    search.tree.finalists = contests[task]
        if search.problem.score:  # all at once, whereas a judge must see each task's rivals apart
            await search.rank(dict.fromkeys(chain(*contests.values())))
        for task, rivals in contests.items():
            leaders[task] = next(iter(await search.rank(rivals)), leaders[task])

    def _undone(self, tasks: list[Node]) -> list[Node]:
        return [task for task in dict.fromkeys(tasks) if task not in self._best]

    def _is_enough(self, attempt: Node) -> bool:
        enough = self._graph.enough
        return enough is not None and attempt.score is not None and attempt.score >= enough
