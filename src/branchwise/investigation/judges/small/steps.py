"""A small model stops at the first hop of a question, so each hop is made a step, one for each level.

The model copies out what the question describes without naming it. Each step finds one name, and code puts
that in its description's place. Simple questions of the model's own wording often lose what was asked.
"""

import re
from dataclasses import replace
from itertools import chain

from branchwise.documents.lookups import Lookup
from branchwise.documents.windows import excerpts
from branchwise.investigation.excerpts import Excerpter
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis
from branchwise.investigation.judges.small import prompts
from branchwise.investigation.judges.small.reader import SmallReader
from branchwise.investigation.mentions import claim_for
from branchwise.investigation.term_overlap import passage_terms, terms_of
from branchwise.investigation.titles import name_terms, names_in

STEP = "step"  # starts the id of each
LEAST_NAME, LEAST_ANSWER = 0.35, 0.15  # likelihoods. A wrong name misleads every later step
SPECIFIC = 3  # terms, or words after an article: fewer pick no one thing out, unless with a name
READING = 1200  # characters
BY_STEPS, UNCHECKED = "The steps lead to it.", "The answer rests on steps that were not checked."
TOO_EARLY = "It was read before each step had been looked up."


async def planned_steps(reader: SmallReader, levels_left: int) -> tuple[Hypothesis, ...]:
    """A step for each description, innermost first, and one for the question. The first has its lookup."""
    question = reader.inquiry.question
    said = await reader.descriptions(question) if levels_left > 1 else []
    if len(parts := _descriptions(said, question)) == 1 and levels_left > 2:  # it overlooks one in another
        parts = _descriptions(parts + await reader.descriptions(prompts.WHAT_IS.format(*parts)), question)
    parts = [*sorted(parts, key=len)[: levels_left - 1], question]
    first, *later = (Hypothesis(f"{STEP}{number}", part=each) for number, each in enumerate(parts, 1))
    return (_searching(first), *later) if later else ()


async def after_step(reader: SmallReader, excerpter: Excerpter, known: Assessment) -> Assessment:
    """Go on to the next step, or give the last one's answer. Failing that, the first guess stands alone."""
    *steps, guess = known.hypotheses
    place, step = next((place, each) for place, each in enumerate(steps) if each.lookups)
    found = dict(known.observations).get(step.lookups[0], ())
    if (later := steps[place + 1 :]) and (names := names_in(step.part)):
        # What has none of a description's names is about something else, though it may read like an answer.
        found = tuple(each for each in found if any(terms_of(name) <= passage_terms(each) for name in names))
    reader = replace(reader, evidence=excerpts(await excerpter.ranked(step.part, found), READING))
    if not later:
        return await _concluded(reader, known)
    if name := await _answer(reader, prompts.WHAT_IS.format(step.part), LEAST_NAME):
        step = replace(step, reason=name.text, quotes=name.quotes)
        later = [replace(each, part=each.part.replace(step.part, name.text, 1)) for each in later]
    ahead = (*steps[:place], replace(step, lookups=()), _searching(later[0]), *later[1:])
    is_stuck = known.has_tried(Lookup("search", later[0].part))
    return replace(known, hypotheses=(guess,) if is_stuck else (*ahead, guess))


async def _concluded(reader: SmallReader, known: Assessment) -> Assessment:
    """A guess that both readers gave yields only to a likelier answer."""
    *steps, last, guess = known.hypotheses
    claim = await _answer(reader, last.part, max(LEAST_ANSWER, guess.measures.get("second") or 0))
    if not claim or await reader.is_same(claim.text, guess.answer):  # found twice, it is not declined
        return replace(known, hypotheses=(guess,), stated=None if claim else known.stated)
    claim = claim._replace(quotes=tuple(dict.fromkeys(chain(*(h.quotes for h in steps), claim.quotes))))
    rival = replace(guess, probability=None, reason=TOO_EARLY)
    return known.worked_out(claim, reader.evidence, BY_STEPS, UNCHECKED, rival)


async def _answer(reader: SmallReader, question: str, least: float) -> Claim | None:
    """The second reader's answer, or else the model's, if it is that likely, new, and in the evidence."""
    own = replace(reader, inquiry=replace(reader.inquiry, question=question))
    said = own.evidence and (await own.second.answer() or await own.if_allowed(own.answer()))
    if not said or (said.likelihood or 1) < least:
        return None
    claim, asked = claim_for(own.inquiry, said.text, own.evidence), own.inquiry.asked | reader.inquiry.asked
    return claim if claim and not claim.inferred and terms_of(claim.text) - asked else None


def _descriptions(said: list[str], question: str) -> list[str]:
    """Those that a name can replace: each stands once in the question, and is more than a name itself."""
    kept: dict[str, set[int]] = {}  # with their places in the question
    for text in said:
        found, own = [*re.finditer(re.escape(text), question, re.IGNORECASE)], terms_of(text)
        if len(found) != 1 or own in map(terms_of, [question, *kept]):
            continue
        named, span = name_terms(found[0][0]), set(range(*found[0].span()))
        is_vague = not named and len(own) < SPECIFIC and len(text.split()) <= SPECIFIC  # as "the gym" is
        fits = all(span & other in (set(), span, other) for other in kept.values())  # apart, or nested
        if fits and own - named and not is_vague:
            kept[found[0][0]] = span
    return [*kept]


def _searching(step: Hypothesis) -> Hypothesis:
    return replace(step, lookups=(Lookup("search", step.part),))
