"""What an investigation is given: a question, any choices, and guarded access to the sources."""

import math
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from branchwise.documents import Passage, Sources
from branchwise.documents.keyword_stuffing import is_keyword_stuffed
from branchwise.documents.lookups import Lookup, everything, note
from branchwise.documents.prompt_injection import concerns_instructions
from branchwise.errors import blaming_retriever
from branchwise.investigation.duplicates import split_copies
from branchwise.investigation.hypotheses import Observation
from branchwise.investigation.term_overlap import Terms, TermWeights, terms_of
from branchwise.llm import Context
from branchwise.llm.profile import Kind
from branchwise.running.follow_ups import Findings
from branchwise.search.budget import LimitReached

FIRST_PASSAGES = 10
MOST_FETCHED = 500  # to see past copies


@dataclass(frozen=True)
class Inquiry:
    question: str
    ctx: Context
    choices: tuple[str, ...] = ()
    branches: int = 3  # how many hypotheses to weigh, where there are no choices
    requests: float = math.inf  # past these, a small model is asked for no checks or reasons
    distrusts: Callable[[str], bool] = lambda source: False
    thorough: bool = False  # look further after the first reading, however sure it was
    guarded: bool = True  # if not, what is retrieved is taken as it comes, as by the baselines
    earlier: tuple[Findings, ...] = ()  # what the question follows up, the latest first

    EVERYTHING: ClassVar[Lookup] = Lookup("read", source="every file")

    @property
    def kind(self) -> Kind:
        return "choice" if self.choices else "open"

    @cached_property
    def weights(self) -> TermWeights:
        assert self.ctx.sources
        return TermWeights(self.ctx.sources.rarity)

    @cached_property
    def asked(self) -> Terms:
        return terms_of(self.question)

    @cached_property
    def screened(self) -> bool:
        return self.guarded and not concerns_instructions(self.question)

    @cached_property
    def background(self) -> list[str]:
        """Notes on the earlier turns, which every judge is shown ahead of its evidence."""
        return [each for turn in reversed(self.earlier) for each in turn.notes]

    def own_terms(self, answer: str) -> Terms:
        """An answer's terms less the question's, or all of them if the question names the answer."""
        return terms_of(answer) - self.asked or terms_of(answer)

    async def first_search(self, query: str = "") -> list[Passage]:
        """What the question, or `query`, finds. A retriever's failure here ends the run."""
        with blaming_retriever():
            return await self._search(query or self.question, FIRST_PASSAGES)

    async def search(self, query: str, limit: int = 6) -> list[Passage]:
        """What `query` finds. A failure, or the limit on retrievals, gives a warning and no passages."""
        try:
            return await self._search(query, limit) if query else []
        except Exception as error:
            self._warn_unless_final(error)
            return []

    async def look_up(self, lookup: Lookup) -> Observation:
        """Make a lookup. A failure, or the limit on retrievals, gives a warning and no passages."""
        if lookup.action == "search" and not lookup.source:
            return Observation(lookup, tuple(await self.search(lookup.target)))
        try:
            found = await self.ctx.look_up(
                lookup.action, lookup.target, lookup.source, screened=self.screened
            )
        except Exception as error:
            self._warn_unless_final(error)
            found = [note("This lookup could not be made.")]
        return Observation(lookup, tuple(self._marked(found) if self.guarded else found))

    async def everything(self, characters: int) -> Observation | None:
        """All of the sources, if they are files that hold no more than that many characters."""
        request = {"query": str(self.EVERYTHING), "characters": characters}
        found = await self.fetch(request, lambda sources: everything(sources, characters))
        originals, copies = split_copies(found, self.asked)
        return Observation(self.EVERYTHING, (*originals, *copies)) if found else None

    async def fetch(
        self, request: dict[str, Any], find: Callable[[Sources], Awaitable[list[Passage]]]
    ) -> list[Passage]:
        """What `find` finds. The limit on retrievals gives a warning and no passages."""
        try:
            return self._marked(await self.ctx.fetch(request, find, self.screened))
        except LimitReached as limit:
            self._warn_unless_final(limit)
            return []

    async def _search(self, query: str, limit: int) -> list[Passage]:
        """Copies go to the back. If they or doubtful passages crowd the rest out, more is fetched."""
        wanted = limit
        found: list[Passage] = await self.ctx.retrieve(query, wanted, screened=self.screened)
        if not self.guarded:
            return found
        while True:
            originals, copies = split_copies(self._marked(found), terms_of(query))
            trusted = [each for each in originals if not each.doubtful]
            if len(trusted) > limit / 2 or len(found) < wanted or wanted >= MOST_FETCHED:
                break
            try:
                found = await self.ctx.retrieve(query, wanted := 4 * wanted, screened=self.screened)
            except LimitReached:
                break
        kept = {*trusted[:limit], *originals[:limit]}
        return [each for each in originals if each in kept] + copies[:limit]

    def _marked(self, passages: Iterable[Passage]) -> list[Passage]:
        return [
            replace(each, doubtful=True)
            if each.source and (self.distrusts(each.source) or is_keyword_stuffed(each))
            else each
            for each in passages
        ]

    def _warn_unless_final(self, error: Exception) -> None:
        if not isinstance(error, LimitReached):
            self.ctx.warn(f"A retrieval raised {type(error).__name__}: {error}")
        elif error.stop == "deadline":
            raise error
        else:
            self.ctx.warn("The limit on retrievals left some evidence unfetched.")
