"""What is compared takes turns, so that noise falls on all alike, and each keeps its best time."""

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
from race import on_asyncio
from race.workload import START, Search, Workload, children_of, worth_of

TURNS = 3

Clock = Callable[[], float]


async def race(entrants: Mapping[str, str], work: Workload, at_once: int, clock: Clock) -> dict[str, float]:
    """Each entrant's seconds until the last of its searches ends. An entrant is `module:name`."""
    reference = replace(work, request_seconds=0, retrieval_seconds=0, requests=0)
    async with on_asyncio.bare(reference) as search:
        expected = await search()

    async def heat(name: str, search: Search) -> None:
        work.requests = 0
        answers = await asyncio.gather(*(search() for _ in range(at_once)))
        if set(answers) != {expected} or work.requests != at_once * reference.requests:
            raise RuntimeError(f"{name} did not run the same search.")

    async with AsyncExitStack() as stack:
        heats = {}
        for name, entrant in entrants.items():
            module, _, function = entrant.partition(":")
            enter = getattr(importlib.import_module(f"race.{module}"), function)
            async with enter(replace(reference, depth=2)) as warm_up:
                await warm_up()
            heats[name] = partial(heat, name, await stack.enter_async_context(enter(work)))
        return await _in_turns(heats, clock)


async def growth_of(strategy: Any, sizes: Sequence[int]) -> list[float]:
    """Microseconds of CPU a node at each size, with functions so cheap that most of it is the engine's.

    Every size makes the same number of nodes in all.
    """
    scored = 0

    def score(state: str) -> float:
        nonlocal scored
        scored += 1
        return worth_of(state)

    problem = bw.Problem(START, lambda state: children_of(state, 10), lambda _: bw.Verdict.OPEN, score)

    async def heat(nodes: int) -> None:
        nonlocal scored
        scored = 0
        for _ in range(max(sizes) // nodes):
            await bw.solve_async(problem, strategy=strategy, budget=bw.Budget(nodes=nodes + 1, depth=nodes))
        if scored != max(sizes):
            raise RuntimeError(f"{strategy} scored {scored} nodes of {max(sizes)}.")

    best = await _in_turns({size: partial(heat, size) for size in sizes}, time.process_time)
    return [best[size] / max(sizes) * 1e6 for size in sizes]


async def _in_turns(heats: Mapping[Any, Callable[[], Awaitable[None]]], clock: Clock) -> dict[Any, float]:
    times: dict[Any, list[float]] = {name: [] for name in heats}
    for _ in range(TURNS):
        for name, heat in heats.items():
            gc.collect()
            began = clock()
            await heat()
            times[name].append(clock() - began)
    return {name: min(each) for name, each in times.items()}
