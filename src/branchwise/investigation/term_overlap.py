"""Compares texts by their terms, weighing each by its rarity. This finds evidence, and never judges it."""

import math
import re
from collections.abc import Callable, Iterable, Set
from functools import cache, lru_cache
from itertools import pairwise

from branchwise.documents import Passage, terms
from branchwise.search.citation import Citation

Terms = frozenset[str]

LEAST_RARITY = 1.0
WORD = re.compile(r"\w+(?:['\N{RIGHT SINGLE QUOTATION MARK}./-]\w+)*")


@lru_cache(maxsize=4096)
def terms_of(text: str) -> Terms:
    return frozenset(terms(text))


def passage_terms(*passages: Passage) -> Terms:
    """The terms of the passages' texts and titles."""
    return frozenset().union(*(terms_of(text) for each in passages for text in (each.text, each.title)))


@lru_cache(maxsize=4096)
def word_pairs(text: str) -> frozenset[tuple[str, str]]:
    """Pairs of neighbouring words as they are written, stop words included."""
    return frozenset(pairwise(WORD.findall(text.casefold())))


@lru_cache(maxsize=1024)
def sentences_of(passage: Passage) -> dict[str, tuple[int, int]]:
    """Each sentence and its span. A passage with none, such as a heading, counts as one."""
    return {passage.text[slice(*span)]: span for span in passage.sentences() or [(0, len(passage.text))]}


def words_for(wanted: Set[str], text: str) -> list[str]:
    """The text's own words for those terms, since stems suit neither a reader nor another retriever."""
    found: dict[Terms, str] = {}
    for word in WORD.findall(text):
        if matched := terms_of(word) & wanted:
            found.setdefault(matched, word)
    return list(found.values())


class TermWeights:
    """Weighs terms by their inverse document frequency in the run's sources."""

    def __init__(self, rarity: Callable[[str], float]) -> None:
        # Among a few passages every word that occurs at all looks common, and would weigh next to nothing.
        self.rarity = cache(lambda term: max(rarity(term), LEAST_RARITY))

    def total(self, some: Iterable[str]) -> float:
        return math.fsum(map(self.rarity, some))  # exact, so that a set's order cannot change it

    def specificity(self, some: Iterable[str]) -> float:
        """How rare the rarest term is, from 0 to 1. A term that the sources lack has 1."""
        return max(map(self.rarity, some), default=0.0) / self.rarity("")

    def share(self, wanted: Terms, present: Set[str]) -> float:
        """How much of `wanted` is present, from 0 to 1."""
        return self.total(wanted & present) / self.total(wanted) if wanted else 0.0

    def rarest(self, some: Iterable[str], count: int) -> Terms:
        return frozenset(sorted(some, key=lambda term: (-self.rarity(term), term))[:count])

    def best_sentence(self, passage: Passage, wanted: Terms) -> Citation:
        """The passage's sentence that holds most of `wanted`."""
        spans = sentences_of(passage)
        best = max(spans, key=lambda sentence: self.total(wanted & terms_of(sentence)))
        return passage.cite(*spans[best])
