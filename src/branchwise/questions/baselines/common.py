"""What the baselines share: what they are told, their retrieval, and how an answer becomes a result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from branchwise.documents import Passage
from branchwise.documents.lookups import Lookup
from branchwise.errors import InputError
from branchwise.investigation.citations import cited
from branchwise.investigation.conclusion import places
from branchwise.investigation.hypotheses import Assessment, Claim, Observation
from branchwise.investigation.inquiry import Inquiry
from branchwise.investigation.judges import PROMPTS, judge_for
from branchwise.investigation.judges.strong.prompts import posed
from branchwise.investigation.recall import with_recalled
from branchwise.llm import Context
from branchwise.llm.profile import Profile
from branchwise.running.follow_ups import Findings
from branchwise.running.options import Effort, Shape
from branchwise.search.budget import LimitReached
from branchwise.search.citation import Footnotes
from branchwise.search.problem import Problem
from branchwise.search.result import Candidate, Conclusion

ANSWER_PROMPTS = {name: PROMPTS[name] for name in ("answer", "small")}
NOT_WEIGHED = "No rivals were weighed."


@dataclass(frozen=True, slots=True)
class Brief:
    question: str
    choices: tuple[str, ...]
    branches: int
    depth: int
    allowance: int | None = None  # of tokens, for self-consistency
    profile: Profile | None = None  # in place of the model's own
    earlier: tuple[Findings, ...] = ()

    @property
    def posed(self) -> str:
        return posed(self.question, self.choices)

    def inquiry(self, ctx: Context) -> Inquiry:
        return Inquiry(self.question, ctx, self.choices, self.branches, guarded=False, earlier=self.earlier)

    async def first_look(self, ctx: Context) -> list[Observation]:
        """A search for the question and, if there are choices, one for the question with them."""
        inquiry = self.inquiry(ctx)
        queries = dict.fromkeys([self.question, " ".join([self.question, *self.choices])])
        found = [
            Observation(Lookup("search", each), tuple(await inquiry.first_search(each))) for each in queries
        ]
        return await with_recalled(inquiry, found)

    async def answer(
        self, observations: Iterable[Observation], ctx: Context, temperature: float = 0.0, thoughts: str = ""
    ) -> Assessment:
        """One request to the answer model, which is shown its evidence and checked as in the tree."""
        known = replace(Assessment.of(self.choices), observations=tuple(observations))
        if not known.passages:
            return known
        judge = judge_for(self.inquiry(ctx), final=True, profile=self.profile)
        try:
            return await judge.answer(known, temperature, thoughts) or known
        except LimitReached:
            return known


class Baseline(NamedTuple):
    problem: Callable[[Brief], Problem]
    shapes: Mapping[Effort, Shape]  # its own, since the tree's limit on calls would starve it
    prompts: Mapping[str, str]
    retrieves: bool = True


def concluded(
    brief: Brief,
    read: Assessment,
    chosen: Candidate | None = None,
    rivals: Iterable[Candidate] = (),
    notes: Footnotes | None = None,
) -> Conclusion:
    """The result for what the model answered. No baseline has grounds for confidence."""
    notes, candidates, answer = notes or Footnotes(), list(rivals), None
    if choice := read.choice:
        claims = [*(read.claims or [Claim(choice, ())]), *([Claim(read.gap, ())] if read.gap else [])]
        answer, ids = cited(claims, notes), notes.add(quote for each in claims for quote in each.quotes)
        chosen = chosen or Candidate(choice, choice, "final", None, NOT_WEIGHED)
        candidates.insert(0, replace(chosen, status="final", citations=ids))
    named = {each.choice for each in candidates}
    candidates += [
        Candidate(each, each, "open", None, NOT_WEIGHED) for each in brief.choices if each not in named
    ]
    passages: Iterable[Passage] = read.evidence or read.passages
    return Conclusion(
        status="needs_review" if answer else "no_answer",
        answer=answer,
        choice=read.choice,
        candidates=candidates,
        citations=notes.citations,
        details={"passages": places(passages)}
        | ({} if answer else {"why": read.gap or "The model gave no answer."}),
    )


def require_model(method: str, model: object) -> None:
    if model is None:
        raise InputError(f"The method {method} needs a model, and the model is `none`.")
