"""Lookups that code chooses: it follows names to their documents, and searches for what is left uncovered."""

import asyncio
from itertools import chain

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup
from branchwise.investigation.duplicates import document, unique
from branchwise.investigation.evidence_chains import names_document
from branchwise.investigation.hypotheses import Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.term_overlap import Terms, passage_terms, terms_of, words_for
from branchwise.investigation.titles import bare_title, mention, names_in, titled_in

MOST_NAMES = 6  # looked up from one text
LEAD_IN = 50  # the characters before a name, which say what it is to the passage
COVERED = 0.9  # a passage that holds this much of what is wanted needs no second hop
BRIDGE_TERMS = 8


async def survey(inquiry: Inquiry) -> tuple[list[Passage], list[Passage]]:
    """What the question finds, and a trail: the documents that it names, and those that they name.

    If it names none, the trail starts from the best passage. No doubtful passage is followed.
    """
    found = await inquiry.first_search()
    trusted = [each for each in found if not each.doubtful]
    if not any(each.title for each in trusted):
        return found, []
    subjects = titled_in(inquiry.question, [*trusted, *await _look_up(inquiry, names_in(inquiry.question))])
    subjects.sort(key=lambda each: -inquiry.weights.share(inquiry.asked, passage_terms(each)))
    starts = subjects[:2] or trusted[:1]
    leads = await asyncio.gather(*(documents_named_in(inquiry, start) for start in starts))
    trail = unique(chain(starts, *(each[:1] for each in leads), *(each[1:2] for each in leads)))
    return found, trail if len(trail) > 1 else []


async def first_observations(inquiry: Inquiry) -> list[Observation]:
    """The survey, with each document of its trail as a lookup of its own, and the evidence on each choice."""
    found, trail = await survey(inquiry)
    followed = [Observation(Lookup("follow", each.title), (each,)) for each in trail if not inquiry.choices]
    about = await asyncio.gather(*(evidence_on(inquiry, choice) for choice in inquiry.choices))
    return [
        *followed,
        Observation(Lookup("search", inquiry.question), tuple(found)),
        *(
            Observation(Lookup("search", choice), tuple(some))
            for choice, some in zip(inquiry.choices, about, strict=True)
        ),
    ]


async def evidence_on(inquiry: Inquiry, answer: str) -> list[Passage]:
    """Passages about one answer, with a second hop from the best of them."""
    answered, query = inquiry.own_terms(answer), f"{inquiry.question} {answer}"
    together, alone = await asyncio.gather(inquiry.search(query), inquiry.search(answer))
    mentions = [each for each in (*together, *alone) if answered & passage_terms(each)]
    starts = [each for each in unique([*together[:2], *mentions[:2]]) if not each.doubtful]
    hops = await asyncio.gather(
        *(second_hop(inquiry, each, inquiry.asked | answered, query) for each in starts)
    )
    return unique(chain(together, *hops, alone))


async def second_hop(inquiry: Inquiry, passage: Passage, wanted: Terms, wording: str) -> list[Passage]:
    """Search for the wanted terms that a passage lacks, in their `wording`, and the rarest it adds."""
    weights, present = inquiry.weights, passage_terms(passage)
    if weights.share(wanted, present) >= COVERED:
        return []
    sentence = weights.best_sentence(passage, wanted).quote
    added = weights.rarest(terms_of(sentence) - wanted, BRIDGE_TERMS)
    return await inquiry.search(" ".join(words_for(wanted - present, wording) + words_for(added, sentence)))


async def documents_named_in(inquiry: Inquiry, start: Passage) -> list[Passage]:
    """The documents that a passage calls by their titles, those that best fit the open question first."""
    if not start.title:
        return []
    weights, own = inquiry.weights, terms_of(start.title)
    still_open = inquiry.asked - own

    def introduced(place: int) -> float:
        return weights.share(still_open, terms_of(start.text[max(place - LEAD_IN, 0) : place]))

    def promise(other: Passage) -> float:
        at = mention(other, start.text)
        return 1 + introduced(at.start()) + weights.share(still_open, passage_terms(other)) if at else 0

    names = [name for name in names_in(start.text) if not terms_of(name) <= own]
    names.sort(key=lambda name: -introduced(start.text.find(name)) - weights.specificity(terms_of(name)))
    hopped, named = await asyncio.gather(
        second_hop(inquiry, start, inquiry.asked, inquiry.question), _look_up(inquiry, names)
    )
    present = terms_of(start.text) | inquiry.asked
    leads = (
        other
        for other in unique([*hopped, *named])
        if document(other) != document(start)
        and not (other.doubtful or terms_of(bare_title(other)) <= own)
        and (promise(other) or (other in hopped and names_document(weights, present, other)))
    )
    return sorted(leads, key=promise, reverse=True)


async def _look_up(inquiry: Inquiry, names: list[str]) -> list[Passage]:
    found = await asyncio.gather(*map(inquiry.search, names[:MOST_NAMES]))
    return [each for each in chain(*found) if not each.doubtful]
