"""One request in which the model compares rival answers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from branchwise.llm import Context
from branchwise.llm.probabilities import option_probabilities
from branchwise.llm.prompt_fitting import RequestDraft
from branchwise.questions import prompts

TOKENS_A_FINDING = 100


class Judgement(NamedTuple):
    odds: dict[str, float]  # of each answer, and of "none of these"
    findings: dict[str, Any]  # each answer's verdict, reason and evidence, if those were asked for


async def compare(
    ctx: Context, question: str, answers: Sequence[str], evidence: Mapping[str, str], *, explained: bool
) -> Judgement | None:
    """`evidence` is each passage as it is shown, by its label. None if the reply was of no use."""
    text, form = prompts.judge(question, answers, list(evidence), explained=explained)
    room = max(map(len, answers)) + TOKENS_A_FINDING * (len(answers) if explained else 1)
    draft = RequestDraft(text, tuple(evidence.values()), prompts.SYSTEM, max_tokens=room, logprobs=True)
    said, reply = await ctx.ask_with_reply(draft, form)
    if not reply:
        return None
    findings = {answer: getattr(said, f"candidate_{n}") for n, answer in enumerate(answers, 1) if explained}
    return Judgement(
        option_probabilities(reply, list(dict.fromkeys([*answers, prompts.NONE])), said.best), findings
    )
