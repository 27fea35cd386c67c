"""Retrieval alone, with no model."""

import warnings
from collections.abc import Callable

from branchwise.blocking import blocking
from branchwise.documents import Retriever, Sources
from branchwise.errors import InputError, blaming_retriever, require_count
from branchwise.files import PathLike
from branchwise.search.citation import Citation, Footnotes


async def retrieve_async(
    query: str,
    *paths: PathLike,
    retriever: Retriever | None = None,
    limit: int = 10,
    warn: Callable[[str], object] = warnings.warn,
) -> list[Citation]:
    """What retrieval finds for `query`, best first. `warn` hears of each file that could not be read."""
    require_count("limit", limit)
    if not query.strip():
        raise InputError("The query is empty.")
    sources = Sources(paths, retriever)
    for warning in await sources.open():
        warn(warning)
    with blaming_retriever():
        found = await sources.search(query, limit)
    notes = Footnotes()
    notes.add(passage.cite() for passage in found)
    return notes.citations


retrieve = blocking(retrieve_async)
