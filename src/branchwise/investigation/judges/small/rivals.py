"""Has a small model name the rivals to its answer, say why each fails, and tell when sources disagree."""

from collections.abc import Sequence
from dataclasses import replace

from branchwise.investigation.citations import holds
from branchwise.investigation.duplicates import document, is_copy
from branchwise.investigation.hypotheses import Assessment, Claim, Hypothesis, ranked
from branchwise.investigation.judges.small import prompts
from branchwise.investigation.judges.small.reader import LIKELY, SmallReader
from branchwise.investigation.mentions import claim_for, invented_figures, is_alike, mention_of
from branchwise.llm.second_reader import MAY_DENY, OPPOSED
from branchwise.search.citation import Citation

SILENT = 0.2  # evidence that answers only by implication gets more than this
EXCLUDED = 0.6  # the least chance that the evidence rules a rival out
MOST_EXPLAINED = 2
LESS_LIKELY = "The model found the evidence for it weaker."
RULED_OUT = "The sources rule it out."
NOT_GIVEN = "The sources mention it, but do not give it as the answer."
CONTRARY = "Not ruled out: another source seems to give it as the answer."
UNCHECKED = "Another document may give another answer."
MAJORITY = "No rival has more sources behind it."


async def with_rivals(reader: SmallReader, known: Assessment) -> Assessment:
    """Add the other answers that the evidence suggests and mentions, and an earlier reading's."""
    inquiry, hypotheses = reader.inquiry, list(known.hypotheses)
    named = await reader.texts(prompts.RIVALS.format(answer=known.choice), "first", "second")
    for text in filter(None, [known.earlier.choice if known.earlier else None, *named]):
        quotes = mention_of(inquiry, text, reader.evidence)
        is_grounded = quotes and not invented_figures(inquiry, text, reader.evidence)
        is_distinct = is_grounded and quotes[0] not in hypotheses[0].quotes
        if is_distinct and not any([await reader.is_same(text, each.answer) for each in hypotheses]):
            hypotheses.append(Hypothesis(f"h{len(hypotheses) + 1}", text, reason=LESS_LIKELY, quotes=quotes))
    return replace(known, hypotheses=tuple(hypotheses))


async def with_reasons(reader: SmallReader, known: Assessment) -> Assessment:
    """Ask whether the evidence rules each of the leading rivals out."""
    leader, *rivals = known.hypotheses
    for rival in [each for each in rivals if each.quotes and each.reason != CONTRARY][:MOST_EXPLAINED]:
        if (chance := await reader.check(prompts.RULED_OUT.format(rival=rival.answer))) is not None:
            judged = replace(rival, standing="ruled out", reason=RULED_OUT)
            rivals[rivals.index(rival)] = judged if chance >= EXCLUDED else replace(rival, reason=NOT_GIVEN)
    return replace(known, hypotheses=(leader, *ranked(rivals)))


async def with_conflict(reader: SmallReader, known: Assessment, own: Sequence[Citation]) -> Assessment:
    """Read the evidence without the answer's `own` documents. If the rest answers otherwise, show both.

    The other answer leads if a third document agrees with it.
    """
    inquiry, leader = reader.inquiry, known.hypotheses[0]
    others = _without(reader, own)
    # Two checks may spare the request that would show a conflict. They must not leave it no room.
    if not (own and others.evidence) or (others.affords(3) and await gives(others, leader.answer)):
        return known
    stated = await others.check(prompts.ANSWERABLE) if others.affords(2) else LIKELY
    is_silent = stated is not None and stated < SILENT
    if is_silent and not (inquiry.choices and await others.second.contradicts(leader.answer)):
        return known
    alone = others.with_profile(second_reader=None, thinking=0)  # the second would echo the question
    answer = await alone.if_allowed(alone.best_answer()) if (stated or 0) >= LIKELY else None
    may_repeat = answer and is_alike(inquiry, answer, leader.answer)
    if answer and may_repeat and (denial := await reader.denial(answer, leader.answer)) < OPPOSED:
        return known.doubting(UNCHECKED) if denial >= MAY_DENY else known
    if not (answer and (claim := claim_for(inquiry, answer, others.evidence))):
        return known.doubting(UNCHECKED)
    third = _without(others, claim.quotes)
    is_outvoted = third.evidence and await gives(third, answer)
    twin = await anext((h for h in known.hypotheses[1:] if await reader.is_same(answer, h.answer)), None)
    rival = replace(twin or Hypothesis("other"), answer=answer, quotes=claim.quotes)
    winner, loser = (rival, leader) if is_outvoted else (leader, rival)
    rest = (each for each in known.hypotheses[1:] if each is not twin)
    first = replace(winner, standing="supported", reason=MAJORITY)
    known = replace(known, hypotheses=(first, replace(loser, standing="open", reason=CONTRARY), *rest))
    # Asked for an answer, the model may give the nearest thing. So both readers must find a conflict.
    other = None if is_outvoted or inquiry.choices else await others.second.answer(may_decline=True)
    if await reader.backing(other, answer) == 0:
        return known.doubting(UNCHECKED)
    claims, conflict = (Claim(winner.answer, winner.quotes),), (winner.quotes[0], loser.quotes[0])
    return replace(known, choice=winner.answer, claims=claims, conflicts=(conflict,))


def _without(reader: SmallReader, quotes: Sequence[Citation]) -> SmallReader:
    """A reader of the same evidence, less the quoted documents and their copies."""
    own = [each for each in reader.evidence if any(holds(each, quote) for quote in quotes)]
    rest = [p for p in reader.evidence if not any(document(p) == document(o) or is_copy(p, o) for o in own)]
    return replace(reader, evidence=rest)


async def gives(reader: SmallReader, answer: str) -> bool:
    """Whether, by the model's reading, the evidence gives this answer."""
    return (await reader.check(prompts.AGREES.format(answer=answer)) or 0) >= LIKELY
