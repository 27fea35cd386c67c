"""A small model stops at the first hop, so it splits the question into steps, one for each level.

The steps only find the evidence. They are often put badly, so the whole question is then asked of it.
"""

import re
from dataclasses import replace
from itertools import chain

from branchwise.documents.lookups import Lookup
from branchwise.investigation.excerpts import Excerpter, excerpts
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges.small.reader import SmallReader
from branchwise.investigation.judges.small.rivals import is_same
from branchwise.investigation.mentions import claim_for, invented_figures
from branchwise.investigation.term_overlap import terms_of

STEP = "step"  # starts the id of each
EARLIER_ANSWER = re.compile(r"(?<!\w)#(?!\w)")  # not that of "C#" or "#42"
UNSURE = 0.35  # below this confidence a first answer is in doubt, and the last is not taken
READING = 1200  # characters
BY_STEPS, UNCHECKED = "The steps lead to it.", "The answer rests on steps that were not checked."
TOO_EARLY = "It was read before each step had been looked up."


async def first_step(reader: SmallReader, known: Assessment) -> tuple[Hypothesis, ...]:
    """A line of inquiry for each step, if the answer is in doubt. Only the first has its lookup yet."""
    is_doubted = known.confidence is not None and known.confidence < UNSURE
    if not is_doubted or known.hypotheses[0].measures.get("second") or known.has_tried(Inquiry.EVERYTHING):
        return ()
    questions = sorted(await reader.steps(), key=lambda each: bool(EARLIER_ANSWER.search(each)))
    if len(questions) < 2 or invented_figures(reader.inquiry, " ".join(questions), ()):
        return ()
    if not terms_of(questions[0]) & reader.inquiry.asked:  # it copied one of the prompt's examples
        return ()
    first, *later = (Hypothesis(f"{STEP}{n}", part=each) for n, each in enumerate(questions, 1))
    return (first, *later) if (first := _searching(first, "", known)).lookups else ()


async def after_step(reader: SmallReader, excerpter: Excerpter, known: Assessment, left: int) -> Assessment:
    """Put the latest step's answer into the next, if levels are `left`. Or else answer the question."""

    async def read(
        question: str, about: list[Hypothesis], *, may_decline: bool = False
    ) -> tuple[Claim | None, float, SmallReader]:
        found = [each for each in known.observations if each.lookup.target in {h.part for h in about}]
        evidence = excerpts(await excerpter.in_turns(found), READING)
        own = replace(reader, inquiry=replace(reader.inquiry, question=question), evidence=evidence)
        said = await own.quick_answer(may_decline=may_decline)
        claim = claim_for(own.inquiry, said.text, evidence)
        return None if claim and claim.inferred else claim, said.likelihood or 1, own

    *steps, guess = known.hypotheses
    place, step = next((place, each) for place, each in enumerate(steps) if each.lookups)
    if left and steps[place + 1 :] and (hop := (await read(step.part, [step], may_decline=not place))[0]):
        steps[place] = replace(step, lookups=(), reason=hop.text, quotes=hop.quotes)
        steps[place + 1] = _searching(steps[place + 1], hop.text, known)
        if steps[place + 1].lookups:
            return replace(known, hypotheses=(*steps, guess))
    standing = replace(known, hypotheses=(guess,))
    if not steps[0].quotes:
        return standing
    claim, likelihood, reader = await read(reader.inquiry.question, steps)
    # If the first step gives the whole answer, the question was a simple one.
    if not claim or likelihood < UNSURE or is_same(reader.inquiry, claim.text, steps[0].reason):
        return standing
    if is_same(reader.inquiry, claim.text, guess.answer):
        return replace(standing, stated=None)  # found twice, it is not declined
    claim = claim._replace(quotes=tuple(dict.fromkeys(chain(*(h.quotes for h in steps), claim.quotes))))
    rival = replace(guess, probability=None, reason=TOO_EARLY)
    return known.worked_out(claim, reader.evidence, BY_STEPS, UNCHECKED, rival)


def _searching(step: Hypothesis, earlier_answer: str, known: Assessment) -> Hypothesis:
    lookup = Lookup("search", EARLIER_ANSWER.sub(lambda _: earlier_answer, step.part))
    return replace(step, part=lookup.target, lookups=() if known.has_tried(lookup) else (lookup,))
