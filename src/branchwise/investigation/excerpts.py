"""Picks the few sentences of some passages that are most worth a small model's time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from branchwise.documents import Passage
from branchwise.documents.windows import Window, windows_of
from branchwise.investigation.citations import holds
from branchwise.investigation.duplicates import document, split_copies
from branchwise.investigation.hypotheses import Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.presentation import file_stem
from branchwise.investigation.term_overlap import passage_terms, terms_of
from branchwise.llm.auxiliary import rerank
from branchwise.search.citation import Citation

MOST_WINDOWS = 30  # that the reranker scores
LEAST_DOCUMENTS = 3
# These are on the scale of the reranker's scores, which run from about -10 to 10.
WORTH_READING = 9  # the most that a window's score may lie below the best
PLACE_WEIGHT = 4  # of its passage's place in the search
TERMS_WEIGHT = 8  # of the share of the query that its passage and its file's name hold


@dataclass(frozen=True)
class Excerpter:
    inquiry: Inquiry
    reranker: str | None  # the name of its model

    async def ranked(
        self, query: str, passages: Sequence[Passage], *, keep_all: bool = False
    ) -> list[Window]:
        """The windows of `passages`, which are in a search's order, those that best answer `query` first.

        Those that the reranker puts far behind the best are left out, unless it is to `keep_all`.
        """
        weights, wanted = self.inquiry.weights, terms_of(query)
        prior = {
            passage: PLACE_WEIGHT / (2 + place)
            + TERMS_WEIGHT * weights.share(wanted, passage_terms(passage) | terms_of(file_stem(passage)))
            for place, passage in enumerate(dict.fromkeys(passages))
        }

        def by_wording(window: Window) -> float:
            return prior[window.passage] + 2 * TERMS_WEIGHT * weights.share(wanted, terms_of(window.text))

        by_terms = sorted(chain(*map(windows_of, prior)), key=by_wording, reverse=True)
        shortlist = by_terms[:MOST_WINDOWS]
        texts = [each.text for each in shortlist]
        if len(texts) < 2 or not (scores := await rerank(self.inquiry.ctx, self.reranker, query, texts)):
            return by_terms
        score_of = {each: score + prior[each.passage] for each, score in zip(shortlist, scores, strict=True)}
        best_first = sorted(shortlist, key=score_of.__getitem__, reverse=True)
        if keep_all:
            return best_first + by_terms[MOST_WINDOWS:]
        # The first few independent documents are heard whatever they score, or one could drown the rest.
        originals, _ = split_copies(dict.fromkeys(each.passage for each in best_first), wanted)
        heard = list(dict.fromkeys(map(document, originals)))[:LEAST_DOCUMENTS]
        firsts = {next(each for each in best_first if document(each.passage) == name) for name in heard}
        least = score_of[best_first[0]] - WORTH_READING
        return [each for each in best_first if each in firsts or score_of[each] >= least]

    async def of_file(self, passages: Sequence[Passage]) -> list[Window]:
        """The windows of one file. Its opening comes second, since a summary need not echo the question."""
        own = [each for each in passages if each.source]
        best = await self.ranked(self.inquiry.question, own, keep_all=True)
        return best and [best[0], *windows_of(own[0]), *best]

    async def in_turns(
        self, observations: Sequence[Observation], read: Sequence[Passage] = ()
    ) -> list[Window]:
        """Each lookup's best window that is not yet `read`, then each one's second best, and so on."""
        inquiry = self.inquiry
        if any(lookup == Inquiry.EVERYTHING for lookup, _ in observations):
            every = dict.fromkeys(chain(*(found for _, found in observations)))
            rankings = [await self.ranked(inquiry.question, [*every], keep_all=True)]
        else:
            rankings = [
                await self.ranked(
                    lookup.target if lookup.action == "search" else inquiry.question,
                    [each for each in found if each.source],
                )
                for lookup, found in observations
            ]
        unread = ([w for w in some if not any(w.body in each.text for each in read)] for some in rankings)
        windows = list(dict.fromkeys(filter(None, chain(*zip_longest(*unread)))))
        originals, copies = split_copies(dict.fromkeys(each.passage for each in windows), inquiry.asked)
        # One copy is read, last, since it may differ in the very word that matters.
        return [each for kept in ({*originals}, copies[:1]) for each in windows if each.passage in kept]


def quoted_windows(quotes: Iterable[Citation], passages: Sequence[Passage]) -> list[Window]:
    """Where each quote first stands among some passages, if it does."""
    found = ((quote.quote, next((p for p in passages if holds(p, quote)), None)) for quote in quotes)
    return [Window(p, p.text.index(text), p.text.index(text) + len(text)) for text, p in found if p]
