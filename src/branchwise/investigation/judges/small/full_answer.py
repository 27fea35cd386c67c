"""A small model's short answer is often too short, or a stray figure, so it also answers in a sentence."""

import re
from dataclasses import replace

from branchwise.investigation.hypotheses import Assessment
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.small.reader import SmallReader
from branchwise.investigation.judges.small.rivals import is_same
from branchwise.investigation.mentions import claim_for
from branchwise.investigation.term_overlap import terms_of
from branchwise.investigation.titles import is_name_or_figure
from branchwise.llm.second_reader import TRUE

A_SENTENCE = 8  # words: an answer so long is not asked for again, if both readers gave it
LONGEST_CHOICE = 150  # characters
ENTAILED = 0.9
NOT_ENTAILED = "The second reader does not find that the evidence bears the answer out."
INCONSISTENT = "The model gave another answer when it was asked again."


async def with_full_answer(reader: SmallReader, known: Assessment) -> Assessment:
    """A sentence with evidence takes over, unless it bears out a name or a figure, or adds nothing."""
    inquiry, leader = reader.inquiry, known.hypotheses[0]
    is_long, is_backed = len(leader.answer.split()) >= A_SENTENCE, leader.measures.get("second")
    sentence = leader.answer if is_long and is_backed else await reader.sentence() or leader.answer
    # A sentence restates the question, so this catches the right words about the wrong person or thing.
    chances = await reader.second.entailment(sentence)
    is_entailed = chances and chances[TRUE] >= ENTAILED
    if chances and not is_entailed:
        known = known.doubting(NOT_ENTAILED)
    short, full = terms_of(leader.answer) - inquiry.asked, terms_of(sentence) - inquiry.asked
    pattern = re.compile(rf"(?<!\w){re.escape(leader.answer)}(?!\w)", re.IGNORECASE)
    # A phrase may be put in other words, but a name may not. A name has its capitals wherever it stands.
    spellings = pattern.findall(" ".join([sentence, *(each.quote for each in leader.quotes)]))
    is_named = not is_long and all(map(is_name_or_figure, spellings or [leader.answer]))
    repeated = pattern.search(sentence)
    agrees = repeated or (short and short <= full if is_named else is_same(inquiry, leader.answer, sentence))
    if agrees and (is_named or is_long or full <= short):
        return known
    if not agrees:
        known = known.doubting(INCONSISTENT)
    claim = claim_for(inquiry, sentence, reader.evidence)
    if (is_backed and not agrees) or not claim or (claim.inferred and not is_entailed):
        return known
    leader = replace(leader, answer=leader.answer if agrees else sentence, quotes=claim.quotes)
    choice = sentence if len(sentence) <= LONGEST_CHOICE else leader.answer
    # Words that no source has are no better founded for standing among words that one has.
    claim = claim._replace(inferred=claim.inferred or (bool(agrees) and known.claims[0].inferred))
    return replace(known, hypotheses=(leader,), choice=choice, claims=(claim,))


def is_revisable(known: Assessment) -> bool:
    """Whether a short answer was not borne out, and there is more to read."""
    is_short = len((known.choice or "").split()) < A_SENTENCE
    return is_short and NOT_ENTAILED in known.doubts and not known.has_tried(Inquiry.EVERYTHING)
