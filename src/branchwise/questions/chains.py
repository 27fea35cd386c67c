"""Measures, with no model, how well the passages tie an answer to the question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from operator import mul
from typing import NamedTuple

from branchwise.documents import Passage
from branchwise.questions.causes import CLAUSE_BREAK, NAMES_A_CAUSE, RULES_OUT
from branchwise.questions.question import Question
from branchwise.questions.wording import Scale, Terms, passage_terms, phrases_of, sentences_of, terms_of
from branchwise.search.citation import Citation

Documents = frozenset[tuple[str, str]]

NAMED = 0.7  # of a title's terms
FACT_TERMS = 20  # the length of a passage that states one fact
SURE_LINK = 0.8  # what it is worth that two passages are of one document, or that no link is needed
MOST_PASSAGES = 24
OBJECTION_SHARE = 0.6  # of an answer's terms, for a sentence to be about that answer
ALL_IS_WELL = "normal healthy fine unchanged flat unrelated"


class Measures(NamedTuple):
    """Each runs from 0 to 1."""

    relevance: float  # the share of the question that the chain covers
    phrasing: float  # the share of the question's pairs of words that it keeps
    stated: float  # the share of the answer that its two key sentences hold
    specific: float  # how rare the answer's rarest word in them is
    link: float  # how surely its passages are about one thing
    opening_focus: float  # how little else the sentence about the question says
    closing_focus: float  # and the one about the answer
    causal: float  # whether that one names a cause, if a cause is asked for
    new: float  # whether the answer says anything that the question does not


# Fitted by benchmarks/chains.py. They add up to 1.
WEIGHTS = Measures(0.21, 0.11, 0.09, 0.14, 0.18, 0.09, 0.13, 0.01, 0.04)
NOTHING = Measures._make(0.0 for _ in WEIGHTS)


@dataclass(frozen=True, slots=True)
class Chain:
    """One passage that holds both the question's terms and the answer's, or two that do so together."""

    passages: tuple[Passage, ...] = ()
    mention: float = 0.0  # the share of the answer that they cover
    measures: Measures = NOTHING

    @property
    def support(self) -> float:
        return float(sum(map(mul, WEIGHTS, self.measures))) if self.mention else 0.0

    @property
    def terms(self) -> Terms:
        return frozenset().union(*map(passage_terms, self.passages))


class _Piece(NamedTuple):
    """A passage, as either end of a chain."""

    passage: Passage
    terms: Terms
    phrases: frozenset[tuple[str, str]]  # those that it shares with the question
    on_question: Terms  # its sentence that is most about the question
    on_answer: Terms
    causal: bool


def strongest_chain(question: Question, answer: str, passages: Sequence[Passage], tied: Documents) -> Chain:
    every = chains(question, answer, passages, tied)
    return max(every, key=lambda each: (each.support, each.measures.relevance), default=Chain())


def chains(
    question: Question, answer: str, passages: Sequence[Passage], tied: Documents = frozenset()
) -> Iterator[Chain]:
    """The `tied` documents are known to be about one event."""
    scale, asked, answered = question.scale, question.asked, question.own_terms(answer)
    given = asked | answered

    def chain(opening: _Piece, closing: _Piece, bridge: Terms, link: float) -> Chain:
        present = opening.terms | closing.terms
        said = opening.on_question | closing.on_answer | terms_of(closing.passage.title)
        measures = Measures(
            relevance=scale.share(asked, present),
            phrasing=len(opening.phrases | closing.phrases) / max(len(phrases_of(question.text)), 1),
            stated=scale.share(answered, said),
            specific=scale.specificity(answered & said),
            link=link,
            opening_focus=scale.share(opening.on_question, given | bridge),
            closing_focus=scale.share(closing.on_answer, given | bridge),
            causal=closing.causal,
            new=not answered <= asked,
        )
        linked = (opening.passage,) if opening is closing else (opening.passage, closing.passage)
        return Chain(linked, scale.share(answered, present), measures)

    pieces = [_piece(question, answered, passage) for passage in passages]
    yield from (chain(piece, piece, frozenset(), SURE_LINK) for piece in pieces)
    pieces.sort(key=lambda each: -scale.share(asked, each.terms) - scale.share(answered, each.terms))
    for opening, closing in permutations(pieces[:MOST_PASSAGES], 2):
        first, second = opening.terms, closing.terms
        if asked & first - second and answered & second and given & second - first:
            bridge = first & second - given
            is_tied = {document(opening.passage), document(closing.passage)} <= tied
            if (link := SURE_LINK if is_tied else _link(question, opening, closing, bridge)) is not None:
                yield chain(opening, closing, bridge, link)


def objection(question: Question, answer: str, passages: Sequence[Passage]) -> Citation | None:
    """A sentence that names the answer only to rule it out, unless that is what is being asked or said."""
    if RULES_OUT.search(answer) or RULES_OUT.search(question.text) or question.asked & terms_of(ALL_IS_WELL):
        return None
    scale, answered = question.scale, question.own_terms(answer)
    for passage in passages:
        for denied, span in _denials(passage):
            if scale.share(answered, denied) >= OBJECTION_SHARE:
                return passage.cite(*span)
    return None


def document(passage: Passage) -> tuple[str, str]:
    """A corpus holds many documents in one file, and a retriever may not say where its text is from."""
    return passage.source, passage.id or ("" if passage.locator else passage.text)


def names(scale: Scale, text: Terms, other: Passage) -> bool:
    """Whether the text calls another passage's document by its title."""
    return scale.share(terms_of(other.title), text) >= NAMED


@lru_cache(maxsize=1024)
def _denials(passage: Passage) -> list[tuple[Terms, tuple[int, int]]]:
    """The terms of each clause that rules something out, and the span of its sentence."""
    return [
        (terms_of(clause), span)
        for sentence, span in sentences_of(passage).items()
        for clause in CLAUSE_BREAK.split(sentence)
        if RULES_OUT.search(clause)
    ]


@lru_cache(maxsize=4096)
def _names_a_cause(sentence: str) -> bool:
    return bool(NAMES_A_CAUSE.search(sentence))


def _piece(question: Question, answered: Terms, passage: Passage) -> _Piece:
    scale, sentences = question.scale, sentences_of(passage)

    def is_causal(sentence: str) -> bool:
        return not question.seeks_cause or _names_a_cause(sentence)

    on_question = max(sentences, key=lambda each: scale.weight(question.asked & terms_of(each)))
    on_answer = max(sentences, key=lambda each: (scale.weight(answered & terms_of(each)), is_causal(each)))
    phrases = phrases_of(question.text) & phrases_of(passage.text)
    return _Piece(
        passage,
        passage_terms(passage),
        phrases,
        terms_of(on_question),
        terms_of(on_answer),
        is_causal(on_answer),
    )


def _link(question: Question, opening: _Piece, closing: _Piece, bridge: Terms) -> float | None:
    """None if nothing shows the two to be about one thing."""
    scale, first, second = question.scale, opening.passage, closing.passage
    if (
        document(first) == document(second)
        or (names(scale, question.asked, first) and names(scale, question.asked, second))  # it compares them
        or names(scale, terms_of(first.text), second)
        or names(scale, terms_of(second.text), first)
    ):
        return SURE_LINK
    # Long passages share words by chance.
    return scale.specificity(bridge) if len(opening.terms) * len(closing.terms) <= FACT_TERMS**2 else None
