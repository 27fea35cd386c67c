"""Compares texts by their terms, weighing each by how rare it is in the sources."""

import math
import re
from collections.abc import Callable, Iterable, Set
from functools import cache, lru_cache
from itertools import pairwise

from branchwise.evidence import Passage, terms
from branchwise.search.citation import Citation

Terms = frozenset[str]

CAUSE_FORM = "one cause, in a short sentence that keeps to the evidence's own words"
VAGUE_EFFECTS = "issue problem failure outage incident error downtime occurred happened"
LEAST_RARITY = 1.0

WORD = re.compile(r"\w+(?:['\N{RIGHT SINGLE QUOTATION MARK}./-]\w+)*")
ASKS_FOR_A_CAUSE = re.compile(r"\b(why|caus(e|ed|es|ing)|reasons?|went wrong|led to)\b", re.IGNORECASE)
ASKS_FOR_AN_ACCOUNT = re.compile(
    r"^\W*(how (do|does|did|is|are|was|were|can|could|should|to)|what (happened|should)|explain|describe)\b",
    re.IGNORECASE,
)
NAMES_A_CAUSE = re.compile(
    r"\b(because|caus(e|ed|es|ing)|due to|result(ed|ing)? (of|in|from)|led to|leading to|culprit|trigger(ed)?"
    r"|traced|turn(ed|s) out|(determined|found|discovered|reali[sz]ed) that)\b",
    re.IGNORECASE,
)
RULES_OUT = re.compile(
    r"\b(ruled? out|red herring|unrelated|not related|coincidence|to no avail|nothing to do with"
    r"|(not|\w+n't) ((the|a|our) (root )?(cause|problem|issue|culprit|reason)|to blame|at fault|involved)"
    r"|(not|\w+n't|never) (caused by|due to|because of|the result of|responsible)"
    r"|(did|does) ?n[o']t (help|cause|fix|change)|no (effect|change|sign|evidence|difference)"
    r"|(was|were|is|are|stayed|remained|looked|looks?) (normal|healthy|fine|unchanged|flat))\b",
    re.IGNORECASE,
)
JOINS_CAUSE_AND_EFFECT = re.compile(
    r",? (?:which |that |was |were |is )?"
    r"(?:(?P<cause_follows>because(?: of)?|due to|as a result of|caused by|result(?:ed|ing) from)"
    r"|caus(?:ed|ing)|result(?:ed|ing) in|le(?:d|ading)(?: to)?|prevent(?:ed|ing)) ",
    re.IGNORECASE,
)
POINTS_BACK = re.compile(r"(This|That|These|It|Which)\b")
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


def without_restatement(answer: str, question: str) -> str:
    """Of "A failed because B", only "B": a small judge votes for whatever echoes the question."""
    joint = JOINS_CAUSE_AND_EFFECT.search(answer)
    if not (joint and ASKS_FOR_A_CAUSE.search(question)) or RULES_OUT.search(answer):
        return answer
    before, after = answer[: joint.start()], answer[joint.end() :].rstrip(".")
    cause, effect = (after, before) if joint["cause_follows"] else (before, after)
    echoes = terms_of(effect) & terms_of(question) or terms_of(effect) <= terms_of(VAGUE_EFFECTS)
    if not (echoes and terms_of(cause) - terms_of(question)):
        return answer
    cause = without_restatement(cause, question)
    first_word = cause.split()[0]
    return cause[0].upper() + cause[1:] if first_word.isalpha() and first_word.islower() else cause


def seeks_fact(question: str) -> bool:
    """Whether a few words will answer it."""
    return not (ASKS_FOR_A_CAUSE.search(question) or ASKS_FOR_AN_ACCOUNT.search(question))


def kind_of_answer(question: str) -> str:
    """Asked for an answer alone, a small model restates the symptom."""
    if ASKS_FOR_A_CAUSE.search(question):
        return CAUSE_FORM
    return "a few words" if seeks_fact(question) else "one short sentence"
