"""Ties a short answer to the sentences that mention it."""

from collections.abc import Sequence

from branchwise.documents import Passage
from branchwise.investigation.citations import are_counts, figures_in, figures_of, find_quote
from branchwise.investigation.hypotheses import Claim
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.term_overlap import passage_terms, sentences_of, terms_of
from branchwise.search.citation import Citation

MENTIONED = 0.5  # of an answer's terms, for a sentence to mention it
PICKED = (
    0.35  # what the model's own pick adds to that share: it often quotes a neighbour of the right sentence
)


def claim_for(inquiry: Inquiry, answer: str, quote: str, evidence: Sequence[Passage]) -> Claim | None:
    """The answer with the sentence behind it. None if it has a figure that the evidence does not state."""
    is_invented = not are_counts(figures_in(answer) - figures_of(evidence) - figures_in(inquiry.question))
    if not (answer and evidence) or (is_invented and answer not in inquiry.choices):
        return None
    picked = find_quote(quote, evidence) or find_quote(
        quote.rpartition(" ")[0], evidence
    )  # it may be cut short
    best = _best_sentences(inquiry, answer, evidence, picked)[0]
    return Claim(answer, (best,), inferred=not _mentions(inquiry, best, answer))


def mention_of(
    inquiry: Inquiry, answer: str, evidence: Sequence[Passage], most: int = 2
) -> tuple[Citation, ...]:
    """The few sentences that have most of the answer's words, if they have enough of them."""
    best = _best_sentences(inquiry, answer, evidence, None)[:most]
    return tuple(each for each in best if _mentions(inquiry, each, answer))


def _mentions(inquiry: Inquiry, quote: Citation, answer: str) -> bool:
    wanted = inquiry.own_terms(answer)
    return len(wanted & terms_of(quote.quote)) >= MENTIONED * len(wanted) > 0


def _best_sentences(
    inquiry: Inquiry, answer: str, evidence: Sequence[Passage], picked: Citation | None
) -> list[Citation]:
    """By how much of the answer they hold, with prose before rows, and then by how much of the question."""
    wanted, weights = inquiry.own_terms(answer) & passage_terms(*evidence), inquiry.weights
    is_prose = {
        each.cite(*span): not each.by_line for each in evidence for span in sentences_of(each).values()
    }

    def fit(quote: Citation) -> tuple[float, bool, float]:
        said = terms_of(quote.quote)
        share = weights.share(wanted, said) + PICKED * (quote == picked)
        return share, is_prose.get(quote, True), weights.share(inquiry.asked, said)

    return sorted(dict.fromkeys([*is_prose, *filter(None, [picked])]), key=fit, reverse=True)
