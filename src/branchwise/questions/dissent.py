"""Gives a branch to what the documents say and no proposal covers, so that no passage can set the agenda."""

import re
from itertools import chain

from branchwise.llm import Context
from branchwise.questions.case import Case
from branchwise.questions.causes import SUSPECTS, capitalised, is_vague, without_restatement
from branchwise.questions.exhibits import tidy
from branchwise.questions.facts import read_fact
from branchwise.questions.spans import DATE, NUMBER
from branchwise.questions.testimony import SQUARELY
from branchwise.questions.witnesses import Witness
from branchwise.questions.wording import terms_of
from branchwise.search.budget import LimitReached

FIGURE = re.compile(f"{DATE}|{NUMBER}")
MOST_ADDED = 2
LONGEST_STATEMENT = 400  # characters


async def hear_dissent(case: Case, ctx: Context) -> None:
    if not case.rivals:
        return
    if case.question.seeks_cause:
        if not case.profile.leads:  # a strong model has read them all
            _add_stated_causes(case)
            _add_false_leads(case)
    elif case.kind == "fact" and ctx.model:
        await _read_the_other_side(case, ctx)


def _add_stated_causes(case: Case) -> None:
    question, episode, room = case.question, case.research.episode, len(case.rivals) + MOST_ADDED
    if not (read := episode.diagnosis or episode.symptom):
        return
    # The proposals were drawn from that document. Unless they missed its point, it has been heard.
    is_heard = any(map(Witness(question, read.passages[:1]).mentions, _answers(case)))
    for witness in sorted(_outspoken(case), key=lambda each: each.doubtful):
        passed_over = witness.document in episode.documents and (
            is_heard or witness.document != read.document
        )
        if passed_over or witness.is_apart_from(read) or len(case.rivals) >= room:
            continue
        is_known = any(map(witness.tells_the_same_story, _answers(case)))
        if witness.account and _is_unheard(case, witness) and not is_known:
            _copy_out(case, witness.account.quote)


def _add_false_leads(case: Case) -> None:
    """The first suspect, and the cause of a similar event: a reader will ask why not those."""
    symptom, lookalikes = case.research.episode.symptom, case.research.episode.lookalikes
    if symptom and (found := SUSPECTS.search(tidy(symptom.passages[0].text))):
        _copy_out(case, capitalised(found["suspect"]))
    for each in lookalikes[:1]:
        if each.likeness >= SQUARELY and (stated := case.question.stated_cause(each.passages[0])):
            _copy_out(case, stated.quote)


def _copy_out(case: Case, text: str) -> None:
    known = len(case.rivals)
    rival = case.rival(without_restatement(tidy(text)[:LONGEST_STATEMENT], case.question.text))
    rival.copied_out |= len(case.rivals) > known


async def _read_the_other_side(case: Case, ctx: Context) -> None:
    """One more request, about the documents that seem to state another fact, with the rest out of sight."""
    question, answer, heard = case.question, case.rivals[0].answer, _outspoken(case)
    others = [each for each in heard if _is_unheard(case, each) and _may_differ(each, answer)]
    own = filter(None, (each.claim(answer) for each in heard))
    said = chain(own, *(each.statements for each in others))
    if not others or max(question.covered_by(terms_of(each.quote)) for each in said) < SQUARELY:
        return
    others.sort(key=lambda each: each.doubtful)
    try:
        found = await read_fact(case, [each.passages[0] for each in others[:MOST_ADDED]], [], 1, ctx)
    except LimitReached:
        return
    for fact in found:
        if any(each.claim(fact) for each in others):
            case.rival(fact)


def _outspoken(case: Case) -> list[Witness]:
    return [each for each in case.witnesses() if each.statements]


def _is_unheard(case: Case, witness: Witness) -> bool:
    return not any(map(witness.claim, _answers(case)))


def _answers(case: Case) -> list[str]:
    return [rival.answer for rival in case.rivals if not is_vague(rival.answer)]


def _may_differ(witness: Witness, answer: str) -> bool:
    """Whether it lacks the answer, and states a figure for a figure, or else something new."""
    said = " ".join(each.quote for each in witness.statements)
    offered = " ".join(FIGURE.findall(said)) if FIGURE.search(answer) else said
    return not witness.mentions(answer) and bool(terms_of(offered) - witness.question.asked)
