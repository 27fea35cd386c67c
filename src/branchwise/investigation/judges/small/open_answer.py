"""Has a small model answer a question that has no choices, and measures how far to believe it.

Its short answer is often too short, or a stray figure, so it also answers in a sentence. A sentence restates
the question, so the evidence does not entail one that has the right words about the wrong person or thing.
"""

import re
from dataclasses import replace

from branchwise.investigation.citations import tidy
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.small import prompts
from branchwise.investigation.judges.small.reader import LIKELY, UNDECIDED, SmallReader
from branchwise.investigation.mentions import adds_nothing, claim_for, is_alike
from branchwise.investigation.scoring import ENTAILED, open_scores
from branchwise.investigation.term_overlap import terms_of
from branchwise.investigation.titles import is_name_or_figure
from branchwise.llm.open_question import CUT
from branchwise.llm.probabilities import ShortAnswer
from branchwise.llm.second_reader import MAY_DENY, OPPOSED, TRUE

A_SENTENCE = 8  # words: an answer so long is not asked for again, if both readers gave it
LONGEST_CHOICE = 150  # characters
HOPELESS = 0.04  # if the evidence is less likely to state an answer, no sentence can save it
NOT_ENTAILED = "The second reader does not find that the evidence bears the answer out."
UNCHECKED = "The model gave no sentence to check the answer by."
INCONSISTENT = "The model gave another answer when it was asked again."
DENIED = "It was not confirmed that its quote, and each other reading, agree with the answer."
RECONSIDERED = "The model gave this answer after thinking, and no check has borne it out."
FIRST_GUESS = "The model gave it at first, and gave it up on thinking the evidence over."
SIGNS_OF_CONFLICT = {NOT_ENTAILED, INCONSISTENT, DENIED, RECONSIDERED, UNDECIDED}


async def read_answer(reader: SmallReader, known: Assessment) -> Assessment | None:
    """The same, led by the answer that the reader's evidence gives, and with that answer's doubts alone."""
    inquiry, evidence = reader.inquiry, reader.evidence
    if not (said := await reader.answer()):
        return None
    if not (claim := claim_for(inquiry, said.text, evidence)):
        # Its words cannot be shown, but the evidence may still hold the answer.
        quote = inquiry.weights.best_sentence(evidence[0], inquiry.asked)
        claim, said = Claim(f'"{tidy(quote.quote)}"', (quote,)), ShortAnswer("")
    stated, other = await reader.check(prompts.STATED), await reader.second.answer(may_decline=True)
    found, entailed = Hypothesis("h1", claim.text, quotes=claim.quotes), None
    known = replace(known.led_by(claim, evidence, found), doubts=())
    second = await reader.backing(other, said.text)
    if (stated or 0) >= HOPELESS:
        known, entailed = await _in_a_sentence(reader, known, bool(second))
    # A sentence may name a rival too, so a short answer is backed, and believed, in its own words.
    if _is_long(said.text) and known.claims[0].text != said.text:
        second = await reader.backing(other, known.claims[0].text)
    measures = {"judge": said.likelihood, "stated": stated, "second": second, "entailed": entailed}
    stated, confidence = open_scores(said.likelihood, stated, second, entailed, _is_long(said.text))
    found = replace(known.hypotheses[0], probability=confidence, measures=measures)
    return replace(known, hypotheses=(found,), stated=stated, confidence=confidence)


