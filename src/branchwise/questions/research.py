"""Decides what to retrieve: first for the question, and then for and against each answer."""

import asyncio
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import PurePosixPath

from branchwise.documents import Passage
from branchwise.documents.trust import Distrust
from branchwise.errors import blaming_retriever
from branchwise.llm import Context
from branchwise.questions.causes import NAMES_A_CAUSE
from branchwise.questions.chains import Chain, document, names
from branchwise.questions.episode import Episode, episode_of
from branchwise.questions.question import FIRST_LOOK, Question
from branchwise.questions.spans import DATE
from branchwise.questions.titles import bare_title, mention, names_in, titled_in
from branchwise.questions.vetting import Vetting
from branchwise.questions.witnesses import by_document
from branchwise.questions.wording import Terms, passage_terms, terms_of, words_for
from branchwise.search.budget import LimitReached

BRANCH_PASSAGES = 6
MOST_NAMES = 6  # looked up from one text
LEAD_IN = 50  # the characters before a name, which say what it is to the passage
NOTHING_OPEN = 0.9  # a passage that covers this much needs no second hop
CAUSE_WORDS = "summary root cause because due conclusion"
REPAIR_WORDS = "found replaced fixed repaired restored cleared again"
AGAINST_WORDS = "ruled out unrelated normal healthy unchanged"


