"""Everything that a run may search: files and folders, the user's retriever, or both."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from branchwise.documents.grep import Matches, compile_pattern, find_matches
from branchwise.documents.passage import Passage
from branchwise.documents.retrievers import Retriever, retrieve
from branchwise.environment import conceal
from branchwise.errors import InputError
from branchwise.files import PathLike, each_path, well_formed
from branchwise.messages import CodedWarning
from branchwise.threads import in_thread

if TYPE_CHECKING:
    from branchwise.documents.index import IndexReader

TYPICAL_RARITY = 3.0  # That of a term found in one passage in twenty.
MOST_SEARCHED_IN_PLACE = 20_000  # passages: up to here, a thread costs about as much as the search
MOST_TO_FILTER = 100  # A retriever cannot be told which source is wanted, so more of its results are read.


class Sources:
    """Searches files and a retriever as one. `gitignore=False` also reads what a `.gitignore` ignores."""

    def __init__(
        self,
        paths: PathLike | Iterable[PathLike] = (),
        retriever: Retriever | None = None,
        *,
        gitignore: bool = True,
    ) -> None:
        if retriever is not None and not callable(retriever):
            raise InputError(f"The retriever must be a function, not {type(retriever).__name__}.")
        self.paths = each_path(paths)
        self.retriever = retriever
        self._gitignore = gitignore
        self._index: IndexReader | None = None

    async def open(self) -> list[str]:
        """Brings the index up to date, and returns warnings about what could not be read."""
        if not self.paths and self.retriever is None:
            raise InputError("There is nothing to search: give a file, a folder or a retriever.")
        return await in_thread(self._refresh) if self.paths else []

    async def search(self, query: str, limit: int = 5, *, source: str | None = None) -> list[Passage]:
        """The best passages first. With both an index and a retriever, their results take turns."""
        await self._opened()
        if limit < 1:
            return []
        query, source = conceal(query), source and well_formed(source)
        indexed = await self._search_or_repair(query, limit, source) if self._index else []
        if self.retriever is None or (source and self._index and self._index.holds(source)):
            return indexed
        retrieved = await retrieve(self.retriever, query, limit if source is None else MOST_TO_FILTER)
        retrieved = [passage for passage in retrieved if source in (None, passage.source)]
        in_turns = filter(None, chain.from_iterable(zip_longest(indexed, retrieved)))
        return list(dict.fromkeys(in_turns))[:limit]

    async def names(self) -> list[str]:
        """The names of the indexed files, sorted. A retriever's sources are not known."""
        reader = await self._opened()
        return reader.sources if reader else []

    async def passages(self, source: str) -> list[Passage]:
        """Every passage of one indexed file, in order, or none if no file has that name."""
        reader = await self._opened()
        return _concealed(await in_thread(reader.passages, well_formed(source))) if reader else []

    async def grep(
        self, pattern: str, limit: int = 20, *, regex: bool = False, source: str | None = None
    ) -> Matches:
        """The indexed passages that hold a string or match a regular expression, in any case.

        The first `limit` are returned, by file name and position, and all are counted. `source` confines the
        search to one file. Raises InputError for an empty pattern, or one that RE2 does not accept.
        """
        reader = await self._opened()
        names = await self.names() if source is None else [well_formed(source)]
        files = (_concealed(reader.passages(name)) for name in names) if reader else ()
        return await in_thread(find_matches, compile_pattern(pattern, regex), files, limit)

    def rarity(self, term: str) -> float:
        """The inverse document frequency of a term from `terms()`: above 0, and higher for rarer ones."""
        return self._index.rarity(term) if self._index else TYPICAL_RARITY

    async def _opened(self) -> "IndexReader | None":
        if self._index is None:
            await self.open()
        return self._index

    async def _search_or_repair(self, query: str, limit: int, source: str | None) -> list[Passage]:
        try:
            return await self._indexed_passages(query, limit, source)
        except (KeyboardInterrupt, SystemExit, GeneratorExit, asyncio.CancelledError):
            raise
        except BaseException:  # Damage that opening could not see. A Rust panic is no Exception.
            await in_thread(self._refresh, True)
            return await self._indexed_passages(query, limit, source)

    async def _indexed_passages(self, query: str, limit: int, source: str | None) -> list[Passage]:
        if len(self._index or ()) <= MOST_SEARCHED_IN_PLACE:
            return self._search_index(query, limit, source)
        return await in_thread(self._search_index, query, limit, source)

    def _refresh(self, rebuild: bool = False) -> list[str]:
        from branchwise.documents.index_updates import refresh

        self._index, warnings = refresh(self.paths, gitignore=self._gitignore, rebuild=rebuild)
        if self._index:
            return warnings
        nothing = f"There is no readable text in {', '.join(map(str, self.paths))}."
        if self.retriever is not None:
            return [*warnings, CodedWarning(nothing, "source_empty")]
        self._index = None
        raise InputError("\n".join([nothing, *warnings]))

    def _search_index(self, query: str, limit: int, source: str | None) -> list[Passage]:
        return _concealed(self._index.search(query, limit, source)) if self._index else []


def _concealed(found: list[Passage]) -> list[Passage]:
    """The passages with the environment's credentials masked, as the index may be older than they are."""
    whole = "".join(each.title + each.text for each in found)
    if conceal(whole) == whole:  # one look at the environment, not two for each passage
        return found
    return [replace(each, text=conceal(each.text), title=conceal(each.title)) for each in found]
