"""Decides what to retrieve: first for the question, and then for and against each answer."""

import asyncio
import itertools

from branchwise.errors import BranchwiseError, InputError
from branchwise.evidence import Passage
from branchwise.problems.ask.chains import Chain, document, names, own_terms
from branchwise.problems.ask.exhibits import tidy
from branchwise.problems.ask.wording import (
    ASKS_FOR_A_CAUSE,
    NAMES_A_CAUSE,
    POINTS_BACK,
    Scale,
    Terms,
    passage_terms,
    terms_of,
    words_for,
)
from branchwise.search.budget import LimitReached
from branchwise.search.citation import Citation
from branchwise.thinking import Context

SURVEY_PASSAGES = 10
BRANCH_PASSAGES = 6
NOTHING_OPEN = 0.9  # a passage that covers this much needs no second hop
CAUSE_WORDS = "summary root cause because due conclusion"
AGAINST_WORDS = "ruled out unrelated normal healthy unchanged"


class Research:
    def __init__(self, question: str, ctx: Context) -> None:
        assert ctx.sources
        self.question = question
        self.asked = terms_of(ASKS_FOR_A_CAUSE.sub(" ", question)) or terms_of(question)
        self.seeks_cause = bool(ASKS_FOR_A_CAUSE.search(question))
        self.scale = Scale(ctx.sources.rarity)
        self._ctx = ctx

    async def first_look(self) -> list[Passage]:
        """What the question alone finds. Without that nothing can go on, so a failure here is final."""
        try:
            return list(await self._ctx.retrieve(self.question, SURVEY_PASSAGES))
        except BranchwiseError:
            raise
        except Exception as error:
            raise InputError(f"The retriever raised {type(error).__name__}: {error}") from error

    async def survey(self) -> list[Passage]:
        """The first look, and what its best passages lead to, most useful first."""
        found = await self.first_look()
        if not found:
            return []
        account, *named = await asyncio.gather(self._account(found[0]), *map(self._named_by, found[:2]))
        leads = itertools.chain(*itertools.zip_longest(*named))
        opening = found[:1] if self.stated_cause(found[0]) else []
        return _unique([*opening, *account, *found[:2], *filter(None, leads), *found[2:]])

    async def investigate(self, answer: str, query: str) -> list[Passage]:
        """Passages for the answer and against it, with a second hop where the best leaves something open."""
        wanted = self.asked | own_terms(answer, self.asked)
        queries = f"{self.question} {answer}", f"{answer} {AGAINST_WORDS}", query
        found, against, suggested = await asyncio.gather(*map(self._retrieve, queries))
        hops = await asyncio.gather(*(self._hop(each, wanted, queries[0]) for each in found[:2]))
        return _unique([*found, *suggested, *itertools.chain(*hops), *against])

    def open_points(self, answer: str, chain: Chain) -> str:
        """A search for what an answer's evidence leaves open, if anything."""
        answered = own_terms(answer, self.asked)
        missing = words_for((self.asked | answered) - chain.terms, f"{self.question} {answer}")
        return " ".join(missing and missing + words_for(answered & chain.terms, answer))

    def likely_sentences(self, passages: list[Passage], count: int) -> list[str]:
        """Answers with no model: from each leading passage, the sentence that best fits the question."""
        return [tidy(self.telling_sentence(passage).quote) for passage in passages[:count]]

    def telling_sentence(self, passage: Passage) -> Citation:
        return self.stated_cause(passage) or self.scale.quote(passage, self.asked)

    def stated_cause(self, passage: Passage) -> Citation | None:
        """For a question that asks for a cause, the first sentence that names one."""
        spans = passage.sentences() if self.seeks_cause else []
        for place, (start, end) in enumerate(spans):
            if NAMES_A_CAUSE.search(passage.text, start, end):
                # "This caused the outage" says nothing without the sentence before it.
                points_back = place and POINTS_BACK.match(passage.text, start)
                return passage.cite(spans[place - 1][0] if points_back else start, end)
        return None

    async def _hop(self, passage: Passage, wanted: Terms, wording: str) -> list[Passage]:
        """Search for what the passage leaves uncovered, together with what it adds."""
        present = passage_terms(passage)
        if self.scale.share(wanted, present) >= NOTHING_OPEN:
            return []
        sentence = self.scale.quote(passage, wanted).quote
        added = self.scale.rarest(terms_of(sentence) - wanted, 8)
        return await self._retrieve(
            " ".join(words_for(wanted - present, wording) + words_for(added, sentence))
        )

    async def _named_by(self, passage: Passage) -> list[Passage]:
        """Other documents that this passage calls by their titles."""
        present = terms_of(passage.text)
        found = await self._hop(passage, self.asked, self.question)
        others = (other for other in found if document(other) != document(passage))
        return [other for other in others if names(self.scale, present | self.asked, other)][:2]

    async def _account(self, passage: Passage) -> list[Passage]:
        """A report states its cause in a place that need not repeat the symptom."""
        if passage.id or not passage.locator or not self.seeks_cause:
            return []
        found = await self._retrieve(f"{self.question} {CAUSE_WORDS}", passage.source)
        return found[:1] + [other for other in found[1:] if NAMES_A_CAUSE.search(other.text)][:1]

    async def _retrieve(self, query: str, source: str | None = None) -> list[Passage]:
        """Further evidence is worth having, but not worth the run."""
        try:
            return list(await self._ctx.retrieve(query, BRANCH_PASSAGES, source=source)) if query else []
        except LimitReached as limit:
            if limit.stop == "deadline":
                raise
            self._ctx.warn("The limit on retrievals left some evidence unfetched.")
        except Exception as error:
            self._ctx.warn(f"A retrieval raised {type(error).__name__}: {error}")
        return []


def _unique(passages: list[Passage]) -> list[Passage]:
    """Copies of a text count once."""
    first: dict[str, Passage] = {}
    for passage in passages:
        first.setdefault(passage.text, passage)
    return list(first.values())
