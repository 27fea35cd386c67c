"""Compares texts by their terms, weighing each by how rare it is in the sources."""

import math
import re
from collections.abc import Callable, Iterable, Set
from functools import cache, lru_cache
from itertools import pairwise

from branchwise.documents import Passage, terms
from branchwise.search.citation import Citation

Terms = frozenset[str]

CAUSE_FORM = "one cause, in a short sentence that keeps to the evidence's own words"
LEAST_RARITY = 1.0

WORD = re.compile(r"\w+(?:['\N{RIGHT SINGLE QUOTATION MARK}./-]\w+)*")
ASKS_FOR_A_CAUSE = re.compile(
    r"\b(why|caus(e|ed|es|ing)|reasons?|went wrong|led to"
    r"|what (made|triggered|set off|broke|(brought|took) down|explains|(is|was) behind))\b",
    re.IGNORECASE,
)
ASKS_FOR_AN_ACCOUNT = re.compile(
    r"^\W*(how (do|does|did|is|are|was|were|can|could|should|to)|what (happened|should)|explain|describe)\b",
    re.IGNORECASE,
)
NEGATES = re.compile(r"\b(no|not|never|without)\b|n't\b", re.IGNORECASE)


@lru_cache(maxsize=4096)
def terms_of(text: str) -> Terms:
    return frozenset(terms(text))


@lru_cache(maxsize=4096)
def phrases_of(text: str) -> frozenset[tuple[str, str]]:
    """Pairs of neighbouring words as they are written, the little words included."""
    return frozenset(pairwise(WORD.findall(text.casefold())))


@lru_cache(maxsize=1024)
def sentences_of(passage: Passage) -> dict[str, tuple[int, int]]:
    """Each sentence and its span. A passage with none, such as a heading, is its own."""
    return {passage.text[slice(*span)]: span for span in passage.sentences() or [(0, len(passage.text))]}


def gist(answer: str) -> str:
    """Equal for two answers that differ only in case, spacing or a full stop."""
    return " ".join(answer.casefold().split()).rstrip(".")


def passage_terms(passage: Passage) -> Terms:
    return terms_of(passage.text) | terms_of(passage.title)


def words_for(wanted: Set[str], text: str) -> list[str]:
    """The text's own words for those terms, since stems suit neither a reader nor another retriever."""
    found: dict[Terms, str] = {}
    for word in WORD.findall(text):
        if matched := terms_of(word) & wanted:
            found.setdefault(matched, word)
    return list(found.values())


class Scale:
    def __init__(self, rarity: Callable[[str], float]) -> None:
        # Among a few passages every word that occurs at all looks common, and would weigh next to nothing.
        self.rarity = cache(lambda term: max(rarity(term), LEAST_RARITY))

    def weight(self, some: Iterable[str]) -> float:
        return math.fsum(map(self.rarity, some))  # exact, so that a set's order cannot change it

    def specificity(self, some: Iterable[str]) -> float:
        """How rare the rarest is, from 0 to 1: that of a term which the sources lack."""
        return max(map(self.rarity, some), default=0.0) / self.rarity("")

    def share(self, wanted: Terms, present: Set[str]) -> float:
        """How much of `wanted` is there, from 0 to 1."""
        return self.weight(wanted & present) / self.weight(wanted) if wanted else 0.0

    def rarest(self, some: Iterable[str], count: int) -> Terms:
        return frozenset(sorted(some, key=lambda term: (-self.rarity(term), term))[:count])

    def quote(self, passage: Passage, wanted: Terms, tie_break: Terms = frozenset()) -> Citation:
        """The sentence that holds most of `wanted`."""

        def fit(sentence: str) -> tuple[float, float]:
            return self.weight(wanted & terms_of(sentence)), self.weight(tie_break & terms_of(sentence))

        spans = sentences_of(passage)
        return passage.cite(*spans[max(spans, key=fit)])


def seeks_fact(question: str) -> bool:
    """Whether a few words will answer it."""
    return not (ASKS_FOR_A_CAUSE.search(question) or ASKS_FOR_AN_ACCOUNT.search(question))


def kind_of_answer(question: str) -> str:
    """Asked for an answer alone, a small model restates the symptom."""
    if ASKS_FOR_A_CAUSE.search(question):
        return CAUSE_FORM
    return "a few words" if seeks_fact(question) else "one short sentence"
