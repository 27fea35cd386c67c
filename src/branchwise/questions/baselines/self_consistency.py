"""Self-consistency (Wang et al., 2022): samples of plain RAG, and the answer that most of them give.

The first sample is the likeliest reply and wins a tie, so it takes a majority to move it from plain RAG's.
"""

from dataclasses import dataclass, field

from branchwise.documents.terms import normalised
from branchwise.investigation.hypotheses import Assessment
from branchwise.llm import Context
from branchwise.questions.baselines.common import ANSWER_PROMPTS, Brief, concluded, require_model
from branchwise.running.options import Effort, Shape
from branchwise.search.budget import Budget
from branchwise.search.outcome import Outcome
from branchwise.search.problem import Problem, Score
from branchwise.search.result import Candidate, Conclusion

PROMPTS = {"self-consistency": "2", **ANSWER_PROMPTS}
TEMPERATURE = 0.7  # the paper's
# `branches` is the number of samples, where no allowance of tokens is given.
SHAPES: dict[Effort, Shape] = {
    "low": Shape(None, 3, Budget(calls=50, depth=1)),
    "medium": Shape(None, 5, Budget(calls=100, depth=1)),
    "high": Shape(None, 15, Budget(calls=200, depth=1)),
}


@dataclass
class Poll:
    brief: Brief
    votes: dict[str, list[Assessment]] = field(default_factory=dict)  # the samples that gave each answer
    samples: int = 0

    async def propose(self, answer: str | None, ctx: Context) -> list[str]:
        require_model("self-consistency", ctx.answer_model)
        if answer is not None:
            return []
        brief, observations = self.brief, await self.brief.first_look(ctx)
        while self.samples < brief.branches if brief.allowance is None else ctx.tokens_used < brief.allowance:
            before = ctx.tokens_used
            read = await brief.answer(observations, ctx, TEMPERATURE if self.samples else 0.0)
            if ctx.tokens_used == before and (self.samples or not read.choice):  # a limit was reached
                break
            self.samples += 1
            if read.choice:
                vote = read.choice if brief.choices else normalised(read.choice)
                self.votes.setdefault(vote, []).append(read)
        return list(self.votes)

    def score(self, answer: str) -> Score:
        same = len(self.votes[answer])
        return Score(same / self.samples, f"{same} of {self.samples} samples gave it.")

    def conclude(self, _: Outcome) -> Conclusion:
        if not (ranked := sorted(self.votes, key=lambda answer: -len(self.votes[answer]))):
            return concluded(self.brief, Assessment())

        def candidate(answer: str) -> Candidate:
            choice, score = self.votes[answer][0].choice or answer, self.score(answer)
            return Candidate(choice, choice, "evaluated", score.value, score.reason)

        chosen, *rivals = map(candidate, ranked)
        return concluded(self.brief, self.votes[ranked[0]][0], chosen, rivals)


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
