"""`think`: reasons about any question in free-text steps. The model proposes, votes and answers."""

from dataclasses import dataclass, replace
from typing import Any

import branchwise as bw

PROMPTS = {"step": "1", "vote": "1", "answer": "1"}
SO_FAR = "Problem: {problem}\n\nSteps so far:\n{steps}\n\n"
STEP = """What is the next step towards a solution? Do that one step only, and repeat none. Reply in JSON, \
with these keys.
"step": the step and its result, in a sentence or two
"finished": true if this step settles the problem, otherwise false"""
VOTE = "Problem: {problem}\n\nWhich line of reasoning is soundest, and most likely to solve the problem?"
ANSWER = """Now answer the problem. Reply in JSON, with these keys.
"explanation": why the answer is right, in a few sentences
"answer": the answer alone, in a few words"""
UNCONFIRMED = "Nothing outside the model has confirmed this answer."
SHAPES: dict[bw.Effort, bw.Shape] = {
    "low": bw.Shape(1, 2, bw.Budget(calls=16, depth=2, nodes=1000)),
    "medium": bw.Shape(2, 3, bw.Budget(calls=50, depth=4, nodes=1000)),
    "high": bw.Shape(3, 4, bw.Budget(calls=150, depth=8, nodes=1000)),
}


@dataclass(frozen=True, slots=True)
class Reasoning:
    steps: tuple[str, ...] = ()
    finished: bool = False

    def __str__(self) -> str:
        return "\n".join(f"{number}. {step}" for number, step in enumerate(self.steps, 1)) or "(none)"


def think(problem: str) -> bw.TunedProblem:
    """Return the problem for a question in words. No code checks it, so it is never `answered`."""
    if not (problem := bw.mask(problem).strip()):
        raise bw.InputError("The problem is empty. Say in words what to think about.")

    async def conclude(outcome: bw.Outcome, ctx: bw.Context) -> bw.Conclusion:
        best: Reasoning = outcome.draft.state or Reasoning()
        prompt = SO_FAR.format(problem=problem, steps=best) + ANSWER
        try:
            said = await ctx.ask(prompt, bw.record(explanation=str, answer=str), final=True)
        except bw.LimitReached:
            said = None
        draft = outcome.draft
        if said:
            answer = f"{said['answer']}\n\n{said['explanation']}".strip()
            draft = replace(draft, answer=answer, choice=said["answer"])
        if not draft.answer:
            return draft
        ctx.warn(UNCONFIRMED)
        return replace(draft, status="needs_review")

    return bw.TunedProblem(
        start=Reasoning(),
        propose=bw.sample_steps(
            lambda so_far: SO_FAR.format(problem=problem, steps=so_far) + STEP,
            bw.record(step=str, finished=bool),
            then=_extend,
        ),
        check=_has_ended,
        judge=bw.vote(lambda _: VOTE.format(problem=problem)),
        describe=lambda so_far: so_far.steps[-1] if so_far.steps else problem,
        conclude=conclude,
        name="think",
        prompts=PROMPTS,
        shapes=SHAPES,
        until="best",
        task=bw.Task(problem),
    )


def _extend(so_far: Reasoning, reply: dict[str, Any]) -> Reasoning | None:
    step = " ".join(reply["step"].split())
    return Reasoning((*so_far.steps, step), reply["finished"]) if step and step not in so_far.steps else None


async def _has_ended(so_far: Reasoning, ctx: bw.Context) -> bw.Verdict:
    """Return SOLVED for reasoning that is finished or at the depth limit, so that it joins the last vote."""
    return bw.Verdict.SOLVED if so_far.finished or len(so_far.steps) == ctx.budget.depth else bw.Verdict.OPEN
