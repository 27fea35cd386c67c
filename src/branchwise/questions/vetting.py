"""Stands between retrieval and the tree, so that no source gets more of a say than it has earned."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache, partial

from branchwise.documents import Passage, terms
from branchwise.documents.prompt_injection import concerns_instructions
from branchwise.llm import Context
from branchwise.questions.chains import document
from branchwise.questions.question import OFF_TOPIC, Question
from branchwise.questions.wording import Terms, passage_terms, phrases_of, terms_of
from branchwise.search.budget import LimitReached

ALIKE = 0.6  # of the shorter text's terms, for one text to be a copy of another
LEAST_TERMS = 8  # shorter texts are alike by chance
MOST_FETCHED = 500  # to see past copies
LEAST_STUFFED = 20  # terms
FAVOURITES = 4
STUFFED = 0.4  # of a passage's terms, taken up by its favourites
VARIED = 0.6  # of its terms, distinct: honest prose has more
TERSE = 0.7  # of its words, left once the little ones are dropped
NOT_PROSE = re.compile(r"[|`={]|\d:\d\d|^[ \t]*(?:[-*]|\d+[.)]) ", re.MULTILINE)
SHORT_LINE = 60  # characters: several such make a list


class Vetting:
    def __init__(self, question: Question, distrusts: Callable[[str], bool], ctx: Context) -> None:
        self.set_aside: list[Passage] = []  # the doubtful passages that the question found
        self._question = question
        self._distrusts = distrusts
        self._screened = not concerns_instructions(question.text)
        self._needs_doubtful = True
        self._ctx = ctx

    async def first_look(self, limit: int) -> list[Passage]:
        """Doubtful passages are read only if the others do not speak to the question."""
        question = self._question
        found = await self._fetch(question.text, limit, None)
        trusted = [each for each in found if not each.doubtful]
        covered = frozenset().union(*map(passage_terms, trusted[:2]))
        self._needs_doubtful = question.overlap(covered) < OFF_TOPIC
        if self._needs_doubtful:
            return found
        self.set_aside = [each for each in found if each.doubtful]
        return trusted

    async def search(self, query: str, limit: int, source: str | None) -> list[Passage]:
        found = await self._fetch(query, limit, source)
        return [each for each in found if self._needs_doubtful or not each.doubtful]

    async def _fetch(self, query: str, limit: int, source: str | None) -> list[Passage]:
        """Copies go to the back. If they or doubtful passages crowd the rest out, more is fetched."""
        wanted = limit
        fetch = partial(self._ctx.retrieve, query, source=source, screened=self._screened)
        found = await fetch(wanted)
        while True:
            originals, copies = _sorted_out(map(self._marked, found), terms_of(query))
            trusted = [each for each in originals if not each.doubtful]
            if not (len(trusted) <= limit / 2 and wanted <= len(found) and wanted < MOST_FETCHED):
                break
            try:
                found = await fetch(wanted := 4 * wanted)
            except LimitReached:
                break
        kept = {*trusted[:limit], *originals[:limit]}
        return [each for each in originals if each in kept] + copies[:limit]

    def _marked(self, passage: Passage) -> Passage:
        is_doubtful = self._distrusts(passage.source) or _is_stuffed(passage)
        return replace(passage, doubtful=True) if is_doubtful else passage


def is_copy(text: Terms, other: Terms) -> bool:
    """Forwarded, reposted or lightly reworded."""
    shorter, longer = sorted((len(text), len(other)))
    return shorter >= LEAST_TERMS and len(text & other) >= ALIKE * max(shorter, longer / 2)


@lru_cache(maxsize=1024)
def _is_stuffed(passage: Passage) -> bool:
    """A few keywords over and over, with little between them. Logs, lists and code do so honestly."""
    is_a_list = sum(0 < len(line) < SHORT_LINE for line in passage.text.splitlines()) > 2
    if passage.by_line or is_a_list or NOT_PROSE.search(passage.text):
        return False
    every = terms(passage.text)
    favourites = sum(count for _, count in Counter(every).most_common(FAVOURITES))
    is_terse = len(every) >= max(LEAST_STUFFED, TERSE * len(passage.text.split()))
    return is_terse and favourites >= STUFFED * len(every) and len(set(every)) <= VARIED * len(every)


def _sorted_out(passages: Iterable[Passage], sought: Terms) -> tuple[list[Passage], list[Passage]]:
    """The originals, and the copies that add a word: it may be the one on which they disagree."""
    originals: list[Passage] = []
    copies = []
    for passage in passages:
        text = terms_of(passage.text)
        for other in originals:
            if (
                is_copy(text, terms_of(other.text))
                and document(other) != document(passage)
                and other.doubtful <= passage.doubtful
                and sought & passage_terms(passage) <= passage_terms(other)
            ):
                copies += [passage] if phrases_of(passage.text) - phrases_of(other.text) else []
                break
        else:
            originals.append(passage)
    return originals, copies
