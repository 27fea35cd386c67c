"""The baselines of one request: plain RAG, and what the model knows with no retrieval."""

from typing import Literal

from branchwise.investigation.citations import tidy
from branchwise.investigation.hypotheses import Assessment
from branchwise.llm import Context
from branchwise.llm.sampling import record
from branchwise.questions.baselines.common import ANSWER_PROMPTS, Brief, concluded, require_model
from branchwise.running.options import Effort, Shape
from branchwise.search.budget import Budget, LimitReached
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Problem
from branchwise.search.result import Conclusion

DIRECT_PROMPTS = {"direct": "2"}
ANSWER = '{posed}\n\nReply in JSON. The "answer" is {wanted}.'
ANSWER_TOKENS = 200
SHAPES: dict[Effort, Shape] = dict.fromkeys(("low", "medium", "high"), Shape(1, 1, Budget(calls=8, depth=1)))


def rag(brief: Brief) -> Problem:
    async def conclude(_: Outcome, ctx: Context) -> Conclusion:
        return concluded(brief, await brief.answer(await brief.first_look(ctx), ctx))

    return Problem(brief.question, lambda _: (), conclude=conclude, name="ask", prompts=ANSWER_PROMPTS)


def direct(brief: Brief) -> Problem:
    async def conclude(_: Outcome, ctx: Context) -> Conclusion:
        require_model("direct", ctx.answer_model)
        wanted = "one of the options" if brief.choices else "a few words"
        prompt = ANSWER.format(posed=brief.posed, wanted=wanted)
        form = record(answer=Literal[brief.choices] if brief.choices else str)
        try:
            reply = await ctx.ask(prompt, form, max_tokens=ANSWER_TOKENS, final=True)
        except LimitReached:
            reply = None
        choice = reply and (reply["answer"] if brief.choices else tidy(reply["answer"]))
        return concluded(brief, Assessment(choice=choice or None))

    return Problem(brief.question, lambda _: (), conclude=conclude, name="ask", prompts=DIRECT_PROMPTS)
