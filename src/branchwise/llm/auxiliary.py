"""Runs the auxiliary models that a profile names. They cost nothing, and a run can do without them."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from branchwise.llm.context import Context
from branchwise.threads import in_thread

T = TypeVar("T")

_missing: WeakKeyDictionary[Context, set[str]] = WeakKeyDictionary()  # so that a run tries each download once


async def rerank(ctx: Context, name: str | None, query: str, texts: list[str]) -> list[float] | None:
    """How well each text answers the query. None if that model is missing, or the texts are not English."""
    from branchwise.models.auxiliary.reranker import load_reranker  # numpy is slow to import

    return await with_model(ctx, name, load_reranker, lambda model: model.scores(query, texts))


async def with_model(
    ctx: Context, name: str | None, load: Callable[[str], Any], use: Callable[[Any], T]
) -> T | None:
    """What `use` makes of the model. None if none is named or, with a warning, if it fails or is late."""
    if not name or name in _missing.setdefault(ctx, set()):
        return None
    try:
        return await ctx.unless_limited(in_thread(lambda: use(load(name))))
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and the disk's
        _missing[ctx].add(name)
        ctx.warn(f"The run went on without {name}, which could not be used: {error}")
        return None
