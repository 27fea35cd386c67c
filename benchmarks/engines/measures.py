"""Times engines and strategies.

Runs are interleaved so that noise affects all alike, and the best is kept.
"""

import asyncio
import gc
import importlib
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import branchwise as bw
from engines import on_asyncio
from engines.workload import START, Search, Workload, children_of, score_of

REPEATS = 3

Clock = Callable[[], float]


async def time_engines(
    engines: Mapping[str, str], work: Workload, at_once: int, clock: Clock
) -> dict[str, float]:
    """Return each engine's seconds for `at_once` concurrent searches. An engine is `module:name`."""
    reference = replace(work, request_seconds=0, retrieval_seconds=0, requests=0)
    async with on_asyncio.bare(reference) as search:
        expected = await search()

    async def run_once(name: str, search: Search) -> None:
        work.requests = 0
        answers = await asyncio.gather(*(search() for _ in range(at_once)))
        if set(answers) != {expected} or work.requests != at_once * reference.requests:
            raise RuntimeError(f"{name} did not run the same search.")

    async with AsyncExitStack() as stack:
        runs = {}
        for name, engine in engines.items():
            module, _, function = engine.partition(":")
            enter = getattr(importlib.import_module(f"engines.{module}"), function)
            async with enter(replace(reference, depth=2)) as warm_up:
                await warm_up()
            runs[name] = partial(run_once, name, await stack.enter_async_context(enter(work)))
        return await _best_times(runs, clock)


async def growth_of(strategy: Any, sizes: Sequence[int]) -> list[float]:
    """Microseconds of CPU a node at each size, with functions so cheap that most of it is the engine's.

    Every size makes the same number of nodes in all.
    """
    scored = 0

    def score(state: str) -> float:
        nonlocal scored
        scored += 1
        return score_of(state)

    problem = bw.Problem(START, lambda state: children_of(state, 10), lambda _: bw.Verdict.OPEN, score)

    async def run_once(nodes: int) -> None:
        nonlocal scored
        scored = 0
        for _ in range(max(sizes) // nodes):
            await bw.solve_async(problem, strategy=strategy, budget=bw.Budget(nodes=nodes + 1, depth=nodes))
        if scored != max(sizes):
            raise RuntimeError(f"{strategy} scored {scored} nodes of {max(sizes)}.")

    best = await _best_times({size: partial(run_once, size) for size in sizes}, time.process_time)
    return [best[size] / max(sizes) * 1e6 for size in sizes]


async def _best_times(runs: Mapping[Any, Callable[[], Awaitable[None]]], clock: Clock) -> dict[Any, float]:
    times: dict[Any, list[float]] = {name: [] for name in runs}
    for _ in range(REPEATS):
        for name, run_once in runs.items():
            gc.collect()
            began = clock()
            await run_once()
            times[name].append(clock() - began)
    return {name: min(each) for name, each in times.items()}
