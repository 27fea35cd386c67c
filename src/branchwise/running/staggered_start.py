"""Staggers runs that start together.

Runs that start in the same turn of the event loop stay in step, so at every level each waits for the CPU work
of all the others. Staggered, one computes while the rest wait for replies.
"""

import asyncio
from weakref import WeakValueDictionary

_locks: WeakValueDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakValueDictionary()


async def wait_turn() -> None:
    """Return to one waiting caller in each turn of the event loop."""
    async with _locks.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
        await asyncio.sleep(0)
