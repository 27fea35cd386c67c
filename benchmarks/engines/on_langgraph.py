"""LangGraph with its SQLite checkpointer, after the map-reduce shape of its own Tree of Thoughts tutorial.

In its favour: the graph is compiled once, its state holds one level and never the tree, checkpoints are
written in the background (its default), and SQLite syncs no more often than it does for Branchwise.
"""

import os
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, StateGraph
from langgraph.types import Send

from engines.workload import START, Search, Workload


def _gathered(so_far: list, more: list | None) -> list:
    return [] if more is None else so_far + more


class _Beam(TypedDict):
    level: list[str]
    depth: int
    proposed: Annotated[list, _gathered]
    scored: Annotated[list, _gathered]


def storing_branches(work: Workload):
    """One task for each parent, which scores its children with `asyncio.gather`: the fastest shape."""

    async def expand(state: str) -> dict:
        return {"scored": await work.branch(state)}

    graph = StateGraph(_Beam).add_node(expand)
    return _compiled(work, graph, last="expand")


def storing_requests(work: Workload):
    """One task for each request, so that each reply is stored by itself."""

    async def expand(state: str) -> dict:
        return {"proposed": await work.propose(state)}

    async def collect(_: _Beam) -> dict:
        return {}

    async def fan_out(beam: _Beam) -> list[Send]:
        return [Send("score", child) for child in beam["proposed"]]

    async def score(state: str) -> dict:
        return {"scored": [(await work.score(state), state)]}

    graph = StateGraph(_Beam).add_node(expand).add_node(collect).add_node(score)
    graph.add_edge("expand", "collect").add_conditional_edges("collect", fan_out, ["score"])
    return _compiled(work, graph, last="score")


@asynccontextmanager
async def _compiled(work: Workload, graph: StateGraph, last: str) -> AsyncIterator[Search]:
    async def prune(beam: _Beam) -> dict:
        level = work.best(beam["scored"])
        return {"level": level, "depth": beam["depth"] + 1, "proposed": None, "scored": None}

    async def deepen(beam: _Beam) -> list[Send] | str:
        return END if beam["depth"] == work.depth else [Send("expand", state) for state in beam["level"]]

    graph.add_node(prune).add_edge(last, "prune")
    for source in ("__start__", "prune"):
        graph.add_conditional_edges(source, deepen, ["expand", END])
    file = Path(os.environ["BRANCHWISE_HOME"]) / f"{uuid.uuid4()}.sqlite"
    async with AsyncSqliteSaver.from_conn_string(str(file)) as saver:
        await saver.setup()
        await saver.conn.execute("PRAGMA synchronous = NORMAL")
        app = graph.compile(checkpointer=saver)

        async def search() -> str:
            config = {"configurable": {"thread_id": str(uuid.uuid4())}, "recursion_limit": 5 * work.depth}
            return (await app.ainvoke({"level": [START], "depth": 0}, config))["level"][0]

        yield search
