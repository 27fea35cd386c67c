"""ReAct (Yao et al., 2022): one line of thought, lookup and observation, with no way back.

It starts from plain RAG's retrieval, and has the lookups that the tree has.
"""

from dataclasses import dataclass, replace

from branchwise.documents.lookups import Lookup
from branchwise.investigation.citations import tidy
from branchwise.investigation.hypotheses import Observation
from branchwise.investigation.judges.strong.prompts import LOOKUPS, WantedLookup
from branchwise.investigation.presentation import for_reading
from branchwise.llm import Context
from branchwise.llm.profile import profile_of
from branchwise.llm.sampling import record
from branchwise.questions.baselines.common import ANSWER_PROMPTS, Brief, concluded, require_model
from branchwise.running.options import Effort, Shape
from branchwise.search.budget import Budget
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Problem
from branchwise.search.result import Conclusion

PROMPTS = {"react": "2", **ANSWER_PROMPTS}
STEP = """{so_far}{posed}

Decide what to do next. Reply in JSON, with these keys.
"thought": in a sentence or two, what the evidence shows and what is still missing
"lookups": [] if nothing is missing, or else up to {most} new ones. {lookups}"""
STEP_TOKENS = 800
MOST_LOOKUPS = 6
# `depth` is the most thoughts.
SHAPES: dict[Effort, Shape] = {
    "low": Shape(1, 1, Budget(calls=8, depth=2)),
    "medium": Shape(1, 1, Budget(calls=20, depth=4)),
    "high": Shape(1, 1, Budget(calls=40, depth=7)),
}


@dataclass(frozen=True, slots=True)
class Turn:
    thought: str
    observations: tuple[Observation, ...] = ()  # none if it finishes

    def __str__(self) -> str:
        lookups = "; ".join(str(lookup) for lookup, _ in self.observations)
        return f"{self.thought} ({lookups})" if lookups else self.thought


Trace = tuple[Turn, ...]


def problem(brief: Brief) -> Problem:
    async def propose(trace: Trace, ctx: Context) -> list[Trace]:
        require_model("react", ctx.model)
        if not trace:
            return [(Turn("Start from the question.", tuple(await brief.first_look(ctx))),)]
        if len(trace) > brief.depth or not trace[-1].observations:
            return []
        step = await _next_step(brief, trace, ctx)
        return [(*trace, step)] if step else []

    async def conclude(outcome: Outcome, ctx: Context) -> Conclusion:
        trace: Trace = outcome.tree.nodes[-1].state
        read = await brief.answer(_observed(trace), ctx, thoughts=_so_far(trace))
        return replace(concluded(brief, read), steps=list(map(str, trace)))

    def describe(trace: Trace) -> str:
        return str(trace[-1]) if trace else brief.question

    return Problem((), propose, describe=describe, conclude=conclude, name="ask", prompts=PROMPTS)


async def _next_step(brief: Brief, trace: Trace, ctx: Context) -> Turn | None:
    observed = _observed(trace)
    reply = await ctx.ask(
        STEP.format(so_far=_so_far(trace), posed=brief.posed, most=MOST_LOOKUPS, lookups=LOOKUPS),
        record(thought=str, lookups=list[WantedLookup]),
        evidence=for_reading(observed, trace[-1].observations, (), profile_of(ctx.model))[1],
        max_tokens=STEP_TOKENS,
    )
    if not reply:
        return None
    wanted = dict.fromkeys(
        Lookup(each["action"], each["target"], each["file"]) for each in reply["lookups"][:MOST_LOOKUPS]
    )
    tried, inquiry = {lookup for lookup, _ in observed}, brief.inquiry(ctx)
    found = [await inquiry.look_up(each) for each in wanted if each not in tried]
    return Turn(tidy(reply["thought"]), tuple(found))


def _observed(trace: Trace) -> list[Observation]:
    return [each for step in trace for each in step.observations]


def _so_far(trace: Trace) -> str:
    thoughts = "".join(f"- {step}\n" for step in trace[1:])
    return f"Your thoughts so far:\n{thoughts}\n" if thoughts else ""
