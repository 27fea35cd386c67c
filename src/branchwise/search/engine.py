"""The one engine. It alone expands, checks, merges, scores and prunes; a strategy only says where."""

import inspect
import time
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import Any, Literal

from branchwise.errors import InputError
from branchwise.search.budget import LimitReached
from branchwise.search.crew import Crew
from branchwise.search.functions import Function
from branchwise.search.journal import Recorder
from branchwise.search.meter import Meter
from branchwise.search.problem import Problem, Verdict, read_judgement, read_number, read_score, read_verdict
from branchwise.search.tree import Node, Tree
from branchwise.threads import in_thread

Until = Literal["first", "best"]
MOST_FAILURES_SHOWN = 3


class Solved(Exception):
    """Ends a search that wanted only its first solution."""


class Search:
    """What a strategy drives. `expand` and `rank` end the search by raising, which a strategy lets pass."""

    def __init__(
        self,
        problem: Problem,
        meter: Meter,
        recorder: Recorder,
        context: Any,
        *,
        until: Until = "first",
        branches: int | None = None,
        prune_below: float | None = None,
    ) -> None:
        self.problem = problem
        self.meter = meter
        self.tree = Tree(problem.start, problem.key(problem.start))
        self.root = self.tree.root
        self.crew = Crew(meter)
        self.too_deep: set[Node] = set()  # left unexpanded by the limit on depth
        self.failures: list[Exception] = []
        self._recorder = recorder
        self._until = until
        self._prune_below = prune_below
        self._most_children = int(branches or meter.budget.nodes or 0) or None
        self._propose = Function("propose", problem.propose, context)
        self._check = Function("check", problem.check or (lambda _: Verdict.OPEN), context)
        self._score = problem.score and Function("score", problem.score, context)
        self._judge = problem.judge and Function("judge", problem.judge, context)

    async def begin(self) -> None:
        self._recorder.changed(self.root)
        await self._check_all([self.root])

    async def expand(self, nodes: Iterable[Node]) -> list[Node]:
        """The children worth going on with: checked, unscored, and either new or now nearer the root."""
        self._raise_at_limit()
        children: list[Node] = []
        jobs = []
        for node in nodes:
            if not node.alive:
                continue
            if node.depth == self.meter.budget.depth:
                self.too_deep.add(node)
            elif node.children is None:
                self.too_deep.discard(node)
                jobs.append(((node,), node.state))
            else:  # its proposals are already paid for
                closer = (child for child in node.children if child.depth > node.depth + 1)
                children += [child for child in closer if self._merge(node, child, child.state)]
        await self.crew.run(self._proposals, jobs, partial(self._admit, children), self._drop(self._propose))
        await self._check_all([child for child in children if child.verdict is None])
        return [child for child in children if child.alive]

    async def rank(self, nodes: Iterable[Node]) -> list[Node]:
        """Best first, less any that their scores ruled out. A judge sees all of `nodes` in one call."""
        rivals = list(nodes)
        await self.evaluate(rivals)
        self._raise_if_solved()
        self._raise_at_limit()
        return sorted((node for node in rivals if node.alive), key=attrgetter("merit"), reverse=True)

    def prune(self, nodes: Iterable[Node], reason: str) -> None:
        for node in nodes:
            node.status = "pruned"
            node.reason = f"{node.reason} ({reason})" if node.reason else reason
            self._recorder.changed(node)

    async def evaluate(self, nodes: list[Node]) -> None:
        """Score what has no score yet, as far as the budget allows."""
        if self._judge and nodes:
            jobs = [(nodes, [node.state for node in nodes])]
            await self.crew.run(self._judge, jobs, self._apply_judgement, self._shrug(self._judge))
        elif self._score:
            each = (((node,), node.state) for node in nodes if node.parts is None)
            await self.crew.run(self._score, each, self._apply_score, self._shrug(self._score))

    def _proposals(self, state: Any) -> Any:
        proposed = self._propose(state)
        if inspect.isawaitable(proposed) or isinstance(proposed, AsyncIterator):
            return self._proposals_to_come(proposed)
        return self._take(proposed)

    async def _proposals_to_come(self, proposed: Any) -> list[Any]:
        if inspect.isawaitable(proposed):
            proposed = await proposed
        if isinstance(proposed, AsyncIterator):
            states = []
            async for state in proposed:
                states.append(state)
                if len(states) == self._most_children or time.monotonic() > self.meter.deadline:
                    break
            return states
        if isinstance(proposed, Iterator) and self._propose.takes_context:  # its body has yet to call ctx
            return await in_thread(self._take, proposed)
        return self._take(proposed)

    def _take(self, proposed: Any) -> list[Any]:
        if isinstance(proposed, list | tuple):
            return list(proposed[: self._most_children])
        if isinstance(proposed, str | bytes | dict) or not isinstance(proposed, Iterable | None):
            raise InputError(f"`propose` must return several states, such as a list, not {proposed!r}.")
        states = []
        for state in islice(() if proposed is None else proposed, self._most_children):
            states.append(state)
            if time.monotonic() > self.meter.deadline:
                self.crew.limit = self.meter.out_of_time()
                break
        return states

    def _admit(self, admitted: list[Node], parents: Sequence[Node], states: list[Any]) -> None:
        [parent], tree = parents, self.tree
        children: dict[Node, None] = {}
        for state in states:
            key = self.problem.key(state)
            if node := tree.by_key.get(key):
                if node not in children and self._merge(parent, node, state):
                    admitted.append(node)
            elif len(tree.nodes) == self.meter.budget.nodes:
                self.crew.limit = LimitReached(f"Stopped at the limit on nodes ({len(tree.nodes)}).")
                break
            else:
                admitted.append(node := tree.add(parent, state, key))
                self._recorder.changed(node)
            children[node] = None
        parent.children = list(children)

    def _merge(self, parent: Node, node: Node, state: Any) -> bool:
        self._recorder.changed(node)
        return self.tree.merge(parent, node, state)

    async def _check_all(self, nodes: list[Node]) -> None:
        known = len(self.tree.solutions)
        jobs = (((node,), node.state) for node in nodes)
        await self.crew.run(self._check, jobs, self._apply_check, self._drop(self._check))
        self._raise_if_solved()
        if self._score and (found := self.tree.solutions[known:]):
            await self.evaluate(found)

    def _apply_check(self, nodes: Sequence[Node], returned: Any) -> None:
        [node] = nodes
        verdict, node.reason = read_verdict(returned)
        self._settle(node, verdict)

    def _apply_judgement(self, nodes: Sequence[Node], returned: Any) -> None:
        for node, score in zip(nodes, read_judgement(returned, len(nodes)), strict=True):
            self._apply_score((node,), score)

    def _apply_score(self, nodes: Sequence[Node], returned: Any) -> None:
        [node], score = nodes, read_score(returned)
        node.score, node.evidence, node.parts = read_number(score.value), score.evidence, score.parts
        node.reason = score.reason or node.reason
        self._recorder.changed(node)
        if not node.alive:  # a score never overrules a check
            return
        node.status = "evaluated"
        if score.verdict is not Verdict.OPEN:
            self._settle(node, score.verdict)
        elif node.score is not None and self._prune_below is not None and node.score < self._prune_below:
            self.prune([node], f"scored below {self._prune_below:g}")

    def _settle(self, node: Node, verdict: Verdict) -> None:
        node.verdict = verdict
        if verdict is Verdict.INVALID:
            node.status, node.reason = "pruned", node.reason or "failed the check"
        elif verdict is Verdict.SOLVED:
            node.status = "final"
            self.tree.solutions.append(node)
        self._recorder.changed(node)

    def _drop(self, function: Function) -> Any:
        """A failure to propose or check costs its own branch, and no other."""
        return lambda nodes, error: self.prune(nodes, self._note_failure(function, error))

    def _shrug(self, function: Function) -> Any:
        """A failure to score leaves the score unknown."""

        def shrug(nodes: Sequence[Node], error: Exception) -> None:
            unknown = (None, self._note_failure(function, error))
            self._apply_judgement(nodes, [unknown] * len(nodes))

        return shrug

    def _note_failure(self, function: Function, error: Exception) -> str:
        message = self._recorder.mask(f"`{function.role}` raised {type(error).__name__}: {error}")
        self.failures.append(error)
        if len(self.failures) <= MOST_FAILURES_SHOWN:
            self._recorder.warn(message)
        return message

    def _raise_if_solved(self) -> None:
        if self.tree.solutions and self._until == "first":
            raise Solved

    def _raise_at_limit(self) -> None:
        if self.crew.limit:
            raise self.crew.limit
        if time.monotonic() >= self.meter.deadline:
            raise self.meter.out_of_time()
