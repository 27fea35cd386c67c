"""Plain RAG: one retrieval and one request. It is also the cheap pass that the router starts with."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from branchwise.documents import Passage
from branchwise.errors import blaming_retriever
from branchwise.llm import Context
from branchwise.llm.probabilities import likelihood, option_probabilities
from branchwise.llm.profile import profile_of
from branchwise.questions import prompts
from branchwise.questions.exhibits import Exhibits, first, places, tidy
from branchwise.questions.question import FIRST_LOOK, Question
from branchwise.questions.wording import gist, passage_terms, terms_of
from branchwise.questions.writing import Writer, cited, quoted
from branchwise.search.citation import Footnotes
from branchwise.search.result import Candidate, Conclusion, Stop

LEAST_PASSAGES = 5
NOT_WEIGHED = "No rivals were weighed."


@dataclass(frozen=True, slots=True)
class PlainReading:
    writer: Writer
    choice: str | None  # None if the model found no answer
    sentences: list[Any]
    odds: dict[str, float] = field(default_factory=dict)  # of each choice, or else of its own answer
    confidence: float = 0.0


def why_no_answer(stop: Stop) -> dict[str, str]:
    if stop in ("exhausted", "collapsed"):
        return {"why": "The evidence that was found supports no answer."}
    return {"why": "The run ended before it found an answer."}


async def plain_look(question: str, ctx: Context) -> list[Passage]:
    """What the question finds, taken as it comes."""
    with blaming_retriever():
        return list(await ctx.retrieve(question, FIRST_LOOK, screened=False))


def plain_passages(found: list[Passage], ctx: Context) -> list[Passage]:
    return max(first(found, profile_of(ctx.answer_model).reading), found[:LEAST_PASSAGES], key=len)


async def read_plainly(
    question: Question, choices: list[str], found: list[Passage], ctx: Context
) -> PlainReading | None:
    """None if no model gave a reply of any use."""
    passages = plain_passages(found, ctx)
    writer = Writer(question, Exhibits().labelled(passages), ctx)
    prompt_for = partial(prompts.rag, question.text, choices)
    said, reply = await writer.ask(prompt_for, logprobs=True)
    if not reply:
        return None
    choice = said.answer if choices else tidy(said.answer)
    if choice not in choices and gist(choice) in ("", prompts.NONE):
        return PlainReading(writer, None, [])
    if choices:
        chances = option_probabilities(reply, choices, choice)
        return PlainReading(writer, choice, prompts.sentences_in(said), chances, chances[choice])
    chance = likelihood(reply, said.answer)
    founded = question.scale.share(terms_of(choice), frozenset().union(*map(passage_terms, passages)))
    return PlainReading(writer, choice, prompts.sentences_in(said), {choice: chance}, chance * founded)


async def plain_answer(
    question: Question, choices: list[str], found: list[Passage], stop: Stop, ctx: Context
) -> Conclusion:
    """It weighs no rivals, so its answer always needs review."""
    unweighed = [Candidate(choice, choice, "open", None, NOT_WEIGHED) for choice in choices]
    if not found:
        return Conclusion(candidates=unweighed, details=why_no_answer(stop))
    notes, nearest = Footnotes(), question.telling_sentence(found[0])
    details: dict[str, Any] = {"passages": places(found)}
    if not (reading := await read_plainly(question, choices, found, ctx)):
        ctx.warn("No model wrote this answer: it is the sentence that best fits the question.")
        answer = cited([quoted(nearest)], notes)
    elif choice := reading.choice:
        answer = cited(reading.writer.claims(choice, reading.sentences, [nearest]), notes)
        chosen = Candidate(choice, choice, "final", None, NOT_WEIGHED, [each.id for each in notes.citations])
        unweighed = [chosen, *(each for each in unweighed if each.choice != choice)]
        details["confidence"] = reading.confidence
    else:
        return Conclusion(candidates=unweighed, details=details | why_no_answer(stop))
    return Conclusion(
        status="needs_review",
        answer=answer,
        choice=reading.choice if reading else None,
        candidates=unweighed,
        citations=notes.citations,
        details=details,
    )