class Research:
    def __init__(self, question: str, ctx: Context, distrust: Distrust | None = None) -> None:
        self.question = Question.within(question, ctx)
        self.scale = self.question.scale
        self.subjects: list[Passage] = []  # the documents that the question names
        self.trail: list[Passage] = []  # each of those, or else the best passage, and what it leads to
        self.episode = Episode()
        self.vetting = Vetting(self.question, distrust or Distrust(), ctx)
        self._ctx = ctx

    async def first_look(self) -> list[Passage]:
        """What the question alone finds. Without that nothing can go on, so a failure here is final."""
        with blaming_retriever():
            return await self.vetting.first_look(FIRST_LOOK)

    async def survey(self) -> list[Passage]:
        """The first look, and what its best passages lead to, most useful first."""
        if not (found := await self.first_look()):
            return []
        if is_episode := self.question.seeks_cause and self.question.is_particular:
            symptom = episode_of(by_document(self.question, found)).symptom
            found = _unique([*(symptom.passages[:1] if symptom else ()), *found])
        self.subjects = subjects = (await self._subjects(found))[:2]
        starts = _unique([*subjects, *found])[:2]
        account, *leads = await asyncio.gather(self._account(found[0]), *map(self._leads, starts))
        followed = zip(subjects or found[:1], leads, strict=False)
        self.trail = _unique(each for start, led_to in followed for each in (start, *led_to[:1]))
        opening = found[:1] if self.question.stated_cause(found[0]) else []
        nearest, further = ([each[place] for each in leads if each[place:]] for place in (0, 1))
        survey = _unique([*opening, *account, *self.trail, *starts, *nearest, *found[:2], *further, *found])
        return await self._with_diagnosis(survey) if is_episode else survey

    async def investigate(self, answer: str, query: str) -> list[Passage]:
        """Passages for the answer and against it, with a second hop where the best leave something open."""
        answered = self.question.own_terms(answer)
        queries = f"{self.question.text} {answer}", f"{answer} {AGAINST_WORDS}", query
        found, against, suggested = await asyncio.gather(*map(self._retrieve, queries))
        mentions = [each for each in (*found, *against) if answered & passage_terms(each)]
        starts, wanted = _unique([*found[:2], *mentions[:2]]), self.question.asked | answered
        hops = await asyncio.gather(*(self._hop(each, wanted, queries[0]) for each in starts))
        return _unique([*found, *suggested, *chain(*hops), *against])

    def open_points(self, answer: str, evidence: Chain) -> str:
        """A search for what an answer's evidence leaves open, if anything."""
        question, answered = self.question, self.question.own_terms(answer)
        missing = words_for((question.asked | answered) - evidence.terms, f"{question.text} {answer}")
        return " ".join(missing and missing + words_for(answered & evidence.terms, answer))

    async def _with_diagnosis(self, survey: list[Passage]) -> list[Passage]:
        """A note of what was wrong may share no word with the question. It has the date, or a repair."""
        episode, found = episode_of(by_document(self.question, survey)), survey
        if episode.symptom and episode.diagnosis is not episode.symptom:
            opening = episode.symptom.passages[0]
            dates = " ".join(re.findall(DATE, self.question.text))
            queries = opening.text, dates, f"{PurePosixPath(opening.source).parent} {REPAIR_WORDS}"
            found = _unique(chain(survey, *await asyncio.gather(*map(self._retrieve, queries))))
            episode = episode_of(by_document(self.question, found))
        self.episode = episode
        central = [each for each in found if document(each) in episode.documents]
        return _unique([*central, *sorted(survey, key=episode.excludes)])

    async def _subjects(self, found: list[Passage]) -> list[Passage]:
        """The documents that the question calls by their titles, the most relevant first."""
        text = self.question.text
        named = await self._look_up(names_in(text)) if any(each.title for each in found) else []
        subjects = titled_in(text, [*found, *named])
        return sorted(subjects, key=lambda each: -self.question.covered_by(passage_terms(each)))

    async def _leads(self, start: Passage) -> list[Passage]:
        """Other documents that a passage names, by how well they fit what the question leaves open."""
        if not start.title:
            return []
        scale, own = self.scale, terms_of(start.title)
        asked, still_open = self.question.asked, self.question.asked - own

        def introduced(place: int) -> float:
            return scale.share(still_open, terms_of(start.text[max(place - LEAD_IN, 0) : place]))

        def promise(other: Passage) -> float:
            at = mention(other, start.text)
            return (at and 1 + introduced(at.start()) + scale.share(still_open, passage_terms(other))) or 0

        others = [name for name in names_in(start.text) if not terms_of(name) <= own]
        others.sort(key=lambda name: -introduced(start.text.find(name)) - scale.specificity(terms_of(name)))
        found = await asyncio.gather(self._hop(start, asked, self.question.text), self._look_up(others))
        present = terms_of(start.text) | asked
        leads = (
            other
            for other in _unique(chain(*found))
            if document(other) != document(start)
            and not terms_of(bare_title(other)) <= own
            and (promise(other) or (other in found[0] and names(scale, present, other)))
        )
        return sorted(leads, key=promise, reverse=True)

    async def _look_up(self, some_names: list[str]) -> list[Passage]:
        return list(chain(*await asyncio.gather(*map(self._retrieve, some_names[:MOST_NAMES]))))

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

    async def _account(self, passage: Passage) -> list[Passage]:
        """A report states its cause in a place that need not repeat the symptom."""
        if passage.id or not passage.locator or not self.question.seeks_cause:
            return []
        found = await self._retrieve(f"{self.question.text} {CAUSE_WORDS}", passage.source)
        return found[:1] + [other for other in found[1:] if NAMES_A_CAUSE.search(other.text)][:1]

    async def _retrieve(self, query: str, source: str | None = None) -> list[Passage]:
        """Further evidence is worth having, but not worth the run."""
        try:
            return await self.vetting.search(query, BRANCH_PASSAGES, source) if query else []
        except LimitReached as limit:
            if limit.stop == "deadline":
                raise
            self._ctx.warn("The limit on retrievals left some evidence unfetched.")
        except Exception as error:
            self._ctx.warn(f"A retrieval raised {type(error).__name__}: {error}")
        return []


def _unique(passages: Iterable[Passage]) -> list[Passage]:
    """The first passage with each text."""
    first: dict[str, Passage] = {}
    for passage in passages:
        first.setdefault(passage.text, passage)
    return list(first.values())
