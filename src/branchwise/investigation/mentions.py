"""Ties a short answer to the sentences that mention it, and to other answers in like words."""

from collections.abc import Sequence

from branchwise.documents import Passage
from branchwise.documents.windows import from_speaker
from branchwise.investigation.citations import are_counts, figures_in, figures_of
from branchwise.investigation.hypotheses import Claim
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.term_overlap import passage_terms, sentences_of, terms_of
from branchwise.search.citation import Citation

MENTIONED = 0.5  # of an answer's terms, for a sentence to mention it


def claim_for(inquiry: Inquiry, answer: str, evidence: Sequence[Passage]) -> Claim | None:
    """The answer with the one or two sentences behind it. None if it has a figure that the evidence lacks."""
    invented = set() if answer in inquiry.choices else invented_figures(inquiry, answer, evidence)
    if not (answer and evidence and are_counts(invented)):
        return None
    best, *rest = _best_sentences(inquiry, answer, evidence)
    missing = inquiry.own_terms(answer) - terms_of(best.quote)
    second = max(rest, key=lambda each: len(missing & terms_of(each.quote)), default=best)
    quotes = (best, second) if len(missing & terms_of(second.quote)) > 1 else (best,)
    return Claim(answer, quotes, inferred=bool(invented) or not _mentions(inquiry, quotes, answer))


def invented_figures(inquiry: Inquiry, text: str, evidence: Sequence[Passage]) -> set[float]:
    """The figures of a model's text that neither the evidence nor the question has."""
    return figures_in(text) - figures_of(evidence) - figures_in(inquiry.question)


def mention_of(
    inquiry: Inquiry, answer: str, evidence: Sequence[Passage], most: int = 2
) -> tuple[Citation, ...]:
    """The few sentences that have most of the answer's words, if they have enough of them."""
    best = _best_sentences(inquiry, answer, evidence)[:most]
    return tuple(each for each in best if _mentions(inquiry, [each], answer))


def is_alike(inquiry: Inquiry, text: str, answer: str) -> bool:
    """Whether `text` is that choice or, with no choices, adds few words to that answer and the question."""
    own = terms_of(text) - inquiry.asked
    return text == answer if inquiry.choices else len(own & terms_of(answer)) >= len(own) / 2


def adds_nothing(inquiry: Inquiry, text: str, answer: str) -> bool:
    """Whether `answer` has every term that `text` adds to the question."""
    return bool(text) and (inquiry.own_terms(text) or {text}) <= terms_of(answer) | {answer}


def _mentions(inquiry: Inquiry, quotes: Sequence[Citation], answer: str) -> bool:
    wanted = inquiry.own_terms(answer)
    return len(wanted & terms_of(" ".join(each.quote for each in quotes))) >= MENTIONED * len(wanted) > 0


def _best_sentences(inquiry: Inquiry, answer: str, evidence: Sequence[Passage]) -> list[Citation]:
    """By how much of the answer they hold, with prose before rows, and then by how much of the question."""
    wanted, weights = inquiry.own_terms(answer) & passage_terms(*evidence), inquiry.weights
    spans = [(each, *span) for each in evidence for span in sentences_of(each).values()]
    # A sentence in a chat is quoted from its speaker on, where the speaker is the answer.
    spoken = [(each, from_speaker(each, start), end) for each, start, end in spans]
    spans += [
        (p, start, end) for p, start, end in spoken if wanted & terms_of(p.text[start:end].partition(": ")[0])
    ]
    is_prose = {each.cite(start, end): not each.by_line for each, start, end in spans}

    def fit(quote: Citation) -> tuple[float, bool, float]:
        said = terms_of(quote.quote)
        return weights.share(wanted, said), is_prose[quote], weights.share(inquiry.asked, said)

    return sorted(is_prose, key=fit, reverse=True)
