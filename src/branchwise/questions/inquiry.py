"""A question's tree: a branch is an answer and a search that tests it, and a level is judged at once."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from typing import Any

from branchwise.documents import Passage
from branchwise.documents.trust import Distrust
from branchwise.llm import Context
from branchwise.llm.profile import Profile, Weights
from branchwise.llm.profile_store import fitted_profile
from branchwise.questions import prompts, readings
from branchwise.questions.case import Case
from branchwise.questions.causes import is_vague, without_restatement
from branchwise.questions.dissent import hear_dissent
from branchwise.questions.exhibits import tidy
from branchwise.questions.facts import find_facts
from branchwise.questions.judging import compare
from branchwise.questions.question import names_and_figures
from branchwise.questions.reasons import grounds
from branchwise.questions.research import Research
from branchwise.questions.rivals import Finding, Rival
from branchwise.questions.routing import promise_of, try_cheap_way
from branchwise.questions.wording import passage_terms
from branchwise.search.budget import LimitReached
from branchwise.search.problem import Score, Verdict

TOKENS_A_PROPOSAL = 90
# A profile's weights for choices favour the words of the question, which such a diagnosis does not use.
BY_THE_DIAGNOSIS = Weights(opinion=1.0, evidence=4.0)


@dataclass(frozen=True, slots=True)
class Branch:
    answer: str  # at the root, the question
    query: str = ""
    depth: int = 0

    def __str__(self) -> str:
        return f"{self.answer} (check: {self.query})" if self.depth > 1 else self.answer


@dataclass
class Inquiry:
    question: str
    choices: list[str]
    branches: int
    depth: int
    routed: bool  # whether the cheap way may be tried first
    profile: Profile | None  # in place of the model's own
    distrust: Distrust
    _case: Case | None = None
    _has_opinion: bool = False  # the model has said all that it will be asked
    _last_compared: object = None
    _limit: LimitReached | None = None

    def case(self, ctx: Context) -> Case:
        if not self._case:
            profile = self.profile or fitted_profile(ctx.model, prompts.VERSIONS, ctx.warn)
            self._case = Case(Research(self.question, ctx, self.distrust), profile, self.choices)
        return self._case

    async def propose(self, branch: Branch, ctx: Context) -> list[Branch]:
        case = self.case(ctx)
        if self._limit:  # more branches are no use if they cannot be judged
            raise self._limit
        if branch.depth:
            is_last = branch.depth >= self.depth or self._has_opinion
            return [] if is_last else await self._follow_up(case, branch, ctx)
        case.survey = await case.research.survey()
        if case.closed and case.research.episode.is_told_apart and ctx.model and not case.profile.leads:
            case.weights = BY_THE_DIAGNOSIS
        case.promise = await promise_of(case)
        if self.routed and ctx.model and case.survey:
            await try_cheap_way(case, ctx)
            self._has_opinion = case.route == "cheap"
        proposed = await self._open(case, branch, ctx) if case.survey and not case.closed else []
        if case.survey and not case.closed:
            await hear_dissent(case, ctx)
        queries = {each.answer: each.query for each in reversed(proposed)}
        return [Branch(rival.answer, queries.get(rival.answer, ""), 1) for rival in case.rivals]

    async def judge(self, branches: list[Branch], ctx: Context) -> list[Score]:
        """Every answer so far is compared, so that new evidence can bring back one that was dropped."""
        case = self.case(ctx)
        rivals = [case.rival(branch.answer) for branch in branches]
        await asyncio.gather(*map(case.investigate, rivals, (branch.query for branch in branches)))
        case.hear_witnesses()
        case.weigh()
        worth_asking = ctx.model and not self._has_opinion and not case.goes_unjudged
        if worth_asking and (case.survey or any(each.passages for each in rivals)):
            await self._compare(case, ctx)
            case.weigh()
        repeats: Counter[Rival] = Counter()
        return [self._score(case, rival, repeats) for rival in rivals]

    async def _open(self, case: Case, root: Branch, ctx: Context) -> list[Branch]:
        """Gives the case its first rivals, and returns any that come with a search of their own."""
        if self._has_opinion:
            return []
        if not ctx.model:
            for passage in case.survey[: self.branches]:
                case.rival(tidy(case.question.telling_sentence(passage).quote))
            return []
        if case.kind == "fact" and not case.profile.leads:
            case.hear("reading", await find_facts(case, self.branches, ctx))
            self._has_opinion = True
            return []
        prompt = prompts.propose(self.question, self.branches, with_queries=case.profile.leads)
        proposed = await self._proposals(case, prompt, readings.opening(case), root, ctx)
        if proposed and _deserves_head_start(proposed[0].answer, case):
            case.rival(proposed[0].answer).first_thought = True
        return proposed

    async def _follow_up(self, case: Case, branch: Branch, ctx: Context) -> list[Branch]:
        rival = case.rival(branch.answer)
        if not case.profile.leads:  # a small model only repeats the answer, and is slow about it
            query = case.research.open_points(rival.answer, rival.chain)
            return (
                [Branch(rival.answer, query, branch.depth + 1)] if query not in ("", *rival.queries) else []
            )
        tried = [self.question, *filter(None, rival.queries)]
        prompt = prompts.deepen(self.question, rival.answer, tried, self.branches, may_revise=not case.closed)
        return await self._proposals(case, prompt, readings.evidence_on(case, case.rivals), branch, ctx)

    async def _proposals(
        self, case: Case, prompt: prompts.Prompt, passages: list[Passage], parent: Branch, ctx: Context
    ) -> list[Branch]:
        reply = await ctx.ask(
            *prompt,
            evidence=case.shown(passages).values(),
            system=prompts.SYSTEM,
            temperature=case.profile.warmth,
            max_tokens=TOKENS_A_PROPOSAL * self.branches,
        )
        branches = []
        for number in range(1, self.branches + 1) if reply else ():
            answer = getattr(reply, f"answer_{number}", parent.answer)
            if case.closed or (answer := tidy(answer)).casefold() not in ("", prompts.NONE):
                answer = (
                    answer
                    if case.profile.leads or case.closed
                    else without_restatement(answer, self.question)
                )
                query = tidy(getattr(reply, f"query_{number}", ""))
                branches.append(Branch(case.rival(answer).answer, query, parent.depth + 1))
        return branches

    async def _compare(self, case: Case, ctx: Context) -> None:
        contenders = readings.contenders(case)
        passages = readings.evidence_on(case, contenders)
        answers, evidence = [rival.answer for rival in contenders], case.shown(passages)
        if self._last_compared == (compared := ({*answers}, {*evidence})):  # nothing new has turned up
            return
        self._last_compared = compared
        try:
            judgement = await compare(ctx, self.question, answers, evidence, explained=case.profile.leads)
        except LimitReached as limit:
            self._limit = limit
            ctx.warn("There was no room left to ask the judge about the latest evidence.")
            return
        if not judgement:
            return
        case.read = passages
        case.odds_of_none = 0.0 if prompts.NONE in answers else judgement.odds[prompts.NONE]
        case.hear("judge", {answer: judgement.odds[answer] for answer in answers})
        exhibits = case.exhibits.labelled(passages)
        for answer, said in judgement.findings.items():
            case.rival(answer).finding = Finding(said.verdict, tidy(said.reason), exhibits.get(said.evidence))

    def _score(self, case: Case, rival: Rival, repeats: Counter[Rival]) -> Score:
        verdict = Verdict.OPEN
        if case.is_pruned(rival):
            verdict = Verdict.INVALID
        elif rival is case.leader() and case.is_clear() and not repeats[rival]:
            verdict = Verdict.SOLVED
        # A second search for the same answer ranks lower, so that a beam has room for its rivals.
        repeats[rival] += 1
        parts: dict[str, Any] = {"evidence": rival.support, "judge": rival.odds}
        return Score(rival.belief / repeats[rival], *grounds(case, rival), parts, verdict)


def _deserves_head_start(answer: str, case: Case) -> bool:
    """Not if it is vague, takes the repair for the fault, or has a name that the model cannot have read."""
    known = case.question.asked.union(*map(passage_terms, case.survey))
    is_amiss = is_vague(answer) or case.research.episode.is_the_repair(answer)
    return not is_amiss and names_and_figures(answer) <= known
