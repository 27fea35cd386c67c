"""Measures, with no model, how well one passage or two linked ones tie an answer to the question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations
from operator import mul
from typing import NamedTuple

from branchwise.documents import Passage
from branchwise.investigation.duplicates import document
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.term_overlap import Terms, TermWeights, passage_terms, terms_of, word_pairs
from branchwise.search.citation import Citation

NAMED = 0.7  # of a title's terms
FACT_TERMS = 20  # the length of a passage that states one fact
SURE_LINK = 0.8  # what it is worth that two passages are of one document, or that no link is needed
MOST_PASSAGES = 24


class Measures(NamedTuple):
    """Each runs from 0 to 1."""

    relevance: float  # the share of the question that the chain covers
    phrasing: float  # the share of the question's pairs of words that it keeps
    stated: float  # the share of the answer that its two key sentences hold
    specific: float  # how rare the answer's rarest word in them is
    link: float  # how surely its passages are about one thing
    opening_focus: float  # how little else the sentence about the question says
    closing_focus: float  # and the one about the answer
    new: float  # whether the answer says anything that the question does not


# Fitted by benchmarks/chains.py. They add up to 1.
WEIGHTS = Measures(0.22, 0.11, 0.09, 0.14, 0.18, 0.09, 0.13, 0.04)
NOTHING = Measures._make(0.0 for _ in WEIGHTS)


@dataclass(frozen=True, slots=True)
class EvidenceChain:
    """One passage that holds both the question's terms and the answer's, or two that do so together."""

    passages: tuple[Passage, ...] = ()
    quotes: tuple[Citation, ...] = ()  # its sentences about the question and about the answer
    measures: Measures = NOTHING

    @property
    def support(self) -> float:
        return float(sum(map(mul, WEIGHTS, self.measures)))

    @property
    def is_of_facts(self) -> bool:
        """Whether each passage states one fact. In longer prose, a mention is no support."""
        return all(len(passage_terms(each)) <= FACT_TERMS for each in self.passages)


class _End(NamedTuple):
    """A passage, as either end of a chain."""

    passage: Passage
    terms: Terms
    pairs: frozenset[tuple[str, str]]  # of words, which it shares with the question
    on_question: Citation  # its sentence that is most about the question
    on_answer: Citation


def strongest_chain(inquiry: Inquiry, answer: str, passages: Sequence[Passage]) -> EvidenceChain:
    """An empty chain if no passage has a word of the answer."""
    return max(chains(inquiry, answer, passages), key=lambda each: each.support, default=EvidenceChain())


def chains(inquiry: Inquiry, answer: str, passages: Sequence[Passage]) -> Iterator[EvidenceChain]:
    weights, asked, answered = inquiry.weights, inquiry.asked, inquiry.own_terms(answer)
    given = asked | answered

    def chain(opening: _End, closing: _End, bridge: Terms, link: float) -> EvidenceChain:
        on_question, on_answer = terms_of(opening.on_question.quote), terms_of(closing.on_answer.quote)
        said = on_question | on_answer | terms_of(closing.passage.title)
        measures = Measures(
            relevance=weights.share(asked, opening.terms | closing.terms),
            phrasing=len(opening.pairs | closing.pairs) / max(len(word_pairs(inquiry.question)), 1),
            stated=weights.share(answered, said),
            specific=weights.specificity(answered & said),
            link=link,
            opening_focus=weights.share(on_question, given | bridge),
            closing_focus=weights.share(on_answer, given | bridge),
            new=not answered <= asked,
        )
        linked = tuple(dict.fromkeys([opening.passage, closing.passage]))
        return EvidenceChain(linked, tuple(dict.fromkeys([opening.on_question, closing.on_answer])), measures)

    ends = [_end(inquiry, answered, passage) for passage in passages]
    yield from (chain(end, end, frozenset(), SURE_LINK) for end in ends if answered & end.terms)
    ends.sort(key=lambda each: -weights.share(asked, each.terms) - weights.share(answered, each.terms))
    for opening, closing in permutations(ends[:MOST_PASSAGES], 2):
        first, second = opening.terms, closing.terms
        if asked & first - second and answered & second and given & second - first:
            bridge = first & second - given
            if (link := _link(inquiry, opening, closing, bridge)) is not None:
                yield chain(opening, closing, bridge, link)


def names_document(weights: TermWeights, text: Terms, other: Passage) -> bool:
    """Whether a text's terms hold the title of another passage's document."""
    return weights.share(terms_of(other.title), text) >= NAMED


def _end(inquiry: Inquiry, answered: Terms, passage: Passage) -> _End:
    on_question, on_answer = (inquiry.weights.best_sentence(passage, t) for t in (inquiry.asked, answered))
    pairs = word_pairs(inquiry.question) & word_pairs(passage.text)
    return _End(passage, passage_terms(passage), pairs, on_question, on_answer)


def _link(inquiry: Inquiry, opening: _End, closing: _End, bridge: Terms) -> float | None:
    """How surely two passages are about one thing, or None if nothing shows it."""
    weights, first, second = inquiry.weights, opening.passage, closing.passage
    if (
        document(first) == document(second)
        or all(names_document(weights, inquiry.asked, each) for each in (first, second))  # it compares them
        or names_document(weights, terms_of(first.text), second)
        or names_document(weights, terms_of(second.text), first)
    ):
        return SURE_LINK
    # Long passages share words by chance.
    return weights.specificity(bridge) if len(opening.terms) * len(closing.terms) <= FACT_TERMS**2 else None
