"""The lower bound: the search in plain asyncio, with nothing stored."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from engines.workload import START, Search, Workload


@asynccontextmanager
async def bare(work: Workload) -> AsyncIterator[Search]:
    async def search() -> str:
        level = [START]
        for _ in range(work.depth):
            families = await asyncio.gather(*map(work.branch, level))
            level = work.best([child for family in families for child in family])
        return level[0]

    yield search
