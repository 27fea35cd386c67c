"""Starts a crowd of runs one after another.

Runs that start in the same turn of the event loop stay in step, and at every level each waits for all the
others' work. Started in single file, one does its work while the rest wait for their replies.
"""

import asyncio
from weakref import WeakValueDictionary

_locks: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakValueDictionary()


async def wait_turn() -> None:
    async with _locks.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        await asyncio.sleep(0)
