"""Branchwise, with its journal on."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

import branchwise as bw
from branchwise.models import Reply, Request
from engines.workload import START, Search, Workload


async def _search(work: Workload, problem: bw.Problem, **options) -> str:
    budget = bw.Budget(depth=work.depth, calls=2 * work.nodes)
    return (await bw.solve_async(problem, strategy=bw.Beam(work.width), budget=budget, **options)).state


@asynccontextmanager
async def storing_nodes(work: Workload) -> AsyncIterator[Search]:
    """Plain async functions. The journal holds the tree, but no replies to resume from."""
    yield partial(_search, work, bw.Problem(START, work.propose, score=work.score))


@asynccontextmanager
async def storing_branches(work: Workload) -> AsyncIterator[Search]:
    """Each parent's replies are committed together, as a LangGraph task's are."""

    async def propose(state, ctx):
        return [tuple(child) for child in await ctx.once(state[1], partial(work.branch, state[1]))]

    problem = bw.Problem((0, START), propose, score=lambda state: state[0])

    async def search() -> str:
        return (await _search(work, problem))[1]

    yield search


@asynccontextmanager
async def storing_requests(work: Workload) -> AsyncIterator[Search]:
    """Each request goes through `ctx.ask`: fitted, metered, and committed before it is used."""

    async def propose(state, ctx):
        return (await ctx.ask(state, system="propose")).split()

    async def score(state, ctx):
        return float(await ctx.ask(state, system="value", evidence=[await work.retrieve(state)]))

    problem = bw.Problem(START, propose, score=score)
    yield partial(_search, work, problem, model=_Model(work))


class _Model:
    name, window, price, thinking_tokens = "workload", 8192, None, 0

    def __init__(self, work: Workload) -> None:
        self._work = work

    async def open(self) -> None:
        """There is nothing to load."""

    async def close(self) -> None:
        """Nor anything to release."""

    async def complete(self, request: Request) -> Reply:
        state = request.prompt.rpartition("\n")[2]
        if request.system == "propose":
            return Reply(" ".join(await self._work.propose(state)), 10, 10)
        return Reply(repr(await self._work.value(state)), 10, 1)
