"""Plain RAG: one round of retrieval and one request."""

from branchwise.llm import Context
from branchwise.questions.baselines.common import ANSWER_PROMPTS, Brief, concluded
from branchwise.running.options import Effort, Shape
from branchwise.search.budget import Budget
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Problem
from branchwise.search.result import Conclusion

PROMPTS = ANSWER_PROMPTS
SHAPES: dict[Effort, Shape] = dict.fromkeys(("low", "medium", "high"), Shape(1, 1, Budget(calls=8, depth=1)))


def problem(brief: Brief) -> Problem:
    async def conclude(_: Outcome, ctx: Context) -> Conclusion:
        return concluded(brief, await brief.answer(await brief.first_look(ctx), ctx))

    return Problem(brief.question, lambda _: (), conclude=conclude, name="ask", prompts=PROMPTS)
