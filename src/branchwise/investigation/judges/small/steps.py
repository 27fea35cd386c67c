"""A small model stops at the first hop of a question, so each hop is made a step, one for each level.

The model copies out what the question describes without naming it. Each step finds one name, and code puts
that in its description's place. Simple questions of the model's own wording often lose what was asked.
"""

from dataclasses import replace
from itertools import chain

from branchwise.documents.lookups import Lookup
from branchwise.investigation.excerpts import Excerpter, excerpts
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis
from branchwise.investigation.judges.small import prompts
from branchwise.investigation.judges.small.reader import SmallReader
from branchwise.investigation.judges.small.rivals import is_same
from branchwise.investigation.mentions import claim_for
from branchwise.investigation.term_overlap import passage_terms, terms_of
from branchwise.investigation.titles import names_in

STEP = "step"  # starts the id of each
LEAST_NAME, LEAST_ANSWER = 0.35, 0.15  # likelihoods. A wrong name misleads every later step
READING = 1200  # characters
BY_STEPS, UNCHECKED = "The steps lead to it.", "The answer rests on steps that were not checked."
TOO_EARLY = "It was read before each step had been looked up."


async def planned_steps(reader: SmallReader, levels_left: int) -> tuple[Hypothesis, ...]:
    """A step for each description, innermost first, and one for the question. The first has its lookup."""
    question = reader.inquiry.question
    parts = await _descriptions(reader, question) if levels_left > 1 else []
    if len(parts) == 1 and levels_left > 2:  # it tends to overlook one that lies inside another
        parts += await _descriptions(reader, prompts.WHAT_IS.format(parts[0]))
    parts = [*sorted(parts, key=len)[: levels_left - 1], question]
    first, *later = (Hypothesis(f"{STEP}{number}", part=each) for number, each in enumerate(parts, 1))
    return (_searching(first), *later) if later else ()


async def after_step(reader: SmallReader, excerpter: Excerpter, known: Assessment) -> Assessment:
    """Go on to the next step, or give the last one's answer. Failing that, the first guess stands alone."""
    *steps, guess = known.hypotheses
    place, step = next((place, each) for place, each in enumerate(steps) if each.lookups)
    done, later, standing = steps[:place], steps[place + 1 :], replace(known, hypotheses=(guess,))
    found = dict(known.observations).get(step.lookups[0], ())
    # What has none of a description's names is about something else, though it may read like an answer.
    named = [p for p in found if any(terms_of(name) <= passage_terms(p) for name in names_in(step.part))]
    evidence = excerpts(await excerpter.ranked(step.part, named if later and named else found), READING)
    reader = replace(reader, evidence=evidence)
    if later:
        if name := await _answer(reader, prompts.WHAT_IS.format(step.part), LEAST_NAME):
            step = replace(step, reason=name.text, quotes=name.quotes)
            later = [replace(each, part=each.part.replace(step.part, name.text)) for each in later]
        ahead = (*done, replace(step, lookups=()), upcoming := _searching(later[0]), *later[1:], guess)
        return standing if known.has_tried(upcoming.lookups[0]) else replace(known, hypotheses=ahead)
    # A guess that both readers gave yields only to a likelier answer.
    if not (claim := await _answer(reader, step.part, max(LEAST_ANSWER, guess.measures.get("second") or 0))):
        return standing
    if is_same(reader.inquiry, claim.text, guess.answer):
        return replace(standing, stated=None)  # found twice, it is not declined
    claim = claim._replace(quotes=tuple(dict.fromkeys(chain(*(h.quotes for h in done), claim.quotes))))
    rival = replace(guess, probability=None, reason=TOO_EARLY)
    return known.worked_out(claim, evidence, BY_STEPS, UNCHECKED, rival)


async def _answer(reader: SmallReader, question: str, least: float) -> Claim | None:
    """The second reader's answer, or else the model's, if it is that likely, new, and in the evidence."""
    own = replace(reader, inquiry=replace(reader.inquiry, question=question))
    said = own.evidence and (await own.second.answer() or await own.ctx.unless_limited(own.answer()))
    if not said or (said.likelihood or 1) < least:
        return None
    claim, asked = claim_for(own.inquiry, said.text, own.evidence), own.inquiry.asked | reader.inquiry.asked
    return claim if claim and not claim.inferred and terms_of(claim.text) - asked else None


async def _descriptions(reader: SmallReader, question: str) -> list[str]:
    """As the question spells them. A name is none, and nor is all that the question asks."""
    starts = {each: question.lower().find(each.lower()) for each in await reader.descriptions(question)}
    copied = dict.fromkeys(question[at : at + len(each)] for each, at in starts.items() if at >= 0)
    return [
        each
        for each in copied
        if terms_of(each) - terms_of(" ".join(names_in(each))) and terms_of(question) - terms_of(each)
    ]


def _searching(step: Hypothesis) -> Hypothesis:
    return replace(step, lookups=(Lookup("search", step.part),))
