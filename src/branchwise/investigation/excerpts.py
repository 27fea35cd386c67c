"""Picks the few sentences of some passages that are most worth a small model's time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import NamedTuple

from branchwise.documents import Passage
from branchwise.investigation.citations import holds
from branchwise.investigation.duplicates import document, split_copies
from branchwise.investigation.hypotheses import Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.presentation import file_stem
from branchwise.investigation.term_overlap import passage_terms, sentences_of, terms_of
from branchwise.llm.auxiliary import rerank
from branchwise.search.citation import Citation

WINDOW = 280  # characters: a sentence and enough of its neighbours to say who and what it is about
LABELLED = re.compile(r"[^\n:]{1,40}: ")
MOST_WINDOWS = 30  # that the reranker scores
LEAST_DOCUMENTS = 3
# These are on the scale of the reranker's scores, which run from about -10 to 10.
WORTH_READING = 9  # the most that a window's score may lie below the best
PLACE_WEIGHT = 4  # of its passage's place in the search
TERMS_WEIGHT = 8  # of the share of the query that its passage and its file's name hold


class Window(NamedTuple):
    passage: Passage
    start: int
    end: int

    @property
    def body(self) -> str:
        return self.passage.text[self.start : self.end]

    @property
    def text(self) -> str:
        return f"{self.passage.title}\n{self.body}".strip()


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


def windows_of(passage: Passage) -> list[Window]:
    """Runs of whole sentences that cover the passage. Longer ones overlap by a sentence."""
    spans = sorted(sentences_of(passage).values())
    windows, first = [], 0
    while True:
        last = first
        while last + 1 < len(spans) and spans[last][1] - spans[first][0] < WINDOW:
            last += 1
        start = spans[first][0]
        windows.append(Window(passage, from_speaker(passage, start), min(spans[last][1], start + 4 * WINDOW)))
        if last + 1 == len(spans):
            return list(dict.fromkeys(windows))
        first = last if last > first + 1 else last + 1


def from_speaker(passage: Passage, start: int) -> int:
    """Where a sentence's line starts, if that is near and says who is speaking. Or else its own start."""
    line = passage.text.rfind("\n", 0, start) + 1
    return line if LABELLED.match(passage.text, line) and start - line <= 2 * WINDOW else start


def window_of(quote: Citation, passages: Sequence[Passage]) -> Window | None:
    """Where a quote stands among some passages."""
    passage = next((each for each in passages if holds(each, quote)), None)
    start = passage.text.index(quote.quote) if passage else 0
    return Window(passage, start, start + len(quote.quote)) if passage else None


def excerpts(windows: Sequence[Window], characters: int) -> list[Passage]:
    """The first windows that fit, and at least two, as passages. Those that touch are joined."""
    taken: dict[Passage, list[tuple[int, int]]] = {}
    for count, (passage, start, end) in enumerate(windows):
        trial = taken | {passage: _joined(passage, [*taken.get(passage, ()), (start, end)])}
        if count > 1 and sum(end - start for spans in trial.values() for start, end in spans) > characters:
            break
        taken = trial
    quotes = ((passage, passage.cite(*span)) for passage, spans in taken.items() for span in spans)
    return [replace(passage, text=each.quote, locator=each.locator) for passage, each in quotes]


def _joined(passage: Passage, spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and not any(map(str.isalnum, passage.text[joined[-1][1] : start])):
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