async def reconsidered(reader: SmallReader, known: Assessment, is_declined: bool) -> Assessment:
    """Have the model think, if it has read all there is, or its answer is unentailed or narrowly declined."""
    inquiry, guess, is_entailed = reader.inquiry, known.hypotheses[0], NOT_ENTAILED not in known.doubts
    is_doubted = (known.stated or 0) >= HOPELESS if is_declined else not is_entailed
    if not (reader.profile.thinking and (is_doubted or known.has_tried(Inquiry.EVERYTHING))):
        return known  # here a thought spoils as many answers as it mends
    if not (considered := await reader.considered()):
        return known.doubting(UNDECIDED)
    (said, is_undecided), is_guess_inferred = considered, known.claims[0].inferred
    if not said.text and (known.stated or 0) < LIKELY:
        return replace(known, stated=0.0)
    may_repeat = is_entailed and not is_declined and adds_nothing(inquiry, said.text, guess.answer)
    if may_repeat and (denial := await reader.denial(said.text, guess.answer)) < OPPOSED:
        known = known.doubting(DENIED) if denial >= MAY_DENY else known
        return known.doubting(UNDECIDED) if is_undecided else known
    claim = claim_for(inquiry, said.text, reader.evidence)
    if not claim or (claim.inferred and (is_declined or is_undecided or not is_guess_inferred)):
        return known.doubting(INCONSISTENT)
    is_rival = not is_guess_inferred and await reader.backing(said, guess.answer) == 0
    rivals = [replace(guess, probability=None, reason=FIRST_GUESS)] if is_rival else []
    latest = known.led_by(claim, reader.evidence, Hypothesis("h0", claim.text, quotes=claim.quotes), *rivals)
    return replace(latest, doubts=(RECONSIDERED,), stated=None)


async def with_quotes_checked(reader: SmallReader, known: Assessment) -> Assessment:
    """Quotes are picked by their words, which a sentence that denies the answer has too."""
    quoted = " ".join(tidy(each.quote) for each in known.claims[0].quotes)
    return known.doubting(DENIED) if await reader.denial(quoted, known.claims[0].text) >= MAY_DENY else known


async def _in_a_sentence(
    reader: SmallReader, known: Assessment, is_backed: bool
) -> tuple[Assessment, float | None]:
    """A sentence with evidence takes over, unless it bears out a name or a figure, or adds nothing.

    Also returns the probability that the evidence entails the answer that is kept, if that was measured.
    """
    inquiry, second, leader = reader.inquiry, reader.second, known.hypotheses[0]
    guess, is_long, is_cut = leader.answer, _is_long(leader.answer), leader.answer.endswith(CUT)
    asked_again = "" if is_long and is_backed and not is_cut else await reader.sentence()
    if not (asked_again or is_long):
        return known.doubting(UNCHECKED), None
    sentence = asked_again or guess
    chances = await second.entailment(sentence)
    entailed = chances[TRUE] if chances else None
    if entailed is not None and entailed < ENTAILED:
        known = known.doubting(NOT_ENTAILED)
    short, full = terms_of(guess) - inquiry.asked, terms_of(sentence) - inquiry.asked
    pattern = re.compile(rf"(?<!\w){re.escape(guess)}(?!\w)", re.IGNORECASE)
    # A phrase may be put in other words, but a name may not. A name has its capitals wherever it stands.
    spellings = pattern.findall(" ".join([sentence, *(each.quote for each in leader.quotes)]))
    is_named = not is_long and all(map(is_name_or_figure, spellings or [guess]))
    is_repeated = (short and short <= full) if is_named else is_alike(inquiry, guess, sentence)
    agrees = bool(is_repeated or pattern.search(sentence)) and not await second.are_opposed(guess, sentence)
    if agrees and (is_named or (full <= short and not is_cut)):
        return known, entailed
    if not agrees:
        known = known.doubting(INCONSISTENT)
    claim = claim_for(inquiry, sentence, reader.evidence)
    if (is_backed and not agrees) or not claim or (claim.inferred and (entailed or 0) < ENTAILED):
        return known, None
    leader = replace(leader, answer=guess if agrees else sentence, quotes=claim.quotes)
    choice = sentence if len(sentence) <= LONGEST_CHOICE else guess
    # Words that no source has are no better founded for standing among words that one has.
    claim = claim._replace(inferred=claim.inferred or (agrees and known.claims[0].inferred))
    return replace(known, hypotheses=(leader,), choice=choice, claims=(claim,)), entailed


def _is_long(answer: str) -> bool:
    return len(answer.split()) >= A_SENTENCE
