"""Self-consistency (Wang et al., 2022): samples of plain RAG, and the answer that most of them give.

The first sample is the likeliest reply and wins a tie, so it takes a majority to move it from plain RAG's.
"""

from dataclasses import dataclass, field
from typing import Any

from branchwise.documents import Passage
from branchwise.llm import Context
from branchwise.llm.profile import profile_of
from branchwise.llm.prompt_fitting import RequestDraft, byte_size
from branchwise.models import Reply
from branchwise.questions import prompts
from branchwise.questions.baselines.common import RAG_PROMPT, Brief, Desk, concluded, require_model
from branchwise.questions.exhibits import shown
from branchwise.questions.rag import plain_look, plain_passages
from branchwise.questions.wording import gist
from branchwise.questions.writing import ANSWER_TOKENS
from branchwise.running.options import Effort, Shape
from branchwise.search.budget import Budget, LimitReached
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Problem, Score
from branchwise.search.result import Candidate, Conclusion

PROMPTS = {"self-consistency": "1", **RAG_PROMPT}
WARMTH = 0.7  # the paper's
# `branches` is the number of samples, where no allowance of tokens is given.
SHAPES: dict[Effort, Shape] = {
    "low": Shape(None, 3, Budget(calls=50, depth=1)),
    "medium": Shape(None, 5, Budget(calls=100, depth=1)),
    "high": Shape(None, 15, Budget(calls=200, depth=1)),
}


@dataclass
class Poll:
    brief: Brief
    found: list[Passage] = field(default_factory=list)
    desk: Desk | None = None
    votes: dict[str, list[Any]] = field(default_factory=dict)  # each answer's replies, by its gist
    samples: int = 0
    spent: int = 0

    async def propose(self, answer: str | None, ctx: Context) -> list[str]:
        require_model("self-consistency", ctx.answer_model)
        if answer is not None:
            return []
        self.found = await plain_look(self.brief.question, ctx)
        if not self.found:
            return []
        profile = profile_of(ctx.answer_model)
        self.desk = Desk(self.brief, plain_passages(self.found, ctx), ctx)
        prompt = self.brief.rag_prompt(list(self.desk.exhibits), profile)
        try:
            while self._wants_more():
                await self._sample(prompt, shown(self.desk.exhibits), ctx)
        except LimitReached:  # the votes so far stand, and the engine notes the limit
            pass
        return list(self.votes)

    def score(self, answer: str) -> Score:
        same = len(self.votes[answer])
        return Score(same / self.samples, f"{same} of {self.samples} samples gave it.")

    def conclude(self, _: Outcome) -> Conclusion:
        ranked = sorted(self.votes, key=lambda answer: -len(self.votes[answer]))
        if not (ranked and self.desk):
            return concluded(self.brief, [], self.found)
        candidates, answer = [], None
        for each in ranked:
            reply, score = self.votes[each][0], self.score(each)
            choice = self.brief.choice_in(reply.answer) or each
            if answer:
                candidates.append(Candidate(choice, choice, "evaluated", score.value, score.reason))
            else:
                answer = self.desk.answer(choice, reply)
                candidates.append(
                    Candidate(choice, choice, "final", score.value, score.reason, self.desk.cited)
                )
        return concluded(self.brief, candidates, self.found, answer, self.desk.notes)

    def _wants_more(self) -> bool:
        if self.brief.allowance is None:
            return self.samples < self.brief.branches
        return not self.samples or self.spent < self.brief.allowance

    async def _sample(self, prompt: prompts.Prompt, evidence: tuple[str, ...], ctx: Context) -> None:
        text, form = prompt
        draft = RequestDraft(
            text, evidence, prompts.SYSTEM, None, ANSWER_TOKENS, WARMTH if self.samples else 0.0
        )
        said, reply = await ctx.ask_with_reply(draft, form, final=True)
        self.samples += 1
        self.spent += _tokens(draft, reply)
        if choice := said and self.brief.choice_in(said.answer):
            self.votes.setdefault(choice if self.brief.choices else gist(choice), []).append(said)


def problem(brief: Brief) -> Problem:
    poll = Poll(brief)
    return Problem(
        None,
        poll.propose,
        score=poll.score,
        describe=lambda answer: answer or brief.question,
        conclude=poll.conclude,
        name="ask",
        prompts=PROMPTS,
    )


def _tokens(draft: RequestDraft, reply: Reply | None) -> int:
    """From the reply, not the meter: a resumed run's meter starts with all that was ever spent."""
    if reply and reply.input_tokens:
        return reply.input_tokens + (reply.output_tokens or 0)
    return (
        draft.evidence_bytes + byte_size(draft.system + draft.prompt + (reply.text if reply else ""))
    ) // 4
