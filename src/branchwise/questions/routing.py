"""Chooses between plain RAG's one request and the tree. Whatever the cheap way finds, the tree keeps."""

import asyncio

from branchwise.llm import Context
from branchwise.llm.profile import USUAL_ROUTERS, Weights
from branchwise.questions.case import CHEAP_PASS, Case
from branchwise.questions.rag import plain_passages, read_plainly
from branchwise.questions.wording import passage_terms

# On the cheap way the evidence can refute an answer, but has too little to say to outweigh one.
AS_THE_MODEL_SAYS = Weights(opinion=1.0, evidence=0.0)


async def promise_of(case: Case) -> float:
    """How much the tree has to offer, from 0 to 1, going by the wording and by retrieval alone."""
    if case.research.episode.diagnosis or case.research.episode.lookalikes:
        return 1.0
    if case.kind == "choice":  # how much of the question and of a choice the best chain covers
        await asyncio.gather(*(case.investigate(rival, "") for rival in case.rivals))
        best = max(case.rivals, key=lambda rival: rival.support).chain.measures
        return best.relevance * best.stated
    if case.kind == "account" or len(case.research.trail) > 1:
        return 1.0
    question = case.question  # what no one passage covers
    return 1 - max((question.covered_by(passage_terms(each)) for each in case.survey), default=1)


async def try_cheap_way(case: Case, ctx: Context) -> None:
    """Sets the case's route to "cheap" if the router lets that pass's answer stand."""
    if ctx.answer_model is not ctx.model:  # it makes the cheap pass, and the profile is another model's
        case.router = USUAL_ROUTERS[case.kind]
    if case.router.skips_cheap_pass(case.promise):
        return
    found, choices = await case.research.first_look(), [rival.answer for rival in case.rivals]
    case.cheap_pass = reading = await read_plainly(case.question, choices, found, ctx)
    if reading and reading.choice:
        case.hear(CHEAP_PASS, reading.odds)
        if not case.router.escalates(reading.confidence):
            case.route, case.read = "cheap", plain_passages(found, ctx)
            case.weights = AS_THE_MODEL_SAYS
