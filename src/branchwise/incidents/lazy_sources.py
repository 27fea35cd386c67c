"""An incident's files as sources for a model's lookups."""

from branchwise.documents import Passage, Sources
from branchwise.documents.grep import Matches


class LazySources(Sources):
    """Stands for other sources, which are indexed only at the first lookup, since logs may be huge."""

    def __init__(self, sources: Sources) -> None:
        super().__init__((), sources.retriever)
        self._sources = sources

    async def open(self) -> list[str]:
        return []

    async def search(self, query: str, limit: int = 5, *, source: str | None = None) -> list[Passage]:
        return await self._sources.search(query, limit, source=source)

    async def names(self) -> list[str]:
        return await self._sources.names()

    async def passages(self, source: str) -> list[Passage]:
        return await self._sources.passages(source)

    async def grep(
        self, pattern: str, limit: int = 20, *, regex: bool = False, source: str | None = None
    ) -> Matches:
        return await self._sources.grep(pattern, limit, regex=regex, source=source)

    def rarity(self, term: str) -> float:
        return self._sources.rarity(term)
