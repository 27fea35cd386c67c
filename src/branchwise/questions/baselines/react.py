"""ReAct (Yao et al., 2022): one line of thought, search and observation, with no way back.

Its first observation is plain RAG's retrieval, so a model that searches badly loses nothing by it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Literal

from branchwise.documents import Passage
from branchwise.llm import Context
from branchwise.llm.profile import Profile
from branchwise.llm.sampling import record
from branchwise.questions import prompts
from branchwise.questions.baselines.common import RAG_PROMPT, Brief, Desk, concluded, require_model
from branchwise.questions.exhibits import Exhibits, shown, tidy
from branchwise.questions.rag import LEAST_PASSAGES, NOT_WEIGHED, plain_look
from branchwise.questions.wording import gist
from branchwise.running.options import Effort, Shape
from branchwise.search.budget import Budget
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Problem
from branchwise.search.result import Candidate, Conclusion

PROMPTS = {"react": "1", **RAG_PROMPT}
STEP = """{so_far}{posed}

Decide what to do next. Reply in JSON, with these keys.
"thought": in one short sentence, what the evidence shows and what is still missing
"action": "search" if something is missing, otherwise "finish"
"query": a few words to search for what is missing, unlike any earlier search"""
STEP_TOKENS = 150
PASSAGES_A_SEARCH = 3
# `depth` is the most thoughts.
SHAPES: dict[Effort, Shape] = {
    "low": Shape(1, 1, Budget(calls=8, depth=2)),
    "medium": Shape(1, 1, Budget(calls=20, depth=4)),
    "high": Shape(1, 1, Budget(calls=40, depth=7)),
}


@dataclass(frozen=True, slots=True)
class Step:
    thought: str
    query: str = ""  # none if it finishes
    found: tuple[Passage, ...] = ()

    def __str__(self) -> str:
        return f"{self.thought} (search: {self.query})" if self.query else self.thought


Trace = tuple[Step, ...]


def problem(brief: Brief) -> Problem:
    async def propose(trace: Trace, ctx: Context) -> list[Trace]:
        require_model("react", ctx.model)
        if not trace:
            found = await plain_look(brief.question, ctx)
            return [(Step("Start from the question.", brief.question, tuple(found[:LEAST_PASSAGES])),)]
        if len(trace) > brief.depth or not trace[-1].query:
            return []
        step = await _next_step(brief, trace, ctx)
        return [(*trace, step)] if step else []

    async def conclude(outcome: Outcome, ctx: Context) -> Conclusion:
        trace: Trace = outcome.tree.nodes[-1].state
        desk = Desk(brief, _observed(trace), ctx)

        def after_its_thoughts(labels: Sequence[str], writer: Profile) -> prompts.Prompt:
            text, form = brief.rag_prompt(labels, writer)
            return _so_far(trace) + text, form

        reply, _ = await desk.writer.ask(after_its_thoughts)
        in_turns = list(filter(None, chain(*zip_longest(*(step.found for step in trace)))))
        if not (choice := reply and brief.choice_in(reply.answer)):
            return concluded(brief, [], in_turns)
        answer = desk.answer(choice, reply)
        chosen = Candidate(choice, choice, "final", None, NOT_WEIGHED, desk.cited)
        return replace(concluded(brief, [chosen], in_turns, answer, desk.notes), steps=list(map(str, trace)))

    def describe(trace: Trace) -> str:
        return str(trace[-1]) if trace else brief.question

    return Problem((), propose, describe=describe, conclude=conclude, name="ask", prompts=PROMPTS)


async def _next_step(brief: Brief, trace: Trace, ctx: Context) -> Step | None:
    seen = _observed(trace)
    reply = await ctx.ask(
        STEP.format(so_far=_so_far(trace), posed=brief.posed),
        record(thought=str, action=Literal["search", "finish"], query=str),
        evidence=shown(Exhibits().labelled(seen)),
        system=prompts.SYSTEM,
        max_tokens=STEP_TOKENS,
    )
    if not reply:
        return None
    thought, query = tidy(reply["thought"]), tidy(reply["query"])
    if reply["action"] == "finish" or gist(query) in ("", *(gist(step.query) for step in trace)):
        return Step(thought)
    found = await ctx.retrieve(query, len(seen) + PASSAGES_A_SEARCH, screened=False)
    return Step(thought, query, tuple(each for each in found if each not in seen)[:PASSAGES_A_SEARCH])


def _observed(trace: Trace) -> list[Passage]:
    return [passage for step in trace for passage in step.found]


def _so_far(trace: Trace) -> str:
    thoughts = "".join(f"- {step}\n" for step in trace[1:])
    return f"Your thoughts so far:\n{thoughts}\n" if thoughts else ""
