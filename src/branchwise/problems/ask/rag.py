"""Plain RAG: one retrieval and one request. It weighs no rivals, so its answer always needs review."""

from functools import partial

from branchwise.evidence import Passage
from branchwise.problems.ask import prompts
from branchwise.problems.ask.exhibits import Exhibits, first, tidy
from branchwise.problems.ask.research import Research
from branchwise.problems.ask.wording import kind_of_answer
from branchwise.problems.ask.writing import Writer, cited, quoted
from branchwise.search.citation import Footnotes
from branchwise.search.result import Candidate, Conclusion, Stop
from branchwise.thinking import Context
from branchwise.thinking.profile import profile_of

LEAST_PASSAGES = 5
NOT_WEIGHED = "No rivals were weighed."


def why_no_answer(stop: Stop) -> dict[str, str]:
    if stop in ("exhausted", "collapsed"):
        return {"why": "The evidence that was found supports no answer."}
    return {"why": "The run ended before it found an answer."}


async def plain_answer(
    research: Research, choices: list[str], found: list[Passage], stop: Stop, ctx: Context
) -> Conclusion:
    unweighed = [Candidate(choice, choice, "open", None, NOT_WEIGHED) for choice in choices]
    if not found:
        return Conclusion(candidates=unweighed, details=why_no_answer(stop))
    reading = max(first(found, profile_of(ctx.answer_model).reading), found[:LEAST_PASSAGES], key=len)
    writer, notes = Writer(research, Exhibits().labelled(reading), ctx), Footnotes()
    reply = await writer.ask(
        partial(prompts.rag, research.question, choices, kind_of_answer(research.question))
    )
    if not reply:
        ctx.warn("No model wrote this answer: it is the sentence that best fits the question.")
        answer = cited([quoted(research.telling_sentence(found[0]))], notes)
        return Conclusion(
            status="needs_review", answer=answer, candidates=unweighed, citations=notes.citations
        )
    choice = reply.answer if choices else tidy(reply.answer)
    if choice not in choices and choice.casefold().rstrip(".") in ("", prompts.NONE):
        return Conclusion(candidates=unweighed, details=why_no_answer(stop))
    answer = cited(writer.claims(choice, reply.sentences, [research.telling_sentence(found[0])]), notes)
    chosen = Candidate(choice, choice, "final", None, NOT_WEIGHED, [each.id for each in notes.citations])
    return Conclusion(
        status="needs_review",
        answer=answer,
        choice=choice,
        candidates=[chosen, *(each for each in unweighed if each.choice != choice)],
        citations=notes.citations,
    )
