"""The loop as it is usually taught: three passages for each thought, a score from 0 to 1, prune below 0.3.

Where every branch is pruned it answers with the least bad, which can only help it.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup
from branchwise.documents.terms import normalised
from branchwise.investigation.citations import tidy
from branchwise.investigation.hypotheses import Assessment, Observation
from branchwise.investigation.presentation import in_full
from branchwise.investigation.term_overlap import terms_of
from branchwise.llm import Context
from branchwise.llm.sampling import PROPOSAL_TEMPERATURE, UNREADABLE, record
from branchwise.questions.baselines.common import ANSWER_PROMPTS, Brief, concluded, require_model
from branchwise.running.options import Effort, Shape
from branchwise.search.budget import Budget
from branchwise.search.citation import Footnotes
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Problem, Score
from branchwise.search.result import Candidate, Conclusion
from branchwise.search.tree import Node

PROMPTS = {"textbook": "2", **ANSWER_PROMPTS}
ANSWERS = """Question: {question}

Give {count} different possible answers, the likeliest first. Each is a few words. \
Reply in JSON, with "answer_1" to "answer_{count}"."""
THOUGHTS = """{path}

Give {count} different next thoughts that would test this answer, each one short sentence. \
Reply in JSON, with "thought_1" to "thought_{count}"."""
SCORE = """{path}

How well does the evidence support this answer to the question? \
Reply in JSON, with a "score" from 0 (wrong) to 1 (certainly right)."""
PRUNE_BELOW = 0.3
FIRST_PASSAGES = 5
PASSAGES_A_THOUGHT = 3
TOKENS_A_THOUGHT = 60
SCORE_TOKENS = 30
SHAPES: dict[Effort, Shape] = {
    "low": Shape(1, 2, Budget(calls=60, depth=1), prune_below=PRUNE_BELOW),
    "medium": Shape(2, 3, Budget(calls=100, depth=2), prune_below=PRUNE_BELOW),
    "high": Shape(3, 4, Budget(calls=200, depth=3), prune_below=PRUNE_BELOW),
}

Path = tuple[str, ...]  # an answer, and then the thoughts that test it


@dataclass
class Loop:
    brief: Brief
    found: dict[Path, list[Passage]] = field(default_factory=dict)

    async def propose(self, path: Path, ctx: Context) -> list[Path]:
        require_model("textbook", ctx.model)
        brief, count = self.brief, self.brief.branches
        if len(path) == brief.depth:
            return []
        if path:
            prompt = THOUGHTS.format(path=self._told(path), count=count)
            return [(*path, each) for each in await self._several("thought", prompt, path, ctx)]
        if brief.choices:
            return [(choice,) for choice in brief.choices]
        self.found[path] = (await brief.inquiry(ctx).first_search())[:FIRST_PASSAGES]
        prompt = ANSWERS.format(question=brief.question, count=count)
        return [(each,) for each in await self._several("answer", prompt, path, ctx)]

    async def score(self, path: Path, ctx: Context) -> Score:
        query = f"{self.brief.question} {path[-1]}"
        found = self.found[path] = await ctx.retrieve(query, PASSAGES_A_THOUGHT, screened=False)
        prompt = SCORE.format(path=self._told(path))
        reply = await self._ask(prompt, record(score=float), found, ctx, max_tokens=SCORE_TOKENS)
        if not reply or not 0 <= reply["score"] <= 1:
            return Score(None, UNREADABLE)
        weights = self.brief.inquiry(ctx).weights
        quotes = tuple(weights.best_sentence(each, terms_of(path[-1])) for each in found[:1])
        value = reply["score"]
        return Score(value, f"The model scored it {value:g}.", quotes, {"judge": value})

    async def conclude(self, outcome: Outcome, ctx: Context) -> Conclusion:
        if not (best := outcome.best):
            return concluded(self.brief, Assessment(evidence=tuple(self.found.get((), ()))))
        choice, notes = best.state[0], Footnotes()
        passages = tuple(each for node in best.path()[1:] for each in self.found.get(node.state, ()))
        evidence = Observation(Lookup("search", f"{self.brief.question} {choice}"), passages)
        read = await replace(self.brief, choices=(choice,)).answer([evidence], ctx)
        rivals = [
            Candidate(rival, rival, node.status, node.score, node.reason, notes.add(node.evidence))
            for node in _best_for_each_answer(outcome.tree.nodes[1:])
            if (rival := node.state[0]) != choice
        ]
        chosen = Candidate(choice, choice, "final", best.score, best.reason)
        return concluded(self.brief, replace(read, choice=choice), chosen, rivals, notes)

    def describe(self, path: Path) -> str:
        return f"{path[0]} (check: {path[-1]})" if len(path) > 1 else path[0] if path else self.brief.question

    def _told(self, path: Path) -> str:
        thoughts = "".join(f"\nThought: {thought}" for thought in path[1:])
        return f"Question: {self.brief.question}\nPossible answer: {path[0]}{thoughts}"

    async def _several(self, name: str, prompt: str, path: Path, ctx: Context) -> list[str]:
        """Under named keys, since a small model repeats the items of a list."""
        count = self.brief.branches
        form = record(**{f"{name}_{number}": str for number in range(1, count + 1)})
        found = self.found.get(path, [])
        reply = await self._ask(
            prompt, form, found, ctx, temperature=PROPOSAL_TEMPERATURE, max_tokens=TOKENS_A_THOUGHT * count
        )
        distinct: dict[str, str] = {}
        for text in (reply or {}).values():
            distinct.setdefault(normalised(text), tidy(text))
        return [text for text in distinct.values() if text]

    async def _ask(self, prompt: str, form: Any, found: list[Passage], ctx: Context, **how: Any) -> Any:
        return await ctx.ask(prompt, form, evidence=in_full(found), **how)


def problem(brief: Brief) -> Problem:
    loop = Loop(brief)
    return Problem(
        (),
        loop.propose,
        score=loop.score,
        describe=loop.describe,
        conclude=loop.conclude,
        name="ask",
        prompts=PROMPTS,
    )


def _best_for_each_answer(nodes: list[Node]) -> list[Node]:
    best: dict[str, Node] = {}
    for node in sorted(nodes, key=lambda node: (node.status != "pruned", node.score_key), reverse=True):
        best.setdefault(node.state[0], node)
    return list(best.values())
