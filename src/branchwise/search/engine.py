"""The engine: expands, checks, merges, scores and prunes the nodes that a strategy chooses."""

import math
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable
from operator import attrgetter
from typing import Any, Literal

from branchwise.search.budget import LimitReached
from branchwise.search.controls import Controls, Ranking, StallDetector
from branchwise.search.deadline import DeadlineWatch
from branchwise.search.functions import KeyFunction, UserFunction
from branchwise.search.journal import Recorder
from branchwise.search.meter import Meter
from branchwise.search.node_tasks import NodeGroup, NodeTasks
from branchwise.search.problem import OPEN, Problem, Verdict, read_verdict
from branchwise.search.proposer import Proposals, Proposer
from branchwise.search.scorer import Scorer
from branchwise.search.states import frozen
from branchwise.search.tree import Node, Tree

Until = Literal["first", "best"]


class Solved(Exception):
    """Raised to end a search that has the solution it wanted."""


class Search:
    """The operations that a strategy uses.

    `expand`, `derive` and `rank` raise to end the search. A strategy must let those exceptions propagate.
    """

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
        controls: Controls | None = None,
    ) -> None:
        controls = controls or Controls()
        self.problem = problem
        self.meter = meter
        self.tree = Tree(problem.start, recorder.changed, exact=problem.key is frozen)
        self.root = self.tree.root
        self.tasks = NodeTasks(meter, recorder)
        self.scorer = Scorer(problem, self.tree, self.tasks, context, prune_below)
        self.may_fall_back = meter.budget.seconds is not None  # to one greedy pass
        self._recorder = recorder
        self._context = context
        self._until = until
        self._key = KeyFunction(problem.key, context)
        self._propose = Proposer(problem.propose, self._key, context, meter, branches)
        self._check = problem.check and UserFunction("check", problem.check, context)
        self._controls_in_use = controls.in_use() + ([] if prune_below is None else ["prune_below"])
        self._ranking = Ranking(controls, recorder.thought)
        self._stall = StallDetector(controls)
        self._deadline = DeadlineWatch(meter)
        self.scorer.anchored = self._stall.watched
        self._lazy = problem.lazy and prune_below is None and not self._stall.watched
        self._counts: Counter[str] = Counter()
        self._unscored: list[Node] = []  # nodes whose scoring a lazy problem skipped
        self._unclaimed: dict[Node, list[Node]] = {}  # children not yet returned to the strategy

    async def expand(self, nodes: Iterable[Node]) -> list[Node]:
        """Propose and check the children of `nodes`, and return the live ones that are new or reopened."""
        parents = [node for node in dict.fromkeys(nodes) if node.alive]
        if growing := [node for node in parents if node.depth != self.meter.budget.depth]:
            self._raise_at_limit()
            self._stall.allow_round(self.scorer.leader, len(growing))
            if self._time_is_short(growing[0]):
                await self._linear_pass(growing[0])
        await self._grow(parents)
        children = [child for parent in parents for child in self._unclaimed.pop(parent, ())]
        if self.tree.shortcuts_taken <= len(self.tree.nodes):  # the rest wait, so the cost stays linear
            children += self.tree.reopen()
        return [node for node in children if node.alive]

    async def derive(
        self, sources: Iterable[Node | list[Node]], step: Callable[..., Any] | None = None
    ) -> list[list[Node]]:
        """Apply `step` to each source, and return the checked nodes from each, existing ones included.

        A source that is a list of nodes passes `step` a list of states, and all of them become parents. The
        default step is `propose`. Unlike `expand`, this calls it again on a node that has children.
        """
        jobs: list[Any] = [each if isinstance(each, Node) else NodeGroup(each) for each in sources]
        made: dict[int, list[Node]] = {id(job): [] for job in jobs}
        parents = {id(job): [job] if isinstance(job, Node) else job for job in jobs}
        if ready := [job for job in jobs if self._may_grow(parents[id(job)])]:
            self._raise_at_limit()
        role, known = getattr(step, "__name__", "step"), len(self.tree.nodes)
        maker = Proposer(step, self._key, self._context, self.meter, role=role) if step else self._propose

        def admit(job: Any, proposals: Proposals) -> None:
            made[id(job)] = self._join(parents[id(job)], proposals)

        await self.tasks.run(maker, ready, admit, lambda job, reason: None)  # the warning says why
        await self._check_all(self.tree.nodes[known:])
        self.tasks.limit = self.tasks.limit or maker.limit
        return [made[id(job)] for job in jobs]

    async def rank(self, nodes: Iterable[Node], room: float = 0) -> list[Node]:
        """Score `nodes`, and return the live ones, best first. A judge sees them all in one call.

        `room` is how many the strategy will keep whatever they score. A lazy problem skips scoring that few.
        """
        rivals = list(nodes)
        if self._lazy and len(rivals) <= room and not self.tasks.limit:
            self._unscored += rivals
            return rivals
        await self.scorer.evaluate(rivals)
        self._raise_if_solved()
        self._raise_at_limit()
        return self._ranking.order([node for node in rivals if node.alive])

    def choose(self, ranked: list[Node], width: int | None) -> tuple[list[Node], list[Node]]:
        """Split `ranked` into the best `width`, as adjusted by the controls, and the rest."""
        return self._ranking.choose(ranked, width)

    def keep(self, ranked: list[Node], width: int | None) -> list[Node]:
        """Return the nodes that `choose` keeps, and prune the rest."""
        kept, rest = self.choose(ranked, width)
        self.prune(rest, f"not among the best {len(kept)}")
        return kept

    def prune(self, nodes: Iterable[Node], reason: str) -> None:
        for node in nodes:
            self.tree.prune(node, reason)

    def use_one_scale(self) -> None:
        """Make a judge's scores comparable across calls to `rank`."""
        self.scorer.anchored = True

    def count(self, what: str, most: int | None) -> None:
        """Count one of a strategy's own steps. Raises `LimitReached` if `most` have been taken."""
        if self._counts[what] == most:
            raise LimitReached(f"Stopped at the limit on {what} ({most}).")
        self._counts[what] += 1

    async def follow(self, strategy: Callable[["Search"], Awaitable[None]]) -> None:
        """Check the start, and let the strategy run until it has nothing left to expand."""
        self.tree.changed(self.root)
        await self.tasks.run(self._key, [self.root], self.tree.set_key, self.tree.prune)
        await self._check_all([self.root])
        if self.root.status == "pruned":
            self._recorder.warn(f"The start was ruled out, so nothing was searched: {self.root.reason}")
        await strategy(self)
        while reopened := self.tree.reopen():  # by the shortcuts that had to wait
            self._unclaimed[self.root] = reopened
            await strategy(self)

    async def finish(self) -> None:
        """Score the nodes that the choice of an answer depends on, if the budget allows."""
        if not (solutions := self.tree.solutions):
            await self.scorer.evaluate([node for node in self._unscored if node.alive and not node.children])
        elif len(solutions) > 1:
            await self.scorer.evaluate(solutions)

    def idle_controls(self, ignored: Collection[str]) -> list[str]:
        """Return the controls that are set but have no effect: those `ignored`, or all if nothing scores."""
        scored = self.problem.score or self.problem.judge
        return [name for name in self._controls_in_use if name in ignored or not scored]

    async def _grow(self, parents: list[Node]) -> None:
        known, jobs = len(self.tree.nodes), []
        for node in parents:
            if node.depth == self.meter.budget.depth:
                self.tree.too_deep.add(node)
            elif node.children is None:
                jobs.append(node)
        await self.tasks.run(self._propose, jobs, self._admit, self.tree.prune)  # a failure costs one branch
        await self._check_all(self.tree.nodes[known:])
        self.tasks.limit = self.tasks.limit or self._propose.limit

    def _admit(self, parent: Node, proposals: Proposals) -> None:
        """Add a parent's proposals to the tree, merging those whose key is known."""
        tree = self.tree
        known = len(tree.nodes)
        children: dict[Node, None] = {}
        for state, key in proposals:
            if node := tree.by_key.get(key):
                if node not in children:
                    tree.merge(parent, node, state)
            elif not (node := self._add(parent, state, key)):
                break
            children[node] = None
        parent.children = list(children)
        self._unclaimed.setdefault(parent, []).extend(tree.nodes[known:])

    def _may_grow(self, parents: list[Node]) -> bool:
        too_deep = [node for node in parents if node.depth == self.meter.budget.depth]
        self.tree.too_deep.update(too_deep)
        return not too_deep and all(node.verdict is not Verdict.INVALID for node in parents)

    def _join(self, parents: list[Node], proposals: Proposals) -> list[Node]:
        """Add proposals as children of all `parents`, and return their nodes."""
        deepest, children = max(parents, key=attrgetter("depth")), []
        for state, key in proposals:
            if not (node := self.tree.by_key.get(key) or self._add(deepest, state, key)):
                break
            self.tree.link(parents, node)
            children.append(node)
        return children

    def _add(self, parent: Node, state: Any, key: Hashable) -> Node | None:
        if len(self.tree.nodes) != self.meter.budget.nodes:
            return self.tree.add(parent, state, key)
        self.tasks.limit = LimitReached(f"Stopped at the limit on nodes ({len(self.tree.nodes)}).")
        return None

    async def _check_all(self, nodes: list[Node]) -> None:
        if not self._check:
            for node in nodes:
                node.verdict = OPEN
            return
        known = len(self.tree.solutions)
        await self.tasks.run(self._check, nodes, self._settle, self.tree.prune)
        self._raise_if_solved()
        if self.problem.score and (found := self.tree.solutions[known:]):
            await self.scorer.evaluate(found)

    def _settle(self, node: Node, returned: Any) -> None:
        verdict, node.reason = read_verdict(returned)
        node.check_reason = node.reason
        self.tree.settle(node, verdict)

    def _time_is_short(self, node: Node) -> bool:
        steps_left = (self.meter.budget.depth or math.inf) - node.depth
        return self.may_fall_back and not self.tree.solutions and self._deadline.is_short(steps_left)

    async def _linear_pass(self, start: Node) -> None:
        """Follow the best child from `start` to a leaf. The strategy then continues if time remains."""
        self.may_fall_back = False
        self._recorder.warn("Time ran short, so the search fell back to one linear pass.")
        level = [start]
        while level:
            await self._grow(level)
            children = [child for child in self._unclaimed.get(level[0], ()) if child.alive]
            level = (await self.rank(children, room=1))[:1]

    def _raise_if_solved(self) -> None:
        if self.tree.solutions and self._until == "first":
            raise Solved

    def _raise_at_limit(self) -> None:
        if self.tasks.limit:
            raise self.tasks.limit
        if time.monotonic() >= self.meter.deadline:
            raise self.meter.out_of_time()
