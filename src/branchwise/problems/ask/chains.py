"""Measures, with no model, how well the passages tie an answer to the question."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from branchwise.evidence import Passage
from branchwise.problems.ask.wording import (
    NAMES_A_CAUSE,
    RULES_OUT,
    Scale,
    Terms,
    passage_terms,
    sentences_of,
    terms_of,
)
from branchwise.search.citation import Citation

FIRM_LINK = 5.0  # the rarity of shared wording that shows two passages to be about one thing
UNLINKED = 0.3
SCATTERED = 0.4
NOT_AS_A_CAUSE = 0.7
NAMED = 0.7  # of a title's terms
FACT_TERMS = 20  # the length of a passage that states one fact
DIFFUSE = 0.3  # past this, a passage is not held to be any vaguer for being longer
SECOND_HOP = 0.95  # one passage that says it all beats two
MOST_PASSAGES = 24
OBJECTION_SHARE = 0.6  # of an answer's terms, for a sentence to be about that answer
CLAUSE_BREAK = re.compile(r";|\b(?:but|however|instead|rather|whereas|while|until|because)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Chain:
    """One passage that holds both the question's terms and the answer's, or two that do so together."""

    passages: tuple[Passage, ...] = ()
    relevance: float = 0.0  # the share of the question that it covers
    mention: float = 0.0  # the share of the answer
    cohesion: float = 1.0  # how firmly it is linked, how directly it says so, and how little else

    @property
    def support(self) -> float:
        return self.relevance * self.mention * self.cohesion

    @property
    def terms(self) -> Terms:
        return frozenset().union(*map(passage_terms, self.passages))


def own_terms(answer: str, asked: Terms) -> Terms:
    """An answer earns nothing by repeating the question, unless it is one of the question's alternatives."""
    return terms_of(answer) - asked or terms_of(answer)


def strongest_chain(
    scale: Scale, asked: Terms, answered: Terms, passages: Sequence[Passage], *, of_causes: bool
) -> Chain:
    given = asked | answered
    direct = {passage: _directness(scale, answered, passage, of_causes) for passage in passages}

    def chain(some: tuple[Passage, ...], present: Terms, shared: Terms, link: float) -> Chain:
        focus = max(scale.share(present, given | shared), DIFFUSE) ** 0.5
        return Chain(
            some,
            scale.share(asked, present),
            scale.share(answered, present),
            link * focus * max(map(direct.__getitem__, some)),
        )

    def chains() -> Iterator[Chain]:
        held = {passage: passage_terms(passage) for passage in passages}
        yield from (chain((passage,), present, frozenset(), 1.0) for passage, present in held.items())
        fullest = sorted(
            held, key=lambda each: -scale.share(asked, held[each]) - scale.share(answered, held[each])
        )
        for pair in combinations(fullest[:MOST_PASSAGES], 2):
            first, second = (held[passage] for passage in pair)
            if given & first - second and given & second - first:
                shared = scale.rarest(first & second - given, 3)
                if link := _link(scale, pair, shared, asked):
                    yield chain(pair, first | second, shared, SECOND_HOP * link)

    return max(chains(), key=lambda each: (each.support, each.relevance), default=Chain())


def objection(scale: Scale, answer: str, answered: Terms, passages: Sequence[Passage]) -> Citation | None:
    """A sentence that names the answer only to rule it out."""
    if RULES_OUT.search(answer):
        return None
    for passage in passages:
        for sentence, span in sentences_of(passage).items():
            for clause in CLAUSE_BREAK.split(sentence):
                if RULES_OUT.search(clause) and scale.share(answered, terms_of(clause)) >= OBJECTION_SHARE:
                    return passage.cite(*span)
    return None


def document(passage: Passage) -> tuple[str, str]:
    """A corpus holds many documents in one file, and a retriever may not say where its text is from."""
    return passage.source, passage.id or ("" if passage.locator else passage.text)


def names(scale: Scale, text: Terms, other: Passage) -> bool:
    """Whether the text calls another passage's document by its title."""
    return scale.share(terms_of(other.title), text) >= NAMED


def _directness(scale: Scale, answered: Terms, passage: Passage, of_causes: bool) -> float:
    """An answer that one sentence states counts for more than one whose words are scattered about."""
    stated = (
        scale.share(answered, terms_of(sentence))
        * (NOT_AS_A_CAUSE if of_causes and not NAMES_A_CAUSE.search(sentence) else 1)
        for sentence in sentences_of(passage)
    )
    return SCATTERED + (1 - SCATTERED) * max(stated, default=0)


def _link(scale: Scale, pair: tuple[Passage, Passage], shared: Terms, asked: Terms) -> float:
    first, second = pair
    if document(first) == document(second):
        return 1.0
    if all(names(scale, asked, each) for each in pair):  # the question compares them
        return 1.0
    if names(scale, terms_of(first.text), second) or names(scale, terms_of(second.text), first):
        return 1.0
    if len(passage_terms(first)) * len(passage_terms(second)) > FACT_TERMS**2:  # they share words by chance
        return 0.0
    return UNLINKED + (1 - UNLINKED) * min(1.0, scale.weight(shared) / FIRM_LINK)
