"""Gives a branch to what the documents say and no proposal covers, so that no passage can set the agenda."""

import re
from itertools import chain

from branchwise.problems.ask.case import Case
from branchwise.problems.ask.causes import is_vague, without_restatement
from branchwise.problems.ask.exhibits import tidy
from branchwise.problems.ask.facts import read_fact
from branchwise.problems.ask.spans import DATE, NUMBER
from branchwise.problems.ask.testimony import SQUARELY
from branchwise.problems.ask.witnesses import Witness
from branchwise.problems.ask.wording import terms_of
from branchwise.search.budget import LimitReached
from branchwise.thinking import Context

FIGURE = re.compile(f"{DATE}|{NUMBER}")
MOST_ADDED = 2
LONGEST_STATEMENT = 400  # characters


async def hear_dissent(case: Case, ctx: Context) -> None:
    heard = [each for each in case.witnesses() if each.statements]
    if not (heard and case.rivals):
        return
    if case.question.seeks_cause:
        if not case.profile.leads:  # a strong model has read them all
            _add_stated_causes(case, heard)
    elif case.kind == "fact" and ctx.model:
        await _read_the_other_side(case, heard, ctx)


def _add_stated_causes(case: Case, heard: list[Witness]) -> None:
    question, first, room = case.question, heard[0], len(case.rivals) + MOST_ADDED
    if any(
        map(Witness(question, first.passages[:1]).mentions, _answers(case))
    ):  # the proposals were drawn from it
        heard = heard[1:]
    for witness in sorted(heard, key=lambda each: each.doubtful):
        apart = witness.occasion.is_apart_from(first.occasion)
        if (
            len(case.rivals) < room
            and not apart
            and _is_unheard(case, witness)
            and (stated := witness.account)
        ):
            case.rival(without_restatement(tidy(stated.quote)[:LONGEST_STATEMENT], question.text))


async def _read_the_other_side(case: Case, heard: list[Witness], ctx: Context) -> None:
    """One more request, about the documents that seem to state another fact, with the rest out of sight."""
    question, answer = case.question, case.rivals[0].answer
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


def _is_unheard(case: Case, witness: Witness) -> bool:
    return not any(map(witness.claim, _answers(case)))


def _answers(case: Case) -> list[str]:
    return [rival.answer for rival in case.rivals if not is_vague(rival.answer)]


def _may_differ(witness: Witness, answer: str) -> bool:
    """Whether it lacks the answer, and states a figure for a figure, or else something new."""
    said = " ".join(each.quote for each in witness.statements)
    offered = " ".join(FIGURE.findall(said)) if FIGURE.search(answer) else said
    return not witness.mentions(answer) and bool(terms_of(offered) - witness.question.asked)
